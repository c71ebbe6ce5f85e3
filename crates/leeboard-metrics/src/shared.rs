//! Lets identical reads share one call and its result.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{self, BoxFuture, FutureExt};
use leeboard_core::Note;
use parking_lot::Mutex;
use tokio::time::Instant;

type Read<V> = future::Shared<BoxFuture<'static, Result<Arc<V>, Note>>>;
type Reads<K, V> = HashMap<K, (Instant, Read<V>)>;

pub(crate) struct Shared<K, V>(Arc<Mutex<Reads<K, V>>>);

impl<K, V> Clone for Shared<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K, V> Default for Shared<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Clone + Eq + Hash + Send + 'static, V: Send + Sync + 'static> Shared<K, V> {
    /// The result of a read that is under way or began within `max_age`, or else of a new one.
    pub async fn get<F>(&self, key: K, max_age: Duration, start: impl FnOnce() -> F) -> Result<Arc<V>, Note>
    where
        F: Future<Output = Result<V, Note>> + Send + 'static,
    {
        self.read(key, Instant::now(), max_age, |_| true, start).await
    }

    /// The same, but a value that fails `keep` goes only to those who are waiting for it.
    pub async fn get_and_keep_if<F>(
        &self,
        key: K,
        max_age: Duration,
        keep: fn(&V) -> bool,
        start: impl FnOnce() -> F,
    ) -> Result<Arc<V>, Note>
    where
        F: Future<Output = Result<V, Note>> + Send + 'static,
    {
        self.read(key, Instant::now(), max_age, keep, start).await
    }

    /// The same as [`Self::get`], for work on data that was asked for at `began`.
    pub async fn get_as_of<F>(
        &self,
        key: K,
        began: Instant,
        max_age: Duration,
        start: impl FnOnce() -> F,
    ) -> Result<Arc<V>, Note>
    where
        F: Future<Output = Result<V, Note>> + Send + 'static,
    {
        self.read(key, began, max_age, |_| true, start).await
    }

    /// A read that is under way or began within `max_age`.
    pub fn recent(&self, key: &K, max_age: Duration) -> Option<Read<V>> {
        Self::usable(&self.0.lock(), key, max_age)
    }

    fn usable(reads: &Reads<K, V>, key: &K, max_age: Duration) -> Option<Read<V>> {
        let (began, read) = reads.get(key)?;
        (began.elapsed() < max_age || read.peek().is_none()).then(|| read.clone())
    }

    fn read<F>(
        &self,
        key: K,
        began: Instant,
        max_age: Duration,
        keep: fn(&V) -> bool,
        start: impl FnOnce() -> F,
    ) -> Read<V>
    where
        F: Future<Output = Result<V, Note>> + Send + 'static,
    {
        let mut reads = self.0.lock();
        Self::usable(&reads, &key, max_age).unwrap_or_else(|| {
            let read = start().map(|value| value.map(Arc::new)).boxed().shared();
            reads.insert(key.clone(), (began, read.clone()));
            tokio::spawn(self.clone().expire(key, began, max_age, keep, read.clone()));
            read
        })
    }

    /// Finishes the read even if its callers go, and frees the result once it is too old to use.
    async fn expire(self, key: K, began: Instant, max_age: Duration, keep: fn(&V) -> bool, read: Read<V>) {
        let is_kept = read.await.ok().is_none_or(|value| keep(&value));
        if is_kept {
            tokio::time::sleep_until(began + max_age).await;
        }
        let mut reads = self.0.lock();
        if reads.get(&key).is_some_and(|(latest, _)| *latest == began) {
            reads.remove(&key);
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn no_caller_gets_a_finished_read_that_began_longer_ago_than_it_allows() {
        let (shared, began) = (Shared::default(), Instant::now());
        let read_at = async |max_age: u64| {
            let read = shared.get((), Duration::from_secs(max_age), || async move { Ok(began.elapsed().as_secs()) });
            *read.await.unwrap()
        };
        assert_eq!(read_at(30).await, 0);
        sleep(Duration::from_secs(4)).await;
        assert_eq!([read_at(5).await, read_at(4).await, read_at(30).await], [0, 4, 4]);
    }
}
