//! The Hetzner provider at the limits of an account, of a placement group and of the API's rate.

use serde_json::{Value, json};
use testbed::{Options, scenario_on};

use crate::A_WHILE;
use crate::nodes::hetzner::orders;
use crate::nodes::hetzner_faults::announced;
use crate::nodes::hetzner_setup::{has_joined, hetzner, pool, provider, workers};
use crate::nodes::move_back_watch::{node_leeboard, roaming};

fn pool_of(server_type: &str, location: &str, priority: u32) -> Value {
    let mut pool = pool(location, priority);
    pool["name"] = format!("{location}-{server_type}").into();
    pool["hetzner"]["serverType"] = server_type.into();
    pool
}

#[test]
fn a_limit_on_dedicated_cores_rests_only_the_pools_that_it_leaves_no_room_for() {
    scenario_on(Options::default(), async |env| {
        let (cloud, _leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        cloud.set_core_limit("dedicated", 4);
        let pools = [
            pool_of("ccx33", "nbg1", 50),
            pool_of("ccx33", "fsn1", 45),
            pool_of("ccx23", "fsn1", 40),
            pool_of("cpx31", "hel1", 30),
        ];
        let patient = provider(json!({"retryAfter": "10m"}));
        env.autoscale(workers(&cloud).spec(patient).spec(json!({"pools": pools}))).await?;

        env.deploy(roaming(env, "web", 2, 3)).await?;
        assert_eq!(orders(&cloud), ["nbg1 403", "fsn1 201", "fsn1 403", "hel1 201"]);
        assert!(announced(env, "AccountLimit").await?.contains("dedicated cores"));
        Ok(())
    });
}

#[test]
fn a_full_placement_group_gets_no_order_and_a_selector_goes_on_to_the_next_group() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let mut eleven = pool("nbg1", 50);
        (eleven["minNodes"], eleven["maxNodes"]) = (11.into(), 11.into());
        let group = |name: &str| provider(json!({"placementGroup": name}));
        let scaler = env.autoscale(workers(&cloud).spec(group("other")).spec(json!({"pools": [eleven]}))).await?;

        assert!(announced(env, "PoolInvalid").await?.contains("placement group is full"));
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(orders(&cloud), ["nbg1 201"; 10]);

        scaler.patch(json!({"spec": group("role=worker")})).await?;
        has_joined(&cloud, &["nbg1"; 11]).await?;
        assert_eq!(cloud.creates()[10].body["placement_group"], 501);
        Ok(())
    });
}

#[test]
fn calls_slow_down_before_the_project_s_rate_limit_is_used_up() {
    scenario_on(Options::default(), async |env| {
        let (cloud, _leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let mut three = pool("nbg1", 50);
        three["minNodes"] = 3.into();
        cloud.leave_calls(3);
        env.autoscale(workers(&cloud).spec(json!({"pools": [three]}))).await?;

        has_joined(&cloud, &["nbg1"; 3]).await?;
        assert!(cloud.calls().iter().all(|call| call.status != 429), "{:?}", cloud.calls());
        assert!(announced(env, "RateLimited").await?.contains("nearly used up"));
        Ok(())
    });
}
