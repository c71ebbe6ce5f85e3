//! Runs one autoscaler through the load, round by round, and keeps its score.

use std::collections::VecDeque;

use jiff::SignedDuration;
use leeboard_core::replicas::Policy;

use crate::feed::LoadMetric;
use crate::load::SampledLoad;
use crate::{ChartPoint, Error, Model, Outcome, Traffic, limits};

const CURVE_POINTS: usize = 600;

/// What all autoscalers of one simulation share.
pub(crate) struct ReplaySetup<'a> {
    pub load: &'a SampledLoad,
    pub policy: &'a Policy,
    pub feed: &'a LoadMetric,
    pub traffic: Traffic,
    /// In rounds, rounded up.
    pub startup: usize,
    pub delay: usize,
}

/// One zone's pods.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ZonePodCount {
    pub ordered: u32,
    pub ready: u32,
}

/// What the metrics say of one zone at the round `at`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ZoneMeasurement {
    pub at: usize,
    /// The load that was offered to it, even above its capacity.
    pub total: f64,
    /// The load on each of the pods that were ready.
    pub each: f64,
}

pub(crate) trait Autoscaler {
    /// Brings its pods up to this round, and writes their counts.
    fn count(&mut self, setup: &ReplaySetup, round: usize, counts: &mut [ZonePodCount]);
    fn decide(&mut self, setup: &ReplaySetup, round: usize, measured: &[ZoneMeasurement]) -> Result<(), Error>;
}

/// Has, at every moment, the fewest pods that serve each zone's load.
pub(crate) struct Hindsight;

impl Autoscaler for Hindsight {
    fn count(&mut self, setup: &ReplaySetup, round: usize, counts: &mut [ZonePodCount]) {
        let (mut load, mut pods) = (0.0, 0);
        for (count, own) in counts.iter_mut().zip(setup.load.at(round)) {
            // Spread traffic fills one zone's last pod with the next zone's load.
            (load, pods) = if setup.traffic == Traffic::Spread { (load + own, pods) } else { (*own, 0) };
            let ready = (load.ceil() as u32).saturating_sub(pods);
            (*count, pods) = (ZonePodCount { ordered: ready, ready }, pods + ready);
        }
    }

    fn decide(&mut self, _: &ReplaySetup, _: usize, _: &[ZoneMeasurement]) -> Result<(), Error> {
        Ok(())
    }
}

impl<'a> ReplaySetup<'a> {
    pub fn new(load: &'a SampledLoad, model: &Model, policy: &'a Policy, feed: &'a LoadMetric) -> Result<Self, Error> {
        let rounds = |span: SignedDuration| {
            (span.as_millis().unsigned_abs().div_ceil(load.interval.as_millis().unsigned_abs()))
                .min(load.rounds() as u128) as usize
        };
        let setup = Self {
            load,
            policy,
            feed,
            traffic: model.traffic,
            startup: rounds(model.startup),
            delay: rounds(model.metric_delay),
        };
        limits::check(&setup)?;
        Ok(setup)
    }

    /// The count that has carried this load at the target for a long time.
    pub fn steady(load: f64, target: f64, (min, max): (u32, u32)) -> u32 {
        ((load / target - 1e-9).ceil() as u32).max(min).min(max)
    }

    /// The load that reaches each zone.
    fn offered(&self, round: usize, counts: &[ZonePodCount], offered: &mut [f64]) {
        offered.copy_from_slice(self.load.at(round));
        let ready: u32 = counts.iter().map(|count| count.ready).sum();
        if self.traffic == Traffic::Spread && ready > 0 {
            let each = offered.iter().sum::<f64>() / f64::from(ready);
            offered.iter_mut().zip(counts).for_each(|(load, count)| *load = each * f64::from(count.ready));
        }
    }

    pub fn replay(
        &self,
        name: &'static str,
        mut autoscaler: impl Autoscaler,
        progress: &dyn Fn(f64),
    ) -> Result<Outcome, Error> {
        let (zones, rounds) = (self.load.names.len(), self.load.rounds());
        let points = CURVE_POINTS.min(rounds);
        let mut curves = vec![vec![ChartPoint::default(); points]; zones];
        let (mut counts, mut offered) = (vec![ZonePodCount::default(); zones], vec![0.0; zones]);
        let mut history: VecDeque<ZoneMeasurement> = VecDeque::new();
        let mut measured = Vec::with_capacity(zones);
        let (mut all, mut unserved, mut pods, mut overloaded, mut pod_churn) = (0.0, 0.0, 0.0, 0u32, 0);
        autoscaler.count(self, 0, &mut counts);
        let mut before = counts.clone();
        for round in 0..rounds {
            autoscaler.count(self, round, &mut counts);
            self.offered(round, &counts, &mut offered);
            let measure = |(total, count): (&f64, &ZonePodCount)| ZoneMeasurement {
                at: round,
                total: *total,
                each: total / f64::from(count.ready.max(1)),
            };
            history.extend(offered.iter().zip(&counts).map(measure));
            history.drain(..history.len().saturating_sub((self.delay + 1) * zones));
            measured.clear();
            measured.extend(history.iter().take(zones));
            autoscaler.decide(self, round, &measured)?;

            autoscaler.count(self, round, &mut counts);
            self.offered(round, &counts, &mut offered);
            let mut is_overloaded = false;
            for (zone, (load, count)) in offered.iter().zip(&counts).enumerate() {
                let (capacity, point) = (f64::from(count.ready), &mut curves[zone][round * points / rounds]);
                let excess = if *load > capacity + 1e-9 { load - capacity } else { 0.0 };
                if *load >= point.load {
                    (point.load, point.capacity) = (*load, capacity);
                }
                (point.overloaded, is_overloaded) = (point.overloaded || excess > 0.0, is_overloaded || excess > 0.0);
                (all, unserved, pods) = (all + load, unserved + excess, pods + f64::from(count.ordered));
                pod_churn += u64::from(count.ordered.abs_diff(before[zone].ordered));
            }
            overloaded += u32::from(is_overloaded);
            before.copy_from_slice(&counts);
            if round % 4096 == 0 {
                progress(round as f64 / rounds as f64);
            }
        }
        Ok(Outcome {
            name,
            unserved_percent: if all > 0.0 { 100.0 * unserved / all } else { 0.0 },
            mean_pods: pods / rounds as f64,
            minutes_overloaded: f64::from(overloaded) * self.load.interval.as_secs_f64() / 60.0,
            pod_churn,
            final_split: counts.iter().map(|count| count.ordered).collect(),
            curves,
        })
    }
}
