//! Cluster Autoscaler's status in both formats, its flags, and its priorities.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use leeboard_core::labels::Selector;
use leeboard_core::nodes::autoscaler::{
    AutoscalerDiagnosis, AutoscalerFlags, AutoscalerStatus, PoolOwner, PrioritiesByScaler, claimed, diagnose, merge,
    render,
};
use leeboard_core::nodes::{NodePolicy, NodePool};
use leeboard_core::{Mode, Note, Reason};

const TIME: &str = "2027-03-04 09:00:00.123456789 +0100 CET";
const PROBED: &str = "lastProbeTime: \"2027-03-04T08:00:00.123456789Z\"";
const IDLE: &str = "status: NoActivity";
const ORDERING: &str = "status: InProgress";
const SOLD_OUT: &str = "status: Backoff
    backoffInfo:
      errorCode: cloudProviderError
      errorMessage: 'cannot grow: no server
        is left (resource_unavailable)'";
const TIMED_OUT: &str = "status: Backoff
    backoffInfo:
      errorCode: timeout
      errorMessage: Scale-up timed out after
        15m2.5s
    lastTransitionTime: \"2027-03-04T07:59:00.5Z\"";

fn written() -> Timestamp {
    "2027-03-04T08:00:00.123456789Z".parse().unwrap()
}

/// A group has no counts until a node is ordered, and none of registered nodes until one has come.
fn group(name: &str, ready: u32, target: u32, scale_up: &str) -> String {
    let registered =
        format!("      registered:\n        total: {ready}\n        ready: {ready}\n        notStarted: 0\n");
    let counts = format!(
        "    {PROBED}\n    nodeCounts:\n{}      longUnregistered: 0\n      unregistered: {}\n",
        if ready > 0 { &registered } else { "" },
        target - ready
    );
    format!(
        "- name: {name}\n  health:\n    status: Healthy\n{}    cloudProviderTarget: {target}\n    minSize: 0\n    maxSize: 7
  scaleUp:\n    {scale_up}\n  scaleDown:\n    status: NoCandidates\n    {PROBED}\n",
        if target > 0 { &counts } else { "" }
    )
}

fn yaml(groups: &[String]) -> String {
    format!(
        "time: {TIME}\nautoscalerStatus: Running\nclusterWide:\n  health:\n    status: Healthy\n    nodeCounts:
      registered:\n        total: 4\n        ready: 4\n    {PROBED}\n  scaleUp:\n    {IDLE}\nnodeGroups:\n{}",
        groups.concat()
    )
}

fn text() -> String {
    let times = format!("               LastProbeTime:      {TIME}\n               LastTransitionTime: {TIME}");
    let counts = "ready=2 unready=1 (resourceUnready=0) notStarted=0 longNotStarted=0 registered=3 longUnregistered=0";
    let group = |name: &str, health: &str, scale_up: &str| {
        format!(
            "  Name:        {name}\n  Health:      {health} ({counts} cloudProviderTarget=3 (minSize=1, maxSize=7))\n{times}
  ScaleUp:     {scale_up} (ready=2 cloudProviderTarget=3)\n{times}\n  ScaleDown:   NoCandidates (candidates=0)\n{times}\n\n"
        )
    };
    let groups =
        [group("a", "Healthy", "Backoff"), group("b", "Unhealthy", "NoActivity"), group("c", "Healthy", "InProgress")];
    format!(
        "Cluster-autoscaler status at {TIME}:\nCluster-wide:\n  Health:      Healthy ({counts})\n{times}
  ScaleUp:     InProgress (ready=2 registered=3)\n{times}\n\nNodeGroups:\n{}",
        groups.concat()
    )
}

fn policy(name: &str, mode: Mode, pools: &[(&str, u32)]) -> NodePolicy {
    let pool =
        |&(name, priority): &(&str, u32)| NodePool { name: name.into(), priority, selector: Selector::default() };
    NodePolicy {
        scale_in: None,
        consolidation: None,
        priority_cutoff: -10,
        name: name.into(),
        mode,
        pools: pools.iter().map(pool).collect(),
        move_back: None,
        grace: SignedDuration::ZERO,
    }
}

fn diagnosis(text: Option<&str>, age: i64, selects_none: bool) -> AutoscalerDiagnosis {
    let pools = policy("work", Mode::Active, &[("a", 2), ("b", 2), ("c", 1)]).pools;
    diagnose(&pools, "ns/status", text, |_| selects_none, written() + SignedDuration::from_secs(age))
}

fn reasons(notes: &[Note]) -> Vec<Reason> {
    notes.iter().map(|note| note.reason).collect()
}

#[test]
fn each_shape_of_the_yaml_status_gives_sizes_and_causes() {
    let empty = (0, 0, IDLE);
    for shape in [
        [empty, empty, empty],
        [empty, empty, (1, 1, IDLE)],
        [(0, 0, SOLD_OUT), (0, 0, SOLD_OUT), (0, 1, ORDERING)],
        [(2, 2, SOLD_OUT), (0, 0, SOLD_OUT), (1, 1, IDLE)],
        [(0, 1, ORDERING), (0, 0, TIMED_OUT), empty],
    ] {
        let groups =
            ["a", "b", "c"].into_iter().zip(shape).map(|(name, (ready, target, up))| group(name, ready, target, up));
        let text = yaml(&groups.collect::<Vec<_>>());
        let (status, found) = (AutoscalerStatus::read(&text).expect(&text), diagnosis(Some(&text), 5, false));
        assert_eq!((status.time, &found.outage), (written(), &None));
        for (index, (ready, target, scale_up)) in shape.into_iter().enumerate() {
            let (stock, group) = (&found.stocks[index], &status.groups[index]);
            assert_eq!((stock.min, stock.max, stock.size, group.ready), (0, 7, target, ready));
            let cause = match scale_up {
                SOLD_OUT => Some("cannot grow: no server is left (resource_unavailable)"),
                TIMED_OUT => Some("Scale-up timed out after 15m2.5s"),
                _ => None,
            };
            let note =
                cause.map(|cause| Reason::PoolInBackoff.note(format!("pool {} is in backoff: {cause}", group.name)));
            assert_eq!(stock.unavailable, note);
        }
    }
}

#[test]
fn the_text_status_gives_sizes_backoff_and_health() {
    let found = diagnosis(Some(&text()), 5, false);
    assert_eq!(found.outage, None);
    assert!(found.stocks.iter().all(|stock| (stock.min, stock.max, stock.size) == (1, 7, 3)));
    assert_eq!(reasons(&found.findings), [Reason::PoolInBackoff, Reason::AutoscalerUnhealthy]);
    assert_eq!(found.stocks[2].unavailable, None);
}

#[test]
fn a_status_that_cannot_be_relied_on_is_an_outage_with_a_steady_message() {
    let running = yaml(&[group("a", 0, 0, IDLE)]);
    for (text, age, reason, words) in [
        (None, 0, Reason::StaleStatus, "is missing"),
        (Some(String::new()), 0, Reason::StaleStatus, "can read"),
        (Some("{[".into()), 0, Reason::StaleStatus, "can read"),
        (Some(text().replace("maxSize=7", "maxSize=x")), 0, Reason::StaleStatus, "can read"),
        (Some(running.clone()), 301, Reason::StaleStatus, "2027-03-04T08:00:00Z"),
        (Some(text()), 301, Reason::StaleStatus, "last written"),
        (
            Some(format!("time: {TIME}\nautoscalerStatus: Initializing\n")),
            0,
            Reason::AutoscalerUnhealthy,
            "initializing",
        ),
        (
            Some(format!("Cluster-autoscaler status at {TIME}:\nInitializing")),
            0,
            Reason::AutoscalerUnhealthy,
            "initializing",
        ),
        (Some(running.replacen("Healthy", "Unhealthy", 1)), 0, Reason::AutoscalerUnhealthy, "cluster unhealthy"),
        (Some(text().replacen("Healthy", "Unhealthy", 1)), 0, Reason::AutoscalerUnhealthy, "cluster unhealthy"),
    ] {
        let found = diagnosis(text.as_deref(), age, false);
        assert_eq!(found, diagnosis(text.as_deref(), age + 60, false));
        assert_eq!(found.stocks.len(), 3);
        assert!(found.outage.is_some_and(|note| note.reason == reason && note.message.contains(words)), "{text:?}");
    }
}

#[test]
fn an_unknown_pool_and_a_selector_that_misses_ready_nodes_are_found() {
    let found = diagnosis(Some(&yaml(&[group("b", 0, 1, ORDERING), group("a", 1, 1, IDLE)])), 0, true);
    assert_eq!(reasons(&found.findings), [Reason::NoScaleUp, Reason::UnknownPool]);
    assert!(found.stocks[2].unavailable.as_ref().unwrap().message.ends_with("[a, b]"));
}

#[test]
fn flags_are_read_in_any_spelling() {
    use Reason::{AutoscalerNotSeen, BalancingOn, PriorityExpanderOff};
    let env = [("ORDER".to_owned(), "priority".to_owned())];
    let read =
        |image, line: &str| AutoscalerFlags::of(image, &line.split('|').map(Into::into).collect::<Vec<_>>(), &env);
    for (line, expected) in [
        ("--expander=priority,least-waste", &[][..]),
        ("--expander|priority", &[]),
        ("--expander=random|-expander=$(ORDER)", &[]),
        ("sh|-c|exec /cluster-autoscaler \\\n --expander=\"priority\"", &[]),
        ("--v=4", &[PriorityExpanderOff]),
        ("--expander=random,priority", &[PriorityExpanderOff]),
        ("--expander=$(SECRET)", &[AutoscalerNotSeen]),
        ("--balance-similar-node-groups|--expander=priority", &[BalancingOn]),
        ("--balance_similar_node_groups=True", &[PriorityExpanderOff, BalancingOn]),
        ("--expander=priority|--balance-similar-node-groups=false", &[]),
    ] {
        let flags = read("example.test:5000/cluster-autoscaler:v1.34.0", line).unwrap();
        assert_eq!(reasons(&flags.findings()), expected, "{line}");
    }
    assert_eq!(read("example.test/cluster-autoscaler-operator:1", "tail|/log/cluster-autoscaler"), None);
    let renamed = read("mirror:1", "./cluster-autoscaler|--namespace|infra").unwrap();
    assert!(renamed.may_write("infra", "status") && !renamed.may_write("kube-system", "status"));
}

#[test]
fn patterns_are_escaped_and_anchored() {
    let pools = [("pool-1", 9), ("https://a.b/(c)", 50), ("it's\n#: x", 50)];
    let text = render(&[("work".into(), pools.map(|(name, priority)| (name.into(), priority)).into())].into());
    let levels: BTreeMap<u32, Vec<String>> = serde_saphyr::from_str(&text).unwrap();
    assert_eq!(levels[&9], ["^pool-1$"]);
    assert_eq!(levels[&50], [r"^https://a\.b/\(c\)$", r"^it\x{27}s\x{a}#: x$"]);
}

#[test]
fn only_those_that_act_change_their_entries() {
    let ledger = |rows: &[(&str, &str, u32)]| -> PrioritiesByScaler {
        rows.iter().map(|&(name, pool, priority)| (name.into(), [(pool.into(), priority)].into())).collect()
    };
    let policies = [
        policy("active", Mode::Active, &[("a", 9)]),
        policy("paused", Mode::Paused, &[("b", 9)]),
        policy("observing", Mode::Observe, &[("c", 9)]),
        policy("late", Mode::Active, &[("x", 9), ("y", 9)]),
    ];
    let mut all = vec![PoolOwner { name: "invalid", policy: None, here: false }];
    all.extend(policies.iter().map(|policy| PoolOwner { name: &policy.name, policy: Some(policy), here: true }));
    let before = ledger(&[("invalid", "x", 1), ("active", "a", 1), ("paused", "b", 1), ("deleted", "d", 1)]);
    let after = merge(&all, &before);
    assert_eq!(after, ledger(&[("invalid", "x", 1), ("active", "a", 9), ("paused", "b", 1)]));
    assert_eq!(merge(&all, &after), after);
    assert!(claimed(&policies[3], &all, &after).unwrap().message.contains("invalid has pool x"));
}
