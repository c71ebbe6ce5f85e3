//! What a move back does, marks and says while a pool is sold out or a fallback node is kept.

use leeboard_core::nodes::{NodeDecision, NodePod, PodRole, PoolRecord};
use leeboard_core::{Condition, Reason};

use crate::nodes_world::{Cluster, cpu, selector};
use crate::servers_world::{Project, REGION};
use crate::world::mins;

type Change = fn(&mut Cluster);

/// `hel1-1` is kept by a pod, and the pods of `hel1-2` have moved to `nbg1-1`.
fn one_kept_and_one_moved() -> Cluster {
    let mut cluster = Cluster::on_fallback(2);
    cluster.model.node_pods[0].safe_to_evict = Some(false);
    cluster.run(mins(30));
    assert!(cluster.emptied() == 1 && cluster.cluster_node("nbg1-1").protected);
    cluster
}

fn moved_pods(cluster: &mut Cluster) -> impl Iterator<Item = &mut NodePod> {
    cluster.model.node_pods.iter_mut().filter(|pod| pod.node.as_deref() == Some("nbg1-1"))
}

#[test]
fn the_scale_down_mark_goes_once_no_pod_could_be_drained_back() {
    let changes: [Change; 3] = [
        |cluster| cluster.model.node_pods.retain(|pod| pod.node.as_deref() != Some("nbg1-1")),
        |cluster| moved_pods(cluster).for_each(|pod| pod.role = PodRole::Daemon(pod.uid.clone())),
        |cluster| moved_pods(cluster).for_each(|pod| pod.constraints.node_selector = selector("pool=nbg1")),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let mut cluster = one_kept_and_one_moved();
        change(&mut cluster);
        cluster.run(mins(3));
        assert!(!cluster.cluster_node("nbg1-1").protected && cluster.decision.destinations.is_empty(), "case {index}");
    }
}

#[test]
fn the_mark_goes_in_the_round_in_which_the_requests_fall_and_outlasts_a_cordon_of_the_fallback() {
    let mut cluster = one_kept_and_one_moved();
    cluster.cluster_node("nbg1-1").requested = cpu(2);
    cluster.node("hel1-1").cordoned = true;
    cluster.run(mins(3));
    assert!(cluster.cluster_node("nbg1-1").protected);

    cluster.model.node_pods.truncate(2);
    cluster.cluster_node("nbg1-1").requested = cpu(0);
    cluster.round();
    assert!(!cluster.cluster_node("nbg1-1").protected);
}

fn back_off(cluster: &mut Cluster, pool: usize) {
    cluster.model.supplies[pool].stock.unavailable = Some(Reason::PoolInBackoff.note("sold out"));
}

/// `nbg1` is in backoff, and its one node has room for one of the fallback node's two pods.
fn nearly_full() -> Cluster {
    let mut cluster = Cluster::on_fallback(1);
    let node = cluster.add_node(0, mins(60));
    cluster.add_pod("db", &node).requests = cpu(3);
    back_off(&mut cluster, 0);
    cluster
}

#[test]
fn no_try_starts_while_no_node_can_be_ordered_and_none_has_room() {
    let second_pools: [Change; 3] = [
        |cluster| back_off(cluster, 1),
        |cluster| cluster.model.supplies[1].stock.max = 0,
        |cluster| {
            let pods = cluster.model.node_pods.iter_mut();
            pods.for_each(|pod| pod.constraints.node_selector = selector("pool notin (fsn1)"));
        },
    ];
    for (index, close_second_pool) in second_pools.into_iter().enumerate() {
        let mut cluster = nearly_full();
        close_second_pool(&mut cluster);
        cluster.run(mins(120));
        let state = (cluster.seen.news.len(), cluster.decision.failures, cluster.reason());
        assert_eq!(state, (0, 0, Reason::WaitingToMove), "case {index}");

        cluster.model.supplies[0].stock.unavailable = None;
        cluster.run(mins(6));
        assert_eq!(cluster.emptied(), 1, "case {index}");
    }
}

#[test]
fn room_on_a_node_of_a_pool_in_backoff_is_used_even_by_pinned_pods() {
    let mut cluster = nearly_full();
    back_off(&mut cluster, 1);
    cluster.model.node_pods[2].requests = cpu(2);
    cluster.model.node_pods[0].pin = Some(("pool".into(), "hel1".into()));
    cluster.run(mins(5));
    assert_eq!((cluster.emptied(), cluster.seen.bought.len()), (1, 0));
}

fn condition(decision: &NodeDecision, kind: &str) -> Condition {
    decision.conditions().into_iter().find(|condition| condition.kind == kind).unwrap()
}

#[test]
fn a_stock_out_shows_in_pools_available_and_ends_ready_only_if_no_pool_is_left() {
    let backoff = Reason::PoolInBackoff.note("pool nbg1 is in backoff: no stock");
    let pool = |name: &str, unavailable| PoolRecord { name: name.into(), unavailable, ..PoolRecord::default() };
    let pools = vec![pool("nbg1", Some(backoff.clone())), pool("hel1", None)];
    let mut decision = NodeDecision { pools, findings: vec![backoff.clone()], ..NodeDecision::default() };
    assert!(condition(&decision, "Ready").holds);
    let available = condition(&decision, "PoolsAvailable");
    assert_eq!((available.holds, available.note), (false, backoff));

    decision.findings.push(Reason::BalancingOn.note("turn it off"));
    assert_eq!(condition(&decision, "Ready").note.reason, Reason::BalancingOn);

    decision.pools[1].unavailable = Some(Reason::SoldOut.note("none to sell"));
    assert_eq!(condition(&decision, "Ready").note.reason, Reason::PoolInBackoff);
    let message = condition(&decision, "PoolsAvailable").note.message;
    assert_eq!(&*message, "pool nbg1 is in backoff: no stock; pool hel1: none to sell");
}

#[test]
fn a_kept_node_does_not_hide_one_that_waits_its_turn() {
    let mut cluster = Cluster::on_fallback(2);
    cluster.model.node_pods[0].safe_to_evict = Some(false);
    cluster.model.supplies[..2].iter_mut().for_each(|supply| supply.sold_out = true);
    cluster.run(mins(5));

    let note = condition(&cluster.decision, "Moving").note;
    assert_eq!(note.reason, Reason::MoveAbandoned);
    for words in ["sold out", "node hel1-2 waits its turn", "node hel1-1 stays"] {
        assert!(note.message.contains(words), "{note:?}");
    }
}

#[test]
fn a_node_that_only_scale_in_must_keep_still_waits_for_the_move_back() {
    let mut project = Project::new();
    project.sell_out(&[0, 1]);
    project.pod("web", 1).pin = Some((REGION.into(), "hel1".into()));
    project.run(mins(15));
    assert_eq!((project.cluster.decision.kept.len(), project.cluster.reason()), (1, Reason::MoveAbandoned));
}
