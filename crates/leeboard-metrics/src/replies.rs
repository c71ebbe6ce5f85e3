//! Gets answers from replies: one call for requests that are the same in every part, and no large body kept for long.

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use leeboard_core::Note;
use tokio::time::Instant;

use leeboard_net::ReadCache;
use leeboard_net::budget::{Account, SMALL};
use leeboard_net::http::{Call, Reply};

use crate::type_map::TypeMap;

/// What a source wants from a reply. The answer must be small, whatever the size of the reply.
pub(crate) trait Question: Clone + Eq + Hash + Send + Sync + 'static {
    type Answer: Clone + Send + Sync + 'static;

    fn answer(&self, reply: &Reply) -> Result<Self::Answer, Note>;
}

/// Equal requests may be given the same reply.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Request {
    Url(Arc<Call>),
    /// A GET of this path from the API server, with the controller's own credentials.
    Api(String),
    /// Any of one scaler's calls that differ only in their body.
    OfScaler {
        namespace: String,
        name: String,
        call: Arc<Call>,
    },
}

struct Fetched {
    reply: Reply,
    began: Instant,
    is_cached: bool,
}

type Answers<Q> = ReadCache<(Request, Q), <Q as Question>::Answer>;

#[derive(Default)]
pub(crate) struct Replies {
    recent: ReadCache<Request, Fetched>,
    /// [`Answers`] for each type of question. They outlive a reply that the cache had no room for.
    answers: TypeMap,
}

impl Replies {
    /// The answer from a reply that is under way or was asked for within `max_age`, or else from a new one.
    pub async fn ask<Q: Question, F>(
        &self,
        request: Request,
        question: Q,
        max_age: Duration,
        account: &Account,
        fetch: impl FnOnce() -> F,
    ) -> Result<Q::Answer, Note>
    where
        F: Future<Output = Result<Reply, Note>> + Send + 'static,
    {
        let (answers, key) = (self.answers.get::<Answers<Q>>(), (request, question));
        if let Some(answer) = answers.recent(&key, max_age).await {
            return answer.map(Arc::unwrap_or_clone);
        }
        let start = || cache(fetch(), account.clone());
        let fetched = self.recent.get_and_keep_if(key.0.clone(), max_age, |fetched| fetched.is_cached, start).await?;

        let (size, began, is_cached) = (fetched.reply.body.len(), fetched.began, fetched.is_cached);
        let (account, question) = (account.clone(), key.1.clone());
        let parse = async move { account.parse(size, move || question.answer(&fetched.reply)).await };
        if is_cached && size <= SMALL {
            return parse.await;
        }
        answers.get_as_of(key, began, max_age, || parse).await.map(Arc::unwrap_or_clone)
    }
}

/// Moves the reply to the cache's memory if it fits, which frees its permit for the next.
async fn cache(fetch: impl Future<Output = Result<Reply, Note>>, account: Account) -> Result<Fetched, Note> {
    let began = Instant::now();
    let mut reply = fetch.await?;
    // No question reads them, and they hold on to the connection's buffer.
    reply.headers = http::HeaderMap::new();
    let reservation = account.reserve_in_cache(reply.body.len());
    let is_cached = reservation.is_some();
    if let Some(reservation) = reservation {
        reply.reservation = reservation;
    }
    Ok(Fetched { reply, began, is_cached })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use http::StatusCode;

    use super::*;
    use leeboard_net::budget::Budget;

    /// The byte at this index.
    #[derive(Clone, PartialEq, Eq, Hash)]
    struct Byte(usize);

    impl Question for Byte {
        type Answer = u8;

        fn answer(&self, reply: &Reply) -> Result<u8, Note> {
            Ok(reply.body[self.0])
        }
    }

    #[tokio::test]
    async fn replies_beyond_the_cache_are_dropped_and_their_answers_kept() {
        let (replies, account) = (Replies::default(), Arc::<Budget>::default().account("shop", "web"));
        let calls = AtomicUsize::new(0);
        let calls_for = async |question: Byte| {
            for path in 0..10 {
                let fetch = || {
                    calls.fetch_add(1, Ordering::Relaxed);
                    std::future::ready(Ok(Reply::new(StatusCode::OK, vec![path; 8 << 20])))
                };
                let request = Request::Api(path.to_string());
                let answer = replies.ask(request, question.clone(), Duration::from_hours(1), &account, fetch);
                assert_eq!(answer.await, Ok(path));
            }
            calls.swap(0, Ordering::Relaxed)
        };
        assert_eq!([calls_for(Byte(0)).await, calls_for(Byte(0)).await], [10, 0]);
        assert_eq!(calls_for(Byte(1)).await, 6, "the cache holds four");
    }
}
