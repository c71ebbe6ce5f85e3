//! Runs one autoscaler through the load, round by round, and keeps its score.

use std::collections::VecDeque;

use crate::queue::Queues;
use crate::setup::ReplaySetup;
use crate::zone_failures::ZoneEvent;
use crate::{ChartPoint, Error, Outcome, QueueOutcome, QueuePoint, Traffic};

const CURVE_POINTS: usize = 600;
/// The round in which a pod is ready, while its zone does not let it run.
pub(crate) const NEVER: usize = usize::MAX;

/// One zone's pods.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ZonePodCount {
    pub ordered: u32,
    pub ready: u32,
}

/// What the metrics say of one zone in the round `at`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ZoneMeasurement {
    pub at: usize,
    /// The load that was offered to it, even above its capacity. For a queue, the backlog in seconds of one pod.
    pub total: f64,
    pub ready: u32,
}

impl ZoneMeasurement {
    /// The load on each of the pods that were ready.
    pub fn each(&self) -> f64 {
        self.total / f64::from(self.ready.max(1))
    }
}

/// An autoscaler together with the pods that it scales.
pub(crate) trait Autoscaler {
    /// Brings its pods up to this round, and writes their counts.
    fn count(&mut self, setup: &ReplaySetup, round: usize, counts: &mut [ZonePodCount]);
    fn handle(&mut self, setup: &ReplaySetup, round: usize, zone: usize, event: ZoneEvent);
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

    fn handle(&mut self, _: &ReplaySetup, _: usize, _: usize, _: ZoneEvent) {}

    fn decide(&mut self, _: &ReplaySetup, _: usize, _: &[ZoneMeasurement]) -> Result<(), Error> {
        Ok(())
    }
}

/// The count that has carried this load at the target for a long time.
pub(crate) fn steady_count(load: f64, target: f64, (min, max): (u32, u32)) -> u32 {
    ((load / target - 1e-9).ceil() as u32).max(min).min(max)
}

pub(crate) fn replay(
    setup: &ReplaySetup,
    name: &'static str,
    mut autoscaler: impl Autoscaler,
    progress: &dyn Fn(f64),
) -> Result<Outcome, Error> {
    let (zones, rounds) = (setup.load.names.len(), setup.load.rounds());
    let (mut counts, mut offered) = (vec![ZonePodCount::default(); zones], vec![0.0; zones]);
    // The measurements of the last rounds, oldest first. An autoscaler sees only the oldest.
    let mut delayed: VecDeque<ZoneMeasurement> = VecDeque::new();
    let (mut totals, mut measured) = (vec![0.0; zones], Vec::with_capacity(zones));

    autoscaler.count(setup, 0, &mut counts);
    let mut score = ReplayScore::new(&counts, rounds);
    let mut queues = setup.load_metric.is_queue().then(|| Queues::new(setup));

    for round in 0..rounds {
        for (zone, event) in setup.zones.events(round) {
            autoscaler.handle(setup, round, zone, event);
        }

        autoscaler.count(setup, round, &mut counts);
        match &mut queues {
            Some(queues) => queues.read(&mut totals),
            None => offer_load(setup, round, &counts, &mut totals),
        }
        for (&total, count) in totals.iter().zip(&counts) {
            delayed.push_back(ZoneMeasurement { at: round, total, ready: count.ready });
        }
        delayed.drain(..delayed.len().saturating_sub((setup.delay + 1) * zones));

        measured.clear();
        measured.extend(delayed.iter().take(zones));
        autoscaler.decide(setup, round, &measured)?;

        autoscaler.count(setup, round, &mut counts);
        offer_load(setup, round, &counts, &mut offered);
        score.add(round, &offered, &counts);
        if let Some(queues) = &mut queues {
            queues.work(round, setup.load.at(round), &counts);
            score.add_queues(round, queues);
        }

        if round % 4096 == 0 {
            progress(round as f64 / rounds as f64);
        }
    }
    Ok(score.into_outcome(name, setup, queues))
}

/// Writes the load that reaches each zone.
fn offer_load(setup: &ReplaySetup, round: usize, counts: &[ZonePodCount], offered: &mut [f64]) {
    offered.copy_from_slice(setup.load.at(round));
    let ready: u32 = counts.iter().map(|count| count.ready).sum();
    if setup.traffic == Traffic::Spread && ready > 0 {
        let each = offered.iter().sum::<f64>() / f64::from(ready);
        for (load, count) in offered.iter_mut().zip(counts) {
            *load = each * f64::from(count.ready);
        }
    }
}

/// The sums behind an [`Outcome`], over the rounds so far.
#[derive(Default)]
struct ReplayScore {
    all_rounds: usize,
    load: f64,
    unserved: f64,
    pods: f64,
    overloaded_rounds: u32,
    pod_churn: u64,
    pod_starts: u64,
    /// Each zone's pods in the latest round.
    split: Vec<u32>,
    curves: Vec<Vec<ChartPoint>>,
    queue_curves: Vec<Vec<QueuePoint>>,
}

impl ReplayScore {
    fn new(counts: &[ZonePodCount], all_rounds: usize) -> Self {
        let split = counts.iter().map(|count| count.ordered).collect();
        let curves = vec![vec![ChartPoint::default(); CURVE_POINTS.min(all_rounds)]; counts.len()];
        Self { all_rounds, split, curves, ..Self::default() }
    }

    /// The point of a curve that a round belongs to.
    fn span_of(&self, round: usize) -> usize {
        round * CURVE_POINTS.min(self.all_rounds) / self.all_rounds
    }

    fn add(&mut self, round: usize, offered: &[f64], counts: &[ZonePodCount]) {
        let span = self.span_of(round);
        let mut is_overloaded = false;

        for (zone, (&load, count)) in offered.iter().zip(counts).enumerate() {
            let capacity = f64::from(count.ready);
            let excess = if load > capacity + 1e-9 { load - capacity } else { 0.0 };
            is_overloaded |= excess > 0.0;

            self.load += load;
            self.unserved += excess;
            self.pods += f64::from(count.ordered);
            self.pod_churn += u64::from(count.ordered.abs_diff(self.split[zone]));
            self.pod_starts += u64::from(count.ordered.saturating_sub(self.split[zone]));
            self.split[zone] = count.ordered;

            let point = &mut self.curves[zone][span];
            point.overloaded |= excess > 0.0;
            if load >= point.load {
                (point.load, point.capacity) = (load, capacity);
            }
        }
        self.overloaded_rounds += u32::from(is_overloaded);
    }

    fn add_queues(&mut self, round: usize, queues: &Queues) {
        if self.queue_curves.is_empty() {
            let points = CURVE_POINTS.min(self.all_rounds);
            self.queue_curves = queues.points().map(|_| vec![QueuePoint::default(); points]).collect();
        }
        let span = self.span_of(round);
        for (curve, now) in self.queue_curves.iter_mut().zip(queues.points()) {
            let busiest = if now.arrivals >= curve[span].arrivals { now } else { curve[span] };
            curve[span] = QueuePoint { wait: now.wait.max(curve[span].wait), ..busiest };
        }
    }

    fn into_outcome(self, name: &'static str, setup: &ReplaySetup, queues: Option<Queues>) -> Outcome {
        let days = self.all_rounds as f64 * setup.load.interval.as_secs_f64() / 86_400.0;
        let queue = queues.map(|queues| QueueOutcome {
            wait_seconds_p99: queues.into_wait_p99(self.all_rounds),
            starts_per_day: self.pod_starts as f64 / days,
            threshold: None,
            curves: self.queue_curves,
        });
        Outcome {
            name,
            unserved_percent: if self.load > 0.0 { 100.0 * self.unserved / self.load } else { 0.0 },
            mean_pods: self.pods / self.all_rounds as f64,
            minutes_overloaded: f64::from(self.overloaded_rounds) * setup.load.interval.as_secs_f64() / 60.0,
            pod_churn: self.pod_churn,
            final_split: self.split,
            queue,
            curves: self.curves,
        }
    }
}
