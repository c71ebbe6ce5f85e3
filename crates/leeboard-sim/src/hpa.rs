//! The two baselines. They follow HPA's own rules and share no arithmetic with Leeboard's.

use std::collections::VecDeque;

use jiff::SignedDuration;
use leeboard_core::replicas::{RateUnit, Rules, Select};

use crate::replay::{Autoscaler, Count, Measured, Stage};
use crate::{Error, limits};

/// One zone's pods, as the steps at which they are ready, in order.
#[derive(Clone, Default)]
struct Pods(Vec<usize>);

impl Pods {
    fn ready_at(&self, step: usize) -> u32 {
        self.0.partition_point(|ready| *ready <= step) as u32
    }

    fn count(&self, step: usize) -> Count {
        Count { ordered: self.0.len() as u32, ready: self.ready_at(step) }
    }
}

/// One HPA and its Deployment, whose pods are spread evenly over some zones.
pub(crate) struct OneHpa {
    zones: Vec<Pods>,
    target: f64,
    bounds: (u32, u32),
    proposals: VecDeque<(usize, u32)>,
    changes: VecDeque<(usize, i64)>,
}

impl OneHpa {
    pub fn new(stage: &Stage, target: f64) -> Self {
        Self::over(stage.load.at(0), target, (stage.policy.min.max(1), stage.policy.max))
    }

    fn over(load: &[f64], target: f64, bounds: (u32, u32)) -> Self {
        let start = Stage::steady(load.iter().sum(), target, bounds);
        let zones = vec![Pods::default(); load.len()];
        let mut hpa = Self { zones, target, bounds, proposals: [(0, start)].into(), changes: VecDeque::new() };
        hpa.resize(start, 0);
        hpa
    }

    fn replicas(&self) -> u32 {
        self.zones.iter().map(|pods| pods.0.len() as u32).sum()
    }

    /// New pods go to the emptiest zone. The newest of the fullest zone goes first.
    fn resize(&mut self, to: u32, ready_at: usize) {
        let from = self.replicas();
        for _ in from..to {
            self.zones.iter_mut().min_by_key(|pods| pods.0.len()).into_iter().for_each(|pods| pods.0.push(ready_at));
        }
        for _ in to..from {
            self.zones.iter_mut().max_by_key(|pods| pods.0.len()).and_then(|pods| pods.0.pop());
        }
    }

    /// `None` if no pod has a sample.
    fn propose(&self, stage: &Stage, step: usize, measured: &[Measured]) -> Option<u32> {
        let (current, behavior, metric) = (self.replicas(), &stage.policy.behavior, &stage.feed.metric);
        let tolerated = |ratio: f64| {
            (1.0 - behavior.down.tolerance.to_f64()..=1.0 + behavior.up.tolerance.to_f64()).contains(&ratio)
        };
        if !metric.is_per_pod {
            let pods = measured.iter().map(|zone| zone.total).sum::<f64>() / self.target;
            return Some(if tolerated(pods / f64::from(current)) { current } else { pods.ceil() as u32 });
        }
        let sampled = || self.zones.iter().zip(measured).map(|(pods, zone)| (pods.ready_at(zone.at), zone.each));
        let (counted, used) =
            sampled().fold((0, 0.0), |(count, used), (pods, each)| (count + pods, used + f64::from(pods) * each));
        // A new pod's CPU sample is set aside as unready. For any other metric it has none yet, and is missing.
        let missing =
            if metric.is_cpu { 0 } else { self.zones.iter().map(|pods| pods.ready_at(step)).sum::<u32>() - counted };
        let ratio_of = |used: f64, pods: u32| (100.0 * used / f64::from(pods) + 1e-9).floor() / 100.0 / self.target;
        let ratio = ratio_of(used, Some(counted).filter(|pods| *pods > 0)?);
        let (used, pods) =
            if ratio > 1.0 { (used, current) } else { (used + f64::from(missing) * self.target, counted + missing) };
        let second = ratio_of(used, pods);
        let proposal = (second * f64::from(pods) - 1e-9).ceil() as u32;
        let is_reversed = pods > counted && ((ratio > 1.0) != (second > 1.0) || (ratio > 1.0) != (proposal > current));
        Some(if tolerated(second) || is_reversed { current } else { proposal })
    }

    /// The count that the policies of one direction allow.
    fn limit(&self, rules: &Rules, sign: i64, is_within: impl Fn(usize, SignedDuration) -> bool) -> u32 {
        let current = i64::from(self.replicas());
        let steps = rules.rates.iter().map(|rate| {
            let start = current
                - self.changes.iter().filter(|(at, _)| is_within(*at, rate.period)).map(|(_, by)| by).sum::<i64>();
            let allowed = match rate.unit {
                RateUnit::Pods => i64::from(rate.value),
                RateUnit::Percent => (start * i64::from(rate.value) + 99) / 100,
            };
            (sign * (start + sign * allowed - current)).max(0)
        });
        let step = match rules.select {
            Select::Max => steps.max(),
            Select::Min => steps.min(),
            Select::Disabled => None,
        };
        (current + sign * step.unwrap_or(0)).clamp(0, u32::MAX.into()) as u32
    }
}

impl Autoscaler for OneHpa {
    fn count(&mut self, _: &Stage, step: usize, counts: &mut [Count]) {
        counts.iter_mut().zip(&self.zones).for_each(|(count, pods)| *count = pods.count(step));
    }

    fn decide(&mut self, stage: &Stage, step: usize, measured: &[Measured]) -> Result<(), Error> {
        let Some(proposal) = self.propose(stage, step, measured) else { return Ok(()) };
        let (current, behavior, millis) = (self.replicas(), &stage.policy.behavior, stage.load.step.as_millis() as i64);
        let is_within =
            |at: usize, span: SignedDuration| at == step || (step - at) as i64 * millis < span.as_secs() * 1000;
        self.proposals.push_back((step, proposal));
        while self
            .proposals
            .pop_front_if(|(at, _)| !is_within(*at, behavior.up.window.max(behavior.down.window)))
            .is_some()
        {}
        let periods = behavior.up.rates.iter().chain(&behavior.down.rates).map(|rate| rate.period);
        let longest = periods.max().unwrap_or_default();
        self.changes.retain(|(at, _)| is_within(*at, longest));

        let within =
            |window| self.proposals.iter().filter(move |(at, _)| is_within(*at, window)).map(|(_, count)| *count);
        let highest = within(behavior.down.window).fold(proposal, u32::max);
        let to = if behavior.implicit {
            highest.min(current.saturating_mul(2).max(4))
        } else {
            let stable = current.clamp(within(behavior.up.window).fold(proposal, u32::min), highest);
            stable.clamp(self.limit(&behavior.down, -1, is_within), self.limit(&behavior.up, 1, is_within))
        };
        let to = to.max(self.bounds.0).min(self.bounds.1);
        limits::count(stage, to)?;
        if to != current {
            self.changes.push_back((step, i64::from(to) - i64::from(current)));
            self.resize(to, step + stage.startup);
        }
        Ok(())
    }
}

/// One Deployment and one HPA for each zone, each with that zone's bounds.
pub(crate) struct PerZone(Vec<OneHpa>);

impl PerZone {
    pub fn new(stage: &Stage) -> Self {
        let (policy, zones) = (stage.policy, stage.load.names.len() as u32);
        let hpa = |(name, load): (&String, &f64)| {
            let own = policy.zones.clone().unwrap_or_default().bounds(name);
            let bounds = (own.min.max(policy.min.div_ceil(zones)).max(1), own.max.min(policy.max));
            OneHpa::over(&[*load], stage.feed.target, bounds)
        };
        Self(stage.load.names.iter().zip(stage.load.at(0)).map(hpa).collect())
    }
}

impl Autoscaler for PerZone {
    fn count(&mut self, stage: &Stage, step: usize, counts: &mut [Count]) {
        self.0.iter_mut().zip(counts.chunks_mut(1)).for_each(|(hpa, count)| hpa.count(stage, step, count));
    }

    fn decide(&mut self, stage: &Stage, step: usize, measured: &[Measured]) -> Result<(), Error> {
        self.0.iter_mut().zip(measured.chunks(1)).try_for_each(|(hpa, measured)| hpa.decide(stage, step, measured))
    }
}
