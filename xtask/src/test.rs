//! Runs the tests, and ends by naming those that did not run and repeating why any failed.

use std::collections::BTreeSet;
use std::env;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::Result;
use crate::process::{cargo, check, not_started, path_with, run};
use crate::tools::{
    self, ARGOCD, CLOUDS, CONTROL_PLANE, GRPC, HCLOUD, HELM, KAFKA, MOTO, NATS, POSTGRESQL, PROMETHEUS, RABBITMQ,
    REDIS, TINYPROXY, ToolSet,
};

const TOOLS: &[ToolSet] =
    &[ARGOCD, CLOUDS, CONTROL_PLANE, GRPC, HCLOUD, HELM, KAFKA, MOTO, POSTGRESQL, PROMETHEUS, RABBITMQ, REDIS];

/// Cluster tests mostly wait, so even two cores keep this many going.
const THREADS: &str = "4";

pub fn test(args: &[&str]) -> Result {
    let (kubernetes, args) = match args {
        ["--kubernetes", version, rest @ ..] => (Some(*version), rest),
        _ => (None, args),
    };
    let mut command = test_command(kubernetes)?;
    let mut child = command.args(args).stdout(Stdio::piped()).spawn().map_err(|error| not_started(&command, &error))?;

    let mut not_run = BTreeSet::from([
        "The install test and that of the packages: run `cargo xtask test-install` and `test-packages`".to_owned(),
    ]);
    let mut failures = Failures::default();
    for line in child
        .stdout
        .take()
        .into_iter()
        .flat_map(|output| BufReader::new(output).split(b'\n'))
        .map_while(|line| line.ok())
    {
        let line = String::from_utf8_lossy(&line);
        println!("{line}");
        not_run.extend(not_run_in(&line));
        failures.read(&line);
    }
    let status = child.wait().map_err(|error| not_started(&command, &error))?;

    if args.iter().any(|arg| *arg != "--no-fail-fast") {
        not_run.insert(format!("Whatever these arguments leave out: {}", args.join(" ")));
    } else if !status.success() && args.is_empty() {
        not_run.insert("The test programs after the one that failed: add --no-fail-fast".into());
    }
    println!("Not run:");
    not_run.iter().for_each(|line| println!("  {line}"));
    if !status.success() {
        println!("Failed:");
        failures.lines.iter().for_each(|line| println!("  {line}"));
    }
    check(&command, status)
}

/// Where each test panicked, and the first line of its message. A log that is cut short keeps its end.
#[derive(Default)]
struct Failures {
    lines: Vec<String>,
    is_message_next: bool,
}

impl Failures {
    fn read(&mut self, line: &str) {
        let is_panic = line.starts_with("thread '") && line.contains(" panicked at ");
        if is_panic || self.is_message_next {
            self.lines.push(line.into());
        }
        self.is_message_next = is_panic;
    }
}

/// What a line of the tests' output says was not run, and why. A test that skips by itself prints `SKIPPED: `.
fn not_run_in(line: &str) -> Option<String> {
    if let Some((_, notice)) = line.split_once("SKIPPED: ") {
        return Some(notice.into());
    }
    let (name, why) = line.strip_prefix("test ")?.split_once(" ... ignored")?;
    Some(format!("{name}: {}", why.strip_prefix(", ").unwrap_or("it is marked as ignored")))
}

/// `cargo test`, with the tools and the binary that the tests need.
pub fn test_command(kubernetes: Option<&str>) -> Result<Command> {
    let older = kubernetes.map(tools::install_kubernetes).transpose()?.flatten();
    let folders: Vec<_> = older.into_iter().chain([install_tools()?]).collect();
    // Its own tests make Cargo build the binary. `cargo build` would compile every crate again, with other features.
    run(&mut cargo("test --workspace --no-run --test cli"))?;

    let threads = env::var_os("RUST_TEST_THREADS").unwrap_or_else(|| THREADS.into());
    let mut command = cargo("test --workspace");
    command.env("PATH", path_with(&folders)?).env("RUST_TEST_THREADS", threads);
    Ok(command)
}

pub fn install_tools() -> Result<std::path::PathBuf> {
    let bin = tools::install(TOOLS)?;
    tools::install_from_debian(&NATS)?;
    tools::install_from_debian(&TINYPROXY)?;
    Ok(bin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_repeated_with_its_message() {
        let panic = ["thread 'zones::sizing' (7) panicked at scenario.rs:39:9:", "waited 60s for web"];
        let mut failures = Failures::default();
        for line in [&["--- pods"], &panic[..], &["stack backtrace:"]].concat() {
            failures.read(line);
        }
        assert_eq!(failures.lines, panic);
    }

    #[test]
    fn each_way_not_to_run_is_named_with_its_reason() {
        assert_eq!(
            not_run_in("test queues::pooler ... ignored, needs pgbouncer").unwrap(),
            "queues::pooler: needs pgbouncer"
        );
        assert_eq!(not_run_in("test slow ... ignored").unwrap(), "slow: it is marked as ignored");
        assert_eq!(not_run_in("test page ... SKIPPED: The page: no browser").unwrap(), "The page: no browser");
        assert_eq!(not_run_in("test an_odd_field_is_ignored ... ok"), None);
    }
}
