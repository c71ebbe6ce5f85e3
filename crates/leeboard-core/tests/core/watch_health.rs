//! When a watch can be relied on, and when failing ones make a replica unready.

use std::time::{Duration, Instant};

use leeboard_core::watch_health::WatchState::{self, Current, FirstList, Relisting};
use leeboard_core::watch_health::{WatchHealth, WatchSummary, all_current, outage, some_current};

fn failing() -> WatchState {
    WatchState::Failing("refused".into())
}

#[test]
fn a_failed_list_lasts_until_one_succeeds_and_a_failed_watch_only_while_it_recurs() {
    let (mut health, mut now) = (WatchHealth::default(), Instant::now());
    health.list_began(now);
    assert_eq!(health.state(now), FirstList);
    let pauses = [true, true, true, true, true, false].map(|refusal| health.failed("refused".into(), refusal, now));
    assert_eq!(pauses.map(|pause| pause.as_secs()), [1, 2, 4, 8, 8, 1]);
    now += Duration::from_hours(1);
    health.list_began(now);
    assert_eq!(health.state(now), failing());
    health.list_ended();
    assert_eq!(health.state(now), Current);

    now += health.failed("refused".into(), true, now);
    assert_eq!(health.state(now), failing());
    now += Duration::from_secs(2);
    assert_eq!(health.state(now), Current);
    health.list_began(now);
    assert_eq!(health.state(now), Relisting);
}

#[test]
fn a_reader_waits_for_lists_and_stops_for_the_failures_that_it_cannot_do_without() {
    let refused = || "refused".to_owned();
    let cases = [
        ([Current, Current], Some(Ok(())), Some(Ok(None))),
        ([Current, FirstList], None, None),
        ([Relisting, Current], None, None),
        ([Relisting, failing()], Some(Err(refused())), None),
        ([Current, failing()], Some(Err(refused())), Some(Ok(Some(refused())))),
        ([failing(), failing()], Some(Err(refused())), Some(Err(refused()))),
    ];
    for (states, needing_all, needing_some) in cases {
        assert_eq!((all_current(&states), some_current(&states)), (needing_all, needing_some), "{states:?}");
    }
}

#[test]
fn one_lost_namespace_or_crd_leaves_a_replica_ready() {
    let cases = [
        ([Current, Relisting, Current, Current], None),
        ([failing(), Current, FirstList, Current], Some("still listing PodScaler")),
        ([failing(), Current, Current, Current], None),
        ([failing(), failing(), Current, Current], Some("refused")),
        ([Current, Current, failing(), Current], None),
        ([Current, Current, failing(), failing()], Some("refused")),
    ];
    for (states, expected) in cases {
        let summary = |(kind, state)| WatchSummary { kind, is_own_kind: kind != "Pod", description: kind, state };
        let watches: Vec<_> = ["Pod", "Pod", "PodScaler", "NodeScaler"].into_iter().zip(states).map(summary).collect();
        assert_eq!(outage(&watches).as_deref(), expected, "{watches:?}");
    }
}
