//! Calls of rankers for a drain. One that is slow goes on in the background, and a later round takes its answer.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use leeboard_api::Invalid;
use leeboard_api::pod_scaler::{PodScalerSpec, Scaler};
use leeboard_core::replicas::{PodInZone, Reading};
use leeboard_metrics::Scope;
use serde_json::value::RawValue;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};

use crate::compile;
use crate::context::Context;
use crate::kube_api::{PartialObject, Uid, Unread};
use crate::target::ScaleTarget;

/// How long a NodeScaler's round waits for a ranker.
const PATIENCE: Duration = Duration::from_millis(250);

pub(super) type RawPodScaler = PartialObject<Box<RawValue>, Unread>;

/// The names of the pods that `holdAbove` does not protect.
type FreePods = HashSet<Arc<str>>;

/// One call of a PodScaler's first ranker.
#[derive(Clone)]
pub(super) struct RankRead {
    /// `None` until the call ends.
    answer: watch::Receiver<Option<FreePods>>,
    awaited_until: Instant,
    stage: AnswerStage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum AnswerStage {
    Awaited,
    /// A round has seen the answer.
    Answered,
    /// A move has used the answer. Its next eviction needs a new one, since a pod may have turned busy.
    Spent,
}

impl RankRead {
    /// The task ends within the ranker's own deadline, once the spec has compiled.
    pub fn start(
        context: &Arc<Context>,
        object: &RawPodScaler,
        target: &ScaleTarget,
        answered_late: Arc<Notify>,
    ) -> Self {
        let (context, object, target) = (context.clone(), object.clone(), target.clone());
        let ((sender, answer), awaited_until) = (watch::channel(None), Instant::now() + PATIENCE);
        tokio::spawn(async move {
            let free = ask_ranker(&context, &object, &target).await.unwrap_or_default();
            if sender.send(Some(free)).is_ok() && Instant::now() >= awaited_until {
                answered_late.notify_one();
            }
        });
        Self { answer, awaited_until, stage: AnswerStage::Awaited }
    }

    /// `None` if there is no answer to use yet. It waits only while the call is new.
    pub async fn free_pods(&mut self) -> Option<FreePods> {
        if self.stage == AnswerStage::Spent {
            return None;
        }
        drop(timeout_at(self.awaited_until, self.answer.wait_for(Option::is_some)).await);
        let free = self.answer.borrow().clone()?;
        self.stage = AnswerStage::Answered;
        Some(free)
    }
}

/// The slow calls of one NodeScaler, by the UID and the generation of their PodScaler.
#[derive(Default)]
pub struct RankReads(HashMap<(Uid, Option<i64>), RankRead>);

fn key(object: &RawPodScaler) -> (Uid, Option<i64>) {
    (Uid::of(&object.metadata), object.metadata.generation)
}

impl RankReads {
    /// Keeps the answers until the last is in. Otherwise two slow rankers would never be known in one round.
    pub(super) fn while_any_runs(reads: Vec<(&RawPodScaler, RankRead)>) -> Self {
        if reads.iter().all(|(_, read)| read.stage != AnswerStage::Awaited) {
            return Self::default();
        }
        Self(reads.into_iter().map(|(object, read)| (key(object), read)).collect())
    }

    pub(super) fn of(&self, object: &RawPodScaler) -> Option<RankRead> {
        self.0.get(&key(object)).cloned()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_new_answer(&self) -> bool {
        self.0.values().any(|read| read.stage == AnswerStage::Awaited && read.answer.borrow().is_some())
    }

    pub fn spend_answers(&mut self) {
        for read in self.0.values_mut().filter(|read| read.stage == AnswerStage::Answered) {
            read.stage = AnswerStage::Spent;
        }
    }

    /// Lets those rankers be called again. An extra round does not, or two rankers would bring about rounds for each other.
    pub fn forget_spent(&mut self) {
        self.0.retain(|_, read| read.stage != AnswerStage::Spent);
    }
}

/// `None` if the spec is invalid.
async fn ask_ranker(context: &Context, object: &RawPodScaler, target: &ScaleTarget) -> Option<FreePods> {
    let scaler = resolve(context, object).await?;
    let pods: Vec<PodInZone> = target.pods.iter().map(|pod| PodInZone { pod, zone: None }).collect();
    let scope = Scope {
        namespace: object.namespace(),
        scaler: object.name(),
        target: &scaler.target,
        pods: &pods,
        owns_pods: target.owns_pods,
        zones: &[],
        max_age: Duration::ZERO,
    };
    let samples = match context.reader.rank(scaler.rankers.first()?, &scope).await {
        Reading::Pods(samples) => samples,
        _ => vec![None; pods.len()],
    };
    let now = Timestamp::now();
    let free =
        target.pods.iter().zip(samples).filter(|(pod, sample)| !scaler.policy.ranking.protects(pod, *sample, now));
    Some(free.map(|(pod, _)| pod.name.clone()).collect())
}

async fn resolve(context: &Context, object: &RawPodScaler) -> Option<Scaler> {
    let spec = Invalid::parse::<PodScalerSpec>("spec", object.spec.as_ref()?.get()).ok()?;
    let (cel_length, interval) = (spec.cel_length(), context.settings.interval);
    let resolve = move || spec.resolve(String::new(), &Default::default(), interval).ok();
    if cel_length <= compile::SHORT {
        return resolve();
    }
    context.net.budget.account(object.namespace(), object.name()).compile(cel_length, resolve).await
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn running(name: &str) -> (RawPodScaler, watch::Sender<Option<FreePods>>, RankRead) {
        let object = serde_json::from_str(&json!({"metadata": {"uid": name}}).to_string()).unwrap();
        let (sender, answer) = watch::channel(None);
        (object, sender, RankRead { answer, awaited_until: Instant::now(), stage: AnswerStage::Awaited })
    }

    #[tokio::test]
    async fn beside_a_hung_ranker_a_slow_answer_serves_a_move_once() {
        let ((slow, answers, slow_read), (hung, _never, hung_read)) = (running("slow"), running("hung"));
        let reads = RankReads::while_any_runs(vec![(&slow, slow_read), (&hung, hung_read.clone())]);
        assert!(!reads.has_new_answer());
        answers.send_replace(Some(["web-1".into()].into()));
        assert!(reads.has_new_answer());

        let mut read = reads.of(&slow).unwrap();
        assert!(read.free_pods().await.is_some());
        assert!(RankReads::while_any_runs(vec![(&slow, read.clone())]).is_empty());
        let mut reads = RankReads::while_any_runs(vec![(&slow, read), (&hung, hung_read)]);
        assert!(!reads.has_new_answer() && reads.of(&slow).unwrap().free_pods().await.is_some());

        reads.spend_answers();
        assert_eq!(reads.of(&slow).unwrap().free_pods().await, None);
        reads.forget_spent();
        assert!(reads.of(&slow).is_none() && reads.of(&hung).is_some());
    }
}
