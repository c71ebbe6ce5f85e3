//! Child processes and scratch folders that do not outlive this process, however it ends.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use tempfile::TempDir;

/// A shell that runs a clean-up once its standard input closes, which the kernel does even after a SIGKILL.
/// Dropping it calls the clean-up off.
struct Watchdog(Child);

impl Watchdog {
    fn arm(clean_up: &str, argument: impl AsRef<OsStr>) -> Result<Self> {
        let child = Command::new("sh")
            .args(["-c", &format!("read -r _; {clean_up}"), "watchdog"])
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of the Ctrl-C that it has to clean up after.
            .process_group(0)
            .spawn()?;
        Ok(Self(child))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A temporary folder.
pub(crate) struct Scratch {
    dir: TempDir,
    _watchdog: Watchdog,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("leeboard-testbed-").tempdir()?;
        // The pause lets the other watchdogs end the processes that write here.
        let watchdog = Watchdog::arm(r#"sleep 1; rm -rf -- "$1""#, dir.path())?;
        Ok(Self { dir, _watchdog: watchdog })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }
}

/// A child whose output goes to a log file. It is killed when dropped.
pub(crate) struct Process {
    child: Mutex<Child>,
    watchdog: Mutex<Option<Watchdog>>,
    log: PathBuf,
}

impl Process {
    pub fn spawn(command: &mut Command, log: PathBuf) -> Result<Self> {
        let file = File::options().create(true).append(true).open(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).process_group(0);
        let child = command.spawn().with_context(|| format!("starting {:?}", command.get_program()))?;
        let pid = child.id().to_string();
        let process = Self { child: Mutex::new(child), watchdog: Mutex::new(None), log };
        *process.watchdog.lock() = Some(Watchdog::arm(r#"kill -KILL "$1""#, pid)?);
        Ok(process)
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().id()
    }

    /// How it ended, if it has.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        let status = self.child.lock().try_wait().ok().flatten()?;
        // Its pid may now be given to another process.
        self.watchdog.lock().take();
        Some(status)
    }

    /// Sends a signal by name, such as `TERM`.
    pub fn signal(&self, name: &str) -> Result<()> {
        ensure!(self.exit_status().is_none(), "the process has ended already");
        let pid = self.pid().to_string();
        let status = Command::new("sh").args(["-c", r#"kill -s "$1" "$2""#, "signal", name, &pid]).status()?;
        ensure!(status.success(), "could not send SIG{name} to {pid}");
        Ok(())
    }

    pub fn log(&self) -> &Path {
        &self.log
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.get_mut().kill();
        self.watchdog.get_mut().take();
        let _ = self.child.get_mut().wait();
    }
}

/// The last lines of a log file.
pub(crate) fn tail(log: &Path, count: usize) -> String {
    let text = fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
