//! Draws a small cluster from a seed. Its nodes, pods and topology key are its own, so many share one scheduler.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use testbed::merge;

pub const DRIVER: &str = "disks.example.com";
pub const VOLUME_LIMIT: u32 = 2;
pub const TAINT: &str = "dedicated";
pub const PRIORITY_CLASSES: [(&str, i32); 4] = [("spare", -100), ("low", -5), ("high", 100), ("daemon", 1000)];

const HOSTNAME: &str = "kubernetes.io/hostname";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const ZONES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Debug)]
pub struct Machine {
    pub cores: u32,
    pub labels: BTreeMap<String, String>,
    pub is_tainted: bool,
}

#[derive(Debug)]
pub struct Case {
    /// Its namespace, and the value of its nodes' label `case`.
    pub name: String,
    /// Each with the pod that takes most of it.
    pub nodes: Vec<(Machine, Value)>,
    /// Each with its priority. A pool's nodes have its index as their label `pool`.
    pub pools: Vec<(Machine, u32)>,
    /// The spec of each DaemonSet's pods.
    pub daemons: Vec<Value>,
    /// The spec of the pods of `web`, without their volumes.
    pub web: Value,
    pub replicas: usize,
    pub volumes_each: usize,
    /// The node affinity of every volume, or null.
    pub volume_affinity: Value,
    pub lacks_claims: bool,
}

pub fn case(seed: u64) -> Case {
    let mut draw = Draw { rng: StdRng::seed_from_u64(seed), name: format!("case-{seed}") };
    let nodes = (0..draw.one_of(&[1, 2, 3])).map(|_| draw.full_node()).collect();
    let pools = (0..2).map(|index| draw.pool(index)).collect();
    let volumes_each = draw.one_of(&[0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 3]);
    let in_one_zone = json!({"required": {"nodeSelectorTerms": [draw.zone_term("In")]}});
    Case {
        nodes,
        pools,
        daemons: draw.daemons(),
        web: draw.web(),
        replicas: draw.one_of(&[1, 2, 3, 4]),
        volumes_each,
        volume_affinity: if draw.sometimes(0.4) { in_one_zone } else { Value::Null },
        lacks_claims: draw.sometimes(0.1),
        name: draw.name,
    }
}

struct Draw {
    rng: StdRng,
    name: String,
}

fn container(name: &str, cpu: &str) -> Value {
    json!({"name": name, "image": "app.invalid/app", "resources": {"requests": {"cpu": cpu}}})
}

impl Draw {
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).expect("there is a choice")
    }

    fn sometimes(&mut self, chance: f64) -> bool {
        self.rng.random_bool(chance)
    }

    fn zone_key(&self) -> String {
        format!("{}.example.com/zone", self.name)
    }

    fn zone_term(&mut self, operator: &str) -> Value {
        json!({"matchExpressions": [{"key": self.zone_key(), "operator": operator, "values": [self.one_of(&ZONES)]}]})
    }

    fn topology_key(&mut self) -> String {
        if self.sometimes(0.6) { self.zone_key() } else { HOSTNAME.into() }
    }

    fn machine(&mut self) -> Machine {
        let mut labels = BTreeMap::from([("case".into(), self.name.clone())]);
        if self.sometimes(0.95) {
            labels.insert(self.zone_key(), self.one_of(&ZONES).into());
        }
        labels.insert("disk".into(), self.one_of(&["ssd", "hdd"]).into());
        Machine { cores: self.one_of(&[2, 4, 4, 8]), labels, is_tainted: self.sometimes(0.2) }
    }

    fn pool(&mut self, index: usize) -> (Machine, u32) {
        let mut machine = self.machine();
        machine.labels.insert("pool".into(), index.to_string());
        (machine, self.one_of(&[30, 50]))
    }

    fn full_node(&mut self) -> (Machine, Value) {
        let machine = self.machine();
        let free_millicores = self.one_of(&[500, 500, 500, 1500]);
        let main = container("app", &format!("{}m", machine.cores * 1000 - free_millicores));
        let mut pod = json!({
            "metadata": {"labels": {"app": self.one_of(&["web", "cache", "batch"])}},
            "spec": {"containers": [main], "tolerations": [{"operator": "Exists"}]},
        });
        if self.sometimes(0.15) {
            pod["spec"]["affinity"]["podAntiAffinity"][REQUIRED] = json!([self.pod_term("web")]);
        }
        if self.sometimes(0.15) {
            pod["spec"]["priorityClassName"] = self.one_of(&["spare", "low", "high"]).into();
        }
        (machine, pod)
    }

    fn pod_term(&mut self, app: &str) -> Value {
        let mut term = json!({"topologyKey": self.topology_key(), "labelSelector": {"matchLabels": {"app": app}}});
        if self.sometimes(0.3) {
            let namespace = if self.sometimes(0.7) { &self.name } else { "default" };
            term["namespaceSelector"] = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
        }
        term
    }

    /// One on every node, and at times one that only the second pool has.
    fn daemons(&mut self) -> Vec<Value> {
        let everywhere = json!({
            "nodeSelector": {"case": self.name},
            "tolerations": [{"operator": "Exists"}],
            "priorityClassName": "daemon",
            "containers": [container("agent", self.one_of(&["0", "500m"]))],
        });
        let mut daemons = vec![everywhere.clone()];
        if self.sometimes(0.5) {
            daemons[0]["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 9100}]);
        }
        if self.sometimes(0.35) {
            let resources = json!({"limits": {"cpu": "1"}});
            let ports = json!([{"containerPort": 9200}]);
            let main = json!({"name": "agent", "image": "app.invalid/app", "resources": resources, "ports": ports});
            daemons.push(everywhere);
            merge(&mut daemons[1], json!({"nodeSelector": {"pool": "1"}, "hostNetwork": true, "containers": [main]}));
        }
        daemons
    }

    fn web(&mut self) -> Value {
        let main = container("app", self.one_of(&["250m", "1", "1", "1500m", "2", "3"]));
        let mut spec = json!({"nodeSelector": {"case": self.name}, "containers": [main]});

        let mut init = Vec::new();
        if self.sometimes(0.3) {
            init.push(container("sidecar", "500m"));
            init[0]["restartPolicy"] = "Always".into();
        }
        if self.sometimes(0.15) {
            init.push(container("migrate", "3"));
        }
        spec["initContainers"] = init.into();

        if self.sometimes(0.25) {
            let (port, protocol) = (self.one_of(&[8080, 9100, 9200]), self.one_of(&["TCP", "TCP", "UDP"]));
            let has_sidecar = spec["initContainers"][0]["name"] == "sidecar";
            let holder = if has_sidecar { "initContainers" } else { "containers" };
            spec[holder][0]["ports"] = json!([{"containerPort": 80, "hostPort": port, "protocol": protocol}]);
        }
        if self.sometimes(0.2) {
            spec["priorityClassName"] = self.one_of(&["spare", "low", "high"]).into();
        }
        self.add_node_rules(&mut spec);
        self.add_pod_rules(&mut spec);
        spec
    }

    fn add_node_rules(&mut self, spec: &mut Value) {
        if self.sometimes(0.5) {
            spec["tolerations"] = json!([{"key": TAINT, "operator": "Exists"}]);
        }
        if self.sometimes(0.15) {
            spec["nodeSelector"]["disk"] = "ssd".into();
        }
        if self.sometimes(0.2) {
            let operator = self.one_of(&["In", "NotIn"]);
            spec["affinity"]["nodeAffinity"][REQUIRED] = json!({"nodeSelectorTerms": [self.zone_term(operator)]});
        }
    }

    fn add_pod_rules(&mut self, spec: &mut Value) {
        if self.sometimes(0.45) {
            let key = self.topology_key();
            // Every case's nodes have a hostname, so only the node affinity keeps them out of such a spread.
            let ignores_affinity = key != HOSTNAME && self.sometimes(0.3);
            spec["topologySpreadConstraints"] = json!([{
                "topologyKey": key,
                "whenUnsatisfiable": self.one_of(&["DoNotSchedule", "DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"]),
                "maxSkew": self.one_of(&[1, 1, 2]),
                "labelSelector": {"matchLabels": {"app": "web"}},
                "nodeAffinityPolicy": if ignores_affinity { "Ignore" } else { "Honor" },
                "nodeTaintsPolicy": self.one_of(&["Honor", "Ignore"]),
            }]);
            let spread = &mut spec["topologySpreadConstraints"][0];
            if spread["whenUnsatisfiable"] == "DoNotSchedule" && self.sometimes(0.25) {
                spread["minDomains"] = 3.into();
            }
        }
        for (kind, chance) in [("podAntiAffinity", 0.3), ("podAffinity", 0.15)] {
            if self.sometimes(chance) {
                let app = self.one_of(&["web", "cache"]);
                spec["affinity"][kind][REQUIRED] = json!([self.pod_term(app)]);
            }
        }
    }
}
