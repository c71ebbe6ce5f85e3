//! Seeded fleets under lost and late writes, lagging autoscalers, hub crashes and partitions.

use jiff::SignedDuration;
use leeboard_core::apportion::tie;
use leeboard_core::fleet::ReplicaBounds;

use crate::fleet_world::{Fleet, Sent};

/// Rolls numbers under a given bound.
pub fn dice(seed: u32) -> impl FnMut(u32) -> u32 {
    let mut state = u64::from(seed);
    move |sides| {
        state = tie("fleet", &state.to_string());
        (state % u64::from(sides)) as u32
    }
}

fn any_fleet(roll: &mut impl FnMut(u32) -> u32) -> Fleet {
    let weights: Vec<u32> = (0..2 + roll(4)).map(|_| roll(5)).collect();
    let max = 20 + roll(40);
    let mut fleet = Fleet::new([roll(10), roll(max), max - roll(3)][roll(3) as usize], max, &weights);
    for member in &mut fleet.policy.members[1..] {
        member.limits = ReplicaBounds { min: 1 + roll(3), max: 4 + roll(60) };
    }
    fleet.policy.cooldown = SignedDuration::from_secs(roll(6).into());
    if roll(2) == 0 {
        fleet.policy.step = ReplicaBounds { min: 1 + roll(4), max: 1 + roll(4) };
    }
    fleet
}

fn simulate(seed: u32) -> usize {
    let mut roll = dice(seed);
    let mut fleet = any_fleet(&mut roll);
    let ReplicaBounds { min, max } = fleet.policy.bounds;
    let (mut in_flight, mut down_until, mut rounds) = (Vec::<(u32, Sent)>::new(), 0, 0);
    fleet.run(10).watch();
    for second in 0..600 {
        for cluster in &mut fleet.clusters {
            cluster.load = if roll(15) == 0 { [roll(5), roll(max)][roll(2) as usize] } else { cluster.load };
            cluster.cut_off ^= roll(if cluster.cut_off { 15 } else { 80 }) == 0;
            cluster.no_metrics ^= roll(if cluster.no_metrics { 10 } else { 80 }) == 0;
            cluster.stalled = roll(3) > 0;
            // An autoscaler's own status writes change the version too.
            cluster.version += u64::from(roll(20) == 0);
        }
        if second >= down_until {
            let round = fleet.stored.round_at;
            for sent in fleet.plan() {
                match roll(10) {
                    _ if second < down_until => {}
                    0 => down_until = second + 1 + roll(10),
                    1 => {}
                    2..=4 => in_flight.push((second + roll(40), sent)),
                    _ => fleet.land(sent),
                }
            }
            rounds += usize::from(fleet.stored.round_at != round);
        }
        in_flight.extract_if(.., |(due, _)| *due <= second).for_each(|(_, sent)| fleet.land(sent));
        fleet.scale();
        for (cluster, member) in fleet.clusters.iter().zip(&fleet.policy.members) {
            let (bounds, limits) = (cluster.bounds(), member.limits);
            assert!([limits.min, bounds.min, bounds.max, limits.max].is_sorted(), "seed {seed}: {bounds:?}");
        }
        let could_run: u32 = fleet.clusters.iter().map(|cluster| cluster.replicas.max(cluster.bounds().max)).sum();
        assert!(could_run <= max, "seed {seed}, second {second}: {fleet:?}");
        assert!(min == max || fleet.lowest_min >= min, "seed {seed}, second {second}: {fleet:?}");
    }

    for cluster in &mut fleet.clusters {
        (cluster.cut_off, cluster.no_metrics, cluster.stalled) = (false, false, false);
    }
    in_flight.into_iter().for_each(|(_, sent)| fleet.land(sent));
    fleet.run(400).watch();
    fleet.run(30);
    assert_eq!(fleet.writes, 0, "seed {seed} never settles: {fleet:?}");
    assert!(fleet.mins().iter().sum::<u32>() >= min, "seed {seed}: {fleet:?}");
    let members = fleet.clusters.iter().zip(&fleet.policy.members);
    let needs: Vec<u32> = members.map(|(cluster, m)| cluster.load.clamp(m.limits.min, m.limits.max)).collect();
    let is_served = needs.iter().zip(fleet.replicas()).all(|(need, replicas)| *need <= replicas);
    assert!(is_served || needs.iter().sum::<u32>() > max, "seed {seed} leaves a member short: {fleet:?}");
    rounds
}

#[test]
fn faults_never_break_a_limit_and_the_fleet_settles_once_they_stop() {
    let rounds: usize = (0..200).map(simulate).sum();
    assert!(rounds > 5000, "only {rounds} rounds moved a bound");
}
