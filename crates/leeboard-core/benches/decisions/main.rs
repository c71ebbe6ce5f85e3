//! Times one decision of each kind. Each benchmark first checks that its plan is the one that its name claims.

mod admission;
mod fleet;
mod nodes;
mod replicas;

use jiff::{SignedDuration, Timestamp};
use leeboard_core::placement::Node;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const LONG_AGO: Timestamp = Timestamp::constant(1_800_000_000 - 3_600, 0);
const ZONES: [&str; 3] = ["nbg1", "fsn1", "hel1"];

fn main() {
    divan::main();
}

fn mins(minutes: i64) -> SignedDuration {
    SignedDuration::from_mins(minutes)
}

/// Nodes take turns among the zones, each of which is a pool. They have a real node's labels, since lookups scan those.
fn node(index: usize) -> Node {
    let zone = ZONES[index % ZONES.len()];
    let name = format!("{zone}-{index:012x}");
    let labels = [
        ("beta.kubernetes.io/arch", "amd64"),
        ("beta.kubernetes.io/instance-type", "ccx43"),
        ("beta.kubernetes.io/os", "linux"),
        ("csi.hetzner.cloud/location", zone),
        ("failure-domain.beta.kubernetes.io/region", zone),
        ("failure-domain.beta.kubernetes.io/zone", zone),
        ("kubernetes.io/arch", "amd64"),
        ("kubernetes.io/hostname", &name),
        ("kubernetes.io/os", "linux"),
        ("node.kubernetes.io/instance-type", "ccx43"),
        ("pool", zone),
        ("topology.kubernetes.io/region", zone),
        ("topology.kubernetes.io/zone", zone),
    ];
    Node { name: name.as_str().into(), labels: labels.into_iter().collect(), ready: true, ..Node::default() }
}
