//! What is bought and deleted on the model cloud, and when.

use leeboard_core::Reason;
use leeboard_core::placement::NodeSelectorTerm;

use crate::nodes_world::{REFUSED, cpu, selector, taint};
use crate::servers_world::{Fault, Project, REGION};
use crate::world::{mins, secs};

/// One node in each of these pools, each with a one-core pod that is free to move.
fn underused(pools: &[&str]) -> Project {
    let mut project = Project::new();
    project.cluster.policy.move_back = None;
    for pool in pools {
        project.pod(pool, 3).pin = Some((REGION.into(), (*pool).into()));
    }
    project.run(mins(2));
    project.cluster.model.node_pods.iter_mut().for_each(|pod| (pod.pin, pod.requests) = (None, cpu(1)));
    project
}

#[test]
fn priority_comes_first_and_then_least_waste() {
    let mut project = Project::new();
    (project.kinds[0].cores, project.kinds[2].cores) = (16, 3);
    project.pod("web", 3);
    project.run(mins(3));
    assert_eq!(project.bought, [1]);
}

#[test]
fn nodes_on_their_way_are_counted() {
    let mut project = Project::new();
    project.boot = mins(5);
    for _ in 0..8 {
        project.pod("web", 1);
        project.run(secs(20));
    }
    project.run(mins(6));
    assert_eq!((project.bought.len(), project.waiting()), (2, 0));
}

#[test]
fn the_fallback_is_bought_in_the_same_round_and_left_soon_after_a_long_stock_out() {
    let mut project = Project::new();
    project.sell_out(&[0, 1]);
    project.pod("web", 3);
    project.run(secs(10));
    assert_eq!(project.bought, [2]);
    project.run(mins(200));
    project.sell_out(&[]);
    project.run(mins(14));
    assert_eq!((project.sizes(), project.bought.len(), project.waiting()), ([1, 0, 0], 2, 0));
}

#[test]
fn a_pinned_pod_gets_a_node_in_its_zone_and_is_awaited() {
    let mut project = Project::new();
    project.pod("web", 3).pin = Some((REGION.into(), "hel1".into()));
    project.run(secs(30));
    assert_eq!((&project.bought[..], &*project.plan.awaited[0].0), (&[2][..], "shop/web-1"));
}

#[test]
fn a_pool_s_real_size_is_learned_and_outlasts_its_nodes() {
    let mut project = Project::new();
    (project.kinds[0].reserved, project.rules.sizes) = (1, vec![(0, 5), (0, 0), (0, 0)]);
    project.pod("web", 4);
    project.run(mins(60));
    assert_eq!((project.bought.len(), project.sizes()), (1, [0; 3]));
}

#[test]
fn a_pool_s_real_labels_are_learned() {
    let mut project = Project::new();
    project.pod("db", 4).constraints.terms =
        vec![NodeSelectorTerm { match_expressions: selector("disk=ssd").0, ..NodeSelectorTerm::default() }];
    project.run(mins(1));
    assert_eq!(project.unserved(), [Reason::FitsNoPool]);
    project.pod("web", 3);
    project.run(mins(3));
    assert_eq!(project.waiting(), 0);
    // Only the first pool is both known to have the label and open.
    (project.rules.sizes[1].1, project.rules.sizes[2].1) = (project.sizes()[1], 0);
    project.pod("db", 4).constraints = project.cluster.model.node_pods[0].constraints.clone();
    project.run(mins(2));
    assert_eq!((project.bought.len(), project.bought.last(), project.waiting()), (3, Some(&0), 0));
}

#[test]
fn min_nodes_are_bought_and_kept_with_twelve_lists_an_hour() {
    let mut project = Project::new();
    project.rules.sizes[2].0 = 2;
    project.run(mins(5));
    project.lists = 0;
    project.run(mins(60));
    assert_eq!((project.sizes(), project.bought.len(), project.lists), ([0, 0, 2], 2, 12));
}

#[test]
fn a_pod_that_fits_no_pool_buys_nothing_and_keeps_no_idle_server() {
    let mut project = underused(&["nbg1"]);
    project.cluster.model.node_pods.clear();
    project.pod("huge", 64);
    project.run(mins(12));
    assert_eq!((project.unserved(), project.bought.len(), project.sizes()), (vec![Reason::FitsNoPool], 1, [0; 3]));
}

#[test]
fn a_pod_that_the_scheduler_refuses_costs_one_server_for_a_while() {
    let mut tainted = Project::new();
    tainted.start_up = Some((taint("surprise"), mins(600)));
    for (mut project, app) in [(Project::new(), REFUSED), (tainted, "web")] {
        project.pod(app, 3);
        project.run(mins(90));
        assert_eq!((project.bought.len(), project.sizes()), (1, [0; 3]), "{app}");
        assert_eq!(project.unserved(), [Reason::SchedulerRefused]);
    }
}

#[test]
fn the_taints_of_a_start_up_are_waited_out() {
    let mut project = Project::new();
    project.start_up = Some((taint("node.cloudprovider.kubernetes.io/uninitialized"), secs(90)));
    project.pod("web", 3);
    project.run(mins(5));
    assert_eq!((project.bought.len(), project.waiting()), (1, 0));
}

#[test]
fn a_server_that_fails_or_never_joins_is_deleted_and_another_pool_is_tried() {
    for (fault, span) in [(Fault::FailedAction, 2), (Fault::NeverJoins, 12)] {
        let mut project = Project::new();
        project.faults.push_back(fault);
        project.pod("web", 3);
        project.run(mins(span));
        assert_eq!((project.sizes(), project.bought.len(), project.waiting()), ([0, 1, 0], 2, 0), "{fault:?}");
    }
}

#[test]
fn the_lowest_priority_is_scaled_in_first_and_only_after_the_wait() {
    let mut project = underused(&["nbg1", "hel1"]);
    project.run(mins(9));
    assert_eq!(project.sizes(), [1, 0, 1]);
    project.run(mins(30));
    assert_eq!((project.sizes(), &project.cluster.seen.evicted[..]), ([1, 0, 0], &["hel1-2".to_owned()][..]));
}

#[test]
fn blockers_pins_and_min_nodes_keep_an_underused_node() {
    let cases: [fn(&mut Project); 4] = [
        |project| project.cluster.model.node_pods[1].safe_to_evict = Some(false),
        |project| project.cluster.model.node_pods[1].pin = Some((REGION.into(), "hel1".into())),
        |project| project.cluster.model.cluster_nodes.iter_mut().for_each(|cluster_node| cluster_node.protected = true),
        |project| project.rules.sizes[2].0 = 1,
    ];
    for (index, block) in cases.into_iter().enumerate() {
        let mut project = underused(&["nbg1", "hel1"]);
        block(&mut project);
        project.run(mins(40));
        assert_eq!((project.sizes(), project.cluster.seen.evicted.len()), ([1, 0, 1], 0), "case {index}");
    }
}
