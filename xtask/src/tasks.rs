//! What each task does.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;
use crate::image::static_binary;
use crate::process::{built, cargo, not_started, path_with, read, root, run};
use crate::tools::{
    self, CONTROL_PLANE, HCLOUD, HELM, KAFKA, MOTO, POSTGRESQL, PROMETHEUS, PYTHON_LINTERS, RABBITMQ, REDIS,
    SHELLCHECK, ToolSet,
};

const DEMO_TOOLS: &[ToolSet] = &[CONTROL_PLANE, HELM];
const TEST_TOOLS: &[ToolSet] = &[CONTROL_PLANE, HCLOUD, HELM, KAFKA, MOTO, POSTGRESQL, PROMETHEUS, RABBITMQ, REDIS];
const LINT_TOOLS: &[ToolSet] = &[HCLOUD, KAFKA, PYTHON_LINTERS, SHELLCHECK];

const SHELL_SCRIPTS: &[&str] =
    &[".ci/run", "fuzz/instrument.sh", "testbed/install/cluster.sh", "testbed/install/test.sh"];

/// Each folder, and the interpreter that has the client whose types it is checked against.
const PYTHON_SOURCES: &[(&str, &str)] =
    &[("testbed/src/sources/kafka", "kafka-python"), ("testbed/src/providers/hetzner_client", "hcloud-python")];

/// Cluster tests mostly wait, so even two cores keep this many going.
const TEST_THREADS: &str = "4";

pub fn demo(args: &[&str]) -> Result {
    let path = path_with(&tools::install(DEMO_TOOLS)?)?;
    build(&["leeboard", "demo"])?;
    let mut demo = Command::new(built("demo")?);
    // The demo takes this process's place, so that after Ctrl-C the shell waits until it has cleaned up.
    let error = demo.args(args).env("PATH", path).exec();
    Err(not_started(&demo, &error))
}

/// Measures the binary that ships. The stand-ins are optimized too, or the HPA controller would wait for them.
pub fn bench(args: &[&str]) -> Result {
    let path = path_with(&tools::install(DEMO_TOOLS)?)?;
    static_binary("leeboard", "leeboard")?;
    let mut bench = Command::new(static_binary("testbed", "bench")?);
    let error = bench.args(args).env("PATH", path).exec();
    Err(not_started(&bench, &error))
}

pub fn test(args: &[&str]) -> Result {
    run(test_command()?.args(args))
}

/// `cargo test`, with the tools and the binary that the tests need.
pub fn test_command() -> Result<Command> {
    let path = path_with(&install_test_tools()?)?;
    build(&["leeboard"])?;
    let threads = env::var_os("RUST_TEST_THREADS").unwrap_or_else(|| TEST_THREADS.into());
    let mut command = cargo("test --workspace");
    command.env("PATH", path).env("RUST_TEST_THREADS", threads);
    Ok(command)
}

pub fn lint() -> Result {
    let bin = tools::install(LINT_TOOLS)?;
    run(&mut cargo("fmt --all --check"))?;
    run(Command::new(bin.join("shellcheck")).current_dir(root()).args(SHELL_SCRIPTS))?;
    for (folder, interpreter) in PYTHON_SOURCES {
        lint_python(&bin, folder, interpreter)?;
    }
    // Clippy links nothing, so any file will do in place of libFuzzer, which would take a C++ compiler to build.
    let mut clippy = cargo("clippy --workspace --all-targets --all-features -- --deny warnings");
    run(clippy.env("CUSTOM_LIBFUZZER_PATH", root().join("Cargo.toml")))?;
    // With all targets, a dev-dependency can switch on a feature that the product needs and does not ask for.
    run(&mut cargo("check --workspace"))
}

fn lint_python(bin: &Path, folder: &str, interpreter: &str) -> Result {
    let linter = |name: &str, args: &[&str]| {
        let mut command = Command::new(bin.join(name));
        command.current_dir(root()).args(args).arg(folder);
        command
    };
    run(&mut linter("ruff", &["format", "--check", "--no-cache"]))?;
    run(&mut linter("ruff", &["check", "--no-cache"]))?;
    let mut mypy = linter("mypy", &["--strict", "--cache-dir=/dev/null"]);
    run(mypy.arg("--python-executable").arg(bin.join(interpreter)))
}

pub fn crds() -> Result {
    build(&["leeboard"])?;
    let crds = read(Command::new(built("leeboard")?).arg("crds"))?;
    let folder = root().join("charts/leeboard/files");
    let file = folder.join("crds.yaml");
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&file, crds))
        .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    eprintln!("Wrote {}", file.display());
    Ok(())
}

pub fn tools() -> Result {
    println!("{}", install_test_tools()?.display());
    Ok(())
}

fn install_test_tools() -> Result<PathBuf> {
    let bin = tools::install(TEST_TOOLS)?;
    tools::install_nats()?;
    Ok(bin)
}

/// Selects the whole workspace, so that every task sees the same features and shares compiled dependencies.
fn build(binaries: &[&str]) -> Result {
    run(cargo("build --workspace").args(binaries.iter().flat_map(|name| ["--bin", name])))
}
