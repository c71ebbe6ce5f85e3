//! HPA's `behavior`: stabilization windows and rate limits.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use crate::{Quantity, after};

#[derive(Clone, Debug, PartialEq)]
pub struct Behavior {
    pub up: ScalingRules,
    pub down: ScalingRules,
    /// The manifest has no `behavior`. HPA then follows the highest recent proposal, and at most doubles in a round.
    pub implicit: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScalingRules {
    pub window: SignedDuration,
    pub tolerance: Quantity,
    pub select: RateLimitChoice,
    pub rates: Vec<RateLimit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RateLimitChoice {
    Max,
    Min,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    pub unit: RateUnit,
    pub value: u32,
    pub period: SignedDuration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RateUnit {
    Pods,
    Percent,
}

pub(super) const DEFAULT_SCALE_DOWN_WINDOW: SignedDuration = SignedDuration::from_mins(5);

impl Default for Behavior {
    fn default() -> Self {
        let rate = |unit, value| RateLimit { unit, value, period: SignedDuration::from_secs(15) };
        let rules = |window, rates| ScalingRules {
            window,
            tolerance: Quantity::from_millis(100),
            select: RateLimitChoice::Max,
            rates,
        };
        Self {
            up: rules(SignedDuration::ZERO, vec![rate(RateUnit::Pods, 4), rate(RateUnit::Percent, 100)]),
            down: rules(DEFAULT_SCALE_DOWN_WINDOW, vec![rate(RateUnit::Percent, 100)]),
            implicit: true,
        }
    }
}

impl Behavior {
    /// Whether `used / capacity` is close enough to 1 to leave the count alone.
    pub(super) fn tolerates(&self, used: i128, capacity: i128) -> bool {
        let tolerance = if used > capacity { self.up.tolerance } else { self.down.tolerance };
        used.saturating_sub(capacity).saturating_abs() <= tolerance.of(capacity)
    }

    /// For proposals against a target that leaves no room for a tolerance. It lacks the rates, which they do not read.
    pub(super) fn without_tolerance(&self) -> Self {
        let exact = |rules: &ScalingRules| ScalingRules { tolerance: Quantity::ZERO, rates: Vec::new(), ..*rules };
        Self { up: exact(&self.up), down: exact(&self.down), implicit: self.implicit }
    }

    /// The longest period of a policy that can limit a scale-in.
    pub(super) fn scale_in_period(&self) -> SignedDuration {
        let limiting = self.down.rates.iter().filter(|rate| rate.unit == RateUnit::Pods || rate.value < 100);
        limiting.map(|rate| rate.period).max().unwrap_or_default()
    }
}

/// Recent proposals for one count. It keeps only those that can still become the highest or the lowest.
#[derive(Clone, Debug, Default)]
pub(super) struct StabilizationWindow {
    highs: VecDeque<(Timestamp, u32)>,
    lows: VecDeque<(Timestamp, u32)>,
}

impl StabilizationWindow {
    /// A window that holds `current` for its full length.
    pub fn starting_at(current: u32, now: Timestamp) -> Self {
        Self { highs: [(now, current)].into(), lows: [(now, current)].into() }
    }

    /// Records a proposal, and returns the count that the recent ones agree on.
    pub fn stabilize(&mut self, behavior: &Behavior, current: u32, proposal: u32, now: Timestamp) -> u32 {
        let extreme = |queue: &mut VecDeque<(Timestamp, u32)>, rules: &ScalingRules, beaten: fn(u32, u32) -> bool| {
            queue.retain(|(at, old)| after(*at, rules.window) > now && !beaten(*old, proposal));
            queue.push_back((now, proposal));
            queue[0].1
        };
        let high = extreme(&mut self.highs, &behavior.down, |old, new| old <= new);
        let low = extreme(&mut self.lows, &behavior.up, |old, new| old >= new);
        if behavior.implicit { high } else { current.clamp(low, high) }
    }

    /// When the window stops holding the count at `count` or above, if no proposal does so again.
    pub fn releases(&self, behavior: &Behavior, count: u32) -> Option<Timestamp> {
        let last = self.highs.iter().rev().find(|(_, proposal)| *proposal >= count);
        last.map(|(at, _)| after(*at, behavior.down.window))
    }
}

/// Recent changes of the total, which rate limits count against.
#[derive(Clone, Debug, Default)]
pub(super) struct RecentChanges(Vec<(Timestamp, i64)>);

impl RecentChanges {
    pub fn record(&mut self, behavior: &Behavior, from: u32, to: u32, now: Timestamp) {
        let periods = behavior.up.rates.iter().chain(&behavior.down.rates).map(|rate| rate.period);
        let longest = periods.max().unwrap_or_default();
        self.0.retain(|(at, _)| after(*at, longest) > now);
        self.0.push((now, i64::from(to) - i64::from(from)));
    }

    /// How many replicas may be added and how many removed now.
    ///
    /// HPA lets a scale-in earn room for a scale-out, and the reverse. A move between zones is one of each and would
    /// pay for itself, so with `zoned` each direction has its own allowance.
    pub fn room(&self, behavior: &Behavior, current: u32, zoned: bool, now: Timestamp) -> (u32, u32) {
        if behavior.implicit {
            return (current.saturating_mul(2).max(4) - current, current);
        }
        let toward = |rules: &ScalingRules, direction: i64| {
            let rooms = rules.rates.iter().map(|rate| self.room_under(rate, direction, current, zoned, now));
            let selected = match rules.select {
                RateLimitChoice::Max => rooms.max(),
                RateLimitChoice::Min => rooms.min(),
                RateLimitChoice::Disabled => None,
            };
            selected.unwrap_or(0)
        };
        (toward(&behavior.up, 1), toward(&behavior.down, -1))
    }

    /// What one policy still allows in its period. `direction` is 1 for adding and -1 for removing.
    fn room_under(&self, rate: &RateLimit, direction: i64, current: u32, zoned: bool, now: Timestamp) -> u32 {
        let recent = self.0.iter().filter(|(at, _)| after(*at, rate.period) > now).map(|(_, change)| *change);
        let at_start = (i64::from(current) - recent.clone().sum::<i64>()).max(0) as u128;
        let spent: i64 = recent.map(|change| change * direction).filter(|step| !zoned || *step > 0).sum();

        let allowed = match rate.unit {
            RateUnit::Pods => rate.value.into(),
            RateUnit::Percent => (at_start * u128::from(rate.value)).div_ceil(100),
        };
        (allowed as i128 - i128::from(spent)).clamp(0, u32::MAX.into()) as u32
    }
}
