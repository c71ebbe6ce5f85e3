//! Checks the stand-in for Hetzner against Hetzner's own Python client.

use std::collections::BTreeSet;

use serde_json::json;
use testbed::{CloudCall, Options, run_hcloud_client, scenario_on};

use crate::nodes::hetzner::node_is_gone;
use crate::nodes::hetzner_setup::{has_joined, hetzner, pool, provider, workers};
use crate::nodes::move_back_watch::node_leeboard;

/// Each method and path, without ids, and each field of their bodies.
fn kinds_of(calls: &[CloudCall]) -> BTreeSet<String> {
    let mut kinds = BTreeSet::new();
    for call in calls {
        let kind = format!("{} {}", call.method, call.path.trim_end_matches(|c: char| c.is_ascii_digit()));
        kinds.extend(call.body.as_object().into_iter().flatten().map(|(field, _)| format!("{kind} {field}")));
        kinds.insert(kind);
    }
    kinds
}

#[test]
fn hetzner_s_python_client_can_make_every_call_that_leeboard_makes() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let pools = |min_nodes: u32| {
            let mut pools = [pool("nbg1", 50), pool("fsn1", 50)];
            pools[1]["hetzner"]["placementGroup"] = 501.into();
            pools.iter_mut().for_each(|pool| pool["minNodes"] = min_nodes.into());
            json!({"pools": pools, "scaleIn": {"after": "1s"}})
        };
        let fields = json!({
            "image": "role=worker", "networks": ["cluster"], "firewalls": ["workers"], "placementGroup": "spread",
        });
        let scaler = env.autoscale(workers(&cloud).spec(provider(fields)).spec(pools(1))).await?;
        let servers = has_joined(&cloud, &["nbg1", "fsn1"]).await?;
        scaler.patch(json!({"spec": pools(0)})).await?;
        for server in servers {
            node_is_gone(env, &server.name).await?;
        }
        has_joined(&cloud, &[]).await?;
        leeboard.kill().await?;
        let of_leeboard = cloud.calls();

        cloud.set_join_delay(None);
        cloud.set_price("ccx23", "nbg1", 24.49);
        cloud.set_core_limit("dedicated", 4);
        cloud.set_sold_out(&["fsn1"]);
        run_hcloud_client(&cloud).await?;

        let (made, tried) = (kinds_of(&of_leeboard), kinds_of(&cloud.calls()[of_leeboard.len()..]));
        assert!(made.contains("DELETE /servers/") && made.contains("GET /placement_groups/"), "{made:?}");
        assert!(made.is_subset(&tried), "the client did not try {:?}", made.difference(&tried));
        Ok(())
    });
}
