//! One test's part of three clusters, with a record of every change to their bounds and replicas.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::{ready, try_join_all};
use futures::{FutureExt, StreamExt};
use k8s_openapi::ByteString;
use kube::runtime::{WatchStreamExt, watcher};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::control_plane::cluster::{Cluster, Options};
use crate::control_plane::objects::merge;
use crate::fleets::link::Link;
use crate::host::runtime::Task;
use crate::kubelets::nodes::ZONE_LABEL;
use crate::scenarios::env::{TestEnv, ZONES};
use crate::scenarios::manifests::{LEEBOARD_API, ScalerSpec};
use crate::scenarios::scenario::scenario;
use crate::scenarios::wait::eventually;
use crate::scenarios::workload::Workload;

/// The members, in the order of every array here. The first is the hub.
pub const MEMBERS: [&str; 3] = ["eu", "us", "ap"];

/// The rights that the manual tells users to grant, so that a test fails if they are too few.
const MEMBER_RIGHTS: &str = include_str!("../../../examples/fleet-member.yaml");

/// The bounds of each member's autoscaler, zero while it has none, and its Deployment's `spec.replicas`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    pub min: [u64; 3],
    pub max: [u64; 3],
    pub replicas: [u64; 3],
}

pub struct Member {
    pub env: TestEnv,
    /// It starts with two pods and the load for two, all in the first zone.
    pub web: Workload,
    /// The hub reaches itself without it.
    pub link: Link,
}

pub struct Fleet {
    pub members: Vec<Member>,
    history: Arc<Mutex<Vec<Moment>>>,
    watches: Vec<Task>,
}

/// Runs a test in one namespace on each of three shared clusters.
pub fn fleet_scenario(test: impl AsyncFnOnce(&Fleet) -> Result<()>) {
    scenario(async |hub| {
        let fleet = Fleet::around(hub).await?;
        let outcome = AssertUnwindSafe(test(&fleet)).catch_unwind().await;
        if !matches!(outcome, Ok(Ok(()))) {
            eprintln!("{}", fleet.report().await);
        }
        let retired = try_join_all(fleet.members[1..].iter().map(|member| member.env.retire())).await;
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).and(retired.map(drop))
    });
}

async fn other_clusters() -> Result<&'static [Arc<Cluster>]> {
    static OTHERS: OnceCell<Result<Vec<Arc<Cluster>>>> = OnceCell::const_new();
    let start = || try_join_all(MEMBERS[1..].iter().map(|_| Cluster::start(Options::default())));
    OTHERS.get_or_init(start).await.as_deref().map_err(|error| anyhow!("a member did not start: {error:#}"))
}

impl Member {
    async fn on(env: TestEnv) -> Result<Self> {
        let spec = env.deployment("web", 2).pod_spec(json!({"nodeSelector": {ZONE_LABEL: ZONES[0]}}));
        let member = Self { web: env.deploy(spec).await?, link: Link::to(&env.cluster.plane).await?, env };
        member.want(2);
        Ok(member)
    }

    /// Sets a load that just fits this many pods at 80%.
    pub fn want(&self, replicas: u32) {
        self.web.set_load(&[0.8 * f64::from(replicas) - 0.05]);
    }

    /// Changes the example's Role as its comment says to for PodScalers.
    pub async fn admit_to_pod_scalers(&self) -> Result<()> {
        let rights = MEMBER_RIGHTS.replace("[autoscaling]", "[leeboard.dev]");
        self.env.objects.apply_yaml(&rights.replace("[horizontalpodautoscalers]", "[podscalers]")).await
    }

    /// Applies the example, and returns the kubeconfig of its ServiceAccount.
    async fn admit(&self) -> Result<String> {
        self.env.objects.apply_yaml(MEMBER_RIGHTS).await?;
        let token = eventually("the ServiceAccount's token", || async {
            let mut secret = self.env.objects.get("v1", "Secret", "leeboard-hub").await?;
            let token = secret["data"]["token"].take();
            // Null would decode as an empty token, and the hub would call the member as an anonymous user.
            ensure!(token.is_string(), "the token controller has not filled it in");
            Ok(serde_json::from_value::<ByteString>(token)?)
        });
        Ok(self.link.kubeconfig(&String::from_utf8(token.await?.0)?))
    }
}

impl Fleet {
    async fn around(hub: &TestEnv) -> Result<Self> {
        let others = try_join_all(other_clusters().await?.iter().map(|cluster| TestEnv::new(cluster, &hub.namespace)));
        let members = try_join_all([hub.clone()].into_iter().chain(others.await?).map(Member::on)).await?;
        for (name, member) in MEMBERS.iter().zip(&members).skip(1) {
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": name, "labels": {"leeboard.dev/readable": "true"}},
                "stringData": {"kubeconfig": member.admit().await?},
            });
            hub.objects.apply(&secret).await?;
        }
        let mut fleet = Self { members, history: Arc::new(Mutex::new(vec![Moment::default()])), watches: Vec::new() };
        for index in 0..MEMBERS.len() {
            fleet.record(index, "apps/v1", "Deployment").await?;
            fleet.record(index, "autoscaling/v2", "HorizontalPodAutoscaler").await?;
            fleet.record(index, LEEBOARD_API, "PodScaler").await?;
        }
        Ok(fleet)
    }

    /// Watches a member directly, so that the record goes on while its link is cut.
    async fn record(&mut self, index: usize, api_version: &str, kind: &str) -> Result<()> {
        let api = self.members[index].env.objects.api(api_version, kind).await?;
        let history = self.history.clone();
        let objects = watcher(api, watcher::Config::default()).default_backoff().applied_objects();
        self.watches.push(Task::spawn(objects.filter_map(|object| ready(object.ok())).for_each(move |object| {
            let mut history = history.lock();
            let mut now = history.last().copied().unwrap_or_default();
            for (field, row) in
                [("minReplicas", &mut now.min), ("maxReplicas", &mut now.max), ("replicas", &mut now.replicas)]
            {
                row[index] = object.data["spec"][field].as_u64().unwrap_or(row[index]);
            }
            if history.last() != Some(&now) {
                history.push(now);
            }
            ready(())
        })));
        Ok(())
    }

    pub fn hub(&self) -> &TestEnv {
        &self.members[0].env
    }

    /// An entry for `clusters` for each member, with the patch at its index merged in.
    pub fn clusters(patches: [Value; 3]) -> Vec<Value> {
        let entry = |(name, patch): (&str, Value)| {
            let mut entry = json!({"name": name});
            if name != MEMBERS[0] {
                entry["kubeconfigSecretRef"] = json!({"name": name, "key": "kubeconfig"});
            }
            merge(&mut entry, patch);
            entry
        };
        MEMBERS.into_iter().zip(patches).map(entry).collect()
    }

    /// A FleetScaler `web` over equal members, with an HPA template that scales at once and exactly.
    pub fn scaler(&self, min: usize, max: usize) -> ScalerSpec {
        let hpa = ScalerSpec::new("web").exact().unlimited().spec(json!({"minReplicas": null, "maxReplicas": null}));
        let manifest = json!({
            "apiVersion": LEEBOARD_API,
            "kind": "FleetScaler",
            "metadata": {"name": "web"},
            "spec": {
                "clusters": Self::clusters([json!({}), json!({}), json!({})]),
                "cooldown": "2s",
                "template": {"horizontalPodAutoscaler": hpa.manifest["spec"]},
            },
        });
        ScalerSpec { manifest }.bounds(min, max)
    }

    pub fn want(&self, replicas: [u32; 3]) {
        self.members.iter().zip(replicas).for_each(|(member, replicas)| member.want(replicas));
    }

    pub fn now(&self) -> Moment {
        self.history.lock().last().copied().unwrap_or_default()
    }

    /// Every state since all members first had an autoscaler.
    pub fn history(&self) -> Vec<Moment> {
        self.history.lock().iter().copied().skip_while(|moment| moment.max.contains(&0)).collect()
    }

    pub async fn reaches(&self, what: &str, holds: impl Fn(Moment) -> bool) -> Result<()> {
        eventually(what, || {
            let now = self.now();
            ready(holds(now).then_some(()).with_context(|| format!("the fleet is at {now:?}")))
        })
        .await
    }

    pub async fn reaches_maximums(&self, max: [u64; 3]) -> Result<()> {
        self.reaches(&format!("maximums of {max:?}"), |now| now.max == max).await
    }

    pub async fn reaches_replicas(&self, replicas: [u64; 3]) -> Result<()> {
        self.reaches(&format!("replicas of {replicas:?}"), |now| now.replicas == replicas).await
    }

    /// Fails if the minimums ever added up to less than `min`, or the maximums or replicas to more than `max`.
    pub fn stayed_within(&self, min: u64, max: u64) -> Result<()> {
        let (history, sum) = (self.history(), |row: [u64; 3]| row.iter().sum::<u64>());
        ensure!(!history.is_empty(), "some member never had an autoscaler");
        for moment in history {
            let within = sum(moment.min) >= min && sum(moment.max) <= max && sum(moment.replicas) <= max;
            ensure!(within, "the fleet left its bounds of {min} and {max}: {moment:?}");
        }
        Ok(())
    }

    async fn report(&self) -> String {
        let scalers = self.hub().objects.list(LEEBOARD_API, "FleetScaler").await.unwrap_or_default();
        let statuses = scalers.iter().map(|scaler| serde_saphyr::to_string(&scaler["status"]).unwrap_or_default());
        let history: Vec<_> = self.history.lock().iter().map(|moment| format!("{moment:?}")).collect();
        format!("--- status of the FleetScaler\n{}--- the fleet\n{}", statuses.collect::<String>(), history.join("\n"))
    }
}
