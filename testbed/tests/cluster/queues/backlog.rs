//! The Backlog target, live, on queues that the ready pods work off. Times are a twelfth of the defaults.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde_json::json;
use testbed::{Answer, PodState, Scaler, Startup, TestEnv, Web, Workload, eventually_within, is_ready, scenario};

const POD_RATE: f64 = 10.0;
const ARRIVALS: f64 = 7.5 * POD_RATE;
const DRAIN_WITHIN: Duration = Duration::from_secs(10);
/// Longer than the scale-down window, so that the window alone cannot keep the count still.
const SETTLED_FOR: Duration = Duration::from_secs(40);

#[derive(Clone, Copy)]
struct Consumers {
    /// What one ready pod really works off in a second.
    rate: f64,
    /// How long finished work stays in the reading, in seconds.
    commit_delay: f64,
}

struct Queue {
    workers: Workload,
    scaler: Scaler,
    backlog: Arc<Mutex<f64>>,
    _server: Web,
}

impl Queue {
    async fn start(env: &TestEnv, name: &str, consumers: Consumers) -> Result<Self> {
        let workers = env.deploy(env.deployment(name, 1)).await?;
        let (server, backlog) = (Web::start()?, Arc::new(Mutex::new(0.0)));

        let (pods, shared, last_read) = (workers.clone(), backlog.clone(), Mutex::new(None::<Instant>));
        server.answer(move |_| {
            let elapsed = last_read.lock().replace(Instant::now()).map_or(0.0, |at| at.elapsed().as_secs_f64());
            let able = consumers.rate * pods.pods().iter().filter(|pod| is_ready(pod)).count() as f64;
            let mut backlog = shared.lock();
            *backlog = f64::max(0.0, *backlog + (ARRIVALS - able) * elapsed);
            Answer::Json(json!((*backlog + consumers.commit_delay * able.min(ARRIVALS)).round()))
        });

        let target = json!({"type": "Backlog", "podRate": POD_RATE, "drainWithin": format!("{DRAIN_WITHIN:?}")});
        let doubling = [
            json!({"type": "Pods", "value": 4, "periodSeconds": 1}),
            json!({"type": "Percent", "value": 100, "periodSeconds": 1}),
        ];
        let spec = workers.scaler().spec(json!({
            "interval": "1s",
            "metrics": [{"type": "Http", "http": {"url": server.url, "target": target}}],
            "behavior": {"scaleUp": {"policies": doubling}, "scaleDown": {"stabilizationWindowSeconds": 25}},
        }));
        Ok(Self { scaler: env.autoscale(spec).await?, workers, backlog, _server: server })
    }

    async fn settles_between_7_and_10(&self) -> Result<()> {
        let in_range_since = Mutex::new(Instant::now());
        eventually_within(Duration::from_mins(4), "the count to stay between 7 and 10", || async {
            let (count, backlog) = (self.workers.replicas().await?, *self.backlog.lock());
            let keeps_up = backlog < ARRIVALS * DRAIN_WITHIN.as_secs_f64() / 2.0;
            if !(7..=10).contains(&count) || !keeps_up {
                *in_range_since.lock() = Instant::now();
            }
            ensure!(in_range_since.lock().elapsed() > SETTLED_FOR, "it is {count}, with a backlog of {backlog}");
            Ok(())
        })
        .await
    }
}

#[test]
fn the_count_settles_near_the_arrivals_and_stuck_consumers_get_no_more_pods() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let late_commits = Queue::start(env, "late-commits", Consumers { rate: POD_RATE, commit_delay: 0.2 }).await?;
        let reads_zero = Queue::start(env, "reads-zero", Consumers { rate: POD_RATE, commit_delay: 0.0 }).await?;
        let stuck = Queue::start(env, "stuck", Consumers { rate: 0.0, commit_delay: 0.0 }).await?;
        env.cluster.kubelet.set_startup(&env.namespace, Startup { delay: DRAIN_WITHIN / 2, state: PodState::READY });
        let stuck_pods = stuck.workers.record();

        tokio::try_join!(late_commits.settles_between_7_and_10(), reads_zero.settles_between_7_and_10())?;

        stuck.scaler.announces("PodsDoNotHelp").await?;
        let most = stuck_pods.most().max(stuck.workers.replicas().await?);
        assert!(most <= 50, "{most} pods of at most 100");
        Ok(())
    });
}
