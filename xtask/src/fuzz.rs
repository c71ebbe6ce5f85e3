//! Running a target of the `fuzz` crate under libFuzzer, on stable Rust.

use std::fs;
use std::process::Command;

use crate::Result;
use crate::process::{built, cargo, root, run};

const TARGETS: [&str; 3] = ["manifests", "replies", "traces"];

/// Of a flag that is given twice, libFuzzer takes the last.
const DEFAULTS: [&str; 4] = ["-max_total_time=600", "-max_len=8192", "-timeout=20", "-print_final_stats=1"];

pub fn fuzz(target: &str, args: &[&str]) -> Result {
    if !TARGETS.contains(&target) {
        return Err(format!("there is no fuzz target {target}; use one of {}", TARGETS.join(", ")));
    }
    let mut build = cargo("build --workspace --features fuzz/libfuzzer --bin fuzzer");
    run(build.env("RUSTC_WORKSPACE_WRAPPER", root().join("fuzz/instrument.sh")))?;

    let folder = built("fuzzing")?.join(target);
    let corpus = folder.join("corpus");
    fs::create_dir_all(&corpus).map_err(|error| format!("{}: {error}", corpus.display()))?;
    let mut fuzzer = Command::new(built("fuzzer")?);
    fuzzer.env("LEEBOARD_FUZZ_TARGET", target).env("LEEBOARD_FUZZ_CORPUS", &corpus);
    fuzzer.args(DEFAULTS).arg(format!("-artifact_prefix={}/", folder.display())).args(args);
    // Given files in place of a corpus, libFuzzer runs each once.
    if args.iter().all(|arg| arg.starts_with('-')) {
        fuzzer.arg(corpus);
    }
    run(&mut fuzzer)
}
