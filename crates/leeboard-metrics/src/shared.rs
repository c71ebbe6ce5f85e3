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
        let read = {
            let mut reads = self.0.lock();
            match reads.get(&key) {
                Some((began, read)) if began.elapsed() < max_age || read.peek().is_none() => read.clone(),
                _ => {
                    let (began, read) = (Instant::now(), start().map(|value| value.map(Arc::new)).boxed().shared());
                    reads.insert(key.clone(), (began, read.clone()));
                    tokio::spawn(Self::expire(self.0.clone(), key, began, max_age, read.clone()));
                    read
                }
            }
        };
        read.await
    }

    /// Finishes the read even if its callers go, and frees the result once it is too old to use.
    async fn expire(reads: Arc<Mutex<Reads<K, V>>>, key: K, began: Instant, max_age: Duration, read: Read<V>) {
        drop(read.await);
        tokio::time::sleep_until(began + max_age).await;
        let mut reads = reads.lock();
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
