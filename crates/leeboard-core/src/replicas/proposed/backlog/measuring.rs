//! Turns samples of a backlog into spans of time, each with how fast the backlog grew and how many pods worked on it.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use crate::after;
use crate::replicas::{BacklogTarget, Sample};

/// Up to this much backlog for each pod may be only work in hand, or offsets that are committed late.
const IN_HAND: f64 = 1.0 / 16.0;
/// One slow job for each pod counts as in hand too, up to this much.
const MOST_IN_HAND: f64 = 0.5;
/// A backlog of up to this much for each pod counts as none.
const NEARLY_EMPTY: f64 = 1.0 / 256.0;
/// Over a shorter span, the noise in two samples outweighs the change between them.
const SHORTEST_SPAN: f64 = 0.1;
/// How long a value that has not changed may be one that the source repeats, as Prometheus does between scrapes.
const LONGEST_REPEAT: f64 = 1.0;

/// One sample of a backlog.
#[derive(Clone, Copy, Debug)]
pub(super) struct QueueLevel {
    at: Timestamp,
    pub backlog: f64,
    /// Work is waiting, so the pods do all that they can.
    pub is_busy: bool,
}

impl QueueLevel {
    pub fn of(sample: Sample, target: BacklogTarget, ready: u32) -> Self {
        let one_item = 1.0 / (target.pod_rate.to_f64() * target.drain_within.as_secs_f64());
        let backlog = sample.value.to_f64().max(0.0) * one_item;
        let in_hand = f64::from(ready) * one_item.clamp(IN_HAND, MOST_IN_HAND);
        Self { at: sample.at, backlog, is_busy: backlog > in_hand }
    }
}

/// The time between two samples.
pub(super) struct MeasuredSpan {
    pub length: f64,
    /// The mean of the ready pods.
    pub pods: f64,
    /// Negative if the backlog shrank.
    pub growth: f64,
    pub was_busy: bool,
    pub is_busy: bool,
    /// At its end the queue shows no sign of load: it is empty, or holds the same few items as before.
    pub is_quiet: bool,
}

#[derive(Clone, Debug)]
pub(super) struct QueueMeter {
    /// Where the next span starts.
    start: QueueLevel,
    /// The backlog did not change in the last span, so an equal value is not a repeat.
    is_standing: bool,
    last_round: Timestamp,
    /// Each number of ready pods with the time from which it held. An old sample is matched with the pods of its time.
    ready_pods: VecDeque<(Timestamp, u32)>,
}

impl QueueMeter {
    pub fn new(level: QueueLevel, ready: u32, now: Timestamp) -> Self {
        Self { start: level, is_standing: false, last_round: now, ready_pods: [(now, ready)].into() }
    }

    /// Whether there was no reading for too long, or a clock was set back.
    pub fn has_lost_track(&self, level: QueueLevel, longest_gap: SignedDuration, now: Timestamp) -> bool {
        let had_gap = now < self.last_round || now > after(self.last_round, longest_gap);
        had_gap || after(level.at, longest_gap) < self.start.at
    }

    /// Called in every round that has a reading. Returns a span if this sample ends one.
    pub fn measure(
        &mut self,
        level: QueueLevel,
        ready: u32,
        drain_within: SignedDuration,
        now: Timestamp,
    ) -> Option<MeasuredSpan> {
        self.record_ready(ready, now);

        let length = level.at.duration_since(self.start.at).div_duration_f64(drain_within);
        let is_unchanged = level.backlog == self.start.backlog;
        let may_be_repeat = level.is_busy && is_unchanged && !self.is_standing && length < LONGEST_REPEAT;
        if length < SHORTEST_SPAN || may_be_repeat {
            return None;
        }

        let is_empty = level.backlog <= f64::from(ready) * NEARLY_EMPTY;
        let span = MeasuredSpan {
            length,
            pods: self.mean_ready(self.start.at, level.at),
            growth: (level.backlog - self.start.backlog) / length,
            was_busy: self.start.is_busy,
            is_busy: level.is_busy,
            is_quiet: !level.is_busy && (is_empty || is_unchanged),
        };

        (self.start, self.is_standing) = (level, is_unchanged && level.is_busy);
        while self.ready_pods.get(1).is_some_and(|(from, _)| *from <= level.at) {
            self.ready_pods.pop_front();
        }
        Some(span)
    }

    fn record_ready(&mut self, ready: u32, now: Timestamp) {
        let before = self.ready_pods.back().map_or(ready, |(_, pods)| *pods);
        if ready != before {
            // A pod that is gone was most likely removed by the last round. A new one counts from when it is seen.
            self.ready_pods.push_back((if ready < before { self.last_round } else { now }, ready));
        }
        self.last_round = now;
    }

    fn mean_ready(&self, start: Timestamp, end: Timestamp) -> f64 {
        let mut mean = 0.0;
        let mut until = end;
        for (index, &(from, pods)) in self.ready_pods.iter().enumerate().rev() {
            // The oldest count also stands for the time before it.
            let from = if index == 0 { start } else { from.clamp(start, until) };
            mean += f64::from(pods) * until.duration_since(from).div_duration_f64(end.duration_since(start));
            until = from;
        }
        mean
    }
}
