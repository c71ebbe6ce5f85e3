use std::convert::Infallible;

use futures::{FutureExt, StreamExt, stream};
use http_body::Frame;
use http_body_util::{Full, StreamBody};

use super::*;

const LIMIT: usize = 8 << 20;

async fn receive(account: &Account, size: usize) -> Result<Reservation, Unreceived<Infallible>> {
    let deadline = Instant::now() + Duration::from_secs(5);
    let (body, reservation) = account.receive(Full::new(Bytes::from(vec![0; size])), LIMIT, deadline).await?;
    assert_eq!(body.len(), size);
    Ok(reservation)
}

/// `None` if it would have to wait.
fn at_once(account: &Account, size: usize) -> Option<Reservation> {
    tokio::task::unconstrained(receive(account, size)).now_or_never().map(Result::unwrap)
}

#[tokio::test]
async fn only_a_few_large_replies_are_held_at_once_and_ordinary_ones_never_wait() {
    let budget = Arc::<Budget>::default();
    let fill = |namespace: &str| -> Vec<Reservation> {
        let scalers = (0..20).map(|scaler| budget.account(namespace, &scaler.to_string()));
        scalers.flat_map(|account| [at_once(&account, 2 << 20), at_once(&account, 2 << 20)]).flatten().collect()
    };
    let held = [fill("shop"), fill("bank"), fill("mail")];
    assert_eq!(held.each_ref().map(Vec::len), [6, 2, 0]);

    let neighbour = budget.account("shop", "neighbour");
    let medium: Vec<Reservation> = (0..10).filter_map(|_| at_once(&neighbour, ALLOWANCE / 4)).collect();
    assert_eq!(medium.len(), 4);
    assert!(at_once(&neighbour, SMALL).is_some());
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_a_permit_is_not_held_against_the_server_and_has_an_end() {
    let account = Arc::<Budget>::default().account("shop", "web");
    let first = receive(&account, LIMIT).await.unwrap();
    assert_eq!(receive(&account, LIMIT).await.err(), Some(Unreceived::NoPermit));

    let slow = stream::iter([2 << 20, 1]).then(async |size| {
        tokio::time::sleep(Duration::from_secs(2)).await;
        Ok::<_, Infallible>(Frame::data(Bytes::from(vec![0; size])))
    });
    let second = account.receive(StreamBody::new(slow), LIMIT, Instant::now() + Duration::from_secs(5));
    let release = tokio::time::sleep(MAX_WAIT / 2).map(|()| drop(first));
    assert!(tokio::join!(second, release).0.is_ok());
}

#[tokio::test]
async fn an_endless_body_is_cut_off_at_the_limit() {
    let (account, mut sent) = (Arc::<Budget>::default().account("shop", "web"), 0);
    let endless = stream::repeat_with(|| {
        sent += 1 << 16;
        Ok::<_, Infallible>(Frame::data(Bytes::from(vec![0; 1 << 16])))
    });
    let outcome = account.receive(StreamBody::new(endless), LIMIT, Instant::now() + MAX_WAIT).await;
    assert_eq!((outcome.err(), sent), (Some(Unreceived::TooLarge), LIMIT + (1 << 16)));
}

/// The runtime has one thread, so the message is only sent if the work runs on another.
#[tokio::test]
async fn a_large_parse_leaves_the_runtime_free() {
    let (account, (sender, receiver)) = (Arc::<Budget>::default().account("shop", "web"), std::sync::mpsc::channel());
    let parse = account.parse(SMALL + 1, move || receiver.recv_timeout(MAX_WAIT));
    let (received, _) = tokio::join!(biased; parse, async { sender.send(()) });
    assert_eq!(received, Ok(()));
}

/// Sends `size` bytes, and the last one only after `pause`.
async fn receive_with_pause(account: Account, size: usize, pause: Duration) -> Result<usize, Unreceived<Infallible>> {
    let frames = stream::iter([(Duration::ZERO, size), (pause, 1)]).then(async |(pause, size)| {
        tokio::time::sleep(pause).await;
        Ok(Frame::data(Bytes::from(vec![0; size])))
    });
    Ok(account.receive(StreamBody::new(frames), LIMIT, Instant::now() + MAX_WAIT).await?.0.len())
}

#[tokio::test(start_paused = true)]
async fn stalled_replies_hold_up_a_fast_one_for_seconds_and_not_for_their_timeout() {
    let budget = Arc::<Budget>::default();
    for (namespace, scaler) in ["shop", "bank", "mail"].into_iter().flat_map(|name| (0..8).map(move |n| (name, n))) {
        tokio::spawn(receive_with_pause(budget.account(namespace, &scaler.to_string()), 2 << 20, Duration::MAX));
    }
    tokio::time::sleep(Duration::from_millis(1)).await;
    for namespace in ["shop", "elsewhere"] {
        let began = Instant::now();
        assert!(receive(&budget.account(namespace, "healthy"), 2 << 20).await.is_ok());
        assert!(began.elapsed() <= 3 * SLOW_AFTER, "{namespace} waited {:?}", began.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn slow_replies_that_hold_up_nobody_get_their_whole_timeout() {
    let budget = Arc::<Budget>::default();
    let slow = |scaler: usize| receive_with_pause(budget.account("shop", &scaler.to_string()), 2 << 20, MAX_WAIT / 2);
    let sizes = futures::future::join_all((0..SLOW_REPLIES_IN_A_NAMESPACE + 2).map(slow)).await;
    assert!(sizes.iter().all(|size| *size == Ok((2 << 20) + 1)), "{sizes:?}");
}

#[tokio::test]
async fn a_long_compilation_holds_up_neither_a_short_one_nor_another_namespace() {
    let (budget, (sender, receiver)) = (Arc::<Budget>::default(), std::sync::mpsc::channel());
    let [busy, near, far] =
        [("shop", "busy"), ("shop", "web"), ("bank", "web")].map(|(ns, name)| budget.account(ns, name));
    let others = async {
        near.compile(LONG_CEL, || ()).await;
        far.compile(LONG_CEL + 1, move || sender.send(())).await
    };
    let (received, _) =
        tokio::join!(biased; busy.compile(LONG_CEL + 1, move || receiver.recv_timeout(MAX_WAIT)), others);
    assert_eq!(received, Ok(()));
}
