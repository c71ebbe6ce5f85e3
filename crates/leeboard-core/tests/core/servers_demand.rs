//! Which waiting pods get a server, and which hold up a move.

use std::sync::Arc;

use leeboard_core::Reason;
use leeboard_core::nodes::*;

use crate::nodes_world::{Cluster, REFUSED, cpu, selector};
use crate::servers_world::{Project, REGION};
use crate::world::{mins, secs};

const HOSTNAME: &str = "kubernetes.io/hostname";

fn project() -> Project {
    let mut project = Project::new();
    project.cluster.policy.move_back = None;
    project
}

/// The model cluster's scheduler knows no rule between pods, so these tests look at what is ordered before any joins.
fn orders(mut project: Project) -> (Vec<usize>, Vec<Reason>) {
    let before = project.bought.len();
    project.run(secs(30));
    (project.bought[before..].to_vec(), project.unserved())
}

fn term(key: &str, app: &str) -> AffinityTerm {
    let selector = Some(selector(&format!("app={app}")));
    AffinityTerm { key: key.into(), selector, namespaces: vec!["shop".into()], namespace_selector: None }
}

fn port(port: u32, protocol: &str) -> Vec<HostPort> {
    vec![HostPort { port, protocol: protocol.into(), address: None }]
}

/// A full node in each of these pools, with one pod of `web`.
fn running_in(pools: &[&str]) -> Project {
    let mut project = project();
    for pool in pools {
        project.pod("web", 4).pin = Some((REGION.into(), (*pool).into()));
    }
    project.run(mins(2));
    project.cluster.model.node_pods.iter_mut().for_each(|pod| pod.pin = None);
    project
}

#[test]
fn a_pod_that_no_new_node_would_help_gets_none_and_is_told() {
    type Change = fn(&mut NodePod);
    let cases: [(Change, &[Reason]); 4] = [
        (|pod| pod.role = PodRole::Daemon("agent".into()), &[Reason::NoNodeWouldHelp]),
        (|pod| pod.priority = -11, &[Reason::LowPriority]),
        (|pod| pod.claim_problem = Some("its volume claim does not exist".into()), &[Reason::NoNodeWouldHelp]),
        (|pod| pod.nominated_node = Some("elsewhere".into()), &[]),
    ];
    for (change, told) in cases {
        let mut project = project();
        change(project.pod("web", 1));
        assert_eq!(orders(project), (vec![], told.into()));
    }
}

#[test]
fn a_pod_at_the_cutoff_counts_and_the_cutoff_can_be_set() {
    for (priority, cutoff, servers) in [(-10, -10, 1), (-100, -100, 1), (0, 1, 0)] {
        let mut project = project();
        project.cluster.policy.priority_cutoff = cutoff;
        project.pod("web", 1).priority = priority;
        assert_eq!(orders(project).0.len(), servers, "{priority} and {cutoff}");
    }
}

#[test]
fn the_host_port_of_a_daemon_set_is_taken_on_every_new_node() {
    for (protocol, expected) in [("TCP", (vec![], vec![Reason::FitsNoPool])), ("UDP", (vec![0], vec![]))] {
        let mut project = project();
        let daemon = project.pod("exporter", 0);
        (daemon.role, daemon.node, daemon.host_ports) =
            (PodRole::Daemon("exporter".into()), Some("elsewhere".into()), port(9100, "TCP"));
        project.pod("web", 1).host_ports = port(9100, protocol);
        assert_eq!(orders(project), expected, "{protocol}");
    }
}

#[test]
fn a_node_takes_only_as_many_volumes_as_their_driver_allows() {
    let driver = Arc::new(CsiDriver::new("csi".into(), [("elsewhere".into(), 16)].into()));
    // The volumes of each pod.
    let one_each = (0..17).map(|pod| vec![pod]).collect();
    let cases: [(Vec<Vec<u32>>, usize); 3] = [(one_each, 2), (vec![vec![0]; 17], 1), (vec![(0..17).collect()], 0)];
    for (pods, servers) in cases {
        let mut project = project();
        for volumes in pods {
            let attachment = |volume: &u32| VolumeAttachment { driver: driver.clone(), volume: volume.to_string() };
            project.pod("db", 0).attachments = volumes.iter().map(attachment).collect();
        }
        assert_eq!(orders(project).0.len(), servers);
    }
}

#[test]
fn a_spread_gets_a_server_in_each_zone_whatever_the_priorities() {
    let mut project = running_in(&["nbg1", "hel1"]);
    project.rules.sizes[1] = (0, 0);
    let spread =
        SpreadRule { key: REGION.into(), max_skew: 1, selector: Some(selector("app=web")), ..Default::default() };
    for _ in 0..2 {
        project.pod("web", 4).topology.spreads = vec![spread.clone()];
    }
    assert_eq!(orders(project), (vec![0, 2], vec![]));
}

#[test]
fn pod_affinities_choose_the_zone_or_rule_out_all() {
    let mut attracted = running_in(&["hel1"]);
    attracted.pod("cache", 1).topology.affinity = vec![term(REGION, "web")];
    assert_eq!(orders(attracted), (vec![2], vec![]));

    let mut to_a_full_node = running_in(&["hel1"]);
    to_a_full_node.pod("cache", 1).topology.affinity = vec![term(HOSTNAME, "web")];
    assert_eq!(orders(to_a_full_node), (vec![], vec![Reason::FitsNoPool]));

    let mut one_to_a_zone = running_in(&["nbg1"]);
    for _ in 0..3 {
        one_to_a_zone.pod("web", 1).topology.anti_affinity = vec![term(REGION, "web")];
    }
    assert_eq!(orders(one_to_a_zone), (vec![1, 2], vec![Reason::FitsNoPool]));

    let mut repelled_by_others = running_in(&["nbg1", "fsn1"]);
    for pod in &mut repelled_by_others.cluster.model.node_pods {
        pod.topology.anti_affinity = vec![term(REGION, "batch")];
    }
    repelled_by_others.pod("batch", 1);
    assert_eq!(orders(repelled_by_others), (vec![2], vec![]));
}

#[test]
fn refused_pods_that_have_room_cost_one_server_however_many_they_are_and_however_often_they_are_made() {
    let mut project = running_in(&["nbg1"]);
    project.cluster.model.node_pods[0].requests = cpu(2);
    project.cluster.model.cluster_nodes[0].created -= mins(60);
    for _ in 0..5 {
        (0..20).for_each(|_| project.pod(REFUSED, 2).ready = false);
        project.run(mins(30));
        assert_eq!((project.bought.len(), project.unserved()), (2, vec![Reason::SchedulerRefused; 20]));

        project.cluster.model.node_pods.truncate(1);
        project.run(mins(5));
    }
    assert_eq!(project.sizes(), [1, 0, 0]);

    project.run(mins(60));
    assert!(project.cluster.decision.ledger.doubts.is_empty());
}

#[test]
fn pods_with_a_need_that_is_not_modelled_get_one_server_until_one_of_them_runs() {
    for (app, servers) in [(REFUSED, 1), ("web", 4)] {
        let mut project = project();
        (0..4).for_each(|_| project.pod(app, 4).unmodelled = Some("a resource claim".into()));
        project.run(secs(30));
        assert_eq!(project.bought.len(), 1, "{app}");
        project.run(mins(60));
        assert_eq!(project.bought.len(), servers, "{app}");
    }
}

#[test]
fn a_refusal_ends_once_the_scheduler_uses_the_new_node() {
    let mut project = project();
    project.pod(REFUSED, 4);
    project.run(mins(3));
    project.pod(REFUSED, 4);
    project.run(mins(2));
    assert_eq!((project.bought.len(), project.unserved()), (1, vec![Reason::SchedulerRefused; 2]));

    let model = &mut project.cluster.model;
    (model.node_pods[0].node, model.node_pods[0].scheduled_at) =
        (Some(model.cluster_nodes[0].node.name.clone()), Some(model.now));
    assert_eq!(orders(project), (vec![1], vec![]));
}

#[test]
fn a_pod_that_an_earlier_version_recorded_as_refused_stays_so() {
    let mut project = project();
    let now = project.cluster.model.now;
    let pod = project.pod(REFUSED, 4);
    pod.unschedulable_since = Some(now);
    project.cluster.decision.ledger.refused = [pod.uid.clone()].into();
    assert_eq!(orders(project), (vec![], vec![Reason::SchedulerRefused]));
}

#[test]
fn a_pod_that_no_node_would_help_is_named_and_holds_up_no_move() {
    type Change = fn(&mut NodePod);
    let cases: [(Change, &str); 8] = [
        (|pod| pod.role = PodRole::Daemon("agent".into()), "DaemonSet"),
        (|pod| pod.priority = -100, "priority -100"),
        (|pod| pod.claim_problem = Some("its volume claim data does not exist".into()), "claim data"),
        (|pod| pod.constraints.node_selector = selector("pool=mistyped"), "no new node"),
        (|pod| pod.requests = cpu(1000), "no new node"),
        (|pod| pod.topology.affinity = vec![term(HOSTNAME, "absent")], "no new node"),
        (|pod| pod.requests = cpu(4), "at their maximum"),
        (|_| {}, "although a node has room"),
    ];
    for (change, why) in cases {
        let mut cluster = Cluster::on_fallback(1);
        // The model's Cluster Autoscaler would buy for any pod, so the preferred pool has its room already.
        let preferred = cluster.add_node(0, mins(60));
        cluster.model.create(NodePod { node: Some(preferred.into()), requests: cpu(1), ..NodePod::default() });
        cluster.model.supplies.iter_mut().for_each(|supply| supply.stock.max = 0);
        let (labels, since) = ([("app", REFUSED)].into_iter().collect(), cluster.model.now - mins(5));
        let stuck = NodePod { labels, requests: cpu(1), unschedulable_since: Some(since), ..NodePod::default() };
        change(cluster.model.create(NodePod { namespace: "shop".into(), ..stuck }));

        cluster.run_until(|cluster| cluster.emptied() == 1);
        let [ignored] = &cluster.decision.ignored_pods[..] else { panic!("{why}: {:?}", cluster.decision) };
        assert!(ignored.pod == "shop/refused-4" && ignored.why.contains(why), "{why}: {ignored:?}");

        cluster.model.node_pods.retain(|pod| pod.node.is_some());
        cluster.round();
        assert_eq!(cluster.decision.ignored_pods, []);
    }
}

#[test]
fn a_refused_pod_does_not_end_a_move_when_the_new_node_joins() {
    let mut cluster = Cluster::on_fallback(1);
    let (labels, since) = ([("app", REFUSED)].into_iter().collect(), cluster.model.now - mins(5));
    let stuck = NodePod { labels, requests: cpu(1), unschedulable_since: Some(since), ..NodePod::default() };
    cluster.model.create(stuck).constraints.node_selector = selector("pool=hel1");
    cluster.model.supplies[2].stock.max = 1;

    cluster.run_until(|cluster| cluster.decision.moving.as_ref().is_some_and(|moving| moving.draining));
    assert_eq!((cluster.decision.failures, &cluster.seen.bought[..]), (0, &[0][..]));
}

#[test]
fn a_pod_that_an_empty_pool_orders_nothing_for_soon_holds_up_no_move() {
    let mut cluster = Cluster::on_fallback(1);
    cluster.model.supplies[1].stock.unavailable = Some(Reason::PoolInBackoff.note("sold out"));
    let stuck = NodePod { requests: cpu(1), unschedulable_since: Some(cluster.model.now), ..NodePod::default() };
    cluster.model.create(stuck).constraints.node_selector = selector("pool=fsn1");

    cluster.run(secs(30));
    assert_eq!(cluster.reason(), Reason::WaitingToMove);
    cluster.run_until(|cluster| cluster.emptied() == 1);
}

#[test]
fn a_trial_is_not_repeated_because_other_pods_of_the_workload_get_an_old_node() {
    let mut project = running_in(&["nbg1"]);
    let model = &mut project.cluster.model;
    (model.node_pods[0].requests, model.cluster_nodes[0].created) = (cpu(2), model.now - mins(60));
    project.pod(REFUSED, 1);

    let old_node = project.cluster.model.cluster_nodes[0].node.name.clone();
    project.pod(REFUSED, 1).node = Some(old_node);
    for _ in 0..20 {
        project.cluster.model.node_pods[2].scheduled_at = Some(project.cluster.model.now);
        project.run(secs(90));
    }
    assert_eq!((project.bought.len(), project.unserved()), (2, vec![Reason::SchedulerRefused]));
}

#[test]
fn a_refusal_covers_a_cron_jobs_later_runs_but_not_a_pod_that_has_changed() {
    let run = |project: &mut Project, minute: u32, cores: u32| {
        project.cluster.model.node_pods.clear();
        let job = format!("report-{minute}");
        let pod = project.pod(REFUSED, cores);
        pod.labels = [("app", REFUSED), ("batch.kubernetes.io/job-name", &job)].into_iter().collect();
        pod.role = PodRole::Replica(job);
        project.run(mins(30));
        project.bought.len()
    };
    let mut project = project();
    assert_eq!(
        [(29_000_000, 4), (29_000_030, 4), (29_000_060, 3)].map(|(at, cores)| run(&mut project, at, cores)),
        [1, 1, 2]
    );
}

#[test]
fn a_spread_that_opens_a_new_zone_buys_one_server_for_each_pod() {
    const ZONE: &str = "topology.kubernetes.io/zone";
    for key in [REGION, ZONE] {
        let mut project = running_in(&["nbg1", "nbg1", "fsn1", "fsn1"]);
        project.rules.sizes[1] = (0, 2);
        for node in &mut project.cluster.model.cluster_nodes {
            let labels = node.node.labels.clone();
            Arc::make_mut(&mut node.node).labels = labels.iter().chain([(ZONE, labels.get(REGION).unwrap())]).collect();
        }
        let spread =
            SpreadRule { key: key.into(), max_skew: 1, selector: Some(selector("app=web")), ..Default::default() };
        (0..2).for_each(|_| project.pod("web", 4).topology.spreads = vec![spread.clone()]);
        assert_eq!(orders(project), (vec![0, 2], vec![]), "{key}");
    }
}

#[test]
fn a_pod_gets_no_server_before_its_scale_up_delay_is_over() {
    let mut project = project();
    let in_a_minute = project.cluster.model.now + mins(1);
    project.pod("web", 1).no_new_node_before = Some(in_a_minute);
    project.run(secs(55));
    assert!(project.bought.is_empty());
    assert_eq!(orders(project).0, [0]);
}

#[test]
fn a_workload_that_lacks_a_pod_keeps_its_node_unless_it_is_expendable() {
    for (priority, emptied) in [(0, 0), (-100, 1)] {
        let mut cluster = Cluster::on_fallback(1);
        cluster.model.node_pods[0].priority = priority;
        let (web, since) = (cluster.model.node_pods[0].clone(), cluster.model.now - mins(5));
        let sibling = NodePod { node: None, ready: false, unschedulable_since: Some(since), ..web };
        cluster.model.create(sibling).constraints.node_selector = selector("pool=none");

        cluster.run(mins(10));
        assert_eq!((cluster.emptied(), cluster.seen.bought.len(), cluster.decision.failures), (emptied, emptied, 0));
        let is_named = cluster.decision.kept.iter().any(|kept| kept.why.contains("web-3 of the same workload"));
        assert_eq!(is_named, priority == 0, "{:?}", cluster.decision.kept);
    }
}

#[test]
fn a_label_that_a_pool_is_known_to_get_is_waited_for_on_its_next_node() {
    let mut project = running_in(&["nbg1"]);
    project.set_label(&project.name(0), "rack", Some("1"));
    project.run(mins(15));
    project.pod("db", 3).constraints.node_selector = selector("rack=1");

    project.run(mins(5));
    assert_eq!((&project.bought[..], project.unserved(), project.plan.awaited.len()), (&[0, 0][..], vec![], 1));
}

#[test]
fn a_pod_that_needs_a_late_label_moves_back_to_an_empty_pool() {
    let mut project = running_in(&["hel1"]);
    project.late_labels = vec![("csi", "yes")];
    project.set_label(&project.name(0), "csi", Some("yes"));
    project.cluster.model.node_pods[0].constraints.node_selector = selector("csi=yes");
    project.cluster.policy.move_back = Cluster::new().policy.move_back;
    project.cluster.rules().min_node_age = secs(0);

    project.run(mins(4));
    project.set_label(&project.name(1), "csi", Some("yes"));
    project.run(mins(3));
    assert_eq!((project.sizes(), project.bought.len()), ([1, 0, 0], 2), "{:?}", project.cluster.seen.news);
}
