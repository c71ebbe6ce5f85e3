//! `maxHold` limits how long a busy pod keeps its node.

use leeboard_core::nodes::{DrainHoldTimers, HoldReading, NodePod};

use crate::nodes_world::Cluster;
use crate::world::mins;

#[test]
fn a_busy_pod_keeps_its_node_until_the_first_try_after_max_hold() {
    for (max_hold, moved_after) in [(None, None), (Some(mins(25)), Some(30))] {
        let (mut cluster, mut timers) = (Cluster::on_fallback(1), DrainHoldTimers::default());
        let reading =
            |pod: &NodePod| if pod.name == "web-1" { HoldReading::Busy { max_hold } } else { HoldReading::Free };
        let start = cluster.model.now;
        while cluster.model.now < start + mins(60) && cluster.decision.moving.is_none() {
            timers.apply(&mut cluster.model.node_pods, reading, cluster.model.now);
            cluster.round();
        }
        let started = cluster.decision.moving.map(|moving| moving.started.duration_since(start).as_mins());
        assert_eq!(started, moved_after);
    }
}

#[test]
fn the_time_goes_on_while_a_pod_is_not_read_and_starts_again_once_it_is_free() {
    let busy = HoldReading::Busy { max_hold: Some(mins(10)) };
    for (between, is_held) in [(busy, false), (HoldReading::NotRead, false), (HoldReading::Free, true)] {
        let (mut model, mut timers) = (Cluster::on_fallback(1).model, DrainHoldTimers::default());
        for (minute, reading) in [(0, busy), (5, between), (10, busy)] {
            timers.apply(&mut model.node_pods, |_| reading, model.now + mins(minute));
        }
        assert_eq!(model.node_pods[0].held, is_held, "{between:?}");
    }
}
