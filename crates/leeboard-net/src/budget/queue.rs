//! A queue in which namespaces take turns, and the owners within each namespace do too.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Whose work it is: a scaler, as a rule.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Owner {
    pub namespace: String,
    pub name: String,
}

/// A semaphore for each key, for as long as someone holds or awaits a permit of it.
pub(super) struct Semaphores<K> {
    permits: usize,
    in_use: Mutex<HashMap<K, Weak<Semaphore>>>,
}

impl<K: Clone + Eq + Hash> Semaphores<K> {
    pub fn new(permits: usize) -> Self {
        Self { permits, in_use: Mutex::default() }
    }

    pub fn of(&self, key: &K) -> Arc<Semaphore> {
        let mut in_use = self.in_use.lock();
        in_use.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            in_use.retain(|_, semaphore| semaphore.strong_count() > 0);
            let semaphore = Arc::new(Semaphore::new(self.permits));
            in_use.insert(key.clone(), Arc::downgrade(&semaphore));
            semaphore
        })
    }
}

pub(super) struct Queue {
    owners: Semaphores<Owner>,
    namespaces: Semaphores<String>,
    all: Arc<Semaphore>,
}

/// The right to run one job, until this is dropped.
pub(super) struct Permit {
    /// Among all, and in the owner's namespace.
    shared: [Option<OwnedSemaphorePermit>; 2],
    _own: Option<OwnedSemaphorePermit>,
}

impl Queue {
    /// How many permits may be out at once. An owner has one at a time.
    pub fn new(in_a_namespace: usize, in_all: usize) -> Self {
        let all = Arc::new(Semaphore::new(in_all));
        Self { owners: Semaphores::new(1), namespaces: Semaphores::new(in_a_namespace), all }
    }

    /// Each semaphore is first come, first served. Only an owner's first job waits for its namespace, and only a
    /// namespace's first jobs wait for the rest, so a long backlog delays nobody but its owner.
    pub async fn permit(&self, owner: &Owner) -> Permit {
        let own = self.owners.of(owner).acquire_owned().await.ok();
        let namespace = self.namespaces.of(&owner.namespace).acquire_owned().await.ok();
        let shared = self.all.clone().acquire_owned().await.ok();
        Permit { shared: [shared, namespace], _own: own }
    }

    /// Moves a permit here from another queue, if that takes no wait. Its owner's next job there still waits for it.
    pub fn take_over(&self, owner: &Owner, permit: &mut Permit) -> bool {
        let Ok(namespace) = self.namespaces.of(&owner.namespace).try_acquire_owned() else { return false };
        let Ok(shared) = self.all.clone().try_acquire_owned() else { return false };
        permit.shared = [Some(shared), Some(namespace)];
        true
    }

    /// Whether a neighbour of this owner would get a permit at once.
    pub fn has_free_permit(&self, owner: &Owner) -> bool {
        self.all.available_permits() > 0 && self.namespaces.of(&owner.namespace).available_permits() > 0
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    /// When the last of these jobs starts, if each takes a second and one runs at a time.
    async fn start_of_last(owners: impl Iterator<Item = (&'static str, usize)>) -> u64 {
        let (queue, began) = (Queue::new(1, 1), Instant::now());
        let job = async |(namespace, name): (&str, usize)| {
            let _permit = queue.permit(&Owner { namespace: namespace.into(), name: name.to_string() }).await;
            let start = began.elapsed().as_secs();
            sleep(Duration::from_secs(1)).await;
            start
        };
        join_all(owners.map(job)).await.pop().unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn a_neighbour_waits_for_one_job_of_each_busy_scaler() {
        let busy = (0..4 * 6).map(|job| ("shop", job / 6));
        assert_eq!(start_of_last(busy.chain([("shop", 9)])).await, 4);
    }

    #[tokio::test(start_paused = true)]
    async fn another_namespace_waits_for_one_job_however_many_scalers_are_busy() {
        let busy = (0..24).map(|scaler| ("shop", scaler));
        assert_eq!(start_of_last(busy.chain([("bank", 0)])).await, 1);
    }
}
