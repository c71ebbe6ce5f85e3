//! Finds out whether more pods shrink a backlog, and stops adding them if they do not.
//!
//! A backlog that grows as before although pods were added has two explanations: the pods do not help, or arrivals rose
//! just as fast. So pods are added in steps. If a step shows no effect, a test follows: many pods at once, with the
//! growth measured right before and after. If that shows none either, the count is held, and tested again now and then.

use super::measuring::MeasuredSpan;
use super::{Workers, whole_pods};
use crate::replicas::ProposalRule;

/// A first step goes up to this many times the pods that the arrivals need.
const FIRST_STEP: f64 = 1.5;
/// The same once pods have been seen to help.
const LATER_STEP: f64 = 2.0;
/// Any step may go up to this count, so that a few workers meet a burst without waiting for several start-ups.
const ALWAYS_ALLOWED: u32 = 16;
/// Added pods help if they have this part of the effect that `podRate` promises.
const LEAST_EFFECT: f64 = 1.0 / 3.0;
/// Rising arrivals hide some of the effect. Repeated tests are not as lenient, or one would pass by chance.
const LEAST_EFFECT_OF_FIRST_TEST: f64 = 1.0 / 4.0;
/// Arrivals that rose while a first test's pods started are taken to rise by this part of that while it is judged.
const FURTHER_RISE: f64 = 0.25;
/// Growth is measured over this many spans.
const SPANS: usize = 3;
/// After this long, a test makes do with the pods that have become ready.
const TEST_TIMEOUT: f64 = 5.0;
/// The wait before a held count is tested again. It doubles with each test.
const FIRST_WAIT: f64 = 5.0;
const LONGEST_WAIT: f64 = 40.0;
/// Mean numbers of pods that differ by less are the same.
const SAME_PODS: f64 = 0.01;

#[derive(Clone, Debug)]
pub(super) struct PodTrial {
    /// The pods and the growth of the last spans, oldest first.
    spans: Vec<(f64, f64)>,
    phase: Phase,
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Adding(Step),
    Testing(Test),
    Holding(Hold),
}

#[derive(Clone, Copy, Debug)]
struct Step {
    /// The ready pods at its start.
    from: f64,
    highest_growth: f64,
    /// How many times the arrivals it may go to. `None` goes straight to a test.
    factor: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
struct Test {
    from: f64,
    to: u32,
    /// When its pods were ordered, and just before they were ready.
    growth_at_start: f64,
    growth_before: f64,
    /// Counted from when its pods are ready.
    spans_without_effect: usize,
    age: f64,
    /// The count to hold if it fails, and for how long.
    count_to_hold: u32,
    wait: f64,
    /// An earlier test has failed.
    is_repeat: bool,
}

#[derive(Clone, Copy, Debug)]
struct Hold {
    count: u32,
    /// When the hold began.
    growth: f64,
    age: f64,
    wait: f64,
}

/// What the last spans show.
#[derive(Clone, Copy)]
struct Recent {
    growth: f64,
    pods: f64,
    fewest_pods: f64,
    most_pods: f64,
    /// The count that the backlog and the estimated arrivals ask for.
    needed: f64,
}

impl PodTrial {
    pub fn new(ready: u32) -> Self {
        Self { spans: Vec::new(), phase: Phase::adding(ready.into(), 0.0, FIRST_STEP) }
    }

    /// For pods that are busy already when first seen. If many are far behind, an earlier process may have been holding
    /// their count, and a whole step on top of it after every restart would lead to `maxReplicas` after all.
    pub fn without_history(Workers { current, ready }: Workers, backlog: f64) -> Self {
        let may_be_held = ready == current && ready >= ALWAYS_ALLOWED / 2 && backlog >= f64::from(ready);
        let step = Step { from: ready.into(), highest_growth: 0.0, factor: (!may_be_held).then_some(FIRST_STEP) };
        Self { spans: Vec::new(), phase: Phase::Adding(step) }
    }

    pub fn update(&mut self, span: &MeasuredSpan, needed: u32) {
        if self.spans.len() == SPANS {
            self.spans.remove(0);
        }
        self.spans.push((span.pods, span.growth));
        if self.spans.len() < 2 {
            return;
        }

        let recent = Recent::of(&self.spans, needed);
        self.phase = match self.phase {
            Phase::Adding(step) => step.next(recent),
            Phase::Testing(test) => Test { age: test.age + span.length, ..test }.next(recent),
            Phase::Holding(hold) => Hold { age: hold.age + span.length, ..hold }.next(recent),
        };
    }

    /// The count to ask for in place of `needed`, and why.
    pub fn limit(&self, needed: u32, current: u32) -> (ProposalRule, u32) {
        match self.phase {
            Phase::Adding(step) => {
                let allowed = step.end().max(ALWAYS_ALLOWED).max(current);
                if needed > allowed { (ProposalRule::BacklogStep, allowed) } else { (ProposalRule::Backlog, needed) }
            }
            Phase::Testing(test) if test.is_repeat => (ProposalRule::PodsDoNotHelp, test.to),
            Phase::Testing(test) => (ProposalRule::BacklogTest, test.to),
            Phase::Holding(hold) => (ProposalRule::PodsDoNotHelp, needed.min(hold.count)),
        }
    }
}

impl Recent {
    fn of(spans: &[(f64, f64)], needed: u32) -> Self {
        let (mut pods, mut growths): (Vec<f64>, Vec<f64>) = spans.iter().copied().unzip();
        pods.sort_by(f64::total_cmp);
        growths.sort_by(f64::total_cmp);
        let last = spans.len() - 1;

        // Work in hand adds to one span what it takes from the next, so it cancels in a mean. A median leaves out a burst.
        let has_burst = growths[last] - growths[0] > pods[last];
        let typical = |sorted: &[f64]| match has_burst {
            true => sorted[last / 2],
            false => sorted.iter().sum::<f64>() / sorted.len() as f64,
        };
        Self {
            growth: typical(&growths),
            pods: typical(&pods),
            fewest_pods: pods[0],
            most_pods: pods[last],
            needed: needed.into(),
        }
    }

    /// Growth also falls when arrivals stop. Only pods that work make the backlog shrink.
    fn has_recovered(self, earlier_growth: f64, held_count: u32) -> bool {
        self.growth < 0.0 && earlier_growth - self.growth >= f64::from(held_count) * LEAST_EFFECT
    }
}

impl Phase {
    fn adding(from: f64, growth: f64, factor: f64) -> Self {
        Self::Adding(Step { from, highest_growth: growth, factor: Some(factor) })
    }

    fn helped(recent: Recent) -> Self {
        Self::adding(recent.pods, recent.growth, LATER_STEP)
    }
}

impl Step {
    /// The pods that the arrivals need, if those that there were at the start do their work.
    fn arrivals(self) -> f64 {
        self.from + self.highest_growth.max(0.0)
    }

    /// The count at which the step is judged.
    fn end(self) -> u32 {
        whole_pods(self.factor.map_or(self.from, |factor| (factor * self.arrivals()).max(self.from + 2.0)))
    }

    fn next(mut self, recent: Recent) -> Phase {
        if recent.most_pods < self.from - SAME_PODS {
            return Phase::Adding(Self { from: recent.most_pods, highest_growth: recent.growth, ..self });
        }
        self.highest_growth = self.highest_growth.max(recent.growth);
        let end = f64::from(self.end()) - SAME_PODS;
        if recent.pods < end {
            return Phase::Adding(self);
        }

        let added = recent.pods - self.from;
        if added >= 1.0 && self.highest_growth - recent.growth >= added * LEAST_EFFECT {
            return Phase::helped(recent);
        }

        let is_count_steady = recent.fewest_pods >= end && recent.most_pods - recent.fewest_pods < 0.5;
        if !is_count_steady || recent.needed <= recent.most_pods + SAME_PODS {
            return Phase::Adding(self);
        }
        // Enough to shrink the backlog, so that it shows at once when the pods work again.
        let count_to_hold = whole_pods(if self.factor.is_some() { self.arrivals() + 1.0 } else { self.from });
        Phase::Testing(Test::above(recent.most_pods, recent, count_to_hold))
    }
}

impl Test {
    /// Adds enough to `base` to stop the growth, and for the effect to stand out from noise.
    fn above(base: f64, recent: Recent, count_to_hold: u32) -> Self {
        Self {
            from: recent.most_pods,
            to: whole_pods(base + recent.growth.max(base / 2.0).max(2.0)),
            growth_at_start: recent.growth,
            growth_before: recent.growth,
            spans_without_effect: 0,
            age: 0.0,
            count_to_hold,
            wait: FIRST_WAIT,
            is_repeat: false,
        }
    }

    fn next(mut self, recent: Recent) -> Phase {
        if recent.needed <= self.from + SAME_PODS {
            return Phase::adding(recent.pods, recent.growth, FIRST_STEP);
        }
        if self.is_repeat && recent.has_recovered(self.growth_at_start, self.count_to_hold) {
            return Phase::helped(recent);
        }
        if recent.most_pods <= self.from + SAME_PODS {
            self.growth_before = recent.growth;
        }

        // `maxReplicas`, the partitions or a lack of nodes can keep the test from getting all of its pods.
        let added = recent.pods - self.from;
        let has_all_pods = recent.pods >= f64::from(self.to) - SAME_PODS;
        let makes_do = self.age > TEST_TIMEOUT && added >= 1.0 - SAME_PODS;
        if !has_all_pods && !makes_do {
            return Phase::Testing(self);
        }

        let least_effect = if self.is_repeat { LEAST_EFFECT } else { LEAST_EFFECT_OF_FIRST_TEST };
        let rise = if self.is_repeat { 0.0 } else { (self.growth_before - self.growth_at_start).max(0.0) };
        if self.growth_before + FURTHER_RISE * rise - recent.growth >= added * least_effect {
            return Phase::helped(recent);
        }
        if self.spans_without_effect < SPANS {
            return Phase::Testing(Self { spans_without_effect: self.spans_without_effect + 1, ..self });
        }
        Phase::Holding(Hold { count: self.count_to_hold, growth: recent.growth, age: 0.0, wait: self.wait })
    }
}

impl Hold {
    fn next(self, recent: Recent) -> Phase {
        if recent.has_recovered(self.growth, self.count) {
            return Phase::helped(recent);
        }

        let clear_change = f64::from(self.count) * LEAST_EFFECT;
        let is_due = self.age >= self.wait || (recent.growth - self.growth).abs() >= clear_change;
        let test = Test::above(self.count.into(), recent, self.count);
        // The scale-down window may still be keeping the pods of the last test.
        let adds_enough = f64::from(test.to) >= 1.25 * recent.most_pods;
        if is_due && adds_enough && recent.needed > recent.most_pods + SAME_PODS {
            return Phase::Testing(Test { wait: (2.0 * self.wait).min(LONGEST_WAIT), is_repeat: true, ..test });
        }
        Phase::Holding(self)
    }
}
