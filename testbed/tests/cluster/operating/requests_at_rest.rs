//! What scalers at rest ask of the API server.

use futures::future::try_join_all;
use kube::ResourceExt;
use serde_json::json;
use testbed::{Request, Sample, Usage, scenario};

/// More than the statuses that are written at once.
const SCALERS: usize = 12;
const ROUNDS: usize = 10;

#[test]
fn scalers_at_rest_share_a_list_of_their_own_pods_and_write_no_jitter() {
    scenario(async |env| {
        let names: Vec<String> = (0..=SCALERS).map(|index| format!("web-{index}")).collect();
        let all = try_join_all(names.iter().map(|name| env.deploy(env.deployment(name, 1)))).await?;
        all.iter().for_each(|web| web.set_sample(Sample::of(Usage::millicores(600)).jitter(0.04)));
        let (stranger, scaled) = all.split_first().unwrap();
        let scalers = try_join_all(scaled.iter().map(|web| env.autoscale(web.scaler()))).await?;
        let began = std::time::Instant::now();
        let leeboard = env.leeboard().await?;
        for scaler in &scalers {
            scaler.reports(json!({"desiredReplicas": 1, "summary": {"reason": "Ready"}})).await?;
        }
        leeboard.evaluations(2 * SCALERS as u32).await?;

        let before = env.cluster.plane.audit()?.len();
        let first = leeboard.metric("leeboard_evaluations_total").await?;
        leeboard.evaluations((ROUNDS * SCALERS) as u32).await?;
        let mut requests = env.cluster.plane.audit()?.split_off(before);
        let evaluations = (leeboard.metric("leeboard_evaluations_total").await? - first) as usize;
        requests.retain(|request| request.namespace == env.namespace);

        let (lists, others): (Vec<Request>, Vec<Request>) =
            requests.into_iter().partition(|one| one.group == "metrics.k8s.io");
        assert!((1..=evaluations / 4).contains(&lists.len()), "{} lists for {evaluations} evaluations", lists.len());
        let is_listed = |web: &testbed::Workload| lists[0].uri.contains(&web.pods()[0].labels()["pod-template-hash"]);
        assert!(scaled.iter().all(is_listed) && !is_listed(stranger), "{}", lists[0].uri);
        // Only on a very slow machine does a minute pass, and with it each scaler's periodic write.
        assert!(others.len() <= SCALERS * (began.elapsed().as_secs() as usize / 60), "{others:?}");
        Ok(())
    });
}
