//! What a PodScaler remembers of its target from round to round.

use jiff::Timestamp;
use leeboard_api::pod_scaler::Lasting;
use leeboard_core::replicas::{HeadroomMemory, ReplicaMemory, ReplicaPolicy};

use crate::kube_api::Uid;

pub(super) struct TargetMemory {
    /// Belongs to the target with this UID.
    memory: Option<(Uid, ReplicaMemory)>,
    /// An earlier process left a status. It may have agreed with a zero or evicted a pod, and never changed the count.
    is_inherited: bool,
}

impl TargetMemory {
    pub fn new(is_inherited: bool) -> Self {
        Self { memory: None, is_inherited }
    }

    /// The memory of this target. One that is new to the worker starts from what `status` says.
    pub fn of(&mut self, target: Uid, policy: &ReplicaPolicy, status: &Lasting) -> &mut ReplicaMemory {
        self.memory.take_if(|(uid, _)| *uid != target);
        let has_history = self.is_inherited || status.last_scale_time.is_some();
        let (_, memory) = self.memory.get_or_insert_with(|| match has_history {
            true => (target, ReplicaMemory::resumed(policy, status.scaled_to_zero, Timestamp::now())),
            false => (target, ReplicaMemory::default()),
        });
        memory
    }

    /// What `headroom` has learned, once there has been a round with it.
    pub fn headroom(&mut self) -> Option<&mut HeadroomMemory> {
        self.memory.as_mut().map(|(_, memory)| memory.headroom())
    }

    /// Whether someone else has changed the count since the last round.
    pub fn is_surprised_by(&self, replicas: u32) -> bool {
        self.memory.as_ref().is_some_and(|(_, memory)| memory.is_surprised_by(replicas))
    }
}
