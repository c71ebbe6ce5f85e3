//! A trace, as `simulate` reads it. The first byte of an input chooses the flags.

use std::sync::LazyLock;

use leeboard_api::pod_scaler::Scaler;
use leeboard_sim::example;
use leeboard_sim::trace::{self, DateOrder, Gaps, Options};

use crate::{Target, fences, files, replay};

pub const TARGET: Target = Target { name: "traces", run, seeds };

static SCALER: LazyLock<Scaler> = LazyLock::new(|| {
    let example = serde_json::from_str(example::MANIFEST).ok().and_then(|object| replay::scaler(&object));
    example.expect("the example is a valid PodScaler")
});

fn run(input: &[u8]) -> bool {
    let Some((&flags, file)) = input.split_first() else { return false };
    let is_set = |bit: u8| flags & (1 << bit) != 0;
    let options = Options {
        gaps: [Gaps::Refuse, Gaps::Hold, Gaps::Zero, Gaps::Zero][usize::from(flags % 4)],
        date_order: is_set(2).then_some(if is_set(3) { DateOrder::DayFirst } else { DateOrder::MonthFirst }),
        column: is_set(4).then(|| "a".to_owned()),
    };
    let Ok(read) = trace::read("input", file, is_set(5).then_some("zone"), &options) else { return false };

    for series in &read.series {
        assert!(series.points.is_sorted_by(|one, next| one.0 < next.0), "times are out of order: {series:?}");
        assert!(series.points.iter().all(|(_, load)| load.is_finite() && *load >= 0.0), "a load is odd: {series:?}");
    }
    if is_set(6) {
        replay::replay(&SCALER, &read.series);
    }
    true
}

/// Each file with gaps held, and with gaps read as zero and a replay.
fn seeds() -> Vec<Vec<u8>> {
    let texts = files("fuzz/seeds/traces").into_iter().map(|(_, text)| text).chain(fences("csv"));
    let seeds = texts.flat_map(|text| [0b1, 0b100_0010].map(|flags| [&[flags], text.as_bytes()].concat()));
    seeds.inspect(|seed| assert!(run(seed), "a seed is refused: {}", seed.escape_ascii())).collect()
}
