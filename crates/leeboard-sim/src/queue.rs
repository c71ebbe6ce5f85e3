//! Queues that the load arrives at, first in and first out, for a metric with a `Backlog` target.
//!
//! Work is counted in rounds of one pod, and a backlog is read in seconds of one pod.

use std::collections::VecDeque;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::replay::ZonePodCount;
use crate::setup::ReplaySetup;
use crate::{QueuePoint, Traffic};

/// A reading also holds up to this many seconds of finished work, as when offsets are committed late.
pub(crate) const FINISHED_SECONDS: f64 = 5.0;
/// Every autoscaler gets the same draws.
const SEED: u64 = 1;
/// Less work than this is a float's error.
const NO_WORK: f64 = 1e-9;

/// One queue for each zone, or with spread traffic one for all pods.
pub(crate) struct Queues {
    queues: Vec<Queue>,
    round_seconds: f64,
    rng: StdRng,
    /// The finished work, by the number of rounds that it waited.
    work_by_wait: Vec<f64>,
}

#[derive(Clone, Default)]
struct Queue {
    /// What is left of each round's arrivals, with that round, oldest first.
    waiting: VecDeque<(usize, f64)>,
    backlog: f64,
    /// In the last round, as are `ready` and `finished`.
    arrivals: f64,
    ready: u32,
    finished: f64,
    /// How many rounds the oldest work had waited in the last round.
    longest_wait: usize,
}

impl Queues {
    pub fn new(setup: &ReplaySetup) -> Self {
        let count = if setup.traffic == Traffic::Spread { 1 } else { setup.load.names.len() };
        Self {
            queues: vec![Queue::default(); count],
            round_seconds: setup.load.interval.as_secs_f64(),
            rng: StdRng::seed_from_u64(SEED),
            work_by_wait: Vec::new(),
        }
    }

    /// Writes the backlog that is read in each zone. A queue for all pods is divided evenly among the zones.
    pub fn read(&mut self, backlogs: &mut [f64]) {
        let zones_each = backlogs.len() / self.queues.len();
        for (queue, zones) in self.queues.iter().zip(backlogs.chunks_mut(zones_each)) {
            let still_counted = queue.finished * FINISHED_SECONDS * self.rng.random::<f64>();
            zones.fill((queue.backlog * self.round_seconds + still_counted) / zones_each as f64);
        }
    }

    /// Adds each zone's arrivals of one round, and lets the ready pods work for that round.
    pub fn work(&mut self, round: usize, arrivals: &[f64], counts: &[ZonePodCount]) {
        let zones_each = arrivals.len() / self.queues.len();
        let zones = arrivals.chunks(zones_each).zip(counts.chunks(zones_each));
        for (queue, (arrivals, counts)) in self.queues.iter_mut().zip(zones) {
            queue.ready = counts.iter().map(|count| count.ready).sum();
            queue.add(round, arrivals.iter().sum());
            queue.work_off(round, queue.ready.into(), &mut self.work_by_wait);
        }
    }

    /// Each queue in the last round.
    pub fn points(&self) -> impl Iterator<Item = QueuePoint> {
        self.queues.iter().map(|queue| QueuePoint {
            arrivals: queue.arrivals,
            capacity: queue.ready.into(),
            wait: queue.longest_wait as f64 * self.round_seconds,
        })
    }

    /// The seconds that 99% of all work waited at most. What is left counts as if it were done in the round `end`.
    pub fn into_wait_p99(mut self, end: usize) -> f64 {
        for queue in &mut self.queues {
            queue.work_off(end, f64::INFINITY, &mut self.work_by_wait);
        }

        let mut to_cover = 0.99 * self.work_by_wait.iter().sum::<f64>();
        let rounds = self.work_by_wait.iter().position(|work| {
            to_cover -= work;
            to_cover <= NO_WORK
        });
        rounds.unwrap_or(0) as f64 * self.round_seconds
    }
}

impl Queue {
    fn add(&mut self, round: usize, work: f64) {
        self.arrivals = work;
        if work > NO_WORK {
            self.waiting.push_back((round, work));
            self.backlog += work;
        }
    }

    fn work_off(&mut self, round: usize, capacity: f64, work_by_wait: &mut Vec<f64>) {
        self.longest_wait = self.waiting.front().map_or(0, |(arrived, _)| round - arrived);
        if work_by_wait.len() <= self.longest_wait {
            work_by_wait.resize(self.longest_wait + 1, 0.0);
        }

        self.finished = 0.0;
        while let Some((arrived, left)) = self.waiting.front_mut() {
            let done = left.min(capacity - self.finished);
            work_by_wait[round - *arrived] += done;
            self.finished += done;
            *left -= done;
            if *left > NO_WORK {
                break;
            }
            self.waiting.pop_front();
        }
        // An empty queue must read exactly zero.
        self.backlog = if self.waiting.is_empty() { 0.0 } else { self.backlog - self.finished };
    }
}
