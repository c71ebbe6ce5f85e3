//! A queue in front of the model workload, whose ready pods work it off.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use leeboard_core::replicas::{BacklogTarget, Metric, MetricTarget, Partitions, Reading, Sample};
use leeboard_core::{Quantity, Reason};
use proptest::prelude::Rng;

use crate::world::{Source, World, mins, secs};

/// What one pod truly works off in a second.
pub const POD_RATE: f64 = 5.0;

pub struct Queue {
    pub world: World,
    pub backlog: f64,
    /// In pods that it takes to keep up.
    pub arrivals: f64,
    /// Pods beyond these get nothing done.
    pub useful_pods: u32,
    /// Items that are always counted, and that no pod can take.
    pub stuck_items: f64,
    /// A reading also holds up to this many seconds of finished work, drawn evenly.
    pub late_commit: f64,
    /// The source measures anew only this often, and repeats its value under a new time in between.
    pub scrape_every: SignedDuration,
    /// The source's samples are this many rounds old, and say so.
    pub rounds_late: usize,
    pub is_failing: bool,
    pub partitions: Option<Partitions>,
    samples: VecDeque<Sample>,
    scraped: Option<(Timestamp, Quantity)>,
    finished_per_second: f64,
}

/// What happened in a stretch of time.
#[derive(Debug)]
pub struct Stretch {
    pub fewest: u32,
    pub most: u32,
    pub starts: u32,
    /// Some round said `PodsDoNotHelp`.
    pub warned: bool,
}

pub fn backlog_metric(pod_rate: f64, drain_within: SignedDuration) -> Metric {
    let pod_rate = Quantity::nearest(pod_rate).unwrap();
    Metric::new("jobs", MetricTarget::Backlog(BacklogTarget { pod_rate, drain_within }))
}

impl Queue {
    /// An empty queue at the defaults, with up to 100 pods that start in a minute.
    pub fn new(pods: u32, arrivals: f64) -> Self {
        let mut world = World::plain(pods, 0.0);
        (world.policy.max, world.workload.startup) = (100, mins(1));
        world.policy.metrics = vec![backlog_metric(POD_RATE, mins(2))];
        Self {
            world,
            backlog: 0.0,
            arrivals,
            useful_pods: u32::MAX,
            stuck_items: 0.0,
            late_commit: 0.0,
            scrape_every: secs(0),
            rounds_late: 0,
            is_failing: false,
            partitions: None,
            samples: VecDeque::new(),
            scraped: None,
            finished_per_second: 0.0,
        }
    }

    /// Sets the times, with a start-up of half `drain_within`. No `window` leaves `behavior` out.
    pub fn timed(mut self, (interval, drain_within, window): (i64, i64, Option<i64>)) -> Self {
        self.world.policy.interval = secs(interval);
        self.world.policy.metrics = vec![backlog_metric(POD_RATE, secs(drain_within))];
        self.world.workload.startup = secs(drain_within) / 2;
        if let Some(window) = window {
            self.world.scale_down_after(secs(window));
        }
        self
    }

    pub fn pods(&self) -> u32 {
        self.world.workload.replicas
    }

    pub fn warns(&self) -> bool {
        self.world.limits().contains(&Reason::PodsDoNotHelp)
    }

    pub fn round(&mut self) {
        let reading = self.read();
        self.world.sources = vec![if self.is_failing { Source::Failing } else { Source::Fixed(reading) }];
        self.world.act();

        let interval = self.world.policy.interval;
        let working = self.world.workload.ready()[0].min(self.useful_pods);
        let of_one_pod = POD_RATE * interval.as_secs_f64();
        self.backlog += self.arrivals * of_one_pod;
        let finished = self.backlog.min(f64::from(working) * of_one_pod);
        self.backlog -= finished;
        self.finished_per_second = finished / interval.as_secs_f64();
        self.world.advance(interval);
    }

    pub fn run(&mut self, span: SignedDuration) -> Stretch {
        self.ramp(self.arrivals, span)
    }

    /// Moves the arrivals evenly to `to`.
    pub fn ramp(&mut self, to: f64, span: SignedDuration) -> Stretch {
        let (start, from) = (self.world.now, self.arrivals);
        let mut stretch = Stretch { fewest: u32::MAX, most: 0, starts: 0, warned: false };
        while self.world.now < start + span {
            let before = self.pods();
            self.arrivals = from + (to - from) * self.world.now.duration_since(start).div_duration_f64(span);
            self.round();
            stretch.fewest = stretch.fewest.min(self.pods());
            stretch.most = stretch.most.max(self.pods());
            stretch.starts += self.pods().saturating_sub(before);
            stretch.warned |= self.warns();
        }
        self.arrivals = to;
        stretch
    }

    fn read(&mut self) -> Reading {
        let now = self.world.now;
        let draw = f64::from(self.world.rng.next_u32()) / f64::from(u32::MAX);
        let items = self.backlog + self.stuck_items + self.finished_per_second * self.late_commit * draw;

        let recent = self.scraped.filter(|(at, _)| now < *at + self.scrape_every);
        let (_, value) = *self.scraped.insert(recent.unwrap_or((now, Quantity::whole(items.round() as i64))));
        self.samples.push_back(Sample { partitions: self.partitions, ..Sample::instant(value, now) });
        self.samples.drain(..self.samples.len().saturating_sub(self.rounds_late + 1));
        Reading::Total(self.samples[0])
    }
}
