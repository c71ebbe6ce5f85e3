//! Lets a burst of work through a few at a time, since each call under way holds a connection and its buffers.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

#[derive(Clone)]
pub struct Limiter {
    slots: Arc<Semaphore>,
    patience: Duration,
}

pub struct LimiterSlot {
    _permit: Option<OwnedSemaphorePermit>,
    patience: Duration,
}

impl Limiter {
    /// Work that outlasts `patience` goes on without its slot, so that a hung call holds up no other for long.
    pub fn new(slots: usize, patience: Duration) -> Self {
        Self { slots: Arc::new(Semaphore::new(slots)), patience }
    }

    /// First come, first served.
    pub async fn slot(&self) -> LimiterSlot {
        LimiterSlot { _permit: self.slots.clone().acquire_owned().await.ok(), patience: self.patience }
    }
}

impl LimiterSlot {
    pub async fn spend<T>(self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if let Ok(outcome) = tokio::time::timeout(self.patience, &mut work).await {
            return outcome;
        }
        drop(self);
        work.await
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    /// When each of some jobs starts, in seconds, in a limiter with two slots and ten seconds of patience.
    async fn starts(lengths: &[u64]) -> Vec<u64> {
        let (limiter, began) = (Limiter::new(2, Duration::from_secs(10)), Instant::now());
        let job = async |length: &u64| {
            let slot = limiter.slot().await;
            let start = began.elapsed().as_secs();
            slot.spend(sleep(Duration::from_secs(*length))).await;
            assert_eq!(began.elapsed().as_secs(), start + length);
            start
        };
        join_all(lengths.iter().map(job)).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_goes_through_a_few_at_a_time() {
        assert_eq!(starts(&[1, 3, 1, 1, 1]).await, [0, 0, 1, 2, 3]);
    }

    #[tokio::test(start_paused = true)]
    async fn hung_work_gives_up_its_slot_and_goes_on() {
        assert_eq!(starts(&[500, 500, 1, 1, 1]).await, [0, 0, 10, 10, 11]);
    }
}
