//! To zero only on evidence, and back whenever there is work.

use leeboard_core::replicas::{Fallback, Metric, MetricTarget, Pause, RateLimitChoice, Reading, Sample};
use leeboard_core::schedule::Schedule;
use leeboard_core::{Mode, Quantity, Reason};

use crate::world::{Source, World, cpu, mins, requests_per_pod, total_cpu};

/// Three pods with no work, without zones and with them.
fn idle() -> [World; 2] {
    [World::plain(3, 0.0), World::zoned(&[1, 1, 1], &[0.0; 3])].map(|mut world| {
        world.policy.min = 0;
        world.scale_on([(requests_per_pod(100), Source::Total(0))]);
        world
    })
}

fn asleep() -> [World; 2] {
    idle().map(|mut world| {
        assert_eq!(after(&mut world, Source::Total(0), 6), 0);
        world
    })
}

/// The count after the first metric has come from this source for some minutes.
fn after(world: &mut World, source: Source, minutes: i64) -> u32 {
    world.sources[0] = source;
    world.run(mins(minutes));
    world.workload.replicas
}

#[test]
fn it_sleeps_after_the_idle_time_and_wakes_across_a_restart() {
    for mut world in idle() {
        assert_eq!((after(&mut world, Source::Total(0), 5), world.reason()), (3, Reason::WaitingToSleep));
        assert_eq!((after(&mut world, Source::Total(0), 1), world.reason()), (0, Reason::Idle));
        world.restart();
        assert_eq!(after(&mut world, Source::Total(0), 10), 0);
        assert_eq!(after(&mut world, Source::Total(600), 2), 6);
    }
}

#[test]
fn work_a_failure_a_restart_a_gap_or_a_pause_starts_the_idle_time_again() {
    let interruptions: [fn(&mut World); 6] = [
        |world| _ = after(world, Source::Total(1), 1),
        |world| _ = after(world, Source::Failing, 30),
        |world| _ = after(world, Source::Empty, 30),
        World::restart,
        |world| world.advance(mins(30)),
        |world| {
            world.policy.mode = Mode::Paused;
            world.run(mins(30));
            world.policy.mode = Mode::Active;
        },
    ];
    for (index, interrupt) in interruptions.into_iter().enumerate() {
        for mut world in idle() {
            world.run(mins(4));
            interrupt(&mut world);
            assert_ne!(after(&mut world, Source::Total(0), 4), 0, "interruption {index}");
            assert_eq!(after(&mut world, Source::Total(0), 2), 0, "interruption {index}");
        }
    }
}

#[test]
fn a_workload_that_is_woken_by_hand_gets_the_full_idle_time() {
    for mut world in asleep() {
        world.scale_by_hand(3);
        assert_eq!(after(&mut world, Source::Total(0), 4), 3);
        assert_eq!(after(&mut world, Source::Total(0), 2), 0);
    }
}

#[test]
fn only_a_reading_above_the_activation_wakes_whatever_the_target() {
    let level = Metric::new("age", MetricTarget::Value(Quantity::whole(100)));
    for metric in [requests_per_pod(100), level, total_cpu(80)] {
        for mut world in asleep() {
            world.policy.metrics = vec![Metric { activation: Quantity::whole(5), ..metric.clone() }];
            assert_eq!(after(&mut world, Source::Total(5), 10), 0);
            assert_ne!(after(&mut world, Source::Total(6), 1), 0, "{}", metric.name);
        }
    }
}

#[test]
fn an_open_schedule_wakes_whatever_its_activation() {
    for mut world in asleep() {
        // The model's clock starts at 08:00 UTC.
        let target = MetricTarget::Schedule(Schedule::new("30 8 * * *", "0 9 * * *", "UTC").unwrap().into(), 6);
        let metric = Metric { activation: Quantity::whole(10), ..Metric::new("schedule", target) };
        world.policy.metrics = vec![metric];
        assert_eq!([20, 10, 30].map(|minutes| after(&mut world, Source::Fixed(Reading::None), minutes)), [0, 6, 0]);
    }
}

#[test]
fn a_failing_metric_leaves_it_at_zero_until_fallback_or_another_metric_wakes_it() {
    for mut world in asleep() {
        assert_eq!((after(&mut world, Source::Failing, 10), world.reason()), (0, Reason::SourceFailed));
        world.policy.fallback = Some(Fallback { after: mins(2), replicas: 6 });
        assert_eq!(after(&mut world, Source::Failing, 3), 6);
    }
    for mut world in asleep() {
        world.scale_on([(cpu(80), Source::Failing), (requests_per_pod(100), Source::Total(600))]);
        assert_eq!(after(&mut world, Source::Failing, 2), 6);
    }
}

#[test]
fn one_zones_work_wakes_that_zone_alone() {
    let [_, mut world] = asleep();
    world.zone_policy().each.min = 0;
    after(&mut world, Source::Zones(vec![Some(0), Some(300), None]), 2);
    assert_eq!(world.split(), [0, 3, 0]);
}

#[test]
fn without_pinning_one_zones_failure_does_not_keep_it_at_zero() {
    let [_, mut world] = asleep();
    world.unpinnable = Some(Reason::CannotPin.note("it is a StatefulSet"));
    let busy = Ok(Sample::instant(Quantity::whole(300), world.now));
    let zones = [("a".into(), Err(Reason::SourceFailed.note("down"))), ("b".into(), busy)];
    assert_eq!(after(&mut world, Source::Fixed(Reading::Zones(zones.into())), 1), 3);
}

#[test]
fn no_value_anywhere_is_not_idleness_when_all_pods_are_in_a_dead_zone() {
    let mut world = World::zoned(&[3, 0, 0], &[0.0; 3]);
    (world.policy.min, world.policy.scale_to_zero_after) = (0, mins(0));
    world.scale_on([(requests_per_pod(100), Source::Zones(vec![None; 3]))]);
    world.workload.kill_zone(0, world.now);
    world.run(mins(10));
    assert!(!world.seen.writes.contains(&0), "{:?}", world.seen.writes);
}

#[test]
fn whatever_forbids_scale_in_forbids_sleep_but_not_waking() {
    let forbids: [fn(&mut World); 2] = [
        |world| world.policy.pause = Some(Pause::ScaleIn),
        |world| {
            (world.policy.behavior.implicit, world.policy.behavior.down.select) = (false, RateLimitChoice::Disabled)
        },
    ];
    for forbid in forbids {
        for (mut awake, mut asleep) in idle().into_iter().zip(asleep()) {
            forbid(&mut awake);
            forbid(&mut asleep);
            assert_eq!(after(&mut awake, Source::Total(0), 20), 3);
            assert_eq!(after(&mut asleep, Source::Total(0), 5), 0);
            assert_eq!(after(&mut asleep, Source::Total(600), 2), 6);
        }
    }
}

#[test]
fn paused_scale_out_lets_it_sleep_and_does_not_wake_it() {
    for mut world in idle() {
        world.policy.pause = Some(Pause::ScaleOut);
        assert_eq!(after(&mut world, Source::Total(0), 6), 0);
        assert_eq!((after(&mut world, Source::Total(600), 10), world.reason()), (0, Reason::PausedScaleOut));
        world.policy.min = 2;
        assert_eq!((after(&mut world, Source::Total(600), 10), world.reason()), (0, Reason::PausedScaleOut));
        world.policy.pause = None;
        assert_eq!(after(&mut world, Source::Total(600), 2), 6);
    }
}

#[test]
fn disabled_scale_out_still_wakes_it_to_one_pod() {
    for mut world in asleep() {
        (world.policy.behavior.implicit, world.policy.behavior.up.select) = (false, RateLimitChoice::Disabled);
        assert_eq!(after(&mut world, Source::Total(600), 10), 1);
    }
}

#[test]
fn a_pause_at_a_count_overrides_both_idleness_and_work() {
    for mut world in asleep() {
        world.policy.pause = Some(Pause::At(3));
        assert_eq!(after(&mut world, Source::Total(0), 20), 3);
        world.policy.pause = Some(Pause::At(0));
        assert_eq!(after(&mut world, Source::Total(600), 5), 0);
        world.policy.pause = None;
        assert_eq!(after(&mut world, Source::Total(600), 2), 6);
    }
}

#[test]
fn raising_the_minimum_wakes_it_even_after_a_restart() {
    for mut world in asleep() {
        world.restart();
        world.policy.min = 3;
        assert_eq!(after(&mut world, Source::Total(0), 1), 3);
    }
}

/// Idle, and at a zero that was there before the PodScaler.
fn found_at_zero() -> [World; 2] {
    idle().map(|mut world| {
        world.scale_by_hand(0);
        world
    })
}

#[test]
fn a_zero_that_the_policy_agreed_with_ends_when_the_policy_changes() {
    let agreements: [fn(&mut World); 6] = [
        |_| {},
        |world| (world.policy.min, world.policy.pause) = (2, Some(Pause::At(0))),
        |world| (world.sources[0], world.policy.pause) = (Source::Total(600), Some(Pause::ScaleOut)),
        |world| world.sources[0] = Source::Failing,
        |world| world.policy.mode = Mode::Observe,
        |world| world.policy.mode = Mode::Paused,
    ];
    for (index, agree) in agreements.into_iter().enumerate() {
        for mut world in found_at_zero() {
            agree(&mut world);
            world.run(mins(1));
            world.restart();
            (world.policy.min, world.policy.pause, world.policy.mode) = (3, None, Mode::Active);
            assert_eq!(after(&mut world, Source::Total(0), 1), 3, "agreement {index}");
        }
    }
}

#[test]
fn a_zero_that_the_policy_did_not_want_stays_a_stop_after_a_pause() {
    for (mode, pause) in [(Mode::Paused, None), (Mode::Observe, None), (Mode::Active, Some(Pause::ScaleOut))] {
        for mut world in found_at_zero() {
            (world.policy.min, world.policy.mode, world.policy.pause) = (2, mode, pause);
            world.run(mins(10));
            (world.policy.mode, world.policy.pause) = (Mode::Active, None);
            assert_eq!((after(&mut world, Source::Total(600), 5), world.reason()), (0, Reason::ScalingDisabled));
        }
    }
}

#[test]
fn a_waking_write_that_is_lost_is_made_again() {
    for mut world in asleep() {
        world.policy.min = 3;
        let plan = world.decide().clone();
        world.memory.maybe_carried_out(&world.policy, &plan, world.now);
        assert_eq!(after(&mut world, Source::Total(0), 1), 3);
    }
}

#[test]
fn the_last_pod_is_not_put_down_to_a_minimum_of_one() {
    let [mut world, _] = idle();
    world.scale_down_after(mins(0));
    assert_eq!(after(&mut world, Source::Total(0), 2), 1);
    let limit = &world.plan.decision.limits[0].message;
    assert_eq!(limit, "wants 0 replicas, and the last pod stays until the workload goes to sleep");
}
