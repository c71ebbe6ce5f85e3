//! Decides when a drain may use the answer of a ranker that took longer than a round waits.

use std::collections::HashMap;
use std::hash::Hash;

/// One call of a PodScaler's ranker. `Answer` is the caller's means of getting what it returns.
#[derive(Clone, Debug)]
pub struct RankerCall<Answer> {
    pub answer: Answer,
    stage: AnswerStage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum AnswerStage {
    Awaited,
    /// A round has seen the answer.
    Seen,
    /// A move has used the answer. Its next eviction needs a new one, since a pod may have turned busy.
    Spent,
}

impl<Answer> RankerCall<Answer> {
    pub fn new(answer: Answer) -> Self {
        Self { answer, stage: AnswerStage::Awaited }
    }

    /// Whether a round may use the answer, once there is one.
    pub fn is_usable(&self) -> bool {
        self.stage != AnswerStage::Spent
    }

    /// Records that a round has the answer.
    pub fn mark_seen(&mut self) {
        self.stage = AnswerStage::Seen;
    }
}

/// The slow calls that one NodeScaler carries from round to round.
#[derive(Debug)]
pub struct SlowRankerCalls<Key, Answer>(HashMap<Key, RankerCall<Answer>>);

impl<Key, Answer> Default for SlowRankerCalls<Key, Answer> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Key: Eq + Hash, Answer: Clone> SlowRankerCalls<Key, Answer> {
    /// Keeps the answers until the last is in. Otherwise two slow rankers would never be known in one round.
    pub fn while_any_runs(calls: Vec<(Key, RankerCall<Answer>)>) -> Self {
        let any_runs = calls.iter().any(|(_, call)| call.stage == AnswerStage::Awaited);
        if any_runs { Self(calls.into_iter().collect()) } else { Self::default() }
    }

    pub fn get(&self, key: &Key) -> Option<RankerCall<Answer>> {
        self.0.get(key).cloned()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether an answer has arrived that no round has seen, and so is worth an extra round.
    pub fn has_new_answer(&self, has_arrived: impl Fn(&Answer) -> bool) -> bool {
        self.0.values().any(|call| call.stage == AnswerStage::Awaited && has_arrived(&call.answer))
    }

    /// Records that a move has used the answers that were seen.
    pub fn spend_answers(&mut self) {
        for call in self.0.values_mut().filter(|call| call.stage == AnswerStage::Seen) {
            call.stage = AnswerStage::Spent;
        }
    }

    /// Lets those rankers be called again. An extra round does not, or two rankers would bring about rounds for each other.
    pub fn forget_spent(&mut self) {
        self.0.retain(|_, call| call.is_usable());
    }
}
