//! Members that send too much. A small server plays each.

use anyhow::ensure;
use serde_json::{Value, json};
use testbed::{Answer, Asked, Web, eventually, scenario};

use crate::fleets::member_faults::{fleet, hpa_gets_max, kubeconfig, member, problem, workload};

fn list(next_page: &str, items: Value) -> Answer {
    Answer::Json(json!({"metadata": {"resourceVersion": "1", "continue": next_page}, "items": items}))
}

/// A member with no autoscalers, and with the fault that is named.
fn answer(fault: &str, asked: &Asked) -> Answer {
    let is_watch = asked.uri.query().is_some_and(|query| query.contains("watch=true"));
    let is_scale = asked.uri.path().ends_with("/scale");
    match fault {
        "line" if is_watch => Answer::Gibibyte(200, r#"{"type": "ADDED", "object": "#.into()),
        _ if is_watch => Answer::Hang,
        "scale" if is_scale => Answer::Gibibyte(200, "{".into()),
        "error" if is_scale => Answer::Gibibyte(500, "{".into()),
        "dense" if is_scale => Answer::Text(200, format!(r#"{{"x": [{}0]}}"#, r#"{"a":0},"#.repeat(100_000))),
        _ if is_scale => Answer::Json(json!({"spec": {"replicas": 1}})),
        "list" => Answer::Gibibyte(200, r#"{"items": ["#.into()),
        "pages" => list("more", json!([])),
        _ => list("", json!([])),
    }
}

#[test]
fn a_member_that_sends_too_much_is_unreachable_and_harms_no_other() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        workload(env, "web").await?;
        let faults = [
            ("list", "a page of a list of over 16 MiB"),
            ("pages", "a list of over 200 pages"),
            ("line", "a line of a watch of over 4 MiB"),
            ("scale", "an object of over 4 MiB"),
            ("error", "an object of over 4 MiB"),
            ("dense", "too many fields"),
        ];
        let (mut clusters, mut servers) = (vec![json!({"name": "hub"})], Vec::new());
        for (fault, _) in faults {
            let server = Web::start()?;
            server.answer(move |asked| answer(fault, asked));
            kubeconfig(env, fault, json!({"server": server.url}), json!({})).await?;
            clusters.push(member(fault));
            servers.push(server);
        }
        let fleet = fleet(env, "web", json!({"maxReplicas": 35, "clusters": clusters})).await?;
        for (fault, limit) in faults {
            eventually(&format!("{fault} to name its limit"), || async {
                let message = problem(&fleet, fault, "MemberUnreachable").await?;
                ensure!(message.contains(limit), "{message}");
                Ok(())
            })
            .await?;
        }
        hpa_gets_max(env, "web", 5).await.map(drop)
    });
}
