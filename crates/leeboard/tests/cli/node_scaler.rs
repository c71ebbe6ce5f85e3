use serde_json::{Value, json};

use crate::import::{imported, on_file, refusal};

const PRIORITIES: &str = include_str!("import/priorities.yaml");
const EXAMPLE: &str = include_str!("../../../../examples/node-pools.yaml");
const ALL: [&str; 4] =
    ["import", "--pool=worker-hel1:at=hel1", "--pool=worker-nbg1:at=nbg1,type=ccx33", "--pool=worker-fsn1:at=fsn1"];

fn config_map(priorities: &str) -> String {
    let metadata = json!({"name": "cluster-autoscaler-priority-expander"});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"priorities": priorities}})
        .to_string()
}

fn pools(args: &[&str], priorities: &str) -> (Value, String) {
    let (objects, notes) = imported(args, &config_map(priorities));
    (objects[0]["spec"]["pools"].clone(), notes)
}

#[test]
fn three_patterns_import_to_three_pools_and_the_handover_is_named() {
    let (objects, notes) = imported(&ALL, PRIORITIES);
    let spec = json!({
        "provider": {"type": "ClusterAutoscaler", "clusterAutoscaler": {"namespace": "autoscaler"}},
        "pools": [
            {"name": "worker-nbg1", "priority": 50, "nodeSelector": {"at": "nbg1", "type": "ccx33"}},
            {"name": "worker-fsn1", "priority": 50, "nodeSelector": {"at": "fsn1"}},
            {"name": "worker-hel1", "priority": 30, "nodeSelector": {"at": "hel1"}},
        ],
    });
    assert_eq!((&objects[0]["spec"], &objects[0]["metadata"]), (&spec, &json!({"name": "workers"})));
    assert!(notes.contains("-n autoscaler annotate configmap") && notes.contains("leeboard.dev/adopt=true"), "{notes}");
}

#[test]
fn each_pattern_that_lacks_a_pool_is_named() {
    let said = refusal(&["import", "--allow-lossy"], PRIORITIES);
    assert!(["nbg1", "fsn1", "hel1"].iter().all(|at| said.contains(&format!(".*{at} matches no --pool"))), "{said}");
    let said = refusal(&ALL[..3], PRIORITIES);
    assert!(said.contains("[50]: .*fsn1 matches no --pool") && !said.contains("nbg1"), "{said}");
}

#[test]
fn a_pattern_matches_anywhere_the_highest_level_wins_and_an_unmatched_pool_is_left_out() {
    let args = ["import", "--pool=https://cloud/pool-10", "--pool=pool-2", "--pool=gpu"];
    let (pools, notes) = pools(&args, "9: [pool]\n20: [pool-1]");
    assert_eq!(pools, json!([{"name": "https://cloud/pool-10", "priority": 20}, {"name": "pool-2", "priority": 9}]));
    assert!(notes.contains("--pool gpu: no pattern matches") && notes.contains("pool-2: has no labels"), "{notes}");
}

#[test]
fn levels_under_one_keep_their_order_unless_they_could_never_win() {
    let (pools, notes) = pools(&["import", "--pool=a", "--pool=b", "--pool=c"], "5: [a]\n-1: [b]\n-2: [c]");
    assert_eq!(pools, json!([{"name": "a", "priority": 7}, {"name": "b", "priority": 1}]));
    assert!(notes.contains("raised by 2") && notes.contains("[-2]: Cluster Autoscaler never picks"), "{notes}");
}

#[test]
fn broken_priorities_and_flags_are_refused() {
    for (priorities, cause) in [
        ("50: ['*nbg1']", "[50]: cannot read the regex *nbg1"),
        ("high: [a]", "maps whole numbers"),
        ("50: [a]\n50: [b]", "maps whole numbers"),
        ("", "maps whole numbers"),
        ("99999999999: [worker]", "priority"),
    ] {
        let said = refusal(&ALL, &config_map(priorities));
        assert!(said.contains(cause), "{said}");
    }
    assert!(refusal(&["import", "--pool=a", "--pool=a"], &config_map("1: [a]")).contains("given twice"));
    assert!(refusal(&ALL, include_str!("import/hpas.yaml")).contains("--pool needs"));
    for flag in ["a:b", "a=b", "a,b", ":k=v", "a:k=v,k=w", "a:k=no good"] {
        assert_eq!(on_file(&["import", "--pool", flag], PRIORITIES).status.code(), Some(2), "{flag}");
    }
}

#[test]
fn check_finds_a_node_scalers_mistakes() {
    for (from, to, status, finding) in [
        ("region: fsn1", "region: nbg1", 1, "would also be in pool worker-fsn1"),
        ("name: worker-fsn1", "name: worker-nbg1", 1, "spec.pools: has \"worker-nbg1\" twice"),
        ("priority: 30", "priority: 0", 1, "spec.pools[2].priority"),
        ("priority: 30", "priority: 50", 0, "nothing moves"),
        ("region: hel1", "region: hel 1", 0, "no node can have this label"),
        ("{name: workers}", "{name: workers, namespace: kube-system}", 0, "cluster-scoped"),
    ] {
        let output = on_file(&["check"], &EXAMPLE.replace(from, to));
        let said = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.code() == Some(status) && said.contains(finding), "{to}: {said}");
    }
}

#[test]
fn check_warns_of_pools_that_outgrow_one_placement_group() {
    let example = include_str!("../../../../examples/hetzner.yaml");
    for (group, max_nodes, warns) in [("spread", 4, true), ("spread", 3, false), ("role=worker", 4, false)] {
        let manifest = example
            .replace("sshKeys: [admin]", &format!("placementGroup: {group}"))
            .replace("maxNodes: 10", &format!("maxNodes: {max_nodes}"));
        let said = String::from_utf8(on_file(&["check"], &manifest).stdout).unwrap();
        assert_eq!(said.contains("holds 10 servers, and its pools may have 12"), warns, "{said}");
    }
}
