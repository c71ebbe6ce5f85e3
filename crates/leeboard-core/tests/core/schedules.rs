//! Schedules follow the wall clock, whatever it does.

use jiff::Timestamp;
use leeboard_core::schedule::Schedule;
use proptest::prelude::Rng;

use crate::world::{mins, rng};

fn at(minute: &str) -> Timestamp {
    format!("{minute}:00Z").parse().unwrap()
}

fn berlin(start: &str, end: &str) -> Schedule {
    Schedule::new(start, end, "Europe/Berlin").unwrap()
}

/// Each minute, in UTC, at which the schedule opens or closes in the 24 hours from a time at which it is closed.
fn changes(schedule: &Schedule, from: &str) -> Vec<String> {
    let mut open = false;
    let minutes = (0..24 * 60).map(|minute| at(from) + mins(minute));
    let changes = minutes.filter(|now| std::mem::replace(&mut open, schedule.is_open(*now)) != open);
    changes.map(|now| now.strftime("%H:%M").to_string()).collect()
}

/// The eves of Berlin's changes. Both come at 01:00 UTC, and affect 02:00 to 03:00 on the wall.
const SPRING: &str = "2026-03-28T12:00";
const AUTUMN: &str = "2026-10-24T12:00";

#[test]
fn a_friday_night_window_runs_past_midnight_and_does_not_open_on_saturday() {
    let night = berlin("0 22 * * 5", "0 6 * * 6");
    assert_eq!(changes(&night, "2026-01-09T12:00"), ["21:00", "05:00"]);
    assert!(changes(&night, "2026-01-10T12:00").is_empty());
}

#[test]
fn a_night_is_an_hour_shorter_in_spring_and_longer_in_autumn() {
    let night = berlin("0 22 * * *", "0 6 * * *");
    assert_eq!(changes(&night, SPRING), ["21:00", "04:00"]);
    assert_eq!(changes(&night, AUTUMN), ["20:00", "05:00"]);
}

#[test]
fn a_skipped_time_counts_when_the_clocks_jump() {
    let starting = berlin("30 2 * * *", "0 6 * * *");
    assert_eq!(changes(&starting, SPRING), ["01:00", "04:00"]);
    assert_eq!(starting.next_start(at(SPRING)), Some(at("2026-03-29T01:00")));
    assert_eq!(changes(&berlin("0 22 * * *", "30 2 * * *"), SPRING), ["21:00", "01:00"]);
    assert!(changes(&berlin("10 2 * * *", "40 2 * * *"), SPRING).is_empty());
}

#[test]
fn a_repeated_time_counts_the_first_time_only() {
    let starting = berlin("30 2 * * *", "0 6 * * *");
    assert_eq!(changes(&starting, AUTUMN), ["00:30", "05:00"]);
    assert_eq!(starting.next_start(at("2026-10-25T01:10")), Some(at("2026-10-26T01:30")));
    assert_eq!(changes(&berlin("0 22 * * *", "30 2 * * *"), AUTUMN), ["20:00", "00:30"]);
    assert_eq!(changes(&berlin("10 2 * * *", "40 2 * * *"), AUTUMN), ["00:10", "00:40"]);
}

#[test]
fn an_end_that_fires_more_often_than_the_start_opens_nothing() {
    let weekdays = berlin("30 6 * * 1-5", "10 22 * * *");
    assert_eq!(changes(&weekdays, "2026-01-09T00:00"), ["05:30", "21:10"]);
    for weekend in ["2026-01-10T00:00", "2026-01-11T00:00"] {
        assert!(changes(&weekdays, weekend).is_empty(), "{weekend}");
    }
    // A start and an end that the clocks skip keep their order.
    assert!(changes(&berlin("10 2 * * 0", "40 2 * * *"), SPRING).is_empty());
}

#[test]
fn of_a_start_that_fires_every_minute_only_the_last_opens() {
    let spans = Schedule::new("* * * * 1-5", "* * * * 6", "UTC").unwrap();
    assert_eq!(changes(&spans, "2026-01-09T12:00"), ["23:59", "00:00"]);
}

#[test]
fn a_start_that_fires_together_with_an_end_opens() {
    let whole_weekdays = berlin("0 0 * * 1-5", "0 0 * * *");
    let is_open = |day| whole_weekdays.is_open(at(&format!("2026-01-{day}T12:00")));
    assert_eq!(["08", "09", "10", "11", "12"].map(is_open), [true, true, false, false, true]);
}

#[test]
fn a_start_on_each_of_the_last_possible_days_opens_on_the_last_day_alone() {
    let month_end = Schedule::new("0 8 28,29,30,31 * *", "0 20 1 * *", "UTC").unwrap();
    let noons = (0..120).map(|day| at("2028-01-02T12:00") + mins(24 * 60 * day));
    let open: Vec<_> =
        noons.filter(|noon| month_end.is_open(*noon)).map(|noon| noon.strftime("%m-%d").to_string()).collect();
    assert_eq!(open, ["01-31", "02-01", "02-29", "03-01", "03-31", "04-01", "04-30"]);
}

/// The first three starts after Thursday, 1 January 2026, 00:00 UTC.
fn starts(cron: &str) -> String {
    let schedule = Schedule::new(cron, "59 23 31 12 *", "UTC").unwrap_or_else(|error| panic!("{cron}: {error:?}"));
    let times = std::iter::successors(Some(at("2026-01-01T00:00")), |now| schedule.next_start(*now));
    times.skip(1).take(3).map(|time| time.strftime("%m-%d %H:%M").to_string()).collect::<Vec<_>>().join(", ")
}

#[test]
fn cron_means_what_it_does_in_keda() {
    let mondays = "01-05 08:00, 01-12 08:00, 01-19 08:00";
    let sundays = "01-04 08:00, 01-11 08:00, 01-18 08:00";
    let daily = "01-01 08:00, 01-02 08:00, 01-03 08:00";
    for (cron, expected) in [
        ("0/30 * * * *", "01-01 00:30, 01-01 01:00, 01-01 01:30"),
        ("0 0/2 * * *", "01-01 02:00, 01-01 04:00, 01-01 06:00"),
        ("5,50/5 8 * * *", "01-01 08:05, 01-01 08:50, 01-01 08:55"),
        ("0 8 10/20 * *", "01-10 08:00, 01-30 08:00, 02-10 08:00"),
        ("0 8 1 feb/5 *", "02-01 08:00, 07-01 08:00, 12-01 08:00"),
        // Monday, Wednesday and Friday. Sunday is day 0, and not day 7 as well.
        ("0 8 * * 1/2", "01-02 08:00, 01-05 08:00, 01-07 08:00"),
        ("0 8 * * Mon/2", "01-02 08:00, 01-05 08:00, 01-07 08:00"),
        ("0 8 * * SUN-SUN", sundays),
        ("?/20 ? ? ? ?", "01-01 00:20, 01-01 00:40, 01-01 01:00"),
        ("0/100000 +8 * * *", daily),
        ("00, 08 * *,1 *", daily),
        ("0 8 */1 * 1", mondays),
        ("0 8 15,* * 1", mondays),
        ("0 8 10 * */1", "01-10 08:00, 02-10 08:00, 03-10 08:00"),
        ("0 8 */10 * 1", "01-01 08:00, 01-05 08:00, 01-11 08:00"),
        ("0 8 10 * 1", "01-05 08:00, 01-10 08:00, 01-12 08:00"),
        ("CRON_TZ=Asia/Tokyo 0 17 * * *", daily),
        ("TZ=America/New_York  0 3 * * *", daily),
        ("TZ=Local 0 8 * * *", daily),
    ] {
        assert_eq!(starts(cron), expected, "{cron}");
    }
}

#[test]
fn cron_has_forms_that_keda_lacks() {
    for (cron, expected) in [
        ("@daily", "01-02 00:00, 01-03 00:00, 01-04 00:00"),
        ("0 8 L * *", "01-31 08:00, 02-28 08:00, 03-31 08:00"),
        ("0 8 LW * ?", "01-30 08:00, 02-27 08:00, 03-31 08:00"),
        ("0 8 3W * *", "01-02 08:00, 02-03 08:00, 03-03 08:00"),
        ("0 8 * * FRI#2", "01-09 08:00, 02-13 08:00, 03-13 08:00"),
        ("0 8 * * 1-2#1", "01-05 08:00, 01-06 08:00, 02-02 08:00"),
        ("0 8 * * 5L", "01-30 08:00, 02-27 08:00, 03-27 08:00"),
        ("0 8 * * 7", "01-04 08:00, 01-11 08:00, 01-18 08:00"),
        ("0 8 * * SAT-SUN", "01-03 08:00, 01-04 08:00, 01-10 08:00"),
        ("0 8 13 * +FRI", "02-13 08:00, 03-13 08:00, 11-13 08:00"),
    ] {
        assert_eq!(starts(cron), expected, "{cron}");
    }
}

#[test]
fn what_is_not_cron_is_refused() {
    let malformed = ["/5 * * * *", "0/0 * * * *", "60/5 * * * *", "0/5/5 * * * *", "0 8 *,32 * *", "0 9-8 * * *"];
    for cron in malformed.into_iter().chain(["TZ=Berlin 0 8 * * *", "TZ=UTC", "0 8 * *", "@every 1h", "é/é * * * *"])
    {
        assert_eq!(
            Schedule::new(cron, "0 18 * * *", "UTC").map(drop).map_err(|(field, _)| field),
            Err("start"),
            "{cron}"
        );
    }
}

#[test]
fn an_end_that_only_spells_the_start_differently_is_refused() {
    for end in ["31 * * * * ", "31 ? * * ?", "TZ=UTC 031 * * * *"] {
        assert_eq!(Schedule::new("31 * * * *", end, "UTC"), Err(("end", "must differ from start".into())), "{end}");
    }
}

#[test]
fn each_expression_may_have_a_time_zone_of_its_own() {
    let schedule = berlin("CRON_TZ=Asia/Tokyo 0 17 * * *", "0 12 * * *");
    assert_eq!(changes(&schedule, "2026-01-09T00:00"), ["08:00", "11:00"]);
}

#[test]
fn a_schedule_is_open_as_a_walk_through_its_firings_says() {
    let mut rng = rng(1);
    let mut draw = || {
        let mut below = |limit: u32| (rng.next_u32() % limit) as i8;
        let (first_hour, step, first_day) = (below(24), 1 + below(24), below(7));
        let days = first_day..=(first_day + below(7)).min(6);
        let cron = format!("0 {first_hour}/{step} * * {}-{}", days.start(), days.end());
        // The walk starts on a Sunday, at midnight.
        let fires = move |hour: i64| {
            let (day, hour) = ((hour / 24 % 7) as i8, (hour % 24) as i8);
            days.contains(&day) && hour >= first_hour && (hour - first_hour) % step == 0
        };
        (cron, fires)
    };
    for _ in 0..40 {
        let ((start, starts), (end, ends)) = (draw(), draw());
        let schedule = Schedule::new(&start, &end, "UTC").unwrap();
        for hour in 7 * 24..14 * 24 {
            let fires = |hour: &i64| starts(*hour) || ends(*hour);
            let (last, next) = ((0..=hour).rev().find(fires).unwrap(), (hour + 1..).find(fires).unwrap());
            for minute in [0, 59] {
                let now = at("2026-01-04T00:00") + mins(60 * hour + minute);
                assert_eq!(schedule.is_open(now), starts(last) && ends(next), "{start} to {end} at {now}");
            }
        }
    }
}
