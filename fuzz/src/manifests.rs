//! A file of manifests, as `check`, `import` and `simulate` read it.

use jiff::Timestamp;
use leeboard::{check_bytes, import_bytes, manifests};
use leeboard_sim::Series;

use crate::{Target, assert_plain, fences, files, replay};

pub const TARGET: Target = Target { name: "manifests", run, seeds };

const PRIORITIES: &str = "cluster-autoscaler-priority-expander";
const POOLS: [&str; 3] = ["work-nbg1", "work-fsn1", "work-hel1:zone=hel1"];

fn run(input: &[u8]) -> bool {
    let (findings, summary) = check_bytes(input);
    findings.split('\n').for_each(assert_plain);
    let Ok(documents) = manifests::parse("input", input) else {
        assert!(summary.errors > 0, "check passes a file that it cannot parse");
        return false;
    };

    if summary.errors == 0 {
        let pod_scalers = documents.iter().filter(|document| document.kind() == "PodScaler");
        let scalers = pod_scalers.filter_map(|document| replay::scaler(&document.object().ok()?));
        scalers.for_each(|scaler| replay::replay(&scaler, &load()));
    }

    let has_priorities = documents.iter().any(|document| document.name() == PRIORITIES);
    let (notes, imported) = import_bytes(input, if has_priorities { &POOLS } else { &[] });
    notes.split('\n').for_each(assert_plain);
    if let Ok(imported) = &imported {
        imported.split(['\n', '\t']).for_each(assert_plain);
        let (findings, summary) = check_bytes(imported.as_bytes());
        assert!(summary.errors == 0, "check refuses what import wrote:\n{findings}\n{imported}");
    }
    imported.is_ok() || (summary.checked > 0 && summary.errors == 0)
}

/// Two zones, of which one becomes busy and the other idle.
fn load() -> [Series; 2] {
    let minute = |minute: i64| Timestamp::constant(60 * minute, 0);
    [("a", 3.0), ("b", 0.0)]
        .map(|(name, load)| Series { name: name.into(), points: vec![(minute(0), 1.0), (minute(2), load)] })
}

/// The whole objects among the examples, the manual's manifests and the tests of `import`, also as JSON.
fn seeds() -> Vec<Vec<u8>> {
    let kept = [files("examples"), files("crates/leeboard/tests/cli/import"), files("fuzz/seeds/manifests")];
    let texts = kept.into_iter().flatten().map(|(_, text)| text).chain(fences("yaml"));
    let mut seeds = Vec::new();
    for text in texts.filter(|text| run(text.as_bytes())) {
        let documents = manifests::parse("seed", text.as_bytes()).unwrap_or_default();
        let objects = documents.iter().filter_map(|document| document.object().ok());
        seeds.push(objects.map(|object| format!("{object}\n")).collect::<String>().into_bytes());
        seeds.push(text.into_bytes());
    }
    seeds
}
