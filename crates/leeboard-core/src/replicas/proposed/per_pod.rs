//! Turns a sample from each pod into a count, by HPA's rules in exact arithmetic.

use jiff::{SignedDuration, Timestamp};

use super::metric::{MetricProposer, awaiting_pods, no_requests};
use super::usage::{POD, PodUsage};
use crate::pod::{Phase, Pod};
use crate::replicas::counted::CountedShare;
use crate::replicas::{MetricTarget, Proposal, ProposalRule, Sample};
use crate::{Note, Quantity, Reason, after};

const CPU_INITIALIZATION: SignedDuration = SignedDuration::from_mins(5);
const INITIAL_READINESS_DELAY: SignedDuration = SignedDuration::from_secs(30);

/// A share's live pods, grouped as HPA groups them.
struct PodGroups {
    /// Those with a usable sample.
    ready: PodUsage,
    unready: PodUsage,
    missing: PodUsage,
    /// When the oldest usable sample was taken.
    oldest: Timestamp,
    any_stale: bool,
    /// A pod that should have a sample has none.
    source_failed: bool,
}

impl MetricProposer<'_> {
    pub fn of_pods(&self, share: &CountedShare, samples: &[Option<Sample>]) -> Result<Proposal, Note> {
        let PodGroups { ready, unready, missing, oldest, any_stale, source_failed } =
            self.group_pods(share, samples)?;

        let set_aside = unready.pods + missing.pods;
        // A zone that is back from the dead has ready pods, although it needed none in the last round.
        if ready.pods == 0 && share.own == 0 && share.ready == 0 {
            return Ok(Proposal { rule: ProposalRule::NoPods, set_aside, ..Proposal::default() });
        }
        if ready.pods == 0 {
            let problem = if any_stale { self.stale() } else { Reason::NoData.note("no ready pod has a sample yet") };
            return if source_failed { Err(problem) } else { Ok(awaiting_pods(share.own, problem)) };
        }
        if ready.capacity <= 0 {
            return Err(no_requests());
        }

        let (rule, replicas) = self.count(share.own, ready, unready, missing);

        let mean = Quantity::from_nanos(ready.used / 100 / i128::from(ready.pods));
        let (value, mean) = match &self.metric.target {
            MetricTarget::Utilization { percent, .. } => {
                let millis = PodUsage { pods: *percent, ..ready }.scaled(1000);
                (Quantity::from_nanos(i128::from(millis) * 1_000_000), Some(mean))
            }
            _ => (mean, None),
        };

        // A pod with no sample is taken to carry as much as the others, up to the target.
        let unseen = (ready.scaled(POD) / u64::from(ready.pods)).min(POD) * u64::from(missing.pods);
        Ok(Proposal {
            value: Some(value),
            mean,
            read_at: Some(oldest),
            pods: ready.pods,
            set_aside,
            rule,
            replicas,
            load: ready.scaled(POD).saturating_add(unseen),
            ..Proposal::default()
        })
    }

    /// Pods with no usable sample count against the change: as idle in a scale-out, and as busy in a scale-in.
    fn count(&self, current: u32, ready: PodUsage, unready: PodUsage, missing: PodUsage) -> (ProposalRule, u32) {
        let direction = ready.used.cmp(&ready.capacity);
        let all = match direction {
            std::cmp::Ordering::Greater => ready.plus(unready.idle()).plus(missing.idle()),
            std::cmp::Ordering::Less => ready.plus(missing),
            std::cmp::Ordering::Equal => ready,
        };
        let filled_in = all.pods > ready.pods;
        let replicas = all.replicas();

        if self.behavior.tolerates(all.used, all.capacity) {
            (if filled_in { ProposalRule::Cautious } else { ProposalRule::WithinTolerance }, current)
        } else if !filled_in {
            if direction.is_lt() && replicas > current {
                (ProposalRule::Surge, current)
            } else {
                (ProposalRule::Divided, replicas)
            }
        } else if all.used.cmp(&all.capacity) == direction && replicas.cmp(&current) == direction {
            (ProposalRule::Cautious, replicas)
        } else {
            (ProposalRule::Cautious, current)
        }
    }

    fn group_pods(&self, share: &CountedShare, samples: &[Option<Sample>]) -> Result<PodGroups, Note> {
        let [mut ready, mut unready, mut missing] = [PodUsage::default(); 3];
        let (mut oldest, mut any_stale) = (self.now, false);
        // Only a ready pod that has the container is owed a sample.
        let mut source_failed = false;
        let lacks_container = self.lacks_container();
        let is_utilization = matches!(self.metric.target, MetricTarget::Utilization { .. });

        for &index in &share.pods {
            let pod = self.pods[index].pod;
            if !pod.is_live() {
                continue;
            }
            // As in HPA, a pod without the container requests nothing, and so is taken to be as busy as the rest.
            let requests_nothing = is_utilization && lacks_container(pod);
            let assumed =
                if requests_nothing { PodUsage { pods: 1, ..PodUsage::default() } } else { self.assumed(pod)? };
            let assumed_idle = || (self.metric.no_data_is_zero && pod.is_ready()).then(|| self.zero());

            match samples.get(index).copied().flatten().or_else(assumed_idle) {
                Some(sample) if share.zone.is_some() && self.is_ahead_of_cache(pod, &sample) => {
                    missing = missing.plus(assumed);
                }
                _ if pod.phase == Phase::Pending => unready = unready.plus(assumed),
                _ if lacks_container(pod) => missing = missing.plus(assumed),
                None => {
                    missing = missing.plus(assumed);
                    source_failed |= pod.is_ready();
                }
                Some(sample) if self.is_stale(&sample) => {
                    (missing, any_stale) = (missing.plus(assumed), true);
                    source_failed |= pod.is_ready();
                }
                Some(sample) if self.metric.is_cpu && self.is_starting(pod, &sample) => {
                    // A ready pod already takes load off the others. HPA leaves it out, sees the load fall and
                    // removes the pods that it has just added. In a zone that would undo each move.
                    let serving = share.zone.is_some() && pod.is_ready();
                    let class = if serving { &mut missing } else { &mut unready };
                    *class = class.plus(assumed);
                }
                Some(sample) => {
                    ready = ready.plus(PodUsage { used: sample.value.nanos() * 100, ..assumed });
                    oldest = oldest.min(sample.at);
                }
            }
        }
        Ok(PodGroups { ready, unready, missing, oldest, any_stale, source_failed })
    }

    /// Whether a pod that the cache shows as Pending runs already, and so may take load off the others.
    /// metrics-server has samples only of running pods.
    fn is_ahead_of_cache(&self, pod: &Pod, sample: &Sample) -> bool {
        pod.phase == Phase::Pending && self.metric.is_cpu && sample.value > Quantity::ZERO
    }

    /// Whether a CPU sample may still include the pod's start-up.
    fn is_starting(&self, pod: &Pod, sample: &Sample) -> bool {
        let (Some(readiness), Some(started)) = (pod.readiness, pod.started) else { return true };
        let unready = readiness.ready == Some(false);
        if after(started, CPU_INITIALIZATION) > self.now {
            unready || sample.at < after(readiness.since, sample.window)
        } else {
            unready && after(started, INITIAL_READINESS_DELAY) > readiness.since
        }
    }
}
