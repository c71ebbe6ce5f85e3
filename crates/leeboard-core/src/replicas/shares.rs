//! Divides a workload into shares, and counts what each one has.

use jiff::Timestamp;

use super::proposal::POD;
use super::{Memory, MetricRecord, Policy, Snapshot, ZoneRecord};
use crate::apportion::{Claim, apportion, sum, tie};
use crate::zones::{TargetSplit, Zone, ZonePolicy, ZoneState, ZoneTarget};
use crate::{Note, Reason};

/// Stands for the nodes that lack the topology label. No label value can look like it.
const NO_ZONE: &str = "(no zone)";

/// A zone, or the whole of a workload that is not sized by zone. Each stage of a decision fills in its fields.
#[derive(Clone, Debug, Default)]
pub(super) struct Share<'a> {
    pub zone: Option<&'a str>,
    pub state: ZoneState,
    pub tie: u64,
    pub weight: u32,
    pub min: u32,
    pub max: u32,
    /// The most pods that the zone can take for now. Demand beyond it runs elsewhere.
    pub room: Option<u32>,

    /// Indexes into the snapshot's pods.
    pub pods: Vec<usize>,
    pub live: u32,
    pub ready: u32,
    /// Its part of `spec.replicas`, which includes pods that do not exist yet.
    pub current: u32,
    /// `current`, less the pods that it runs for a zone with no room.
    pub own: u32,
    /// The part of `current` that is lost, or stands for pods that are stuck.
    pub useless: u32,
    pub retry_at: Option<Timestamp>,

    pub proposed: u32,
    pub load: u64,
    /// A reading is missing, so it may not shrink.
    pub held: bool,
    pub drifting: bool,

    pub needed: u32,
    pub planned: u32,
}

impl Share<'_> {
    pub fn name(&self) -> &str {
        self.zone.unwrap_or_default()
    }

    pub fn claim(&self, weight: u64, floor: u32, ceiling: u32) -> Claim {
        Claim { weight, floor, ceiling, tie: self.tie }
    }

    pub fn record(&self) -> Option<ZoneRecord> {
        let &Self { state, current, ready, proposed, needed, planned, retry_at, drifting, .. } = self;
        Some(ZoneRecord {
            name: self.zone?.to_owned(),
            state,
            current,
            ready,
            proposed,
            needed,
            planned,
            retry_at,
            drifting,
        })
    }

    fn add(&mut self, index: usize, snapshot: &Snapshot) {
        let pod = snapshot.pods[index].pod;
        self.pods.push(index);
        self.live += u32::from(pod.is_live());
        self.ready += u32::from(pod.is_ready() && self.state != ZoneState::Dead);
    }
}

/// Splits `total` among the shares, each with the claim that `claim` gives it.
pub(super) fn split(total: u32, shares: &[Share], claim: impl Fn(usize, &Share) -> Claim) -> Vec<u32> {
    let claims: Vec<Claim> = shares.iter().enumerate().map(|(index, share)| claim(index, share)).collect();
    apportion(total, &claims)
}

/// The shares, and for a policy with zones the note that says whether they are zones.
pub(super) fn count<'a>(
    policy: &Policy,
    snapshot: &Snapshot<'a>,
    stuck: &[usize],
    memory: &Memory,
) -> (Vec<Share<'a>>, Option<Note>) {
    let zoned = policy.zones.as_ref().map(|zones| by_zone(policy, zones, snapshot, stuck, memory));
    match zoned {
        Some(Ok(shares)) => (shares, Some(Reason::Pinning.note("each zone is sized from its own load"))),
        unzoned => {
            let current = snapshot.replicas;
            let mut whole = Share { weight: 1, max: u32::MAX, current, own: current, ..Share::default() };
            (0..snapshot.pods.len()).for_each(|index| whole.add(index, snapshot));
            (vec![whole], unzoned.and_then(Result::err))
        }
    }
}

fn by_zone<'a>(
    policy: &Policy,
    zones: &ZonePolicy,
    snapshot: &Snapshot<'a>,
    stuck: &[usize],
    memory: &Memory,
) -> Result<Vec<Share<'a>>, Note> {
    if let Some(why) = &snapshot.unpinnable {
        return Err(why.clone());
    }
    let share = |name: &'a str, state: ZoneState| {
        let bounds = zones.bounds(name);
        let retry_at = memory.full.retry_at(name).filter(|_| state == ZoneState::Open && bounds.max > 0);
        let state = match retry_at {
            _ if bounds.max == 0 => ZoneState::Excluded,
            Some(_) => ZoneState::Full,
            None => state,
        };
        let (min, max) = match state {
            ZoneState::Open | ZoneState::Full => (bounds.min, bounds.max),
            ZoneState::Shut => (0, bounds.max),
            ZoneState::Dead | ZoneState::Excluded => (0, 0),
        };
        let tie = tie(&policy.name, name);
        Share { zone: Some(name), state, tie, weight: bounds.weight, min, max, retry_at, ..Share::default() }
    };
    let mut shares: Vec<Share> = snapshot.zones.iter().map(|zone| share(&zone.name, zone.state)).collect();
    // A floor or a spare pod there would keep a fallback node for ever. An override is taken at its word.
    let is_fallback = |zone: &Zone| zone.fallback && !zones.overrides.contains_key(&zone.name);
    for (share, _) in shares.iter_mut().zip(snapshot.zones).filter(|(_, zone)| is_fallback(zone)) {
        (share.min, share.weight) = (0, 0);
    }
    if !shares.iter().any(|share| share.state == ZoneState::Open) {
        if shares.iter().any(|share| share.state == ZoneState::Full) {
            return Err(Reason::ZoneFull.note("no zone has room, so new pods are left unpinned until all can run"));
        }
        return Err(Reason::NoEligibleZone.note(format!(
            "no allowed zone has a Ready, schedulable node that admits the pods; check the nodes' label {}",
            zones.topology_key
        )));
    }
    for (index, placed) in snapshot.pods.iter().enumerate().filter(|(index, _)| stuck.binary_search(index).is_err()) {
        let Some(name) = placed.zone.or(placed.pod.node.as_ref().map(|_| NO_ZONE)) else { continue };
        match shares.iter_mut().find(|share| share.zone == Some(name)) {
            Some(known) => known.add(index, snapshot),
            None if placed.pod.is_live() => {
                let mut other = share(name, ZoneState::Shut);
                other.add(index, snapshot);
                shares.push(other);
            }
            None => {}
        }
    }
    shares.sort_by(|a, b| a.zone.cmp(&b.zone));
    for share in shares.iter_mut().filter(|share| matches!(share.state, ZoneState::Full | ZoneState::Shut)) {
        share.room = Some(share.live);
    }

    let current = current_split(&shares, snapshot, memory);
    let overflowing = shares.iter().any(|share| share.room.is_some());
    for (share, current) in shares.iter_mut().zip(current) {
        share.current = current;
        share.useless = match share.state {
            ZoneState::Dead => current,
            _ => current.saturating_sub(share.live).min(stuck.len() as u32),
        };
        // Guests that counted as the zone's own would be asked for twice, and the total would creep up.
        // A window that starts afresh must hold every pod, though.
        let remembered = memory.zones.get(share.name()).filter(|zone| overflowing && zone.window.is_some());
        let needed = remembered.map(|zone| zone.needed);
        share.own = needed.map_or(current, |needed| needed.min(current));
    }
    Ok(shares)
}

/// Divides `replicas` among the zones as the pods are, or will be once the ReplicaSet has caught up.
fn current_split(shares: &[Share], snapshot: &Snapshot, memory: &Memory) -> Vec<u32> {
    let replicas = snapshot.replicas;
    let planned = |share: &Share| memory.zones.get(share.name()).map_or(0, |zone| zone.aimed);
    let open = |share: &Share| share.state == ZoneState::Open;
    let has_plan = shares.iter().any(|share| open(share) && planned(share) > 0);
    if memory.in_flux && has_plan {
        // A rollout's pods come and go, and it ends at the split that its new pods are steered toward.
        return split(replicas, shares, |_, share| match open(share) {
            true => share.claim(planned(share).into(), 0, u32::MAX),
            false => share.claim(0, share.live, share.live),
        });
    }
    let live = sum(shares.iter().map(|share| share.live));
    if live >= replicas {
        return split(replicas, shares, |_, share| {
            share.claim(share.live.into(), share.live.min(planned(share)), share.live)
        });
    }
    split(replicas, shares, |_, share| {
        let weight = if has_plan { planned(share) } else { share.weight.max(1) };
        // As at admission, a zone of the plan gets its first pod before any other gets a second.
        let first = u32::from(open(share) && weight > 0 && replicas - live >= shares.len() as u32);
        share.claim(weight.into(), share.live.max(first), if open(share) { u32::MAX } else { share.live })
    })
}

/// Gives each share the highest of its proposals. A metric that failed as a whole holds them all.
pub(super) fn take_proposals(shares: &mut [Share], records: &[MetricRecord]) {
    for proposal in records.iter().flat_map(|record| &record.proposals) {
        let failed = proposal.problem.is_some();
        for share in shares.iter_mut().filter(|share| share.max > 0) {
            if failed && proposal.zone.as_deref().is_none_or(|zone| share.zone == Some(zone)) {
                share.held = true;
                share.proposed = share.proposed.max(share.own);
                share.load = share.load.max(u64::from(share.own) * POD);
            } else if proposal.zone.as_deref() == share.zone {
                share.proposed = share.proposed.max(proposal.replicas);
                share.load = share.load.max(proposal.load);
            }
        }
    }
}

/// What the webhook steers new pods toward: the plan, or with `keeping` also the pods that the plan would remove.
pub(super) fn aim(shares: &[Share], keeping: bool, memory: &mut Memory) -> Option<TargetSplit> {
    let pods = |share: &Share| if keeping { share.planned.max(share.current) } else { share.planned };
    for share in shares {
        if let Some(zone) = memory.zones.get_mut(share.name()) {
            zone.aimed = pods(share);
        }
    }
    let open = shares.iter().filter(|share| share.state == ZoneState::Open);
    let zones = open.map(|share| Some(ZoneTarget { name: share.zone?.into(), pods: pods(share), tie: share.tie }));
    zones.collect::<Option<_>>().map(|zones| TargetSplit { zones })
}
