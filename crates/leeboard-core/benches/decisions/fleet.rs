//! One round of a FleetScaler, by the number of clusters.

use divan::{Bencher, black_box};
use leeboard_core::Mode;
use leeboard_core::fleet::{
    FleetDecision, FleetMember, FleetPolicy, MemberAutoscaler, MemberReading, MemberState, ReplicaBounds, decide,
};

use crate::{LONG_AGO, NOW, mins};

/// Every other cluster of a fleet at rest comes to want more than it may run, and the rest have room to give.
#[divan::bench(args = [10, 100])]
fn moving_bounds(bencher: Bencher, clusters: u32) {
    let limits = ReplicaBounds { min: 1, max: 1_000 };
    let policy = FleetPolicy {
        name: "shop/web".into(),
        mode: Mode::Active,
        bounds: ReplicaBounds { min: 10 * clusters, max: 100 * clusters },
        members: (0..clusters)
            .map(|n| FleetMember { name: format!("cluster-{n}"), weight: 1 + n % 3, limits })
            .collect(),
        step: ReplicaBounds { min: 5, max: 20 },
        cooldown: mins(1),
        reassign_after: None,
    };
    let mut seen = vec![MemberState { autoscaler: None, replicas: 30, wanted: Ok(30) }; clusters as usize];
    let member_readings = |seen: &[MemberState]| -> Vec<MemberReading> { seen.iter().cloned().map(Ok).collect() };
    let mut last = FleetDecision::default();
    for minute in 0..10 {
        let plan = decide(&policy, &member_readings(&seen), &last, LONG_AGO + mins(minute));
        for write in plan.writes {
            seen[write.member].autoscaler =
                Some(MemberAutoscaler { bounds: write.bounds, epoch: write.epoch, writer: None });
        }
        last = plan.decision;
    }
    seen.iter_mut().step_by(2).for_each(|busy| busy.wanted = Ok(160));
    let member_readings = member_readings(&seen);

    let round = || decide(&policy, black_box(&member_readings), &last, NOW);
    let plan = round();
    assert_eq!(plan.decision.round_at, Some(NOW));
    assert!(plan.writes.len() >= seen.len() / 2, "only {} members are written to", plan.writes.len());
    bencher.bench(round);
}
