//! Drives the controller's own core, and plays the ReplicaSet and the webhook's caller for it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use leeboard_core::apportion::{Claim, apportion, sum};
use leeboard_core::pod::{Phase, Pod, Readiness, Requests};
use leeboard_core::replicas::{
    Action, Memory, Metric, PodInZone, Policy, Reading, Request, Sample, Snapshot, Target, decide,
};
use leeboard_core::scale_in::{Cost, RankPolicy, RemovalOrder};
use leeboard_core::zones::{TargetSplit, Zone, ZoneState};
use leeboard_core::{Mode, Quantity};

use crate::replay::{Autoscaler, ReplaySetup, ZoneMeasurement, ZonePodCount};
use crate::{Error, Traffic, limits};

/// Each pod requests one of this, so that a load in pods is also a reading.
const RESOURCE: &str = "load";

struct SimulatedPod {
    pod: Pod,
    zone: usize,
    ready_at: usize,
}

pub(crate) struct SimulatedLeeboard {
    policy: Policy,
    memory: Memory,
    zones: Vec<Zone>,
    replicas: Vec<SimulatedPod>,
    requests: Arc<Requests>,
    created: u64,
    /// The sum of its pods over the rounds so far.
    pod_rounds: f64,
}

fn quantity(value: f64) -> Quantity {
    Quantity::nearest(value).unwrap_or_default()
}

impl SimulatedLeeboard {
    pub fn new(setup: &ReplaySetup) -> Self {
        let (feed, original) = (setup.feed, setup.policy);
        let target = match feed.metric.target {
            Target::Utilization { percent, .. } => {
                Target::Utilization { percent, of: Request { resource: RESOURCE.into(), container: None } }
            }
            _ => Target::AverageValue(quantity(feed.target)),
        };
        let activation = quantity(feed.metric.activation.to_f64() / feed.pod_capacity);
        let metrics = vec![Metric { target, activation, ..feed.metric.clone() }];
        let policy =
            Policy { mode: Mode::Active, pause: None, metrics, ranking: RankPolicy::default(), ..original.clone() };
        let zones = setup
            .load
            .names
            .iter()
            .map(|name| Zone { name: name.clone(), state: ZoneState::Open, fallback: false })
            .collect();
        let requests = Arc::new(Requests { pod: vec![(RESOURCE.into(), Quantity::ONE)], ..Requests::default() });
        let mut leeboard = Self {
            policy,
            memory: Memory::default(),
            zones,
            replicas: Vec::new(),
            requests,
            created: 0,
            pod_rounds: 0.0,
        };
        for (zone, count) in Self::start(setup).into_iter().enumerate() {
            (0..count).for_each(|_| leeboard.create(setup, zone, Cost::None, 0, 0));
        }
        leeboard
    }

    /// The split that it would have settled at under the first load.
    fn start(setup: &ReplaySetup) -> Vec<u32> {
        let (policy, load, target) = (setup.policy, setup.load.at(0), setup.feed.target);
        let by_zone = policy
            .zones
            .as_ref()
            .filter(|_| setup.traffic == Traffic::Local && (setup.feed.is_zonal || setup.feed.metric.is_per_pod));
        let claim = |(name, load): (&String, &f64)| {
            let bounds = by_zone.map(|zones| zones.bounds(name));
            let floor = bounds.map_or(0, |bounds| ReplaySetup::steady(*load, target, (bounds.min, bounds.max)));
            Claim { weight: 1, floor, ceiling: bounds.map_or(u32::MAX, |bounds| bounds.max), tie: 0 }
        };
        let claims: Vec<Claim> = setup.load.names.iter().zip(load).map(claim).collect();
        let least = sum(claims.iter().map(|claim| claim.floor)).max(policy.min).max(1);
        apportion(ReplaySetup::steady(load.iter().sum(), target, (least, policy.max)), &claims)
    }

    fn create(&mut self, setup: &ReplaySetup, zone: usize, cost: Cost, round: usize, ready_at: usize) {
        self.created += 1;
        let pod = Pod {
            name: self.created.to_string().into(),
            node: Some(self.zones[zone].name.as_str().into()),
            started: Some(setup.load.time(round)),
            requests: self.requests.clone(),
            cost,
            ..Pod::default()
        };
        self.replicas.push(SimulatedPod { pod, zone, ready_at });
    }

    /// Adds pods as a ReplicaSet does. An unpinned pod goes to the emptiest zone.
    fn grow(&mut self, setup: &ReplaySetup, round: usize, to: usize, aim: Option<&TargetSplit>) {
        let mut sizes = vec![0; self.zones.len()];
        self.replicas.iter().for_each(|replica| sizes[replica.zone] += 1);
        let aimed = aim.iter().flat_map(|aim| &aim.zones);
        let aimed: Vec<_> = aimed.map(|aimed| self.zones.iter().position(|zone| *zone.name == *aimed.name)).collect();
        while self.replicas.len() < to {
            let counts: Vec<u32> = aimed.iter().map(|zone| zone.map_or(0, |zone| sizes[zone])).collect();
            let placement = aim.and_then(|aim| aim.place_after(&counts, |_| true));
            let pinned = placement
                .as_ref()
                .and_then(|placement| self.zones.iter().position(|zone| *zone.name == *placement.zone));
            let zone = pinned.or_else(|| (0..sizes.len()).min_by_key(|zone| sizes[*zone])).unwrap_or(0);
            let cost = placement.map_or(Cost::None, |placement| Cost::Standing(placement.cost));
            self.create(setup, zone, cost, round, round + setup.startup);
            sizes[zone] += 1;
        }
    }

    /// Removes pods as a ReplicaSet does: the unready first, then the cheapest, those in the fullest zone, the newest.
    fn shrink(&mut self, to: usize) {
        let order =
            |one: &SimulatedPod, index| (one.pod.is_ready(), one.pod.cost.effective(), Reverse(one.ready_at), index);
        let mut queues = vec![BTreeSet::new(); self.zones.len()];
        for (index, replica) in self.replicas.iter().enumerate() {
            queues[replica.zone].insert(order(replica, index));
        }
        while self.replicas.len() > to {
            let heads = queues.iter().filter_map(|queue| {
                let &(is_ready, cost, age, index) = queue.first()?;
                Some((is_ready, cost, Reverse(queue.len()), age, index))
            });
            let Some((.., index)) = heads.min() else { return };
            queues[self.replicas.swap_remove(index).zone].pop_first();
            // The last pod has taken the place of the one that went.
            if let Some(moved) = self.replicas.get(index) {
                queues[moved.zone].remove(&order(moved, self.replicas.len()));
                queues[moved.zone].insert(order(moved, index));
            }
        }
    }

    fn read(&self, setup: &ReplaySetup, measured: &[ZoneMeasurement]) -> Reading {
        let at = setup.load.time(measured[0].at);
        let sample = |value: f64| Sample::instant(quantity(value), at);
        if setup.feed.metric.is_per_pod {
            let each: Vec<Sample> = measured.iter().map(|zone| sample(zone.each)).collect();
            // A pod that was starting has a CPU sample, which says nothing of the load.
            let starting = setup.feed.metric.is_cpu.then(|| sample(0.0));
            Reading::Pods(
                self.replicas
                    .iter()
                    .map(|one| if one.ready_at <= measured[0].at { Some(each[one.zone]) } else { starting })
                    .collect(),
            )
        } else if setup.feed.is_zonal {
            Reading::Zones(
                self.zones.iter().zip(measured).map(|(zone, one)| (zone.name.clone(), Ok(sample(one.total)))).collect(),
            )
        } else {
            Reading::Total(sample(measured.iter().map(|zone| zone.total).sum()))
        }
    }
}

impl Autoscaler for SimulatedLeeboard {
    fn count(&mut self, setup: &ReplaySetup, round: usize, counts: &mut [ZonePodCount]) {
        counts.fill(ZonePodCount::default());
        for SimulatedPod { pod, zone, ready_at } in &mut self.replicas {
            if *ready_at <= round && pod.phase == Phase::Pending {
                let since = setup.load.time(*ready_at);
                (pod.phase, pod.readiness) = (Phase::Running, Some(Readiness { ready: Some(true), since }));
            }
            counts[*zone].ordered += 1;
            counts[*zone].ready += u32::from(*ready_at <= round);
        }
    }

    fn decide(&mut self, setup: &ReplaySetup, round: usize, measured: &[ZoneMeasurement]) -> Result<(), Error> {
        self.pod_rounds += self.replicas.len() as f64;
        limits::work(self.pod_rounds)?;
        let (now, readings) = (setup.load.time(round), [self.read(setup, measured)]);
        let pods: Vec<PodInZone> = self
            .replicas
            .iter()
            .map(|one| PodInZone { pod: &one.pod, zone: Some(&self.zones[one.zone].name) })
            .collect();
        let snapshot = Snapshot {
            replicas: pods.len() as u32,
            pods: &pods,
            rolling: false,
            zones: &self.zones,
            unpinnable: None,
            readings: &readings,
            ranks: None,
            order: RemovalOrder::ByCost,
            ordered: &[],
            draining: &[],
            rivals: &[],
            reset_by: None,
        };
        let plan = decide(&self.policy, &snapshot, &mut self.memory, now);
        if !plan.costs.is_empty() {
            let costs: HashMap<_, _> = plan.costs.iter().map(|write| (&write.pod, write.cost)).collect();
            for SimulatedPod { pod, .. } in &mut self.replicas {
                pod.cost = costs.get(&pod.name).copied().unwrap_or(pod.cost);
            }
        }
        let mut count = self.replicas.len();
        match &plan.action {
            None => return Ok(()),
            Some(Action::Scale { to, .. }) => {
                limits::count(setup, *to)?;
                count = *to as usize;
            }
            Some(Action::Evict(doomed)) => self.replicas.retain(|one| one.pod.name != doomed.pod),
            Some(Action::Delete(all)) => {
                let doomed: HashSet<_> = all.iter().map(|doomed| &doomed.pod).collect();
                self.replicas.retain(|one| !doomed.contains(&one.pod.name));
            }
        }
        if count < self.replicas.len() {
            self.shrink(count);
        } else {
            self.grow(setup, round, count, plan.aim.as_ref());
        }
        self.memory.carried_out(&self.policy, &plan, now);
        Ok(())
    }
}
