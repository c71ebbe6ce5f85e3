//! Which templates can be pinned, which zones they can use, and how long a pin is reserved.

use jiff::Timestamp;
use leeboard_core::Reason;
use leeboard_core::labels::{Labels, Selector, SelectorRequirement};
use leeboard_core::placement::{Node, NodeConstraints, NodeSelectorTerm, Taint, Toleration};
use leeboard_core::pod::Pin;
use leeboard_core::zones::ZoneState::{Dead, Open, Shut};
use leeboard_core::zones::{ClaimedVolume, PinReservations, PodScheduling, TopologySpread, ZonePolicy, survey};

use crate::world::secs;

const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";

#[test]
fn an_obstacle_names_what_fights_the_pin() {
    let spread = |key: &str, min_domains, ignores_node_affinity| PodScheduling {
        hard_spreads: vec![TopologySpread { key: key.into(), min_domains, ignores_node_affinity }],
        ..PodScheduling::default()
    };
    let affinity = |key: &str| PodScheduling { affinity_keys: vec![key.into()], ..PodScheduling::default() };
    for template in [PodScheduling::default(), spread(ZONE, 1, false), spread(HOST, 3, false), affinity(HOST)] {
        assert_eq!(template.obstacle(ZONE), None, "{template:?}");
    }
    for (template, named) in [
        (PodScheduling { names_node: true, ..PodScheduling::default() }, "nodeName"),
        (spread(ZONE, 2, false), "minDomains"),
        (spread(ZONE, 0, true), "nodeAffinityPolicy"),
        (spread(HOST, 0, true), HOST),
        (affinity(ZONE), "affinity"),
    ] {
        let note = template.obstacle(ZONE).expect(named);
        assert!(note.reason == Reason::CannotPin && note.message.contains(named), "{note}");
    }
}

#[test]
fn a_node_affinity_is_an_obstacle_past_a_thousand_entries_or_ten_thousand_values() {
    use leeboard_core::labels::SelectorRequirement;
    use leeboard_core::placement::{NodeConstraints, NodeSelectorTerm};

    // A term and its one expression are two entries.
    for (terms, values, is_obstacle) in [(500, 20, false), (501, 1, true), (1, 10_001, true)] {
        let hosts = SelectorRequirement { values: vec!["node".into(); values], ..SelectorRequirement::equal(HOST, "") };
        let terms = vec![NodeSelectorTerm { match_expressions: vec![hosts], match_fields: vec![] }; terms];
        let constraints = NodeConstraints { terms, ..NodeConstraints::default() };
        let note = PodScheduling { constraints, ..PodScheduling::default() }.obstacle(ZONE);
        assert_eq!(note.is_some_and(|note| note.message.contains("over 1000 entries or 10000 values")), is_obstacle);
    }
}

#[test]
fn a_shared_volume_is_an_obstacle_unless_a_node_in_each_zone_can_mount_it() {
    let in_zone = |zone| Node {
        labels: Labels::from_iter([(ZONE, zone), ("disk.example.com/zone", zone), ("region", "north")]),
        ..node(true, false)
    };
    // Zone c has no node yet.
    let policy = ZonePolicy { overrides: [("c".into(), ZonePolicy::default().each)].into(), ..ZonePolicy::default() };
    let (nodes, pods) = (["a", "b"].map(in_zone), NodeConstraints::default());
    let zones = survey(&policy, &pods, &nodes);
    let obstacle = |volume: ClaimedVolume| volume.obstacle("uploads", &policy, &pods, &zones, &nodes);
    let bound = |labels: &[(&str, &str)]| {
        let term = |&(key, value): &(&str, &str)| NodeSelectorTerm {
            match_expressions: vec![SelectorRequirement::equal(key, value)],
            ..NodeSelectorTerm::default()
        };
        ClaimedVolume::Bound { name: "disk".into(), node_affinity: labels.iter().map(term).collect() }
    };
    for volume in [bound(&[]), bound(&[("region", "north")]), bound(&[(ZONE, "a"), (ZONE, "b"), (ZONE, "c")])] {
        assert_eq!(obstacle(volume), None);
    }
    for (volume, named) in [
        (bound(&[(ZONE, "a")]), "no node in b"),
        (bound(&[("disk.example.com/zone", "b")]), "no node in a"),
        (bound(&[("disk.example.com/zone", "a"), ("disk.example.com/zone", "b")]), "no node in c"),
        (ClaimedVolume::Unknown("does not exist".into()), "uploads, which does not exist"),
    ] {
        let note = obstacle(volume).expect(named);
        assert!(note.reason == Reason::CannotPin && note.message.contains(named), "{note}");
    }
}

fn node(ready: bool, cordoned: bool) -> Node {
    Node { labels: Labels::from_iter([(ZONE, "a")]), ready, cordoned, ..Node::default() }
}

fn tainted(key: &str, effect: &str, ready: bool) -> Node {
    Node { taints: vec![Taint { key: key.into(), effect: effect.into(), ..Taint::default() }], ..node(ready, false) }
}

#[test]
fn a_zone_is_as_good_as_the_best_node_that_admits_the_pods() {
    let spot = Toleration { key: "spot".into(), operator: "Exists".into(), ..Toleration::default() };
    let pods = NodeConstraints { tolerations: vec![spot], ..NodeConstraints::default() };
    for (nodes, state) in [
        (vec![node(false, false), node(true, false), node(true, true)], Some(Open)),
        (vec![node(false, false), node(true, true)], Some(Shut)),
        (vec![node(false, true)], Some(Dead)),
        (vec![tainted("node.kubernetes.io/unreachable", "NoExecute", false)], Some(Dead)),
        (vec![tainted("gpu", "NoSchedule", true), node(false, false)], Some(Dead)),
        (vec![tainted("gpu", "NoSchedule", true)], None),
        (vec![tainted("gpu", "PreferNoSchedule", true)], Some(Open)),
        (vec![tainted("spot", "NoSchedule", true)], Some(Open)),
        (vec![Node { ready: true, ..Node::default() }], None),
    ] {
        let states: Vec<_> = survey(&ZonePolicy::default(), &pods, &nodes).iter().map(|zone| zone.state).collect();
        assert_eq!(states, Vec::from_iter(state), "{nodes:?}");
    }
}

#[test]
fn an_override_opens_a_zone_with_no_node_unless_the_template_rules_it_out() {
    let mut policy = ZonePolicy::default();
    policy.overrides = ["a", "b"].map(|zone| (zone.to_owned(), policy.each)).into();
    let states = |pods: &NodeConstraints| -> Vec<_> {
        survey(&policy, pods, &[node(false, false)]).into_iter().map(|zone| (zone.name, zone.state)).collect()
    };
    assert_eq!(states(&NodeConstraints::default()), [("a".into(), Dead), ("b".into(), Open)]);
    let only_a =
        NodeConstraints { node_selector: Selector(vec![SelectorRequirement::equal(ZONE, "a")]), ..Default::default() };
    assert_eq!(states(&only_a), [("a".into(), Dead)]);
}

#[test]
fn a_reservation_ends_when_its_pod_appears_when_it_lapses_or_when_newer_ones_replace_it() {
    let start = Timestamp::constant(1_800_000_000, 0);
    let left_after = |change: &dyn Fn(&mut PinReservations)| {
        let mut reservations = PinReservations::default();
        for (ticket, zone) in (0..).zip(["a", "b", "c"]) {
            reservations.add(Pin { zone: zone.into(), ticket }, start + secs(ticket as i64));
        }
        change(&mut reservations);
        reservations.zones().collect::<String>()
    };
    for (ticket, left) in [(1, "ac"), (9, "abc")] {
        assert_eq!(left_after(&|all| all.redeem(ticket)), left);
    }
    for (elapsed, left) in [(9, "abc"), (10, "bc"), (12, "")] {
        assert_eq!(left_after(&|all| all.lapse(start + secs(elapsed))), left);
    }
    for (lacking, left) in [(0, ""), (2, "bc"), (5, "abc")] {
        assert_eq!(left_after(&|all| all.keep_newest(lacking)), left);
    }
}
