//! When nodes are replaced with cheaper ones, and what stops that.

use leeboard_core::nodes::{ConsolidationRules, DisruptionBudget, MoveBackRules, NodePod, PodRole};
use leeboard_core::{Mode, Reason};

use crate::nodes_world::{cpu, selector};
use crate::prices::priced;
use crate::servers_world::{Project, REGION};
use crate::world::{mins, secs};

type Change = fn(&mut Project);

/// A node in each of these pools, with one pod of these cores that is free to move. Consolidation is then turned on.
fn running(kinds: [(u32, i64); 3], nodes: &[(usize, u32)]) -> Project {
    let mut project = priced(kinds);
    project.rules.sizes = vec![(0, 10); 3];
    for (index, (pool, _)) in nodes.iter().enumerate() {
        let region = project.cluster.policy.pools[*pool].name.clone();
        project.pod(&format!("app{index}"), kinds[*pool].0).pin = Some((REGION.into(), region));
    }
    project.run(mins(2));
    for (pod, (_, cores)) in project.cluster.model.node_pods.iter_mut().zip(nodes) {
        (pod.pin, pod.requests) = (None, cpu(*cores));
    }
    project.cluster.policy.consolidation = Some(ConsolidationRules { min_saving_percent: 5, after: mins(10) });
    project
}

/// The pool of each server that was bought after the first `nodes`.
fn bought_after(project: &Project, nodes: usize) -> &[usize] {
    &project.bought[nodes..]
}

/// One large node that a small one could replace.
fn oversized() -> Project {
    running([(2, 10), (4, 20), (8, 40)], &[(2, 2)])
}

/// Three small nodes that one large one could replace.
fn scattered() -> Project {
    running([(2, 10), (4, 30), (8, 20)], &[(0, 2); 3])
}

#[track_caller]
fn run_until(project: &mut Project, done: impl Fn(&Project) -> bool) {
    for _ in 0..1000 {
        if done(project) {
            return;
        }
        project.run(secs(5));
    }
    panic!("it never happened: {:#?}", project.cluster.decision);
}

#[test]
fn a_large_node_is_replaced_with_a_small_one_once_the_saving_has_lasted() {
    let mut project = oversized();
    project.run(mins(9));
    let proposal = project.cluster.decision.consolidation.proposal.as_ref().unwrap().describe();
    assert!(proposal.ends_with("with a new server in pool nbg1, which saves 30 a month"), "{proposal}");
    assert!(bought_after(&project, 1).is_empty());

    project.run(mins(120));
    assert_eq!(
        (project.sizes(), bought_after(&project, 1), project.cluster.seen.evicted.len()),
        ([1, 0, 0], &[0][..], 1)
    );
    assert!(project.cluster.is_clean() && project.waiting() == 0);
}

#[test]
fn several_nodes_are_replaced_with_one_and_no_pod_moves_before_all_have_room_or_moves_twice() {
    let mut project = scattered();
    run_until(&mut project, |project| project.cluster.seen.marked);
    let running = project.cluster.model.placeholders.iter().filter(|(one, _)| one.running_on.is_some()).count();
    assert_eq!((running, project.cluster.seen.evicted.len()), (3, 0));

    project.run(mins(60));
    assert_eq!(
        (project.sizes(), bought_after(&project, 3), project.cluster.seen.evicted.len()),
        ([0, 0, 1], &[2][..], 3)
    );
    assert!(project.cluster.is_clean() && project.waiting() == 0);
}

#[test]
fn a_pod_does_not_move_to_a_node_that_is_replaced_next() {
    let mut project = running([(2, 100), (8, 40), (4, 10)], &[(1, 2), (1, 2)]);
    project.cluster.policy.scale_in.as_mut().unwrap().below_percent = 0;
    project.run(mins(30));
    assert_eq!((project.sizes(), project.cluster.seen.evicted.len()), ([0, 0, 1], 2));
}

#[test]
fn more_nodes_than_are_tried_in_every_combination_are_replaced_with_one() {
    let mut project = running([(2, 10), (4, 30), (20, 90)], &[(0, 2); 10]);
    project.run(mins(30));
    assert_eq!((project.sizes(), bought_after(&project, 10)), ([0, 0, 1], &[2][..]));
}

#[test]
fn one_node_is_replaced_with_several_where_that_is_cheapest() {
    let mut project = running([(2, 10), (4, 18), (8, 40)], &[(2, 4)]);
    project.pod("api", 2);
    project.run(mins(40));
    assert_eq!((project.sizes(), bought_after(&project, 1).len(), project.waiting()), ([1, 1, 0], 2, 0));
}

#[test]
fn nothing_is_replaced_against_the_rules() {
    let cases: [(&str, Change); 14] = [
        ("it is off", |project| project.cluster.policy.consolidation = None),
        ("Observe", |project| project.cluster.policy.mode = Mode::Observe),
        ("Paused", |project| project.cluster.policy.mode = Mode::Paused),
        ("no price", |project| project.kinds[2].price = None),
        ("the same price", |project| project.kinds.iter_mut().for_each(|kind| kind.price = Some(40))),
        ("too small a saving", |project| project.kinds[..2].iter_mut().for_each(|kind| kind.price = Some(39))),
        ("a worse priority", |project| project.cluster.policy.pools[2].priority = 60),
        ("minNodes", |project| project.rules.sizes[2].0 = 1),
        ("maxNodes", |project| project.rules.sizes[..2].fill((0, 0))),
        ("safe-to-evict", |project| project.cluster.model.node_pods[0].safe_to_evict = Some(false)),
        ("a hold", |project| project.cluster.model.node_pods[0].held = true),
        ("a zone pin", |project| project.cluster.model.node_pods[0].pin = Some((REGION.into(), "hel1".into()))),
        ("scale-down-disabled", |project| project.cluster.model.cluster_nodes[0].protected = true),
        ("a budget", |project| {
            let (namespace, name) = ("shop".into(), "all".into());
            let budget = DisruptionBudget {
                namespace,
                name,
                selector: selector("app=app0"),
                allowed: 0,
                allows_with_extra_pod: false,
            };
            project.cluster.model.budgets.push(budget);
        }),
    ];
    for (why, change) in cases {
        let mut project = oversized();
        change(&mut project);
        project.run(mins(25));
        assert_eq!((project.sizes(), project.cluster.times_of(Reason::MoveStarted)), ([0, 0, 1], vec![]), "{why}");
        assert_eq!(project.cluster.decision.consolidation.proposal.is_some(), why == "Observe", "{why}");
    }
}

#[test]
fn several_nodes_do_not_go_together_if_that_passes_min_nodes() {
    let mut project = scattered();
    project.rules.sizes[0].0 = 1;
    project.run(mins(40));
    assert_eq!((project.sizes(), bought_after(&project, 3).len()), ([3, 0, 0], 0));
}

#[test]
fn a_node_from_before_a_change_of_its_pool_is_left_alone() {
    let mut project = oversized();
    let name = project.servers[0].server.name.clone();
    project.cluster.node(&name).labels = [("pool", "hel1"), (REGION, "elsewhere")].into_iter().collect();
    project.run(mins(25));
    assert!(bought_after(&project, 1).is_empty());
    assert!(project.cluster.decision.consolidation.kept[0].why.contains("its price is not known"));
}

#[test]
fn the_daemon_sets_of_the_new_node_are_counted() {
    let mut project = oversized();
    let role = PodRole::Daemon("logs".into());
    project.cluster.model.create(NodePod { role, node: Some("other".into()), requests: cpu(1), ..NodePod::default() });
    project.run(mins(40));
    assert_eq!((project.sizes(), bought_after(&project, 1)), ([0, 1, 0], &[1][..]));
}

#[test]
fn a_load_that_comes_back_within_the_wait_is_not_followed() {
    let mut project = oversized();
    // The load is low whenever a whole number of waits has passed.
    for _ in 0..12 {
        project.run(mins(4));
        project.pod("burst", 6);
        project.run(mins(1));
        project.cluster.model.node_pods.pop();
    }
    assert_eq!((project.sizes(), bought_after(&project, 1).len()), ([0, 0, 1], 0));
}

#[test]
fn a_dear_preferred_node_is_not_traded_back_for_the_cheap_fallback() {
    let mut project = running([(8, 80), (2, 30), (2, 10)], &[(2, 2)]);
    project.cluster.policy.pools[2].priority = 30;
    project.cluster.policy.move_back =
        Some(MoveBackRules { interval: mins(10), min_node_age: mins(10), timeout: mins(15), window: None });
    project.run(mins(180));
    assert_eq!((project.sizes(), bought_after(&project, 1)), ([0, 1, 0], &[1][..]));
}

#[test]
fn a_stock_out_evicts_nothing_and_leads_to_the_next_cheapest_pool() {
    let mut project = oversized();
    project.sell_out(&[0]);
    run_until(&mut project, |project| !project.cluster.times_of(Reason::MoveAbandoned).is_empty());
    assert!(!project.cluster.seen.marked && project.cluster.decision.consolidation.failures == 0);

    project.run(mins(90));
    assert_eq!((project.sizes(), bought_after(&project, 1)), ([0, 1, 0], &[1][..]));
    project.sell_out(&[]);
    project.run(mins(45));
    assert_eq!(project.sizes(), [1, 0, 0]);
}

#[test]
fn a_server_that_is_smaller_than_its_type_suggests_is_bought_once() {
    let mut project = scattered();
    project.kinds[2].reserved = 5;
    project.run(mins(120));
    assert_eq!((bought_after(&project, 3).iter().filter(|pool| **pool == 2).count(), project.waiting()), (1, 0));
    assert_eq!(project.cluster.times_of(Reason::MoveAbandoned).len(), 1);
}

#[test]
fn replacements_that_keep_failing_grow_rarer() {
    let mut project = oversized();
    project.boot = mins(600);
    project.run(mins(300));
    let tries = project.cluster.times_of(Reason::MoveStarted).len();
    assert!((2..=4).contains(&tries) && project.cluster.seen.evicted.is_empty(), "{tries} tries");
}

#[test]
fn turning_it_off_at_any_step_lifts_every_mark() {
    for rounds in (0..40).step_by(3) {
        let mut project = scattered();
        run_until(&mut project, |project| project.cluster.decision.moving.is_some());
        project.run(secs(5 * rounds));
        project.cluster.policy.consolidation = None;
        project.run(secs(15));
        assert!(project.cluster.is_clean() && project.cluster.decision.consolidation.is_empty(), "{rounds}");
    }
}
