//! Buying by price, reporting the cost and consolidating, with a stand-in for Hetzner Cloud.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{CloudServer, Hetzner, Options, eventually, scenario_on};

use crate::A_WHILE;
use crate::nodes::hetzner_setup::{hetzner, workers};
use crate::nodes::move_back_watch::*;
use crate::releases::shown::explain;

fn pool(name: &str, server_type: &str) -> Value {
    json!({"name": name, "priority": 50, "maxNodes": 5, "hetzner": {"serverType": server_type, "location": "nbg1"}})
}

fn types(servers: &[CloudServer]) -> Vec<&str> {
    servers.iter().map(|server| server.server_type.as_str()).collect()
}

async fn has_only(cloud: &Hetzner, expected: &[&str]) -> Result<()> {
    eventually(&format!("servers of the types {expected:?}"), || async {
        ensure!(types(&cloud.servers()) == expected, "there are {:?}", cloud.servers());
        Ok(())
    })
    .await
}

#[test]
fn the_cheapest_server_is_bought_and_small_ones_are_replaced_with_a_large_one_and_back_as_the_load_falls() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        for (server_type, price) in [("ccx13", 30.0), ("ccx23", 20.5), ("ccx33", 35.0)] {
            cloud.set_price(server_type, "nbg1", price);
        }
        let pools = [pool("small", "ccx13"), pool("medium", "ccx23"), pool("large", "ccx33")];
        let scaler = env.autoscale(workers(&cloud).spec(json!({"pools": pools}))).await?;

        // Least waste would buy the small one.
        let web = env.deploy(roaming(env, "web", 1, 2)).await?;
        let api = env.deploy(roaming(env, "api", 1, 3)).await?;
        assert_eq!(types(&cloud.bought()), ["ccx23", "ccx23"]);
        decides(&scaler, "the cost of both servers", |decision| decision["pools"][1]["monthlyCost"] == "41").await?;
        decides(&scaler, "both nodes", |decision| decision["pools"][1]["nodes"] == 2).await?;
        assert_eq!(scaler.status().await?["pools"][1]["monthlyCost"], "41");
        assert_eq!(leeboard.metric("leeboard_pool_monthly_cost").await?, 41.0);

        scaler.patch(json!({"spec": {"consolidation": {"after": "1h"}}})).await?;
        decides(&scaler, "a proposal", |decision| decision["consolidation"]["proposal"].is_object()).await?;
        let page = explain(env, "nodescaler/workers", "text").await?;
        for words in ["MONTHLY COST", "20.50", "41.00 a month", "a new server in pool large, which saves 6 a month"] {
            assert!(page.contains(words), "{page}");
        }
        println!("{page}");

        // Nothing is cordoned or evicted until the new server runs the placeholders.
        cloud.set_join_delay(None);
        scaler.patch(json!({"spec": {"consolidation": {"after": "1s"}}})).await?;
        has_only(&cloud, &["ccx23", "ccx23", "ccx33"]).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!((evictions(env)?, nodes_that(env, is_cordoned).await?), Default::default());

        cloud.set_join_delay(Some(std::time::Duration::ZERO));
        has_only(&cloud, &["ccx33"]).await?;
        web.settles_at(1).await?;
        api.settles_at(1).await?;
        assert_eq!((nodes_of(&web), evictions(env)?.len()), (nodes_of(&api), 2));

        api.patch(json!({"spec": {"replicas": 0}})).await?;
        has_only(&cloud, &["ccx23"]).await?;
        web.settles_at(1).await?;
        leeboard.evaluations(2 * A_WHILE).await?;
        assert_eq!(types(&cloud.bought()), ["ccx23", "ccx23", "ccx33", "ccx23"]);
        nothing_is_left(env, &[]).await
    });
}
