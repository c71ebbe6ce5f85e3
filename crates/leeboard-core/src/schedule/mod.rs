//! Spans of wall-clock time that recur, between two cron expressions.

mod syntax;

use croner::Cron;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::after;

/// Each time of day counts once: one that the clocks skip counts when they jump, and one that they repeat the first time.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    start: Recurrence,
    end: Recurrence,
}

/// One cron expression, and the time zone whose clocks it is read on.
#[derive(Clone, Debug, PartialEq)]
struct Recurrence {
    cron: Cron,
    zone: TimeZone,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct CronFiring {
    at: Timestamp,
    /// Keeps in order the times that the clocks skip, which all fire at the jump.
    nominally_at: Timestamp,
}

impl Schedule {
    /// The error is the field and its problem.
    pub fn new(start: &str, end: &str, time_zone: &str) -> Result<Self, (&'static str, String)> {
        let zone = TimeZone::get(time_zone).map_err(|_| ("timeZone", format!("is {UNKNOWN_ZONE}")))?;
        let start = Recurrence::new(start, &zone).map_err(|problem| ("start", problem))?;
        let end = Recurrence::new(end, &zone).map_err(|problem| ("end", problem))?;
        if start == end {
            return Err(("end", "must differ from start".into()));
        }
        Ok(Self { start, end })
    }

    /// Whether a start has fired since the last end, and no other start comes before the next end.
    ///
    /// Of several starts in a row only the last one opens, so days `28,29,30,31` stand for the month's last day.
    pub fn is_open(&self, now: Timestamp) -> bool {
        let ends_next = matches!((self.start.next(now), self.end.next(now)), (Some(start), Some(end)) if end <= start);
        ends_next && self.start.last(now).is_some_and(|start| self.end.last(now).is_none_or(|end| end <= start))
    }

    pub fn next_start(&self, now: Timestamp) -> Option<Timestamp> {
        self.start.next(now).map(|firing| firing.at)
    }
}

const UNKNOWN_ZONE: &str = "not a known time zone; write one such as Europe/Berlin or UTC";

impl Recurrence {
    fn new(text: &str, default_zone: &TimeZone) -> Result<Self, String> {
        let (own_zone, fields) = syntax::split_time_zone(text);
        let zone = match own_zone {
            Some(name) => TimeZone::get(name).map_err(|_| format!("has a prefix that is {UNKNOWN_ZONE}"))?,
            None => default_zone.clone(),
        };
        let fix = |error| format!("{error}; write five cron fields, such as \"0 8 * * 1-5\"");
        let cron = syntax::parse(fields).map_err(fix)?;
        let first = cron.find_next_occurrence(&DateTime::constant(2000, 1, 1, 0, 0, 0, 0), true);
        first.map(|_| Self { cron, zone }).map_err(|_| "names a day that never comes".to_owned())
    }

    fn next(&self, now: Timestamp) -> Option<CronFiring> {
        self.firing(self.cron.find_next_occurrence(&self.clock(now)?, false).ok()?)
    }

    /// The latest firing, which may be at `now`.
    fn last(&self, now: Timestamp) -> Option<CronFiring> {
        self.firing(self.cron.find_previous_occurrence(&self.clock(now)?, true).ok()?)
    }

    /// The wall clock in whole seconds. It stands still while it repeats an hour.
    fn clock(&self, now: Timestamp) -> Option<DateTime> {
        let just_before = |change| self.zone.to_datetime(after(change, SignedDuration::from_secs(-1)));
        let before_change = self.last_clock_change(now).map_or(DateTime::MIN, just_before);
        self.zone.to_datetime(now).max(before_change).with().subsec_nanosecond(0).build().ok()
    }

    fn firing(&self, clock: DateTime) -> Option<CronFiring> {
        let choices = self.zone.to_ambiguous_timestamp(clock);
        let (nominally_at, later) = (choices.earlier().ok()?, choices.later().ok()?);
        let is_skipped = self.zone.to_datetime(nominally_at) != clock;
        let at = if is_skipped { self.last_clock_change(later)? } else { nominally_at };
        Some(CronFiring { at, nominally_at })
    }

    fn last_clock_change(&self, until: Timestamp) -> Option<Timestamp> {
        self.zone.preceding(after(until, SignedDuration::from_nanos(1))).next().map(|change| change.timestamp())
    }
}
