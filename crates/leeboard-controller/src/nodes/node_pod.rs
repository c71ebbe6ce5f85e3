//! Reads what the node planner needs from a whole pod.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use leeboard_api::marks;
use leeboard_core::Quantity;
use leeboard_core::labels::{Selector, SelectorRequirement};
use leeboard_core::nodes::{NodePod, PodRole};
use leeboard_core::placement::NodeConstraints;
use leeboard_core::pod::ResourceAmounts;
use leeboard_core::zones::PodScheduling;
use serde::Deserialize;
use serde_json::Value;

use super::pod_rules;
use crate::cache::PodPlacementSpec;
use crate::kube_api::PartialObject;

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const SCALE_UP_DELAY: &str = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";
const LOCAL_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// `None` for an absent selector, which selects nothing.
pub(super) fn selector(value: &Value) -> Option<Selector> {
    let labels = value.as_object()?.get("matchLabels").and_then(Value::as_object).into_iter().flatten();
    let equal = labels.map(|(key, value)| SelectorRequirement::equal(key, value.as_str().unwrap_or_default()));
    Some(Selector(
        equal
            .chain(items(&value["matchExpressions"]).filter_map(|one| SelectorRequirement::deserialize(one).ok()))
            .collect(),
    ))
}

pub(super) fn of(pod: &PartialObject<Value, Value>) -> NodePod {
    let (spec, status) = (pod.spec.as_ref().unwrap_or(&Value::Null), pod.status.as_ref().unwrap_or(&Value::Null));
    let template = PodPlacementSpec::deserialize(spec).map(PodScheduling::from);
    let requests = requests(spec);
    let doubts = [
        (pod.unreadable.is_some() || template.is_err() || requests.is_none(), "a spec that Leeboard cannot read"),
        (items(&spec["resourceClaims"]).next().is_some(), "a resource claim"),
        (spec["schedulerName"].as_str().is_some_and(|name| name != "default-scheduler"), "a scheduler of its own"),
    ];

    let PodScheduling { mut constraints, .. } = template.unwrap_or_default();
    let role = role(pod);
    let pin = pod.annotation(marks::PIN).and_then(|pin| unpin(&mut constraints, pin.rsplit_once('/')?.0));
    if matches!(role, PodRole::Daemon(_)) {
        // A DaemonSet ties each pod to its node by name, which says nothing of where else it would run.
        constraints.terms.iter_mut().for_each(|term| term.match_fields.clear());
        constraints.terms.retain(|term| !term.is_empty());
    }

    let condition = |kind: &str| items(&status["conditions"]).find(|condition| condition["type"] == kind);
    let scheduling_since = |field: &str, value: &str| {
        let scheduled = condition("PodScheduled").filter(|condition| condition[field] == value)?;
        Timestamp::deserialize(&scheduled["lastTransitionTime"]).ok()
    };
    let labels = pod.metadata.labels.iter().flatten().collect();
    NodePod {
        namespace: pod.namespace().to_owned(),
        name: pod.name().to_owned(),
        uid: pod.metadata.uid.clone().unwrap_or_default(),
        topology: pod_rules::topology(spec, pod.namespace(), &labels),
        labels,
        priority: i32::deserialize(&spec["priority"]).unwrap_or(0),
        role,
        node: spec["nodeName"].as_str().map(Into::into),
        ready: condition("Ready").is_some_and(|condition| condition["status"] == "True"),
        terminating: pod.metadata.deletion_timestamp.is_some(),
        unschedulable_since: scheduling_since("reason", "Unschedulable"),
        no_new_node_before: pod
            .annotation(SCALE_UP_DELAY)
            .and_then(|delay| pod.created().checked_add(delay.parse::<SignedDuration>().ok()?).ok()),
        scheduled_at: scheduling_since("status", "True"),
        nominated_node: status["nominatedNodeName"].as_str().filter(|node| !node.is_empty()).map(Into::into),
        requests: requests.unwrap_or_default(),
        constraints,
        pin,
        host_ports: pod_rules::host_ports(spec),
        safe_to_evict: pod.annotation(marks::SAFE_TO_EVICT).map(|value| value == "true"),
        local_volume: local_volume(spec, pod.annotation(LOCAL_VOLUMES).unwrap_or_default()),
        unmodelled: doubts.into_iter().find(|(holds, _)| *holds).map(|(_, doubt)| doubt.to_owned()),
        ..NodePod::default()
    }
}

/// The pod that a DaemonSet would put on a new node.
pub(super) fn of_daemon_set(mut set: PartialObject<Value, Value>) -> NodePod {
    let template = set.spec.take().unwrap_or_default()["template"].take();
    set.metadata.labels = Deserialize::deserialize(&template["metadata"]["labels"]).ok();
    set.metadata.annotations = None;
    let node_pod = of(&PartialObject { spec: Some(template["spec"].clone()), status: None, ..set });
    NodePod { role: PodRole::Daemon(node_pod.uid.clone()), node: None, ..node_pod }
}

fn role(pod: &PartialObject<Value, Value>) -> PodRole {
    let owner = pod.metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
    let is_daemon = pod.annotation("cluster-autoscaler.kubernetes.io/daemonset-pod") == Some("true");
    match owner {
        _ if pod.annotation("kubernetes.io/config.mirror").is_some() => PodRole::Static,
        Some(owner) if owner.kind == "DaemonSet" || is_daemon => PodRole::Daemon(owner.uid.clone()),
        Some(owner) => PodRole::Replica(owner.uid.clone()),
        None => PodRole::Bare,
    }
}

/// Takes out the expression that the webhook added to each term, and returns its key and zone.
fn unpin(constraints: &mut NodeConstraints, zone: &str) -> Option<(String, String)> {
    let mut key = None;
    for term in &mut constraints.terms {
        let position =
            term.match_expressions.iter().rposition(|one| *one == SelectorRequirement::equal(&one.key, zone));
        key = position.map(|position| term.match_expressions.remove(position).key).or(key);
    }
    if constraints.terms.iter().all(|term| term.is_empty()) {
        constraints.terms.clear();
    }
    Some((key?, zone.to_owned()))
}

fn local_volume(spec: &Value, expendable: &str) -> Option<String> {
    let is_local = |volume: &&Value| {
        volume["hostPath"].is_object() || (volume["emptyDir"].is_object() && volume["emptyDir"]["medium"] != "Memory")
    };
    let mut names = items(&spec["volumes"]).filter(is_local).filter_map(|volume| volume["name"].as_str());
    names.find(|name| !expendable.split(',').any(|one| one.trim() == *name)).map(str::to_owned)
}

/// As the scheduler adds them up: the most that runs at any one time, or the pod's own requests, and the overhead.
/// `None` if an amount cannot be read.
fn requests(spec: &Value) -> Option<ResourceAmounts> {
    type ResourceSums = BTreeMap<Box<str>, Quantity>;
    let read = |amounts: &Value| Option::<ResourceSums>::deserialize(amounts).ok().map(Option::unwrap_or_default);
    let plus = |mut sums: ResourceSums, amounts: ResourceSums| {
        for (name, amount) in amounts {
            let sum = sums.entry(name).or_default();
            *sum = [*sum, amount].into_iter().sum();
        }
        sums
    };
    // A limit is the default of its request. A pod has that filled in, but a DaemonSet's template does not.
    let of_container = |container: &Value| {
        let mut amounts = read(&container["resources"]["limits"])?;
        amounts.extend(read(&container["resources"]["requests"])?);
        Some(amounts)
    };

    let (mut sidecars, mut peaks) = (ResourceSums::new(), Vec::new());
    for init in items(&spec["initContainers"]) {
        let running = plus(sidecars.clone(), of_container(init)?);
        if init["restartPolicy"] == "Always" { sidecars = running } else { peaks.push(running) }
    }

    let mut most = sidecars;
    for container in items(&spec["containers"]) {
        most = plus(most, of_container(container)?);
    }
    for (name, amount) in peaks.into_iter().flatten() {
        let own = most.entry(name).or_default();
        *own = amount.max(*own);
    }

    most.extend(read(&spec["resources"]["requests"])?);
    Some(plus(most, read(&spec["overhead"])?).into_iter().chain([("pods".into(), Quantity::ONE)]).collect())
}
