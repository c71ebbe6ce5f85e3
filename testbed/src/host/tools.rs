//! Finding the programs that the testbed runs.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// A command for a tool on `PATH`.
pub(crate) fn tool(name: &str) -> Result<Command> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|dir| dir.join(name)).find(|file| file.is_file());
    found.map(isolated).with_context(|| {
        format!("{name} is not on PATH; `cargo xtask test` and `cargo xtask demo` install it and put it there")
    })
}

/// A command for `$LEEBOARD_BIN`, or else for the binary that Cargo built beside this executable.
pub(crate) fn leeboard() -> Result<Command> {
    let binary = match env::var_os("LEEBOARD_BIN") {
        Some(path) => PathBuf::from(path),
        None => {
            let mut dir = env::current_exe()?;
            dir.pop();
            if dir.ends_with("deps") {
                dir.pop();
            }
            dir.join("leeboard")
        }
    };
    ensure!(binary.is_file(), "{} is missing; run `cargo build --bin leeboard` or set LEEBOARD_BIN", binary.display());
    Ok(isolated(binary))
}

/// Keeps a child away from the user's cluster, AWS account, preferences and proxies.
fn isolated(program: PathBuf) -> Command {
    let mut command = Command::new(program);
    command.env("KUBECONFIG", "/dev/null").env("KUBERC", "off").env_remove("KUBERNETES_SERVICE_HOST");
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_")) {
        command.env_remove(name);
    }
    command.env("AWS_EC2_METADATA_DISABLED", "true");
    command.env("AWS_CONFIG_FILE", "/dev/null").env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
    for proxy in ["http_proxy", "https_proxy", "all_proxy"] {
        command.env_remove(proxy).env_remove(proxy.to_uppercase());
    }
    command
}

/// Runs a command to its end and returns its standard output. A failure carries its standard error.
pub(crate) async fn output(command: Command) -> Result<String> {
    let name = format!("{:?}", command.get_program());
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await?;
    ensure!(output.status.success(), "{name} failed ({}): {}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs a Leeboard command that needs no cluster, and returns its standard output.
pub async fn offline(args: &[&str]) -> Result<String> {
    let mut command = leeboard()?;
    command.args(args);
    output(command).await
}
