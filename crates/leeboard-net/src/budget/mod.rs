//! Divides memory for replies, and CPU for parsing and expressions, fairly among scalers.
//!
//! Small work is done at once, so an ordinary scaler never waits for a heavy one.

mod queue;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt;
use leeboard_core::{Note, Reason};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use self::queue::{Owner, Permit, Queue, Semaphores};

/// A reply of this size costs about as much as its connection, and is parsed in well under a millisecond.
pub const SMALL: usize = 16 << 10;
/// What an owner's larger replies may hold together before the next one waits for a permit.
const ALLOWANCE: usize = 1 << 20;
const LARGE_REPLIES_IN_A_NAMESPACE: usize = 6;
const LARGE_REPLIES: usize = 8;
/// A reply that has kept its permit waiting for this long moves to a queue of slow replies, and so holds up only those.
const SLOW_AFTER: Duration = Duration::from_secs(1);
const SLOW_REPLIES_IN_A_NAMESPACE: usize = 3;
/// A spec with more CEL than this, in bytes, can take seconds to compile, and waits only with its like.
const LONG_CEL: usize = 2 << 10;
/// For replies that have been read, and are kept in case another scaler sends the same request.
const CACHE: usize = 32 << 20;
const MAX_WAIT: Duration = Duration::from_mins(1);
/// A namespace gets one of them, so another's heavy work can always start.
const THREADS: usize = 2;

pub struct Budget {
    allowances: Semaphores<Owner>,
    receiving: Queue,
    receiving_slowly: Queue,
    computing: Queue,
    compiling: Queue,
    compiling_long: Queue,
    cache: Arc<Semaphore>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            allowances: Semaphores::new(ALLOWANCE),
            receiving: Queue::new(LARGE_REPLIES_IN_A_NAMESPACE, LARGE_REPLIES),
            receiving_slowly: Queue::new(SLOW_REPLIES_IN_A_NAMESPACE, LARGE_REPLIES),
            computing: Queue::new(1, THREADS),
            compiling: Queue::new(1, 1),
            compiling_long: Queue::new(1, THREADS),
            cache: Arc::new(Semaphore::new(CACHE)),
        }
    }
}

impl Budget {
    pub fn account(self: &Arc<Self>, namespace: &str, name: &str) -> Account {
        Account { budget: self.clone(), owner: Arc::new(Owner { namespace: namespace.into(), name: name.into() }) }
    }
}

/// One owner's access to the budget.
#[derive(Clone)]
pub struct Account {
    budget: Arc<Budget>,
    owner: Arc<Owner>,
}

/// The right to hold one reply in memory. Drop the reply before receiving another, which may need the same permit.
#[derive(Default)]
pub struct Reservation {
    bytes: Option<OwnedSemaphorePermit>,
    permit: Option<Permit>,
}

/// Why a body was not received.
#[derive(Debug, PartialEq, Eq)]
pub enum Unreceived<E> {
    TooLarge,
    TimedOut,
    /// Other large replies took every permit for too long, or this one was slow while they waited.
    NoPermit,
    Broken(E),
}

pub fn no_permit() -> Note {
    Reason::SourceTimedOut.note("too many other large replies are being received to wait for this one; ask for less")
}

impl Account {
    /// Reads a whole body of up to `limit` bytes. The wait for a permit is not the server's fault, so it moves `deadline`.
    pub async fn receive<B: Body<Data = Bytes>>(
        &self,
        body: B,
        limit: usize,
        mut deadline: Instant,
    ) -> Result<(Vec<u8>, Reservation), Unreceived<B::Error>> {
        if body.size_hint().lower() > limit as u64 {
            return Err(Unreceived::TooLarge);
        }
        let (mut body, mut reservation, mut received) = (pin!(body), Reservation::default(), Vec::new());
        // Present while the reply holds a permit that fast replies need.
        let mut slow_at = None;
        loop {
            let wait_until = slow_at.map_or(deadline, |at: Instant| at.min(deadline));
            let chunk = match timeout_at(wait_until, body.frame()).await {
                Ok(Some(frame)) => frame.map_err(Unreceived::Broken)?.into_data().unwrap_or_default(),
                Ok(None) => break,
                Err(_) if wait_until == deadline => return Err(Unreceived::TimedOut),
                Err(_) => {
                    slow_at = self.make_way(&mut reservation)?;
                    continue;
                }
            };
            // Only bytes that have come are charged. A server can announce any length, and then send nothing.
            let size = received.len() + chunk.len();
            if size > limit {
                return Err(Unreceived::TooLarge);
            }
            if !self.grow(&mut reservation, size) {
                let began = Instant::now();
                let permit = timeout(MAX_WAIT, self.budget.receiving.permit(&self.owner)).await;
                reservation = Reservation { bytes: None, permit: Some(permit.map_err(|_| Unreceived::NoPermit)?) };
                deadline += began.elapsed();
                slow_at = Some(Instant::now() + SLOW_AFTER);
                received.reserve_exact(chunk.len() + (body.size_hint().lower() as usize).min(limit));
            }
            received.extend_from_slice(&chunk);
        }
        received.shrink_to_fit();
        Ok((received, reservation))
    }

    /// Moves a slow reply out of the way of fast ones. If the slow queue is full, it keeps its permit only for as long as
    /// others are free, and this returns when to look again.
    fn make_way<E>(&self, reservation: &mut Reservation) -> Result<Option<Instant>, Unreceived<E>> {
        let Budget { receiving, receiving_slowly, .. } = &*self.budget;
        if reservation.permit.as_mut().is_some_and(|permit| receiving_slowly.take_over(&self.owner, permit)) {
            Ok(None)
        } else if receiving.has_free_permit(&self.owner) {
            Ok(Some(Instant::now() + SLOW_AFTER))
        } else {
            Err(Unreceived::NoPermit)
        }
    }

    /// Says whether `reservation` now holds `size` bytes, with no wait.
    fn grow(&self, reservation: &mut Reservation, size: usize) -> bool {
        if size <= SMALL || reservation.permit.is_some() {
            return true;
        }
        let reserved = reservation.bytes.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let Some(more) = take(self.budget.allowances.of(&self.owner), size - reserved) else { return false };
        match &mut reservation.bytes {
            Some(bytes) => bytes.merge(more),
            None => reservation.bytes = Some(more),
        }
        true
    }

    /// Reserves memory in the cache, if that much is free.
    pub fn reserve_in_cache(&self, size: usize) -> Option<Reservation> {
        Some(Reservation { bytes: Some(take(self.budget.cache.clone(), size)?), permit: None })
    }

    /// Runs work whose cost is proportional to `size`, in bytes: at once if that is small, and else as [`Self::compute`].
    pub async fn parse<T: Send + 'static>(&self, size: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        if size > SMALL {
            return self.compute(work).await;
        }
        // Many small replies in a row must also let other tasks run.
        tokio::task::consume_budget().await;
        work()
    }

    /// Runs work off the async runtime, once the owner has a permit.
    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        on_a_thread(self.budget.computing.permit(&self.owner).await, work).await
    }

    /// The same for a spec with `length` bytes of CEL. Specs have their own queues, so they delay no reading.
    pub async fn compile<T: Send + 'static>(&self, length: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        let queue = if length > LONG_CEL { &self.budget.compiling_long } else { &self.budget.compiling };
        on_a_thread(queue.permit(&self.owner).await, work).await
    }

    /// [`Self::compute`] for work that borrows. It needs the multi-threaded runtime, and holds up the rest of the calling task.
    pub async fn compute_in_place<T>(&self, work: impl FnOnce() -> T) -> T {
        let _permit = self.budget.computing.permit(&self.owner).await;
        tokio::task::block_in_place(work)
    }
}

async fn on_a_thread<T: Send + 'static>(permit: Permit, work: impl FnOnce() -> T + Send + 'static) -> T {
    // The thread holds the permit, since the work goes on if the caller gives up.
    let thread = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work()
    });
    match thread.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}

fn take(semaphore: Arc<Semaphore>, bytes: usize) -> Option<OwnedSemaphorePermit> {
    semaphore.try_acquire_many_owned(bytes.try_into().ok()?).ok()
}

#[cfg(test)]
mod tests;
