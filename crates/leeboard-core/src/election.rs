//! The timing rules of leader election.
//!
//! Every time here is read from one replica's own monotonic clock, so clocks need not agree.
//! A renewal is sent before anyone sees it. The leader counts from the sending and a follower from the seeing,
//! and so the tenure ends at least a third of the lease before a follower takes over.

use std::time::{Duration, Instant};

/// The pace that follows from the duration of a lease.
#[derive(Clone, Copy, Debug)]
pub struct LeaseTiming {
    pub lease: Duration,
}

impl LeaseTiming {
    /// When the leader must stop. The margin is for writes on their way and for clocks that run at different rates.
    pub fn tenure_end(self, renewal_sent: Instant) -> Instant {
        renewal_sent + self.lease * 2 / 3
    }

    pub fn renew_every(self) -> Duration {
        (self.lease / 6).min(Duration::from_secs(2))
    }

    /// One renewal that hangs leaves time for another.
    pub fn renewal_deadline(self) -> Duration {
        self.lease / 3
    }

    /// The pause between a follower's looks at the Lease, and after a failed renewal.
    pub fn retry_every(self) -> Duration {
        (self.lease / 15).min(Duration::from_secs(1))
    }

    /// What the Lease says, in whole seconds. Rounding up keeps followers on the safe side.
    pub fn advertised_seconds(self) -> u128 {
        self.lease.as_nanos().div_ceil(1_000_000_000)
    }
}

/// What one look at the Lease showed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LeaseObservation {
    Absent,
    /// Released, or already written in this replica's name.
    Free,
    /// The `lease` is the holder's, which may differ from this replica's.
    Held {
        version: String,
        lease: Duration,
    },
}

/// What a replica that does not lead knows of the Lease.
#[derive(Debug, Default)]
pub struct LeaderCandidate {
    last: Option<LeaseObservation>,
    held_until: Option<Instant>,
    has_seen_leader: bool,
}

impl LeaderCandidate {
    /// Takes in a record that had arrived by `now`, and says whether the Lease may be taken.
    pub fn observe(&mut self, record: LeaseObservation, now: Instant) -> bool {
        if self.last.as_ref() != Some(&record) {
            self.held_until = match (&self.last, &record) {
                // Deleting the Lease does not stop its holder, who may have renewed it a moment before.
                (_, LeaseObservation::Held { lease, .. })
                | (Some(LeaseObservation::Held { lease, .. }), LeaseObservation::Absent) => Some(now + *lease),
                _ => None,
            };
            self.has_seen_leader |= self.last.is_some() && matches!(record, LeaseObservation::Held { .. });
            self.last = Some(record);
        }
        self.held_until.is_none_or(|until| now >= until)
    }

    /// Whether another replica has written the Lease meanwhile. One that merely holds it may be a dead predecessor.
    pub fn has_seen_leader(&self) -> bool {
        self.has_seen_leader
    }
}
