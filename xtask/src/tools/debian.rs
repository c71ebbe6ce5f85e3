//! Unpacking a Debian package without root. Installing it would also start its service.

use std::fs;
use std::io::stderr;
use std::path::Path;
use std::process::Command;

use super::{allow_absent, at};
use crate::Result;
use crate::process::run;

/// Leaves the package's files under `prefix`, which appears only once it is whole.
pub fn unpack(package: &str, prefix: &Path) -> Result {
    let scratch = prefix.with_extension("partial");
    allow_absent(fs::remove_dir_all(&scratch)).and_then(|()| fs::create_dir_all(&scratch)).map_err(at(&scratch))?;

    run(Command::new("apt-get").args(["download", package]).current_dir(&scratch).stdout(stderr()))?;
    let archive = fs::read_dir(&scratch).map_err(at(&scratch))?.flatten().next();
    let archive = archive.ok_or_else(|| format!("apt-get downloaded nothing for {package}"))?;

    let unpacked = scratch.join("unpacked");
    run(Command::new("dpkg-deb").arg("--extract").arg(archive.path()).arg(&unpacked))?;
    allow_absent(fs::remove_dir_all(prefix)).and_then(|()| fs::rename(&unpacked, prefix)).map_err(at(prefix))?;
    fs::remove_dir_all(&scratch).map_err(at(&scratch))
}
