//! What holds for any input, on cases drawn from a fixed seed.

use leeboard_core::apportion::{ShareClaim, apportion};
use leeboard_core::zones::ZoneState;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::world::{Source, World, cpu, mins, requests_per_pod};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn claims() -> impl Strategy<Value = Vec<ShareClaim>> {
    let weight = prop_oneof![0..4u64, 0..50_000_000u64, any::<u64>()];
    let room = prop_oneof![0..400u32, Just(u32::MAX)];
    let claim = (weight, prop_oneof![0..20u32, 0..300u32], room, 0..3u64)
        .prop_map(|(weight, floor, room, tie)| ShareClaim { weight, floor, ceiling: floor.saturating_add(room), tie });
    vec(claim, 1..6)
}

#[derive(Clone, Debug)]
struct Scenario {
    zones: Vec<ZoneCase>,
    min: u32,
    room: u32,
    total: Option<i64>,
    /// The scale-down window in minutes, if there is a `behavior` block.
    window: Option<i64>,
}

#[derive(Clone, Debug)]
struct ZoneCase {
    pods: u32,
    millicores: i64,
    min: u32,
    room: u32,
    weight: u32,
}

fn scenarios() -> impl Strategy<Value = Scenario> {
    let zone = (1..12u32, 0..12_000i64, 1..4u32, prop_oneof![0..12u32, Just(1000)], 0..4u32)
        .prop_map(|(pods, millicores, min, room, weight)| ZoneCase { pods, millicores, min, room, weight });
    let (total, window) = (proptest::option::of(0..4000i64), proptest::option::of(0..3i64));
    (vec(zone, 1..5), 1..25u32, prop_oneof![0..30u32, Just(200)], total, window)
        .prop_map(|(zones, min, room, total, window)| Scenario { zones, min, room, total, window })
}

impl Scenario {
    fn world(&self) -> World {
        let mut world = World::zoned(&self.zones.iter().map(|zone| zone.pods).collect::<Vec<_>>(), &[]);
        world.load = self.zones.iter().map(|zone| zone.millicores).collect();
        (world.policy.min, world.policy.max) = (self.min, self.min + self.room);
        for (name, zone) in ('a'..).zip(&self.zones) {
            let bounds = world.override_zone(&name.to_string());
            (bounds.min, bounds.max, bounds.weight) = (zone.min, zone.min + zone.room, zone.weight);
        }
        let total = self.total.map(|value| (requests_per_pod(100), Source::Total(value)));
        world.scale_on([(cpu(80), Source::Pods)].into_iter().chain(total));
        if let Some(window) = self.window {
            world.scale_down_after(mins(window));
        }
        world
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn shares_sum_to_the_total_and_respect_their_bounds(
        claims in claims(),
        total in prop_oneof![0..2000u32, any::<u32>()],
    ) {
        let shares = apportion(total, &claims);
        let floors: u32 = claims.iter().map(|claim| claim.floor).sum();
        let ceilings: u64 = claims.iter().map(|claim| u64::from(claim.ceiling)).sum();
        prop_assert_eq!(shares.iter().map(|share| u64::from(*share)).sum::<u64>(), ceilings.min(total.into()));
        for (share, claim) in shares.iter().zip(&claims) {
            let bounds = if floors <= total { claim.floor..=claim.ceiling } else { 0..=claim.floor };
            prop_assert!(bounds.contains(share), "{shares:?}");
        }
    }

    #[test]
    fn raising_the_total_shrinks_no_share(claims in claims(), far in 0..u32::MAX - 8) {
        // Past 256 seats over the floors, seats are no longer handed out one by one.
        let floors: u32 = claims.iter().map(|claim| claim.floor).sum();
        for start in [0, 252, floors.saturating_sub(4), floors + 252, far] {
            let series: Vec<_> = (start..start + 8).map(|total| apportion(total, &claims)).collect();
            for pair in series.windows(2) {
                prop_assert!(pair[0].iter().zip(&pair[1]).all(|(less, more)| less <= more), "{pair:?}");
            }
        }
    }

    #[test]
    fn planning_again_after_a_plan_is_carried_out_changes_nothing(scenario in scenarios()) {
        let mut world = scenario.world();
        // A move at `maxReplicas` takes a pod's start-up for each pod.
        world.run(mins(40));
        let (split, planned) = (world.split(), world.planned());
        prop_assert_eq!(&split, &planned);
        for _ in 0..24 {
            world.round();
            prop_assert_eq!((&world.plan.action, &world.plan.costs), (&None, &vec![]));
            prop_assert_eq!((&world.split(), &world.planned()), (&split, &planned));
        }
    }

    #[test]
    fn every_write_is_within_bounds_and_takes_no_zone_below_its_plan(scenario in scenarios()) {
        let mut world = scenario.world();
        for round in 0..60 {
            if round == 30 {
                world.load.rotate_left(1);
            }
            let before = world.workload.ready();
            world.round();
            prop_assert!((world.policy.min..=world.policy.max).contains(&world.workload.replicas));
            for ((before, after), planned) in before.into_iter().zip(world.workload.ready()).zip(world.planned()) {
                prop_assert!(after >= before.min(planned), "round {round}: {:?}", world.plan.decision.zones);
            }
        }
        prop_assert_eq!(world.seen.wrong_victims, 0);
    }

    #[test]
    fn a_restart_of_a_settled_workload_never_lowers_the_count(scenario in scenarios()) {
        let mut world = scenario.world();
        world.run(mins(20));
        let before = world.workload.replicas;
        world.restart();
        world.watch();
        world.run(mins(6));
        prop_assert!(world.seen.writes.iter().all(|count| *count >= before), "{before}: {:?}", world.seen.writes);
    }

    #[test]
    fn bounds_hold_through_full_and_dead_zones_and_the_plan_is_reached_afterwards(
        scenario in scenarios(),
        room in vec(prop_oneof![0..12u32, Just(u32::MAX)], 4),
        dead in 0..8usize,
        rolling in any::<bool>(),
    ) {
        let mut world = scenario.world();
        (world.workload.room, world.rolling) = (room, rolling);
        if dead < scenario.zones.len() {
            world.workload.kill_zone(dead, world.now);
        }
        world.run(mins(30));
        world.workload.room.fill(u32::MAX);
        world.workload.zones.iter_mut().for_each(|zone| zone.state = ZoneState::Open);
        world.rolling = false;
        world.run(mins(45));
        prop_assert!(world.seen.writes.iter().all(|count| (world.policy.min..=world.policy.max).contains(count)));
        prop_assert_eq!((world.workload.ready(), &world.plan.action), (world.planned(), &None));
    }
}
