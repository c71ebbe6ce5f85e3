//! Putting the scenarios to one autoscaler, and recording its first decision on each.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, TryStreamExt};
use kube::ResourceExt;
use kube::api::{Api, DynamicObject, ListParams, WatchEvent, WatchParams};
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::eventually;
use tokio::task::JoinSet;

use super::scenario::Scenario;
use super::world::{TARGET_API, TARGET_KIND, World};

/// One of the two autoscalers.
pub struct Side {
    name: &'static str,
    api_version: &'static str,
    kind: &'static str,
}

pub const HPA: Side = Side { name: "hpa", api_version: "autoscaling/v2", kind: "HorizontalPodAutoscaler" };
pub const LEEBOARD: Side = Side { name: "leeboard", api_version: "leeboard.dev/v1alpha1", kind: "PodScaler" };

pub struct Decision {
    /// The first count written to the target, or the count that it started with if none was.
    pub replicas: u32,
    /// The scaler's first status.
    pub status: Value,
}

impl Decision {
    pub fn gives_reason(&self, reason: &str) -> bool {
        conditions(&self.status).any(|condition| condition["reason"] == reason)
    }
}

impl Side {
    /// Returns the decisions in the scenarios' order.
    ///
    /// Once a count is written the pods no longer match it, so later decisions mean nothing. Watches that start
    /// from before the scalers existed give the first one.
    pub async fn decide(&self, world: &World<'_>, scenarios: &[Scenario]) -> Result<Vec<Decision>> {
        let objects = &world.env.objects;
        let scalers = objects.api(self.api_version, self.kind).await?;
        let targets = objects.api(TARGET_API, TARGET_KIND).await?;
        let has_status = |scaler: &DynamicObject| conditions(&scaler.data["status"]).next().is_some();
        let is_scaled = |target: &DynamicObject| target.metadata.generation > Some(1);
        let statuses = FirstVersions::record(scalers, has_status).await?;
        let writes = FirstVersions::record(targets.clone(), is_scaled).await?;

        let names: Vec<_> = scenarios.iter().map(|scenario| format!("{}-{}", scenario.name, self.name)).collect();
        for (name, scenario) in names.iter().zip(scenarios) {
            let spec = scenario.spec(world.add_target(name, &scenario.name, scenario.replicas).await?);
            let metadata = json!({"name": name});
            objects
                .apply(&json!({"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata, "spec": spec}))
                .await?;
        }

        let statuses = statuses.of(&names).await.context("waiting for statuses")?;

        // Both sides write the count before the status, so by now every first write has been made.
        let listed = targets.list(&ListParams::default()).await?;
        let scaled = listed.iter().filter(|target| is_scaled(target)).map(ResourceExt::name_any);
        let scaled: Vec<_> = scaled.filter(|name| names.contains(name)).collect();
        let writes = writes.of(&scaled).await.context("waiting for writes")?;

        let decisions = names.iter().zip(scenarios).map(|(name, scenario)| {
            let replicas = match writes.get(name) {
                Some(target) => serde_json::from_value(target["spec"]["replicas"].clone())?,
                None => scenario.replicas,
            };
            Ok(Decision { replicas, status: statuses[name]["status"].clone() })
        });
        decisions.collect()
    }
}

fn conditions(status: &Value) -> impl Iterator<Item = &Value> {
    status["conditions"].as_array().into_iter().flatten()
}

/// The first version of each object that is wanted. It is read as it comes, since the API server keeps little history.
struct FirstVersions {
    by_name: Arc<Mutex<HashMap<String, Value>>>,
    task: JoinSet<Result<()>>,
}

impl FirstVersions {
    async fn record(api: Api<DynamicObject>, wanted: fn(&DynamicObject) -> bool) -> Result<Self> {
        let listed = api.list(&ListParams::default()).await?;
        let mut version = listed.metadata.resource_version.context("a list has no version")?;
        let (by_name, mut task) = (Arc::<Mutex<HashMap<_, _>>>::default(), JoinSet::new());
        let found = by_name.clone();
        task.spawn(async move {
            loop {
                let mut events = api.watch(&WatchParams::default(), &version).await?.boxed();
                while let Some(event) = events.try_next().await? {
                    match event {
                        WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                            version = object.resource_version().unwrap_or_default();
                            if wanted(&object) {
                                found.lock().entry(object.name_any()).or_insert(object.data);
                            }
                        }
                        WatchEvent::Error(error) => bail!("the watch failed: {error:?}"),
                        _ => {}
                    }
                }
            }
        });
        Ok(Self { by_name, task })
    }

    /// Waits until it has one for each name.
    async fn of(mut self, names: &[String]) -> Result<HashMap<String, Value>> {
        let all = eventually("a version of each object", || async {
            let found = self.by_name.lock();
            let absent: Vec<_> = names.iter().filter(|name| !found.contains_key(*name)).collect();
            ensure!(absent.is_empty(), "nothing came for {absent:?}");
            Ok(found.clone())
        });
        let all = all.await;
        self.task.try_join_next().transpose()?.transpose()?;
        all
    }
}
