//! Chooses victims, and models the ReplicaSet's own order to see how many of them would really go.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use smallvec::SmallVec;

use super::{CostWrite, DeletionCost, Rank};
use crate::pod::{Phase, Pod};

/// How many victims status names.
pub(crate) const NAMED_VICTIMS: usize = 10;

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
    /// One for each ranker. Most scalers have one, which takes no allocation.
    pub ranks: SmallVec<[Rank; 1]>,
    /// `holdAbove` keeps it from going.
    pub held: bool,
}

/// The part of the ReplicaSet's order that outranks any cost. Lower goes first.
type RemovalTier = (bool, Phase, bool);

impl<'a> VictimCandidate<'a> {
    pub fn new(pod: &'a Pod, index: usize, group: usize) -> Self {
        Self { pod, index, group, lost: false, ranks: SmallVec::new(), held: false }
    }

    fn mark(&self) -> CostWrite {
        CostWrite::new(self.pod, DeletionCost::Marked(self.pod.cost.of_application()))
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

    pub(crate) fn mark_every_victim(&mut self, candidates: &[VictimCandidate]) {
        let mut unmarked: HashSet<&Arc<str>> = self.victims.iter().collect();
        for write in &self.marks {
            unmarked.remove(&write.pod);
        }
        self.marks.extend(candidates.iter().filter(|one| unmarked.contains(&one.pod.name)).map(VictimCandidate::mark));
    }
}

/// Picks up to `count` victims, at most `surplus[group]` from each group, as far as Kubernetes would take just those.
///
/// When `forced`, pods that Kubernetes takes first go in place of chosen ones. A held pod never goes.
pub fn choose(candidates: &[VictimCandidate], surplus: &[u32], count: u32, forced: bool) -> VictimChoice {
    let preferences = preferences(candidates);
    let preference = |index: &usize| &preferences[*index];
    let mut chosen =
        keep_lowest_and_sort_named(within_surplus(candidates, surplus, &preferences), count as usize, preference);
    let picked = chosen.len();

    if forced {
        let is_picked = membership(&chosen, candidates.len());
        let as_kubernetes = |index: &usize| {
            let candidate = &candidates[*index];
            (candidate.tier(), candidate.held, !is_picked[*index], preference(index))
        };
        chosen = keep_lowest_and_sort_named((0..candidates.len()).collect(), picked, as_kubernetes);
        chosen.retain(|index| !candidates[*index].held);
    }

    let is_chosen = membership(&chosen, candidates.len());
    let first_spared_among = |counts: &dyn Fn(&VictimCandidate) -> bool| {
        let spared = (0..candidates.len()).filter(|index| !is_chosen[*index] && counts(&candidates[*index]));
        spared.min_by_key(|index| (candidates[*index].position(), preference(index))).map(|index| &candidates[index])
    };
    let first_spared = first_spared_among(&|_| true);
    let first_protected = if forced { first_spared_among(&|candidate| candidate.held) } else { first_spared };
    let precedes = |position: (RemovalTier, i32), other: Option<&VictimCandidate>| {
        other.is_none_or(|other| position < other.position())
    };

    let mut choice = VictimChoice::default();
    for victim in chosen.iter().map(|index| &candidates[*index]) {
        if precedes((victim.tier(), DeletionCost::MARK), first_protected) {
            choice.victims.push(victim.pod.name.clone());
            // The cache may show a mark that is gone. To write it again then fails, and the count stays.
            let unmarked = match victim.pod.cost {
                DeletionCost::Marked(of_application) => of_application.unwrap_or(0),
                cost => cost.effective(),
            };
            if !precedes((victim.tier(), unmarked), first_spared) && unmarked != DeletionCost::MARK {
                choice.marks.push(victim.mark());
            }
        }
    }
    if forced {
        // A mark from an earlier plan would have its pod go as soon as a victim. Unforced, that is an obstacle.
        let spared = candidates.iter().zip(&is_chosen).filter(|(_, is_chosen)| !**is_chosen);
        choice.marks.extend(spared.filter_map(|(candidate, _)| CostWrite::unmark(candidate.pod)));
    }
    if choice.victims.len() < picked {
        choice.obstacle = first_protected.map(describe);
    }
    choice
}

/// The pod to evict, from a group that has too many.
pub(crate) fn first_to_go<'a>(candidates: &[VictimCandidate<'a>], surplus: &[u32]) -> Option<&'a Pod> {
    let preferences = preferences(candidates);
    let first = within_surplus(candidates, surplus, &preferences).into_iter().min_by_key(|index| &preferences[*index]);
    first.map(|index| candidates[index].pod)
}

/// The candidate with the lowest goes first. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Preference<'c> {
    worth: Option<&'c [Rank]>,
    tier: RemovalTier,
    is_reachable: bool,
    application_cost: i32,
    cost: i32,
    /// This and the next are as in Kubernetes' own order.
    pods_on_node: Reverse<u32>,
    started: Reverse<Option<Timestamp>>,
    name: &'c str,
}

fn preferences<'c>(candidates: &'c [VictimCandidate]) -> Vec<Preference<'c>> {
    let preference = |(candidate, pods_on_node): (&'c VictimCandidate, u32)| Preference {
        worth: candidate.worth(),
        tier: candidate.tier(),
        is_reachable: !candidate.lost,
        application_cost: candidate.pod.cost.of_application().unwrap_or(0),
        cost: candidate.pod.cost.effective(),
        pods_on_node: Reverse(pods_on_node),
        started: Reverse(candidate.pod.started),
        name: &candidate.pod.name,
    };
    candidates.iter().zip(pods_on_same_node(candidates)).map(preference).collect()
}

/// For each candidate, how many are on its node.
fn pods_on_same_node(candidates: &[VictimCandidate]) -> Vec<u32> {
    let mut first_on_node: HashMap<Option<&Arc<str>>, usize> = HashMap::new();
    let mut firsts = Vec::with_capacity(candidates.len());
    for (index, candidate) in candidates.iter().enumerate() {
        firsts.push(*first_on_node.entry(candidate.pod.node.as_ref()).or_insert(index));
    }

    let mut counts = vec![0; candidates.len()];
    firsts.iter().for_each(|first| counts[*first] += 1);
    firsts.iter().map(|first| counts[*first]).collect()
}

/// The indexes of the candidates that each group would lose first, as many as its surplus. None of them is held.
fn within_surplus(candidates: &[VictimCandidate], surplus: &[u32], preferences: &[Preference]) -> Vec<usize> {
    let mut groups = vec![Vec::new(); surplus.len()];
    for (index, candidate) in candidates.iter().enumerate().filter(|(_, candidate)| !candidate.held) {
        groups[candidate.group].push(index);
    }
    let first_of =
        |(group, surplus): (Vec<usize>, &u32)| keep_lowest(group, *surplus as usize, |index| &preferences[*index]);
    groups.into_iter().zip(surplus).flat_map(first_of).collect()
}

/// The `count` indexes with the lowest keys, in any order.
fn keep_lowest<Key: Ord>(mut indexes: Vec<usize>, count: usize, key: impl Fn(&usize) -> Key) -> Vec<usize> {
    if count < indexes.len() {
        indexes.select_nth_unstable_by_key(count, &key);
        indexes.truncate(count);
    }
    indexes
}

/// Only the first [`NAMED_VICTIMS`] are sorted, which keeps the time linear.
fn keep_lowest_and_sort_named<Key: Ord>(indexes: Vec<usize>, count: usize, key: impl Fn(&usize) -> Key) -> Vec<usize> {
    let mut indexes = keep_lowest(indexes, count, &key);
    let named = indexes.len().min(NAMED_VICTIMS);
    if named < indexes.len() {
        indexes.select_nth_unstable_by_key(named, &key);
    }
    indexes[..named].sort_unstable_by_key(key);
    indexes
}

/// For each index below `len`, whether it is among `indexes`.
fn membership(indexes: &[usize], len: usize) -> Vec<bool> {
    let mut is_member = vec![false; len];
    indexes.iter().for_each(|index| is_member[*index] = true);
    is_member
}

fn describe(spared: &VictimCandidate) -> String {
    let why = match spared.tier() {
        (false, ..) => "is not scheduled yet",
        (true, _, false) => "is not ready",
        _ => "has the lowest possible deletion cost",
    };
    format!("pod {} should stay, but it {why} and would go first", spared.pod.name)
}
