//! Drawing scenarios from a seed.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::adapter::DESCRIBED;
use super::rounding;
use super::scenario::{
    Amounts, Behavior, Container, Metric, Pod, Policy, Resource, Role, Rules, Scenario, Source, State, Target,
};

/// Draws `count` scenarios, passing over those whose answer HPA's rounding could change.
pub fn scenarios(seed: u64, count: usize) -> Vec<Scenario> {
    let mut draw = Draw(StdRng::seed_from_u64(seed));
    (0..).map(|n| draw.scenario(format!("s{n}"))).filter(|scenario| !rounding::matters(scenario)).take(count).collect()
}

/// What a scenario's pods have in common.
struct Template {
    containers: Vec<(&'static str, Role)>,
    pod_level_requests: bool,
    unequal_requests: bool,
    /// The container that has no requests.
    unrequested: Option<&'static str>,
    /// Usage as a percentage of requests.
    cpu_load: u64,
    memory_load: u64,
    /// How far a container's usage strays from that, in percent.
    spread: u64,
}

struct Draw(StdRng);

impl Draw {
    fn scenario(&mut self, name: String) -> Scenario {
        let replicas = self.0.random_range(1..=12);
        let target = self.one_of(&[50, 60, 80, 120]);
        let template = self.template(target);
        let (min_replicas, max_replicas) = self.bounds(replicas);
        let mut resources = vec![self.one_of(&[Resource::Cpu, Resource::Cpu, Resource::Memory])];
        if self.chance(35) {
            resources = vec![Resource::Cpu, Resource::Memory];
        }
        let mut scenario = Scenario {
            name,
            replicas,
            min_replicas,
            max_replicas,
            metrics: resources.into_iter().map(|resource| self.metric(resource, target, &template)).collect(),
            behavior: self.chance(85).then(|| self.behavior()),
            pods: self.states(replicas).into_iter().map(|state| self.pod(state, &template)).collect(),
        };
        if self.chance(50) {
            self.adapt(&mut scenario, target, &template);
        } else if self.chance(30) {
            self.rename(&mut scenario, target);
        }
        scenario
    }

    /// Gives the main container a new name in some pods, as a rollout does, and reads it by one name or by both.
    fn rename(&mut self, scenario: &mut Scenario, percent: u64) {
        for pod in &mut scenario.pods {
            pod.containers[0].name = self.one_of(&["app", "server"]);
        }
        let resource = scenario.metrics[0].resource;
        let mean = usual_requests("app").of(resource) * percent / 100;
        let target = if self.chance(25) { Target::AverageValue(mean) } else { Target::Utilization(percent) };
        let names = if self.chance(75) { vec!["app", "server"] } else { vec!["app"] };
        let metric = |name| Metric { source: Source::Resource, resource, container: Some(name), target };
        scenario.metrics = names.into_iter().map(metric).collect();
    }

    /// Makes the first metric one that an adapter serves.
    fn adapt(&mut self, scenario: &mut Scenario, percent: u64, template: &Template) {
        let object = Source::Object(self.one_of(&DESCRIBED));
        let source = self.one_of(&[Source::Pods, object, object, Source::External, Source::External]);
        let resource = scenario.metrics[0].resource;
        let running = template.containers.iter().filter(|(_, role)| *role != Role::Init);
        let mean = running.map(|(name, _)| usual_requests(name).of(resource)).sum::<u64>() * percent / 100;
        let has = |state| scenario.pods.iter().any(|pod| pod.state == state);
        let takes_value = !matches!(source, Source::Pods) && has(State::Ready) && !has(State::Terminating);
        let target = if takes_value && self.chance(60) {
            Target::Value(mean * u64::from(scenario.replicas))
        } else {
            Target::AverageValue(mean)
        };
        scenario.metrics[0] = Metric { source, resource, container: None, target };
    }

    fn template(&mut self, target: u64) -> Template {
        let mut containers = vec![("app", Role::Regular)];
        for extra in [("logs", Role::Regular), ("proxy", Role::Sidecar), ("setup", Role::Init)] {
            if self.chance(30) {
                containers.push(extra);
            }
        }
        // Percentages of the target: far from it, and on both sides of each tolerance's edge.
        let ratios =
            [10, 20, 25, 30, 40, 45, 50, 55, 60, 70, 80, 85, 90, 95, 100, 105, 110, 115, 125, 150, 200, 300, 500];
        Template {
            pod_level_requests: self.chance(10),
            unequal_requests: self.chance(30),
            unrequested: self.chance(8).then(|| self.one_of(&containers).0),
            cpu_load: target * self.one_of(&ratios) / 100,
            memory_load: target * self.one_of(&ratios) / 100,
            spread: self.one_of(&[0, 30]),
            containers,
        }
    }

    fn bounds(&mut self, replicas: u32) -> (u32, u32) {
        let fewer = |by| replicas.saturating_sub(by).max(1);
        match self.0.random_range(0..100) {
            0..4 => (replicas + 2, 60),
            4..8 => (1, fewer(2)),
            8..35 => (fewer(self.0.random_range(0..=2)), replicas + self.0.random_range(0..=2)),
            _ => (1, 60),
        }
    }

    fn metric(&mut self, resource: Resource, percent: u64, template: &Template) -> Metric {
        let running: Vec<_> = template.containers.iter().filter(|(_, role)| *role != Role::Init).collect();
        let container = self.chance(30).then(|| self.one_of(&running).0);
        let measured = running.iter().filter(|(name, _)| container.is_none_or(|container| container == *name));
        let request: u64 = measured.map(|(name, _)| usual_requests(name).of(resource)).sum();
        let target =
            if self.chance(35) { Target::AverageValue(request * percent / 100) } else { Target::Utilization(percent) };
        Metric { source: Source::Resource, resource, container, target }
    }

    /// Both sides start with a full window, so a direction can move at once only if its window is zero.
    fn behavior(&mut self) -> Behavior {
        let up = self.one_of(&[None, None, None, None, None, Some(0), Some(0), Some(600)]);
        let down = self.chance(92).then_some(0);
        Behavior { up: self.rules(up), down: self.rules(down) }
    }

    fn rules(&mut self, window_seconds: Option<u32>) -> Rules {
        let pods = Policy::Pods(self.0.random_range(1..=4));
        let percent = Policy::Percent(self.one_of(&[10, 20, 35, 50, 80]));
        Rules {
            window_seconds,
            tolerance_percent: self.chance(35).then(|| self.one_of(&[0, 5, 20, 30])),
            select: self.chance(50).then(|| self.one_of(&["Max", "Max", "Min", "Min", "Min", "Disabled"])),
            policies: self.one_of::<&[Policy]>(&[&[], &[], &[pods], &[percent], &[pods, percent]]).to_vec(),
        }
    }

    /// Never more live pods than `replicas`: those would be surge pods.
    fn states(&mut self, replicas: u32) -> Vec<State> {
        use State::{Failed, Missing, NeverReady, NoLongerReady, Pending, Ready, Starting, Terminating};
        let live = if replicas > 2 && self.chance(10) { replicas - 2 } else { replicas };
        let trouble = self.one_of(&[0, 25, 50]);
        let troubles = [Missing, Missing, Pending, Starting, NeverReady, NoLongerReady];
        let mut states: Vec<_> =
            (0..live).map(|_| if self.chance(trouble) { self.one_of(&troubles) } else { Ready }).collect();
        states.extend([Failed, Terminating].into_iter().filter(|_| self.chance(15)));
        states
    }

    fn pod(&mut self, state: State, template: &Template) -> Pod {
        let size = if template.unequal_requests { self.0.random_range(1..=4) } else { 1 };
        // A pod that is not ready is far busier than the rest, so that counting it by mistake shows.
        let busy = if state == State::Ready { 1 } else { 3 };
        let containers = template.containers.iter().map(|&(name, role)| {
            let usual = usual_requests(name);
            let requests = Amounts { cpu: usual.cpu * size, memory: usual.memory * size };
            let stray = self.0.random_range(100 - template.spread..=100 + template.spread);
            let usage = Amounts {
                cpu: requests.cpu * template.cpu_load * stray * busy / 10_000,
                memory: requests.memory * template.memory_load * stray * busy / 10_000,
            };
            Container { name, role, requests: (template.unrequested != Some(name)).then_some(requests), usage }
        });
        Pod {
            state,
            pod_level_requests: template.pod_level_requests.then_some(Amounts { cpu: 1000 * size, memory: 800 * size }),
            containers: containers.collect(),
        }
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.0.random_ratio(percent, 100)
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).expect("there is a choice")
    }
}

/// Multiples of 100, so that any percentage of a request is a whole number.
fn usual_requests(container: &str) -> Amounts {
    match container {
        "app" => Amounts { cpu: 500, memory: 400 },
        "logs" => Amounts { cpu: 100, memory: 100 },
        "proxy" => Amounts { cpu: 200, memory: 200 },
        _ => Amounts { cpu: 700, memory: 500 },
    }
}
