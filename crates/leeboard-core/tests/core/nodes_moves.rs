//! A move back from start to end: when it starts, what it touches, and how it is given up.

use leeboard_core::nodes::{NodeMarks, NodePod};
use leeboard_core::schedule::Schedule;
use leeboard_core::{Mode, Reason};

use crate::nodes_world::{Cluster, cpu, selector, taint};
use crate::world::{mins, secs};

fn proving() -> Cluster {
    let mut cluster = Cluster::on_fallback(2);
    cluster.round();
    assert_eq!((cluster.reason(), cluster.model.placeholders.len()), (Reason::ProvingCapacity, 2));
    cluster
}

fn draining() -> Cluster {
    let mut cluster = proving();
    cluster.run_until(|cluster| cluster.seen.evicted.len() == 1);
    cluster
}

#[track_caller]
fn assert_given_up(cluster: &mut Cluster, why: &str, evicted: usize) {
    cluster.run_until(|cluster| cluster.decision.moving.is_none());
    let outcome = &cluster.decision.outcome.as_ref().unwrap().message;
    assert!(outcome.contains(why), "{outcome}");
    assert_eq!((cluster.is_clean(), cluster.seen.evicted.len(), cluster.decision.failures), (true, evicted, 1));
}

#[test]
fn two_nodes_are_emptied_with_no_pod_going_sideways_and_one_replica_down_at_most() {
    let mut cluster = Cluster::on_fallback(2);
    cluster.model.supplies[0].sold_out = true;
    cluster.run_until(|cluster| cluster.emptied() == 1);
    assert_eq!(cluster.cluster_node("fsn1-1").marks, NodeMarks { protect: true, ..NodeMarks::default() });
    assert_eq!(cluster.cluster_node("hel1-2").marks, NodeMarks::default());
    cluster.run(mins(5));
    assert_eq!((cluster.emptied(), cluster.reason()), (2, Reason::NothingToMove));
    assert_eq!(cluster.seen.landed, ["fsn1-1"; 4]);
    assert_eq!((&cluster.seen.bought, cluster.seen.most_down), (&vec![1], 1));
    assert!(!cluster.cluster_node("fsn1-1").protected && cluster.node("hel1-1").cordoned);

    cluster.run(mins(30));
    assert_eq!(cluster.decision.findings[0].reason, Reason::NodeNotRemoved);
    cluster.model.cluster_nodes.drain(..2);
    cluster.round();
    assert!(cluster.is_clean() && cluster.decision.findings.is_empty() && cluster.decision.emptied.is_empty());
}

#[test]
fn a_restart_in_every_round_changes_nothing() {
    let run = |restarts| {
        let mut cluster = Cluster { restarts, ..Cluster::on_fallback(2) };
        cluster.model.supplies.iter_mut().for_each(|supply| supply.sold_out = true);
        cluster.run(mins(15));
        cluster.model.supplies[1].sold_out = false;
        cluster.run(mins(60));
        assert_eq!(cluster.emptied(), 2);
        (cluster.seen, cluster.decision)
    };
    assert_eq!(run(true), run(false));
}

#[test]
fn a_replacement_that_waits_for_a_slow_shutdown_is_waited_for() {
    let mut cluster = Cluster::on_fallback(1);
    cluster.add_pod("web", "hel1-1");
    cluster.model.node_pods.swap(1, 2);
    (cluster.model.ordered, cluster.model.shutdown) = (true, mins(2));
    cluster.run(mins(14));
    assert_eq!((cluster.emptied(), cluster.seen.most_down), (1, 1));
}

#[test]
fn during_a_stock_out_nothing_is_touched_and_tries_grow_rarer() {
    let mut cluster = Cluster::on_fallback(2);
    cluster.model.supplies[..2].iter_mut().for_each(|supply| supply.sold_out = true);
    cluster.run(mins(480));
    let gaps: Vec<i64> = cluster
        .times_of(Reason::MoveStarted)
        .windows(2)
        .map(|pair| pair[1].duration_since(pair[0]).as_mins())
        .collect();
    assert_eq!(gaps, [10, 20, 40, 80, 160, 160]);
    assert!(
        cluster.is_clean() && !cluster.seen.marked && cluster.seen.evicted.is_empty() && cluster.seen.bought.is_empty()
    );
}

#[test]
fn a_move_waits_for_its_time_with_a_status_that_stays_the_same() {
    type Setup = fn(&mut Cluster);
    let cases: [(Setup, &str); 2] = [
        (|cluster| cluster.rules().min_node_age = mins(90), "minNodeAge"),
        (|cluster| cluster.rules().window = Schedule::new("30 12 * * *", "0 14 * * *", "UTC").ok(), "window"),
    ];
    for (setup, why) in cases {
        let mut cluster = Cluster::on_fallback(1);
        setup(&mut cluster);
        cluster.run(mins(30));
        let wait = cluster.decision.waiting.clone().unwrap();
        assert!(wait.note.message.contains(why), "{wait:?}");
        assert_eq!((wait.until, cluster.seen.status_writes), (Some(cluster.model.now), 1));
        cluster.round();
        assert_eq!(cluster.reason(), Reason::ProvingCapacity);
    }
}

#[test]
fn no_move_starts_without_a_provider_a_better_pool_or_while_a_pod_waits() {
    type Setup = fn(&mut Cluster);
    let cases: [(Setup, &str); 3] = [
        (|cluster| cluster.model.outage = Some(Reason::NoScaleUp.note("its status is stale")), "stale"),
        (|cluster| cluster.model.supplies.iter_mut().for_each(|supply| supply.stock.max = 0), "maximum"),
        (add_waiting_pod, "comes first"),
    ];
    for (setup, why) in cases {
        let mut cluster = Cluster::on_fallback(1);
        setup(&mut cluster);
        cluster.run(mins(30));
        assert!(cluster.decision.waiting.as_ref().unwrap().note.message.contains(why), "{why}");
        assert_eq!((cluster.seen.news.len(), cluster.seen.status_writes), (0, 1));
    }
}

/// It needs a whole new node of the fallback pool, which is in backoff.
fn add_waiting_pod(cluster: &mut Cluster) {
    let unschedulable_since = Some(cluster.model.now);
    let pod = cluster.model.create(NodePod { requests: cpu(4), unschedulable_since, ..NodePod::default() });
    pod.constraints.node_selector = selector("pool=hel1");
    cluster.model.supplies[2].stock.unavailable = Some(Reason::PoolInBackoff.note("sold out"));
}

#[test]
fn a_move_is_given_up_before_any_eviction_when_the_room_is_not_proved() {
    type Fault = fn(&mut Cluster);
    let cases: [(Fault, &str); 7] = [
        (|cluster| cluster.model.placeholders[0].0.failed = true, "was lost"),
        (|cluster| cluster.model.placeholders[0].0.declined = true, "no scale-up"),
        (|cluster| cluster.model.outage = Some(Reason::NoScaleUp.note("its status is stale")), "stale"),
        (|cluster| drop(cluster.model.cluster_nodes.remove(0)), "the node is gone"),
        (|cluster| cluster.add_pod("late", "hel1-1").ready = true, "came to the node"),
        (|cluster| cluster.model.node_pods[0].safe_to_evict = Some(false), "safe-to-evict"),
        (add_waiting_pod, "waiting for a node"),
    ];
    for (fault, why) in cases {
        let mut cluster = proving();
        fault(&mut cluster);
        assert_given_up(&mut cluster, why, 0);
        assert!(!cluster.seen.marked && cluster.seen.bought.len() == 1, "{why}: {:?}", cluster.seen);
    }
}

#[test]
fn a_drain_is_given_up_and_the_nodes_are_reopened() {
    type Fault = fn(&mut Cluster);
    let cases: [(Fault, &str); 5] = [
        (|cluster| cluster.model.placeholders.clear(), "was lost"),
        (|cluster| cluster.node("nbg1-1").cordoned = true, "was lost"),
        (|cluster| cluster.node("nbg1-1").ready = false, "was lost"),
        (|cluster| cluster.model.node_pods[1].held = true, "the time ran out, while pod shop/api-2"),
        (|cluster| cluster.node("hel1-1").ready = false, "not Ready"),
    ];
    for (fault, why) in cases {
        let mut cluster = draining();
        fault(&mut cluster);
        assert_given_up(&mut cluster, why, 1);
    }
}

#[test]
fn a_replacement_that_never_gets_ready_ends_the_move_at_its_timeout() {
    let mut cluster = proving();
    cluster.model.startup = mins(600);
    assert_given_up(&mut cluster, "the replacement of pod shop/web-1", 1);
    assert_eq!(cluster.times_of(Reason::MoveAbandoned), [cluster.times_of(Reason::MoveStarted)[0] + mins(15)]);
}

#[test]
fn nothing_is_evicted_from_a_node_that_someone_has_reopened() {
    let mut cluster = proving();
    cluster.run_until(|cluster| cluster.seen.marked);
    cluster.node("hel1-1").cordoned = false;
    cluster.round();
    assert!(cluster.seen.evicted.is_empty());
}

#[test]
fn an_administrators_cordon_ends_the_move_and_stays() {
    let mut cluster = proving();
    cluster.node("hel1-1").cordoned = true;
    assert_given_up(&mut cluster, "someone else", 0);
    assert!(cluster.node("hel1-1").cordoned);
}

#[test]
fn a_pause_observe_or_the_end_of_move_back_lifts_every_mark_at_any_step() {
    type Change = fn(&mut Cluster);
    let changes: [Change; 3] = [
        |one| one.policy.mode = Mode::Paused,
        |one| one.policy.mode = Mode::Observe,
        |one| one.policy.move_back = None,
    ];
    for (change, rounds) in changes.into_iter().flat_map(|change| (1..50).map(move |rounds| (change, rounds))) {
        let mut cluster = Cluster::on_fallback(2);
        cluster.run(secs(5 * rounds));
        let evicted = cluster.seen.evicted.len();
        change(&mut cluster);
        cluster.round();
        assert!(
            cluster.is_clean() && cluster.model.cluster_nodes.iter().all(|cluster_node| !cluster_node.protected),
            "{rounds}"
        );
        cluster.run(mins(20));
        assert_eq!((cluster.seen.evicted.len(), cluster.is_clean()), (evicted, true));
    }
}

#[test]
fn observe_names_the_move_that_would_start_only_while_that_is_true() {
    let says_would = |cluster: &Cluster| {
        cluster.decision.waiting.as_ref().unwrap().note.message.contains("it would be moving 2 pods")
    };
    let mut cluster = Cluster::on_fallback(2);
    (cluster.policy.mode, cluster.model.node_pods[0].held) = (Mode::Observe, true);
    cluster.run(mins(9));
    assert_eq!((says_would(&cluster), cluster.seen.status_writes, cluster.seen.news.len()), (true, 1, 0));
    cluster.model.supplies.iter_mut().for_each(|supply| supply.stock.max = 0);
    cluster.run(mins(2));
    assert!(!says_would(&cluster) && !cluster.seen.marked && cluster.seen.bought.is_empty());
}

#[test]
fn a_new_node_that_takes_no_placeholder_ends_the_move_and_its_pool_is_not_tried_again() {
    let mut cluster = proving();
    cluster.model.supplies[0].surprise = vec![taint("gpu")];
    assert_given_up(&mut cluster, "no placeholder runs on it", 0);
    // The second order falls in the grace, during which a node may still be shedding its start-up taints.
    assert_eq!((&cluster.seen.bought, cluster.seen.marked), (&vec![0, 0], false));
    cluster.run(mins(30));
    assert_eq!((&cluster.seen.bought, cluster.emptied()), (&vec![0, 0, 1], 2));
}
