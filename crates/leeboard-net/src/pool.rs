//! Keeps connections between rounds, shares them under identical credentials, and closes those that go unused.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use leeboard_core::{Note, Reason};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

const CONNECTIONS: usize = 4;
const CLOSE_AFTER: Duration = Duration::from_mins(1);
const SWEEP_EVERY: Duration = Duration::from_secs(15);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(15);
/// Others wait for an attempt too, so one metric's short `timeout` must not make it fail.
const LEAST_TIME_TO_CONNECT: Duration = Duration::from_secs(5);

/// Everything that makes one connection differ from another: servers, credentials and the [`crate::tcp::Dialer`].
#[async_trait]
pub trait Connector: Clone + Eq + Hash + Send + Sync + 'static {
    /// Dropping it must close it.
    type Connection: Send + 'static;

    /// For messages, such as `redis.shop:6379`.
    fn server(&self) -> String;

    /// Connects and logs in.
    async fn connect(&self) -> Result<Self::Connection, Note>;
}

/// One read, which has a connection to itself while it runs. It may be run twice, so it must change nothing.
#[async_trait]
pub trait Query<C: Connector>: Clone + Eq + Hash + Send + Sync + 'static {
    type Answer: Clone + Send + Sync + 'static;

    async fn run(&self, connection: &mut C::Connection) -> Result<Self::Answer, Failure>;
}

#[derive(Debug)]
pub enum Failure {
    /// The server said no, and the connection can be used again.
    Answered(Note),
    /// The connection is of no more use. If it was an old one, the query is tried once on a new one.
    Broken(Note),
}

pub struct Pools<C: Connector>(Arc<Mutex<HashMap<C, Arc<Pool<C>>>>>);

impl<C: Connector> Default for Pools<C> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<C: Connector> Pools<C> {
    /// The deadline covers the wait for a connection too. A connection whose query runs out of time is closed.
    pub async fn run<Q: Query<C>>(&self, connector: &C, query: &Q, deadline: Duration) -> Result<Q::Answer, Note> {
        let pool = self.pool_of(connector);
        timeout(deadline, pool.run(query, deadline)).await.unwrap_or_else(|_| Err(timed_out(connector, deadline)))
    }

    fn pool_of(&self, connector: &C) -> Arc<Pool<C>> {
        let mut pools = self.0.lock();
        if let Some(pool) = pools.get(connector) {
            return pool.clone();
        }
        let pool = Arc::new(Pool {
            connector: connector.clone(),
            permits: Semaphore::new(CONNECTIONS),
            idle: Mutex::default(),
            last_failure: Arc::default(),
        });
        pools.insert(connector.clone(), pool.clone());
        tokio::spawn(Self(self.0.clone()).sweep(connector.clone()));
        pool
    }

    /// Closes unused connections, and in the end forgets the pool with its credentials.
    async fn sweep(self, connector: C) {
        loop {
            sleep(SWEEP_EVERY).await;
            let mut pools = self.0.lock();
            let Some(pool) = pools.get(&connector) else { return };
            pool.idle.lock().retain(|(_, last_used)| last_used.elapsed() < CLOSE_AFTER);

            let is_in_use = Arc::strong_count(pool) > 1 || !pool.idle.lock().is_empty();
            if !is_in_use && !pool.has_failed_lately() {
                pools.remove(&connector);
                return;
            }
        }
    }
}

struct Pool<C: Connector> {
    connector: C,
    permits: Semaphore,
    /// The last used is at the end and is taken first, so that the others go unused and are closed.
    idle: Mutex<Vec<(C::Connection, Instant)>>,
    /// Locked during an attempt to connect, so that a wrong password is tried once and not by every scaler.
    last_failure: Arc<tokio::sync::Mutex<Option<FailedAttempt>>>,
}

struct FailedAttempt {
    why: Note,
    at: Instant,
    backoff: Duration,
}

impl<C: Connector> Pool<C> {
    async fn run<Q: Query<C>>(&self, query: &Q, deadline: Duration) -> Result<Q::Answer, Note> {
        let _permit = self.permits.acquire().await;

        let idle = self.idle.lock().pop();
        if let Some((connection, _)) = idle {
            match self.run_on(connection, query).await {
                // The server may have closed it meanwhile, or have restarted.
                Err(Failure::Broken(_)) => {}
                Err(Failure::Answered(note)) => return Err(note),
                Ok(answer) => return Ok(answer),
            }
        }

        let connection = self.connect(deadline.max(LEAST_TIME_TO_CONNECT)).await?;
        self.run_on(connection, query).await.map_err(|(Failure::Answered(note) | Failure::Broken(note))| note)
    }

    async fn run_on<Q: Query<C>>(&self, mut connection: C::Connection, query: &Q) -> Result<Q::Answer, Failure> {
        let answer = query.run(&mut connection).await;
        if !matches!(answer, Err(Failure::Broken(_))) {
            self.idle.lock().push((connection, Instant::now()));
        }
        answer
    }

    async fn connect(&self, deadline: Duration) -> Result<C::Connection, Note> {
        let mut last_failure = self.last_failure.clone().lock_owned().await;
        if let Some(failure) = last_failure.as_ref().filter(|failure| failure.at.elapsed() < failure.backoff) {
            return Err(failure.why.clone());
        }

        // In a task of its own, so that the failure is recorded even if the caller has given up.
        let connector = self.connector.clone();
        let attempt = tokio::spawn(async move {
            let connection = timeout(deadline, connector.connect()).await;
            let connection = connection.unwrap_or_else(|_| Err(timed_out(&connector, deadline)));

            let backoff = last_failure.as_ref().map_or(FIRST_BACKOFF, |failure| MAX_BACKOFF.min(2 * failure.backoff));
            let failure = connection.as_ref().err().cloned();
            *last_failure = failure.map(|why| FailedAttempt { why, at: Instant::now(), backoff });
            connection
        });
        let lost = |_| Err(Reason::SourceFailed.note(format!("cannot connect to {}", self.connector.server())));
        attempt.await.unwrap_or_else(lost)
    }

    fn has_failed_lately(&self) -> bool {
        let Ok(last_failure) = self.last_failure.try_lock() else { return true };
        last_failure.as_ref().is_some_and(|failure| failure.at.elapsed() < CLOSE_AFTER)
    }
}

fn timed_out(connector: &impl Connector, deadline: Duration) -> Note {
    Reason::SourceTimedOut.note(format!("{} gave no answer in {deadline:?}", connector.server()))
}

#[cfg(test)]
mod tests;
