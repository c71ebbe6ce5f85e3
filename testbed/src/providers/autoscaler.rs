//! A stand-in for Cluster Autoscaler with the priority expander, and for the cloud behind it, on a fast clock.
//!
//! It never moves a pod: it orders nodes for pods that wait, and removes nodes that are empty.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;
use regex::Regex;
use serde_json::{Value, json};

use crate::control_plane::cluster::Cluster;
use crate::control_plane::objects::Objects;
use crate::host::runtime::Task;
use crate::kubelets::nodes::{NodeSpec, Nodes};
use crate::providers::autoscaler_fit::{Room, is_waiting, items};
use crate::providers::autoscaler_status::config_map;

const SCAN: Duration = Duration::from_millis(250);
/// A pod below this priority gets no node.
const CUTOFF: i64 = -10;
const PRIORITIES: &str = "cluster-autoscaler-priority-expander";
const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

/// Its nodes are named `NAME-NUMBER`.
#[derive(Clone, Debug)]
pub struct NodeGroup {
    pub name: String,
    pub node: NodeSpec,
    pub min: usize,
    pub max: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Timers {
    /// From an order to its Ready node.
    pub delivery: Duration,
    /// It doubles with each failure. A success does not reset it.
    pub first_backoff: Duration,
    pub longest_backoff: Duration,
    /// How long a node is empty before it is removed.
    pub unneeded: Duration,
}

impl Default for Timers {
    fn default() -> Self {
        let seconds = Duration::from_secs;
        Self { delivery: SCAN, first_backoff: seconds(2), longest_backoff: seconds(5), unneeded: seconds(2) }
    }
}

/// One attempt to grow a group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    pub group: String,
    /// Zero if it was sold out.
    pub bought: usize,
}

pub(crate) struct Group {
    pub spec: NodeGroup,
    sold_out: bool,
    failures: u32,
    backoff_until: Option<Instant>,
    /// When each node that has yet to come was ordered.
    pub coming: Vec<Instant>,
    pub delivered: usize,
}

impl Group {
    pub fn is_in_backoff(&self) -> bool {
        self.backoff_until.is_some_and(|until| Instant::now() < until)
    }

    pub fn nodes<'a>(&self, all: &'a [Value]) -> impl Iterator<Item = &'a Value> {
        all.iter().filter(|node| name(node).rsplit_once('-').is_some_and(|(group, _)| group == self.spec.name))
    }

    fn headroom(&self, all: &[Value]) -> usize {
        self.spec.max.saturating_sub(self.nodes(all).count() + self.coming.len())
    }

    fn template(&self, all: &[Value]) -> Room {
        Room::template(&self.spec.node, self.nodes(all).find(|node| node["spec"]["unschedulable"] != true))
    }
}

#[derive(Default)]
struct State {
    groups: Vec<Group>,
    timers: Timers,
    orders: Vec<Order>,
    empty_since: HashMap<String, Instant>,
    /// The UID of each pod that got an Event, with its message.
    told: HashSet<(String, String)>,
}

/// It stops when dropped.
pub struct Autoscaler {
    state: Arc<Mutex<State>>,
    _task: Task,
}

impl Autoscaler {
    /// Among groups of equal priority it takes the first, where the real one takes any.
    pub fn start(cluster: &Cluster, groups: Vec<NodeGroup>) -> Result<Self> {
        let group =
            |spec| Group { spec, sold_out: false, failures: 0, backoff_until: None, coming: Vec::new(), delivered: 0 };
        let state = Arc::new(Mutex::new(State { groups: groups.into_iter().map(group).collect(), ..State::default() }));
        let (objects, nodes, shared) = (cluster.objects("kube-system")?, cluster.nodes.clone(), state.clone());
        let task = Task::spawn(async move {
            loop {
                if let Err(error) = scan(&shared, &objects, &nodes).await {
                    eprintln!("a scan of the Cluster Autoscaler stand-in failed: {error:#}");
                }
                tokio::time::sleep(SCAN).await;
            }
        });
        Ok(Self { state, _task: task })
    }

    /// From now on these groups are sold out, and no others.
    pub fn set_sold_out(&self, names: &[&str]) {
        self.state.lock().groups.iter_mut().for_each(|group| group.sold_out = names.contains(&&*group.spec.name));
    }

    /// The new times also apply to orders under way.
    pub fn set_timers(&self, timers: Timers) {
        self.state.lock().timers = timers;
    }

    pub fn orders(&self) -> Vec<Order> {
        self.state.lock().orders.clone()
    }

    /// How many nodes it has bought for a group.
    pub fn bought(&self, group: &str) -> usize {
        self.orders().iter().filter(|order| order.group == group).map(|order| order.bought).sum()
    }

    pub fn is_in_backoff(&self, group: &str) -> bool {
        self.state.lock().groups.iter().any(|one| one.spec.name == group && one.is_in_backoff())
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

async fn scan(state: &Mutex<State>, objects: &Objects, machines: &Nodes) -> Result<()> {
    let due = state.lock().deliveries();
    for (name, spec) in due {
        machines.add(&name, spec).await?;
    }
    let request = http::Request::get("/api/v1/pods?fieldSelector=status.phase!%3DFailed").body(Vec::new())?;
    let pods: Value = objects.client().request(request).await?;
    let pods: Vec<&Value> = items(&pods["items"]).collect();
    let nodes = objects.list("v1", "Node").await?;
    let priorities = objects.api("v1", "ConfigMap").await?.get_opt(PRIORITIES).await?;
    let priorities = priorities.and_then(|map| levels(map.data["data"]["priorities"].as_str()?)).unwrap_or_default();

    let (events, unneeded, status) = {
        let mut state = state.lock();
        let events = state.scale_up(&pods, &nodes, &priorities);
        (events, state.unneeded(&pods, &nodes), config_map(&state.groups, &nodes))
    };
    objects.apply(&status).await?;
    for event in events {
        let namespace = event["involvedObject"]["namespace"].as_str().unwrap_or_default();
        Objects::new(objects.client(), namespace).apply(&event).await?;
    }
    for node in unneeded {
        objects.delete("v1", "Node", &node).await?;
    }
    Ok(())
}

/// One bad pattern drops them all.
fn levels(yaml: &str) -> Option<Vec<(i64, Regex)>> {
    let levels: HashMap<i64, Vec<String>> = serde_saphyr::from_str(yaml).ok()?;
    let patterns = levels.iter().flat_map(|(level, patterns)| patterns.iter().map(move |pattern| (*level, pattern)));
    patterns.map(|(level, pattern)| Some((level, Regex::new(pattern).ok()?))).collect()
}

impl State {
    fn deliveries(&mut self) -> Vec<(String, NodeSpec)> {
        let mut due = Vec::new();
        for group in &mut self.groups {
            for _ in group.coming.extract_if(.., |ordered| ordered.elapsed() >= self.timers.delivery) {
                group.delivered += 1;
                due.push((format!("{}-{}", group.spec.name, group.delivered), group.spec.node.clone()));
            }
        }
        due
    }

    /// Tries one group, and returns Events for the pods that none could help.
    fn scale_up(&mut self, pods: &[&Value], nodes: &[Value], priorities: &[(i64, Regex)]) -> Vec<Value> {
        let coming = self.groups.iter().flat_map(|group| group.coming.iter().map(|_| group.template(nodes)));
        let mut rooms: Vec<Room> = nodes.iter().map(|node| Room::on(node, pods)).chain(coming).collect();
        let mut waiting = pods.to_vec();
        waiting.retain(|pod| is_waiting(pod) && pod["spec"]["priority"].as_i64().unwrap_or(0) >= CUTOFF);
        waiting.retain(|pod| !rooms.iter_mut().any(|room| room.seat(pod)));

        let helps = |group: &Group, pod: &Value| {
            !group.is_in_backoff() && group.headroom(nodes) > 0 && group.template(nodes).seat(pod)
        };
        let (helped, refused): (Vec<_>, Vec<_>) =
            waiting.into_iter().partition(|pod| self.groups.iter().any(|group| helps(group, pod)));
        let events = refused.into_iter().filter_map(|pod| self.refusal(pod, nodes)).collect();

        let priority = |group: &Group| {
            priorities.iter().filter(|(_, pattern)| pattern.is_match(&group.spec.name)).map(|(level, _)| *level).max()
        };
        let options = self.groups.iter_mut().filter(|group| helped.iter().any(|pod| helps(group, pod)));
        let Some(group) = options.rev().max_by_key(|group| priority(group)) else { return events };
        let mut new: Vec<Room> = Vec::new();
        if group.sold_out {
            let backoff = self.timers.first_backoff * (1 << group.failures.min(8));
            group.backoff_until = Some(Instant::now() + backoff.min(self.timers.longest_backoff));
            group.failures += 1;
        } else {
            for pod in helped {
                let mut another = group.template(nodes);
                if !new.iter_mut().any(|room| room.seat(pod)) && another.seat(pod) {
                    new.push(another);
                }
            }
            new.truncate(group.headroom(nodes));
            group.coming.extend(new.iter().map(|_| Instant::now()));
        }
        self.orders.push(Order { group: group.spec.name.clone(), bought: new.len() });
        events
    }

    /// The Event for a pod that triggers no scale-up, unless it has had the same.
    fn refusal(&mut self, pod: &Value, nodes: &[Value]) -> Option<Value> {
        let why = |group: &Group| match (group.is_in_backoff(), group.headroom(nodes)) {
            (true, _) => "1 in backoff after failed scale-up",
            (_, 0) => "1 max node group size reached",
            _ => "1 node(s) didn't match Pod's node affinity/selector",
        };
        let causes: Vec<&str> = self.groups.iter().map(why).collect();
        let (metadata, message) = (&pod["metadata"], format!("pod didn't trigger scale-up: {}", causes.join(", ")));
        self.told.insert((metadata["uid"].to_string(), message.clone())).then(|| {
            json!({
                "apiVersion": "v1",
                "kind": "Event",
                "metadata": {"name": format!("{}.{}", name(pod), self.told.len())},
                "involvedObject":
                    {"kind": "Pod", "namespace": metadata["namespace"], "name": name(pod), "uid": metadata["uid"]},
                "type": "Normal",
                "reason": "NotTriggerScaleUp",
                "message": message,
                "source": {"component": "cluster-autoscaler"},
                "lastTimestamp": format!("{:.0}", Timestamp::now()),
            })
        })
    }

    /// The nodes to remove now.
    fn unneeded(&mut self, pods: &[&Value], nodes: &[Value]) -> Vec<String> {
        let (before, mut unneeded) = (std::mem::take(&mut self.empty_since), Vec::new());
        for group in &self.groups {
            let is_needed = |node: &Value| {
                let is_for_it = |pod: &Value| pod["spec"]["nodeName"].is_null() && Room::on(node, &[]).seat(pod);
                node["metadata"]["annotations"][SCALE_DOWN_DISABLED] == "true"
                    || pods.iter().any(|pod| pod["spec"]["nodeName"] == name(node) || is_for_it(pod))
            };
            let spare = group.nodes(nodes).count().saturating_sub(group.spec.min);
            for node in group.nodes(nodes).filter(|node| !is_needed(node)).take(spare).map(name) {
                let since = before.get(node).copied().unwrap_or_else(Instant::now);
                self.empty_since.insert(node.to_owned(), since);
                unneeded.extend((since.elapsed() >= self.timers.unneeded).then(|| node.to_owned()));
            }
        }
        unneeded
    }
}
