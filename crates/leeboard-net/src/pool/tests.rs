use std::hash::Hasher;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use futures::future::join_all;

use super::*;

const DEADLINE: Duration = Duration::from_secs(5);

#[derive(Default)]
struct ServerState {
    is_down: AtomicBool,
    /// A connection from before the last restart is broken.
    restarts: AtomicUsize,
    attempts: AtomicUsize,
    /// Each open connection holds a reference.
    open: Arc<()>,
}

#[derive(Clone, Default)]
struct Server(Arc<ServerState>);

impl Server {
    fn attempts_and_open(&self) -> (usize, usize) {
        (self.0.attempts.load(SeqCst), Arc::strong_count(&self.0.open) - 1)
    }
}

impl PartialEq for Server {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Server {}

impl Hash for Server {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[async_trait]
impl Connector for Server {
    type Connection = (Server, usize, Arc<()>);

    fn server(&self) -> String {
        "the server".into()
    }

    async fn connect(&self) -> Result<Self::Connection, Note> {
        self.0.attempts.fetch_add(1, SeqCst);
        if self.0.is_down.load(SeqCst) {
            return Err(Reason::SourceFailed.note("down"));
        }
        Ok((self.clone(), self.0.restarts.load(SeqCst), self.0.open.clone()))
    }
}

/// A query that takes this many milliseconds.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Takes(u64);

#[async_trait]
impl Query<Server> for Takes {
    type Answer = ();

    async fn run(&self, (server, restarts, _): &mut (Server, usize, Arc<()>)) -> Result<(), Failure> {
        sleep(Duration::from_millis(self.0)).await;
        let is_open = server.0.restarts.load(SeqCst) == *restarts;
        is_open.then_some(()).ok_or_else(|| Failure::Broken(Reason::SourceFailed.note("reset")))
    }
}

#[tokio::test(start_paused = true)]
async fn many_reads_share_a_few_connections_which_close_when_unused() {
    let (pools, server) = (Pools::default(), Server::default());
    let answers = join_all((0..200).map(|_| pools.run(&server, &Takes(10), DEADLINE))).await;
    assert!(answers.iter().all(Result::is_ok));
    assert_eq!(server.attempts_and_open(), (4, 4));

    for _ in 0..6 {
        sleep(Duration::from_secs(15)).await;
        pools.run(&server, &Takes(10), DEADLINE).await.unwrap();
    }
    assert_eq!(server.attempts_and_open(), (4, 1));

    sleep(CLOSE_AFTER + 2 * SWEEP_EVERY).await;
    assert_eq!((server.attempts_and_open(), pools.0.lock().len()), ((4, 0), 0));
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_broke_while_idle_costs_no_reading_and_one_that_hangs_is_closed() {
    let (pools, server) = (Pools::default(), Server::default());
    pools.run(&server, &Takes(1), DEADLINE).await.unwrap();
    server.0.restarts.fetch_add(1, SeqCst);
    assert_eq!((pools.run(&server, &Takes(1), DEADLINE).await, server.attempts_and_open()), (Ok(()), (2, 1)));

    let hung = pools.run(&server, &Takes(60_000), DEADLINE).await.unwrap_err();
    assert_eq!((hung.reason, server.attempts_and_open()), (Reason::SourceTimedOut, (2, 0)));
}

#[tokio::test(start_paused = true)]
async fn attempts_back_off_however_many_ask_and_the_server_is_found_again() {
    let (pools, server) = (Pools::default(), Server::default());
    server.0.is_down.store(true, SeqCst);
    for _ in 0..120 {
        let answers = join_all((0..20).map(|_| pools.run(&server, &Takes(1), DEADLINE))).await;
        assert!(answers.into_iter().all(|answer| answer.unwrap_err().message == "down"));
        sleep(Duration::from_secs(1)).await;
    }
    // At 0, 1, 2, 4, 8 and 16 seconds, and then every 15.
    assert_eq!(server.attempts_and_open(), (12, 0));

    server.0.is_down.store(false, SeqCst);
    sleep(MAX_BACKOFF).await;
    assert_eq!(pools.run(&server, &Takes(1), DEADLINE).await, Ok(()));
}
