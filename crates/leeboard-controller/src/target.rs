//! Finds a PodScaler's workload and its pods.

use std::sync::Arc;

use k8s_openapi::api::autoscaling::v1::Scale;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList, ManagedFieldsEntry, ObjectMeta};
use leeboard_api::pod_scaler::ObjectRef;
use leeboard_core::labels::Selector;
use leeboard_core::pod::Pod;
use leeboard_core::scale_in::RemovalOrder;
use leeboard_core::zones::PodScheduling;
use leeboard_core::{Note, Reason};
use serde::Deserialize;
use smallvec::SmallVec;

use crate::cache::{Workload, WorkloadKind};
use crate::context::Context;
use crate::kube_api::{CallError, Collection, FIELD_MANAGER, Kind, LeaderClient, ObjectPath, Uid};

#[derive(Clone)]
pub struct ScaleTarget {
    pub uid: Uid,
    pub path: ObjectPath,
    pub replicas: u32,
    pub pods: Vec<Arc<Pod>>,
    /// They were found through their owner, not by their labels alone.
    pub owns_pods: bool,
    pub order: RemovalOrder,
    /// Its live pods come from more than one ReplicaSet.
    pub rolling: bool,
    /// The ReplicaSets that its pods come from.
    pub sets: SmallVec<[Arc<Workload>; 2]>,
    /// Those of them that have a pod that counts.
    pub serving: SmallVec<[Uid; 2]>,
    /// What its next pod will ask of a node, if that pod comes from a ReplicaSet.
    pub template: Option<Arc<PodScheduling>>,
}

impl ScaleTarget {
    /// The names of its ReplicaSets that have replicas.
    pub fn running_sets(&self) -> impl Iterator<Item = &str> {
        self.sets.iter().filter(|set| set.replicas > 0).map(|set| &*set.name)
    }
}

/// Finds one target again and again.
#[derive(Default)]
pub struct TargetFinder {
    known: Option<(ObjectRef, ObjectPath)>,
}

impl TargetFinder {
    /// The kinds whose caches [`Self::find`] reads for this target.
    pub fn watched_kinds(target: &ObjectRef) -> Vec<Kind> {
        let own = WorkloadKind::of(target);
        let sets = (own != Some(WorkloadKind::StatefulSet)).then_some(WorkloadKind::ReplicaSet);
        own.into_iter().chain(sets).map(WorkloadKind::api_kind).chain([Kind::POD]).collect()
    }

    pub async fn find(&mut self, context: &Context, namespace: &str, target: &ObjectRef) -> Result<ScaleTarget, Note> {
        let known = match self.known.take().filter(|(known, _)| known == target) {
            Some(known) => known,
            None => (target.clone(), Box::pin(locate(&context.api, namespace, target)).await?),
        };
        let path = known.1.clone();

        let missing = || Reason::TargetNotFound.note(format!("{target} does not exist; check spec.scaleTargetRef"));
        let kind = WorkloadKind::of(target);
        let (uid, replicas, own, selector) = match kind {
            Some(kind) => {
                let found = context.cache.workloads.find(kind, namespace, &target.name).ok_or_else(missing)?;
                (found.uid, found.replicas, Some(found), None)
            }
            None => {
                let scale = context.api.find::<Scale>(&path.scale()).await;
                let scale =
                    scale.map_err(|error| error.note(format!("read the scale of {target}")))?.ok_or_else(missing)?;
                let selector = scale.status.as_ref().and_then(|status| Selector::parse(status.selector.as_ref()?));
                (Uid::of(&scale.metadata), replicas_of(&scale), None, selector.filter(|all| !all.0.is_empty()))
            }
        };
        self.known = Some(known);

        let mut sets: SmallVec<[_; 2]> = context.cache.workloads.sets.lock().under(namespace, uid).cloned().collect();
        context.cache.unreadable.check(namespace, sets.iter().map(|set| set.uid).chain([uid]))?;
        let table = &context.cache.pods.state.lock().table;

        // The selector of a blue-green rollout leaves out the preview, whose pods get no traffic.
        let counts = |pod: &&Arc<Pod>| selector.as_ref().is_none_or(|selector| selector.matches(&pod.labels));
        let owned = |owner: Uid| table.under(namespace, owner).filter(counts);
        let owners = sets.iter().map(|set| set.uid).chain([uid]);
        let mut pods: Vec<_> = owners.flat_map(owned).cloned().collect();

        // A pod of the preview that finds no room still has to spill.
        let is_stuck = |pod: &&Arc<Pod>| !counts(pod) && pod.node.is_none() && pod.unschedulable_since.is_some();
        pods.extend(sets.iter().flat_map(|set| table.under(namespace, set.uid)).filter(is_stuck).cloned());

        let rolling = sets.iter().filter(|set| owned(set.uid).any(|pod| pod.is_live())).count() > 1;
        let serving = sets.iter().map(|set| set.uid).filter(|set| owned(*set).next().is_some()).collect();

        // A custom kind may make its pods through objects that are not watched. Then only their labels tell.
        let owns_pods = kind.is_some() || !sets.is_empty() || !pods.is_empty();
        if let Some(selector) = selector.filter(|_| !owns_pods) {
            pods = table.within(namespace).filter(|pod| selector.matches(&pod.labels)).cloned().collect();
        }

        if kind == Some(WorkloadKind::ReplicaSet) {
            sets.extend(own.clone());
        }
        let order = match (kind, &own) {
            (Some(WorkloadKind::StatefulSet), Some(own)) => RemovalOrder::ByOrdinal { start: own.first_ordinal },
            (None, _) if sets.is_empty() => RemovalOrder::Unknown,
            _ => RemovalOrder::ByCost,
        };
        let deployment = own.as_ref().filter(|_| kind == Some(WorkloadKind::Deployment));
        let newest_set = sets.iter().max_by_key(|set| (set.replicas > 0, set.created));
        let template = deployment.or(newest_set).map(|source| source.template.clone());

        Ok(ScaleTarget { uid, path, replicas, pods, owns_pods, order, rolling, serving, template, sets })
    }
}

pub fn replicas_of(scale: &Scale) -> u32 {
    scale.spec.as_ref().and_then(|spec| spec.replicas?.try_into().ok()).unwrap_or(0)
}

/// The target's path. Kinds that are not built in are looked up through discovery.
async fn locate(api: &LeaderClient, namespace: &str, target: &ObjectRef) -> Result<ObjectPath, Note> {
    let ObjectRef { kind, name, .. } = target;
    if let Some(kind) = WorkloadKind::of(target) {
        return Ok(kind.api_kind().within(namespace).object(name));
    }

    let failed = |error: CallError| error.note(format!("look up the kind {kind}"));
    let api_versions = match target.group() {
        "" => vec!["v1".to_owned()],
        group => {
            let group = api.find::<APIGroup>(&ObjectPath::api_group(group)).await.map_err(failed)?;
            let mut versions = group.map(|group| group.versions).unwrap_or_default();
            versions.sort_by_key(|version| Some(&version.group_version) != target.api_version.as_ref());
            versions.into_iter().map(|version| version.group_version).collect()
        }
    };

    for api_version in api_versions {
        let resources =
            api.get::<APIResourceList>(&ObjectPath::api_resources(&api_version)).await.map_err(failed)?.resources;
        let has_scale = |plural: &str| resources.iter().any(|one| one.name.strip_suffix("/scale") == Some(plural));
        if let Some(found) = resources.iter().find(|one| one.kind == *kind && one.namespaced && has_scale(&one.name)) {
            return Ok(Collection::new(&api_version, &found.name, Some(namespace)).object(name));
        }
    }
    Err(Reason::TargetNotFound.note(format!(
        "the API group {:?} has no namespaced kind {kind} with a scale subresource; check spec.scaleTargetRef",
        target.group()
    )))
}

/// The field manager that set the target's count, or else the last that changed its spec.
pub async fn last_writer(api: &LeaderClient, target: &ScaleTarget) -> Option<String> {
    #[derive(Deserialize)]
    struct WithManagedFields {
        metadata: ObjectMeta,
    }
    let managers = api.get::<WithManagedFields>(&target.path).await.ok()?.metadata.managed_fields?;

    let rank = |entry: ManagedFieldsEntry| {
        let spec = entry.fields_v1.as_ref()?.0.get("f:spec")?;
        let set_count = spec.get("f:replicas").is_some();
        Some((set_count, entry.time, entry.manager?))
    };
    let others = managers.into_iter().filter(|entry| entry.manager.as_deref() != Some(FIELD_MANAGER));
    others.filter_map(rank).max().map(|(.., manager)| manager)
}
