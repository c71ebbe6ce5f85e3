//! One round of a PodScaler, by the number of pods.

use std::sync::Arc;

use divan::Bencher;
use jiff::SignedDuration;
use leeboard_core::pod::{Phase, Pod, Readiness, Requests};
use leeboard_core::replicas::*;
use leeboard_core::scale_in::{DeletionCost, RankPolicy, RemovalOrder, standing_cost};
use leeboard_core::zones::{Zone, ZonePolicy, ZoneState};
use leeboard_core::{Mode, Quantity};

use crate::{LONG_AGO, NOW, ZONES, mins};

const PODS: [u32; 3] = [10, 1_000, 10_000];

#[divan::bench(args = PODS)]
fn steady(bencher: Bencher, pods: u32) {
    bench(bencher, pods, None, 800, |plan| assert!(is_steady(plan) && plan.aim.is_none(), "{:#?}", plan.decision));
}

#[divan::bench(args = PODS)]
fn steady_in_zones(bencher: Bencher, pods: u32) {
    bench(bencher, pods, Some(ZonePolicy::default()), 800, |plan| {
        assert!(is_steady(plan) && plan.aim.is_some() && plan.decision.zones.len() == 3, "{:#?}", plan.decision);
    });
}

/// The load has halved, and a ranker tells which pods go.
#[divan::bench(args = PODS)]
fn scale_in_in_zones(bencher: Bencher, pods: u32) {
    bench(bencher, pods, Some(ZonePolicy::default()), 400, |plan| {
        let Some(Action::Scale { to, victims }) = &plan.action else { panic!("{:#?}", plan.decision) };
        assert!(*to <= pods * 6 / 10 && victims.len() as u32 == pods - to && !plan.costs.is_empty());
    });
}

fn is_steady(plan: &ReplicaPlan) -> bool {
    let ReplicaDecision { current, wanted, waiting, blocked, .. } = &plan.decision;
    wanted == current && waiting.is_none() && blocked.is_none() && plan.action.is_none() && plan.costs.is_empty()
}

/// One-core pods that each use `millicores`, under a target of 80%, with ten minutes of such rounds in memory.
fn bench(bencher: Bencher, replicas: u32, zones: Option<ZonePolicy>, millicores: i64, check: impl Fn(&ReplicaPlan)) {
    let target =
        MetricTarget::Utilization { percent: 80, of: ResourceRequest { resource: "cpu".into(), container: None } };
    let policy = ReplicaPolicy {
        name: "shop/web".into(),
        mode: Mode::Active,
        pause: None,
        interval: SignedDuration::from_secs(15),
        min: 1,
        max: 2 * replicas,
        metrics: vec![Metric { is_per_pod: true, is_cpu: true, ..Metric::new("cpu", target) }],
        behavior: Behavior::default(),
        ranking: RankPolicy { rankers: vec!["jobs".into()], ..RankPolicy::default() },
        fallback: None,
        headroom: None,
        scale_to_zero_after: mins(5),
        zones,
    };
    let pods = pods(replicas);
    let placed = pods.iter().zip(ZONES.into_iter().cycle()).map(|(pod, zone)| PodInZone { pod, zone: Some(zone) });
    let read = |value: &dyn Fn(u32) -> i64| {
        let sample = |index| Some(Sample::instant(Quantity::from_millis(value(index)), NOW));
        [Reading::Pods((0..replicas).map(sample).collect())]
    };
    let snapshot = ReplicaSnapshot {
        replicas,
        pods: &placed.collect::<Vec<_>>(),
        rolling: false,
        zones: &ZONES.map(|name| Zone { name: name.into(), state: ZoneState::Open, fallback: false }),
        unpinnable: None,
        readings: &read(&|_| millicores),
        ranks: Some(&read(&|index| (scatter(index) % 20).into())),
        order: RemovalOrder::ByCost,
        ordered: &[],
        draining: &[],
        surges: &[],
        rivals: &[],
        bridge_fault: None,
        reset_by: None,
    };
    let mut memory = ReplicaMemory::default();
    for rounds_ago in (1..=40).rev() {
        decide(&policy, &snapshot, &mut memory, NOW - policy.interval * rounds_ago);
    }
    check(&decide(&policy, &snapshot, &mut memory.clone(), NOW));
    bencher.with_inputs(|| memory.clone()).bench_refs(|memory| decide(&policy, &snapshot, memory, NOW));
}

/// Ten on each node. They share their requests and their nodes' names, as they do in the controller's cache.
fn pods(of: u32) -> Vec<Pod> {
    let containers = vec![("app".into(), vec![("cpu".into(), Quantity::ONE)])];
    let requests = Arc::new(Requests { containers, ..Requests::default() });
    let nodes: Vec<Arc<str>> = (0..3 * of.div_ceil(30)).map(|index| format!("node-{index}").into()).collect();
    let pod = |index: u32| Pod {
        name: format!("web-7c9f8d6b54-{:08x}", scatter(index)).into(),
        node: Some(nodes[index as usize % nodes.len()].clone()),
        phase: Phase::Running,
        readiness: Some(Readiness { ready: Some(true), since: LONG_AGO }),
        started: Some(LONG_AGO),
        requests: requests.clone(),
        cost: DeletionCost::Standing(standing_cost(index / 3 * 7_919 % of.div_ceil(3) + 1, of.div_ceil(3), 0)),
        ..Pod::default()
    };
    (0..of).map(pod).collect()
}

/// Keeps the input from being sorted already.
fn scatter(index: u32) -> u32 {
    index.wrapping_mul(2_654_435_761)
}
