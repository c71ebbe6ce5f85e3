//! The reader of manifests beside kubectl's, which `cargo xtask test` puts on `PATH`.

use std::net::TcpListener;
use std::process::Command;

use serde_json::Value;

use crate::import::on_file;

const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";

fn yaml(fields: &str) -> String {
    format!("{HEAD}{fields}\n")
}

fn json(x: &str) -> String {
    format!(r#"{{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {{"name": "a"}}, "x": {x}}}"#)
}

/// What kubectl prints in the format `output` for the objects that it reads.
pub fn kubectl(text: &str, output: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    // `--local` asks no server. Should that change, it reaches only this one.
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = Command::new("kubectl");
    command.env("KUBECONFIG", "/dev/null").arg(format!("--server=http://{}", server.local_addr().unwrap()));
    command.args(["label", "--local", "seen=true", "-o", output, "-f"]).arg(file.path());
    let printed = command.output().expect("kubectl is not on PATH; use `cargo xtask test`");
    assert!(printed.status.success(), "{text:.300}: {}", String::from_utf8_lossy(&printed.stderr));
    String::from_utf8(printed.stdout).unwrap()
}

pub fn kubectl_objects(text: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(&kubectl(text, "json")).into_iter().map(Result::unwrap).collect()
}

#[test]
fn every_file_that_kubectl_takes_gives_the_same_number_of_objects() {
    let nested = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
    let anchors: String = (0..51_000).map(|index| format!("- &a{index} v\n- *a{index}\n")).collect();
    let cases = [
        ("one anchor, many aliases", yaml(&format!("b: &b v\nx:\n{}", "- *b\n".repeat(500)))),
        ("many anchors", yaml(&format!("x:\n{anchors}"))),
        ("many merges", yaml(&format!("b: &b {{p: 1}}\nx:\n{}", "- {<<: *b}\n".repeat(10_100)))),
        ("many comments", yaml(&format!("x:\n{}  - a", "  # comment\n".repeat(200)))),
        ("many documents", yaml("---").repeat(1500)),
        (
            "a long list",
            format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{}]}}"#, vec![json("1"); 2000].join(",")),
        ),
        ("deep brackets", yaml(&format!("x: {}", nested(9000)))),
        ("deep blocks", yaml(&format!("x:\n{}a", "- ".repeat(300)))),
        ("deep JSON", json(&nested(9000))),
        ("a long scalar", json(&format!("\"{}\"", "a".repeat(33 << 20)))),
        ("a long key", json(&format!(r#"{{"{}": 1}}"#, "k".repeat(2000)))),
        ("a repeated key", yaml("x: 1\nx: 2")),
        ("joined JSON", format!("\u{feff}{0}{0}\r\nnull\n{0}", json("1"))),
        ("JSON, then YAML", format!("{0}\n---\n{0}\n---\n{HEAD}", json("1"))),
        ("JSON, then YAML with no separator", format!("{}\n{HEAD}", json("1"))),
        ("half a surrogate pair", json(r#""\ud83d""#)),
        ("joined files from Windows", format!("\u{feff}{HEAD}---\n\u{feff}{HEAD}").replace('\n', "\r\n")),
        ("comments on separators", format!("{HEAD}--- # one\n{HEAD}---# two\n{HEAD}...\n")),
    ];
    let mut refused = Vec::new();
    for (name, text) in cases {
        let expected = format!("skipped: {}, errors: 0", kubectl(&text, "name").lines().count());
        let output = on_file(&["check"], &text);
        if !String::from_utf8_lossy(&output.stderr).contains(&expected) {
            refused.push(format!("{name}: {}", String::from_utf8_lossy(&output.stdout)));
        }
    }
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn values_mean_what_they_mean_to_kubectl() {
    let scalars = "y n Y yEs on OFF tRUE nULL Null ~ 010 0o10 0x1F 0X1f 0x+1 -0b11 1_000 1__0 _1 .5 +.5 1_0.5 25e-2 +1 \
        -0 1:30 2001-01-01 1e999 inf -inf nan Infinity = << 0.1e 0x 1.2.3 -9223372036854775808 500m";
    let cases = [
        yaml(&format!("x:\n{}", scalars.split(' ').map(|scalar| format!("- {scalar}\n")).collect::<String>())),
        yaml("x: {1: a, 1.5: b, 010: c, n: d, '<<': {e: f}}"),
        yaml("x: [!!str 1, !own 1, !!int '1', !!binary aGk=, !!null '', ! 1, !own {a: 1}, !!bool 'yes']"),
        yaml(
            "b: &b {p: 1, q: 1}\nc: &c {p: 2, r: 2}\nx: [{<<: *b, p: 3}, {p: 3, <<: *b}, {<<: [*b, *c]}, {<<: *b, <<: *c}]",
        ),
        yaml("b: &b 1\nc: &b k\nx:\n  *b : *b\n  s: |\n    ---\n    a\n  t: >-\n    a\n    b").replace('\n', "\r\n"),
        json(r#"["\ud83d\ude00 \/ \" \\", -1.5e-3, true, null, {}, [], {"\u0061": [0]}]"#),
    ];
    for text in cases.map(|case| case + "\n") {
        let ours = leeboard::manifests::parse("file", text.as_bytes()).unwrap()[0].object().unwrap();
        assert_eq!(ours["x"], kubectl_objects(&text)[0]["x"], "{text}");
    }
}
