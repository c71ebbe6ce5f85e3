//! Turns one metric's reading into a count, by HPA's rules in exact arithmetic.

use jiff::{SignedDuration, Timestamp};

use super::shares::Share;
use super::totals::RatioBases;
use super::{Behavior, Meaning, Metric, MetricRecord, PodInZone, Proposal, Reading, Rule, Sample, Target};
use crate::pod::{Phase, Pod};
use crate::{Note, Quantity, Reason, after};

/// One pod's worth of load.
pub(super) const POD: u64 = 1_000_000;
const CPU_INITIALIZATION: SignedDuration = SignedDuration::from_mins(5);
const INITIAL_READINESS_DELAY: SignedDuration = SignedDuration::from_secs(30);

pub(super) struct Proposer<'a> {
    pub metric: &'a Metric,
    pub behavior: &'a Behavior,
    pub pods: &'a [PodInZone<'a>],
    /// The target's `spec.replicas`, less the extra pods of a move.
    pub replicas: u32,
    pub bases: &'a mut RatioBases,
    pub now: Timestamp,
}

/// Use against capacity, over some pods. Both are in hundredths, so that percentages need no division.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub used: i128,
    pub capacity: i128,
    pub pods: u32,
}

impl Tally {
    pub fn plus(self, other: Self) -> Self {
        let (used, capacity) = (self.used.saturating_add(other.used), self.capacity.saturating_add(other.capacity));
        Self { used, capacity, pods: self.pods + other.pods }
    }

    fn idle(self) -> Self {
        Self { used: 0, ..self }
    }

    /// The ratio times the pods, in steps of `1 / scale`, rounded up.
    pub fn scaled(self, scale: u64) -> u64 {
        let (load, capacity) =
            (self.used.saturating_mul(self.pods.into()).max(0) as u128, self.capacity.max(1) as u128);
        let rest = (load % capacity).saturating_mul(scale.into()).div_ceil(capacity);
        (load / capacity).saturating_mul(scale.into()).saturating_add(rest).try_into().unwrap_or(u64::MAX)
    }

    pub fn replicas(self) -> u32 {
        self.scaled(1).min(i32::MAX as u64) as u32
    }
}

impl Proposer<'_> {
    /// A proposal for each share that is sized from its own load, or one for the whole workload.
    pub fn record(&mut self, reading: &Reading, shares: &[Share]) -> MetricRecord {
        let metric = self.metric;
        let is_per_pod = matches!(reading, Reading::Pods(_));
        let (meaning, target) = match &metric.target {
            Target::Utilization { percent, .. } if is_per_pod || metric.is_per_pod => {
                (Meaning::Utilization, Some(Quantity::whole((*percent).into())))
            }
            Target::AverageValue(target) if is_per_pod || metric.is_per_pod => (Meaning::Mean, Some(*target)),
            Target::Utilization { .. } | Target::AverageValue(_) => {
                (Meaning::Total, self.capacity_of_each().ok().flatten().map(|each| Quantity::from_nanos(each / 100)))
            }
            Target::Value(target) => (Meaning::Value, Some(*target)),
            Target::Schedule(..) | Target::Expression(_) | Target::Count => (Meaning::Count, None),
            Target::Input => (if is_per_pod || metric.is_per_pod { Meaning::Mean } else { Meaning::Total }, None),
        };
        let mut proposals = match (&metric.target, reading) {
            (Target::Schedule(schedule, replicas), _) => {
                vec![given(if schedule.is_open(self.now) { *replicas } else { 0 })]
            }
            (_, Reading::Pods(samples)) => {
                // Without this, the record of every scaler keeps room for four.
                let mut proposals = Vec::with_capacity(shares.len());
                proposals.extend(shares.iter().filter(|share| share.max > 0).map(|share| {
                    let proposal = self.of_pods(share, samples).unwrap_or_else(|problem| held(share.own, problem));
                    Proposal { zone: share.zone.map(str::to_owned), ..proposal }
                }));
                proposals
            }
            (_, Reading::Zones(samples)) => self.of_zones(samples, shares),
            (_, Reading::Total(sample)) => vec![self.of_whole(Ok(*sample), shares)],
            (_, Reading::Failed(problem)) if meaning != Meaning::Total && meaning != Meaning::Value => {
                let needs_pods = metric.is_published_by_pods || (metric.is_per_pod && problem.reason == Reason::NoData);
                let awaits_pods = needs_pods && shares.iter().all(|share| share.ready == 0);
                vec![Proposal { awaits_pods, ..held(0, problem.clone()) }]
            }
            (_, Reading::Failed(problem)) => vec![self.of_whole(Err(problem.clone()), shares)],
            (_, Reading::None) => Vec::new(),
        };
        for input in proposals.iter_mut().filter(|one| metric.target == Target::Input && one.problem.is_none()) {
            (input.rule, input.replicas, input.load) = (Rule::Input, 0, 0);
        }
        MetricRecord { name: metric.name.clone(), meaning, target, proposals }
    }

    pub fn is_stale(&self, sample: &Sample) -> bool {
        after(sample.at, self.metric.max_age) < self.now
    }

    pub fn stale(&self) -> Note {
        Reason::StaleData
            .note(format!("the newest data is over {:#} old; check the metrics source", self.metric.max_age))
    }

    /// What no data stands for under `onNoData: Zero`.
    pub fn zero(&self) -> Sample {
        Sample::instant(Quantity::ZERO, self.now)
    }

    /// Tells the pods that lack the metric's container while others have it, as when a rollout renames it.
    /// If no pod has it, the name is more likely wrong, and that must be reported.
    pub fn lacks_container(&self) -> impl Fn(&Pod) -> bool {
        let is_in_use = |name: &&str| {
            self.pods.iter().any(|placed| placed.pod.is_live() && placed.pod.requests.has_container(name))
        };
        let container = self.metric.needed_container().filter(is_in_use);
        move |pod| container.is_some_and(|name| !pod.requests.has_container(name))
    }

    /// One pod's capacity, with the use that is assumed of it when it has no sample and the count would fall.
    pub fn assumed(&self, pod: &Pod) -> Result<Tally, Note> {
        let (amount, percent) = match &self.metric.target {
            Target::AverageValue(target) | Target::Value(target) => (*target, 100),
            Target::Schedule(..) | Target::Expression(_) | Target::Count | Target::Input => (Quantity::ONE, 100),
            Target::Utilization { percent, of } => {
                let request = pod.requests.of(&of.resource, of.container.as_deref()).map_err(|missing| {
                    Reason::MissingRequest.note(format!("in pod {}, {missing}; set it in the pod template", pod.name))
                })?;
                (request, i128::from(*percent))
            }
        };
        let of_amount = |percent: i128| amount.nanos().saturating_mul(percent);
        Ok(Tally { used: of_amount(percent.max(100)), capacity: of_amount(percent), pods: 1 })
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

    fn of_pods(&self, share: &Share, samples: &[Option<Sample>]) -> Result<Proposal, Note> {
        let [mut ready, mut unready, mut missing] = [Tally::default(); 3];
        let (mut oldest, mut any_stale) = (self.now, false);
        // Only a ready pod that has the container is owed a sample.
        let mut source_failed = false;
        let lacks_container = self.lacks_container();
        let is_utilization = matches!(self.metric.target, Target::Utilization { .. });
        for &index in &share.pods {
            let pod = self.pods[index].pod;
            if !pod.is_live() {
                continue;
            }
            // As in HPA, a pod without the container requests nothing, and so is taken to be as busy as the rest.
            let requests_nothing = is_utilization && lacks_container(pod);
            let assumed = if requests_nothing { Tally { pods: 1, ..Tally::default() } } else { self.assumed(pod)? };
            let assumed_idle = || (self.metric.no_data_is_zero && pod.is_ready()).then(|| self.zero());
            match samples.get(index).copied().flatten().or_else(assumed_idle) {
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
                    ready = ready.plus(Tally { used: sample.value.nanos() * 100, ..assumed });
                    oldest = oldest.min(sample.at);
                }
            }
        }
        let set_aside = unready.pods + missing.pods;
        if ready.pods == 0 && share.own == 0 {
            return Ok(Proposal { rule: Rule::NoPods, set_aside, ..Proposal::default() });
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
            Target::Utilization { percent, .. } => {
                let millis = Tally { pods: *percent, ..ready }.scaled(1000);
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

    fn count(&self, current: u32, ready: Tally, unready: Tally, missing: Tally) -> (Rule, u32) {
        let direction = ready.used.cmp(&ready.capacity);
        let all = match direction {
            std::cmp::Ordering::Greater => ready.plus(unready.idle()).plus(missing.idle()),
            std::cmp::Ordering::Less => ready.plus(missing),
            std::cmp::Ordering::Equal => ready,
        };
        let filled_in = all.pods > ready.pods;
        let replicas = all.replicas();
        if self.behavior.tolerates(all.used, all.capacity) {
            (if filled_in { Rule::Cautious } else { Rule::WithinTolerance }, current)
        } else if !filled_in {
            if direction.is_lt() && replicas > current { (Rule::Surge, current) } else { (Rule::Divided, replicas) }
        } else if all.used.cmp(&all.capacity) == direction && replicas.cmp(&current) == direction {
            (Rule::Cautious, replicas)
        } else {
            (Rule::Cautious, current)
        }
    }
}

pub(super) fn no_requests() -> Note {
    Reason::MissingRequest.note("the pods' requests add up to zero; set them in the pod template")
}

/// A count that was not worked out from a load.
pub(super) fn given(replicas: u32) -> Proposal {
    let (value, load) = (Some(Quantity::whole(replicas.into())), u64::from(replicas) * POD);
    Proposal { rule: Rule::Given, value, replicas, load, ..Proposal::default() }
}

pub(super) fn held(current: u32, problem: Note) -> Proposal {
    let load = u64::from(current) * POD;
    Proposal { rule: Rule::Held, replicas: current, problem: Some(problem), load, ..Proposal::default() }
}

/// Holds the count for want of a ready pod, which is no fault of the source.
pub(super) fn awaiting_pods(current: u32, problem: Note) -> Proposal {
    Proposal { awaits_pods: true, ..held(current, problem) }
}
