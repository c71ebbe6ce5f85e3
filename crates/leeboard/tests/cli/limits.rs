//! Large and hostile input, with 1 GiB of address space.

use std::process::Command;

use serde_json::json;

use crate::check::{SCALER, check, finds};
use crate::import::{KEDA, refusal};

/// The exit status, which is `None` after an abort, and all that was printed. The file's path is the last argument.
fn limited(args: &str, text: &str) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -v 1048576 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_leeboard")]);
    let output = shell.args(args.split(' ')).arg(file.path()).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[track_caller]
fn says(args: &str, text: &str, status: i32, expected: &str) {
    let (code, said) = limited(args, text);
    assert!(code == Some(status) && said.contains(expected), "{code:?}: {said:.500}");
}

#[test]
fn thirty_one_megabytes_of_joined_json_are_checked() {
    let object = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},"spec":{"containers":[{"name":"a"}]}}"#;
    let count = 31_000_000 / object.len();
    says("check", &object.repeat(count), 0, &format!("skipped: {count},"));
}

#[test]
fn a_hostile_file_is_refused_with_the_limit_that_it_breaks() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let bomb = format!("a0: &a0 lol\n{}", (1..12).map(level).collect::<String>());
    let long_aliases = format!("a: &a {}\nb: [{}]", "a".repeat(200_000), "*a, ".repeat(1000));
    let many_values = format!("a: &a [{}]\nb: [{}]", "0,".repeat(50_000), "*a, ".repeat(170));
    let large = json!({"kind": "PodScaler", "spec": vec![json!({"a": 0}); 60_000]});
    for (text, limit) in [
        (bomb, ":6: aliases make the document over 200 times as large"),
        (long_aliases, "128 MiB, with aliases expanded"),
        (many_values, "over 8000000 values"),
        ("a: &a [*a]".into(), "an anchor contains itself"),
        (format!("a: {}", "[".repeat(100_000)), "over 10000 levels deep"),
        ("- ".repeat(100_000), "over 10000 levels deep"),
        (format!("{}1{}", r#"{"a":"#.repeat(100_000), "}".repeat(100_000)), "over 10000 levels deep"),
        ("{}".repeat(1_000_001), "over 1000000 objects"),
        (" ".repeat(129 << 20), "larger than 128 MiB"),
        (large.to_string(), "has over 100000 values"),
    ] {
        says("check", &text, 1, limit);
    }
}

#[test]
fn a_deep_field_of_a_scaler_is_a_finding() {
    let deep = format!("{SCALER}  zones: {}1{}\n", "{a: ".repeat(9000), "}".repeat(9000));
    finds(&[&deep], 1, &["0:15: error: PodScaler/web: spec.zones.a: unknown field"]);
}

#[test]
fn findings_grow_no_faster_than_the_input() {
    let rival = |index| SCALER.replace("{name: web}", &format!("{{name: web-{index}}}")) + "---\n";
    let (status, found) = check(&[(0..40).map(rival).collect::<String>()]);
    assert_eq!((status, found.lines().count()), (0, 3 * 40));

    let long = "a".repeat(100_000);
    let unknown: String = (0..50).map(|index| format!("  field{index}: 1\n")).collect();
    let (_, found) = check(&[SCALER.replace("{name: web}", &format!("{{name: {long}}}")) + &unknown]);
    assert!(found.lines().count() == 51 && found.len() < long.len(), "{} bytes", found.len());
}

#[test]
fn import_refuses_what_multiplies_its_work() {
    let triggers = "  triggers:\n".to_owned() + &"    - {type: cpu}\n".repeat(300);
    let entries = "  secretTargetRef:\n".to_owned() + &"    - {}\n".repeat(11_000);
    let priorities = json!({
        "kind": "ConfigMap",
        "metadata": {"name": "cluster-autoscaler-priority-expander"},
        "data": {"priorities": format!("10: [{}]", "a, ".repeat(1001))},
    });
    for (text, limit) in [
        (KEDA.replace("  triggers:\n", &triggers), "spec.triggers: has over 256 items"),
        (KEDA.replace("  secretTargetRef:\n", &entries), "has over 10000 values"),
        (priorities.to_string(), "has over 1000 patterns"),
    ] {
        let said = refusal(&["import"], &text);
        assert!(said.contains(limit), "{said:.500}");
    }
}

#[test]
fn simulate_refuses_a_spec_that_asks_for_millions_of_pods() {
    let scaler = SCALER.replace("maxReplicas: 10", "maxReplicas: 2000000000");
    for (fields, limit) in [
        ("zones: {minReplicas: 10000000}", "minReplicas in spec.zones asks for over 20000 pods"),
        ("zones: {minReplicas: 2000000000}", "minReplicas in spec.zones"),
        ("zones: {overrides: [{name: zone-a, minReplicas: 10000000}]}", "minReplicas in spec.zones"),
        ("minReplicas: 10000000", "spec.minReplicas asks for over 20000 pods"),
        ("minReplicas: 20000\n  interval: 1s", "steps times its pods"),
        ("interval: 100ms\n  behavior: {scaleDown: {stabilizationWindowSeconds: 3600}}", "steps times its pods"),
    ] {
        says("simulate", &format!("{scaler}  {fields}\n"), 1, limit);
    }
}

#[test]
fn simulate_stops_a_policy_that_runs_away_from_the_load() {
    let scaler = SCALER.replace("maxReplicas: 10", "maxReplicas: 2000000000")
        + "  fallback: {after: 0s, replicas: 10000000}\n"
        + "  behavior: {scaleUp: {policies: [{type: Pods, value: 2000000000, periodSeconds: 1}]}}\n";
    // Readings this late count as missing, which starts the fallback.
    says("simulate --metric-delay 10m", &scaler, 1, "a policy reaches over 100000 pods");
}

#[test]
fn simulate_refuses_flags_and_traces_that_ask_for_too_much() {
    let years = |years: u32| format!("time,a\n2000-01-01T00:00:00Z,1\n{}-01-01T00:00:00Z,1\n", 2000 + years);
    let series = |count| format!(r#"{{"data": {{"result": [{}{{}}]}}}}"#, "{},".repeat(count));
    for (flags, trace, limit) in [
        ("--metric-delay 100000h --trace", years(14), "over 16000000 steps"),
        ("--metric-delay 100000h --trace", years(1), "--metric-delay is over 1000000 steps"),
        ("--mean-pods 15000 --trace", years(1), "steps times its pods"),
        ("--trace", years(1) + &",".repeat(100 << 20), "line 4: a row has over 1 MiB"),
        ("--trace", years(1) + &"\n".repeat(2 << 20) + "2002-01-01T00:00:00Z,1", "a row has over 1 MiB"),
        ("--trace", years(1).replace(",a", &format!(",{}", "a".repeat(2000))), "has over 1024 bytes"),
        ("--trace", series(17_000_000), "over 256 series"),
    ] {
        says(&format!("simulate {flags}"), &trace, 1, limit);
    }
}
