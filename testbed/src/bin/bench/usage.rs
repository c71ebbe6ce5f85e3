//! What a process has used, from `/proc`.

use std::fs;

use anyhow::{Context, Result};

pub const MIB: f64 = (1 << 20) as f64;

/// In bytes.
#[derive(Clone, Copy)]
pub struct Memory {
    pub resident: f64,
    /// The part that no file backs, so that the kernel cannot drop it.
    pub anonymous: f64,
    /// The most that was resident since the process started.
    pub peak: f64,
}

pub fn memory(pid: u32) -> Result<Memory> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let bytes = |field: &str| {
        let text = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
        anyhow::Ok(text.with_context(|| format!("process {pid} has no {field}"))?.trim().parse::<f64>()? * 1024.0)
    };
    Ok(Memory { resident: bytes("VmRSS:")?, anonymous: bytes("RssAnon:")?, peak: bytes("VmHWM:")? })
}

/// User and system time together, of all threads that it has or had.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid.try_into()?))?;
    Ok(std::time::Duration::from(clock.now()?).as_secs_f64())
}
