//! Chooses victims, and models the ReplicaSet's own order to see how many of them would really go.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::{CostWrite, DeletionCost, Rank};
use crate::pod::{Phase, Pod};

/// A live pod that a scale-in could remove.
#[derive(Clone, Debug)]
pub struct VictimCandidate<'a> {
    pub pod: &'a Pod,
    /// Its place among the snapshot's pods.
    pub index: usize,
    /// Its zone, as an index into the surpluses.
    pub group: usize,
    /// It is in a dead zone, whatever its own status still says.
    pub lost: bool,
    /// One for each ranker.
    pub ranks: Vec<Rank>,
    /// `holdAbove` keeps it from going.
    pub held: bool,
}

/// The part of the ReplicaSet's order that outranks any cost. Lower goes first.
type RemovalTier = (bool, Phase, bool);

impl<'a> VictimCandidate<'a> {
    pub fn new(pod: &'a Pod, index: usize, group: usize) -> Self {
        Self { pod, index, group, lost: false, ranks: Vec::new(), held: false }
    }

    fn tier(&self) -> RemovalTier {
        let ready = self.pod.readiness.is_some_and(|state| state.ready == Some(true));
        (self.pod.node.is_some(), self.pod.phase, ready)
    }

    /// All of the ReplicaSet's order that can be relied on. What follows it depends on clocks and UIDs.
    fn position(&self) -> (RemovalTier, i32) {
        (self.tier(), self.pod.cost.effective())
    }

    /// Its ranks, or `None` if nothing shows that it does any work.
    fn worth(&self) -> Option<&[Rank]> {
        let is_read = matches!(self.ranks.first(), Some(Rank::Read(_)));
        (is_read || (self.pod.is_ready() && !self.lost)).then_some(&self.ranks)
    }
}

/// The pods that go if the marks are written and the count drops by their number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VictimChoice {
    pub victims: Vec<Arc<str>>,
    pub marks: Vec<CostWrite>,
    /// Why some of the chosen pods are not among the victims.
    pub obstacle: Option<String>,
}

impl VictimChoice {
    pub(crate) fn blocked(obstacle: &str) -> Self {
        Self { obstacle: Some(obstacle.to_owned()), ..Self::default() }
    }
}

/// Picks up to `count` victims, at most `surplus[group]` from each group, as far as Kubernetes would take just those.
///
/// When `forced`, pods that Kubernetes takes first go in place of chosen ones. A held pod never goes.
pub fn choose(candidates: &[VictimCandidate], surplus: &[u32], count: u32, forced: bool) -> VictimChoice {
    let (mut surplus, mut left) = (surplus.to_vec(), count);
    let mut pick = |candidate: &VictimCandidate| {
        let chosen = left > 0 && surplus[candidate.group] > 0 && !candidate.held;
        left -= u32::from(chosen);
        surplus[candidate.group] -= u32::from(chosen);
        chosen
    };
    let mut order: Vec<(&VictimCandidate, bool)> =
        by_preference(candidates).into_iter().map(|one| (one, pick(one))).collect();
    let picked = (count - left) as usize;

    if forced {
        order.sort_by_key(|(candidate, chosen)| (candidate.tier(), candidate.held, !chosen));
        for (index, (candidate, chosen)) in order.iter_mut().enumerate() {
            *chosen = index < picked && !candidate.held;
        }
    }

    let spared = || order.iter().filter(|(_, chosen)| !chosen).map(|(candidate, _)| *candidate);
    let first_spared = spared().min_by_key(|candidate| candidate.position());
    let first_protected = spared().filter(|one| one.held || !forced).min_by_key(|candidate| candidate.position());
    let precedes = |position: (RemovalTier, i32), other: Option<&VictimCandidate>| {
        other.is_none_or(|other| position < other.position())
    };

    let mut choice = VictimChoice::default();
    for (victim, _) in order.iter().filter(|(_, chosen)| *chosen) {
        if precedes((victim.tier(), DeletionCost::MARK), first_protected) {
            choice.victims.push(victim.pod.name.clone());
            if !precedes(victim.position(), first_spared) && victim.pod.cost.effective() != DeletionCost::MARK {
                choice.marks.push(CostWrite::new(victim.pod, DeletionCost::Marked(victim.pod.cost.of_application())));
            }
        }
    }

    if choice.victims.len() < picked {
        choice.obstacle = first_protected.map(describe);
    }
    choice
}

/// The pod to evict, from a group that has too many.
pub(crate) fn first_to_go<'a>(candidates: &[VictimCandidate<'a>], surplus: &[u32]) -> Option<&'a Pod> {
    by_preference(candidates).into_iter().find(|one| surplus[one.group] > 0 && !one.held).map(|one| one.pod)
}

/// The candidates from first to go to last.
fn by_preference<'c, 'a>(candidates: &'c [VictimCandidate<'a>]) -> Vec<&'c VictimCandidate<'a>> {
    let mut on_node: HashMap<Option<&str>, u32> = HashMap::new();
    for candidate in candidates {
        *on_node.entry(candidate.pod.node.as_deref()).or_default() += 1;
    }

    let mut order: Vec<_> = candidates.iter().collect();
    order.sort_by_cached_key(|&candidate| {
        let pod = candidate.pod;
        let costs = (pod.cost.of_application().unwrap_or(0), pod.cost.effective());
        let as_kubernetes = (Reverse(on_node[&pod.node.as_deref()]), Reverse(pod.started));
        (candidate.worth(), candidate.tier(), !candidate.lost, costs, as_kubernetes, &pod.name)
    });
    order
}

fn describe(spared: &VictimCandidate) -> String {
    let why = match spared.tier() {
        (false, ..) => "is not scheduled yet",
        (true, _, false) => "is not ready",
        _ => "has the lowest possible deletion cost",
    };
    format!("pod {} should stay, but it {why} and would go first", spared.pod.name)
}
