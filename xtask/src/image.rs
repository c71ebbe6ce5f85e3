//! Builds the container image, with no daemon and no base image.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::process::{built, cargo, on_path, read, root, run};

pub const NAME: &str = concat!("localhost/leeboard:", env!("CARGO_PKG_VERSION"));
const MAX_BYTES: u64 = 30_000_000;
/// Where Debian and Fedora keep theirs.
const CA_ROOTS: [&str; 2] = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

/// Returns the path of the image's archive.
pub fn image() -> Result<PathBuf> {
    if !on_path("buildah") {
        return Err("the image is built with buildah; install it, on Debian with: apt-get install buildah".into());
    }
    let target = build_folder()?;
    let (folder, archive) = (target.join("container"), target.join("container/leeboard.tar"));
    let context = folder.join("context");
    let failed = |error: std::io::Error| format!("cannot fill {}: {error}", folder.display());
    if folder.exists() {
        fs::remove_dir_all(&folder).map_err(failed)?;
    }
    let roots = CA_ROOTS
        .iter()
        .map(Path::new)
        .find(|path| path.is_file())
        .ok_or("there are no CA roots; install ca-certificates")?;
    fs::create_dir_all(&context).map_err(failed)?;
    fs::copy(roots, context.join("ca-certificates.crt")).map_err(failed)?;
    fs::copy(static_binary("leeboard", "leeboard")?, context.join("leeboard")).map_err(failed)?;

    let buildah = |args: &[&str]| {
        let mut command = Command::new("buildah");
        command
            .args(["--storage-driver", "vfs", "--root"])
            .arg(folder.join("store"))
            .arg("--runroot")
            .arg(folder.join("run"))
            .args(args);
        command
    };
    run(buildah(&["bud", "--pull-never", "--isolation", "chroot", "--tag", NAME, "--file"])
        .arg(root().join("Containerfile"))
        .arg(&context))?;
    run(buildah(&["push", "--quiet", NAME]).arg(format!("docker-archive:{}:{NAME}", archive.display())))?;
    let bytes = fs::metadata(&archive).map_err(failed)?.len();
    eprintln!("Wrote {NAME} to {}: {:.1} MB, uncompressed", archive.display(), bytes as f64 / 1e6);
    if bytes > MAX_BYTES {
        return Err(format!("the image is over {} MB", MAX_BYTES / 1_000_000));
    }
    Ok(archive)
}

/// Builds one of a package's binaries as the image has it, and returns its path.
pub fn static_binary(package: &str, name: &str) -> Result<PathBuf> {
    // Naming the target keeps the flag away from build scripts and procedural macros, which cannot be static.
    let host = read(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let mut build = cargo(&format!("build --locked --profile image --package {package} --bin {name} --target"));
    run(build.arg(host.trim()).env("RUSTFLAGS", "-C target-feature=+crt-static"))?;
    Ok(build_folder()?.join(host.trim()).join("image").join(name))
}

fn build_folder() -> Result<PathBuf> {
    Ok(built("leeboard")?.ancestors().nth(2).ok_or("cannot find the build folder")?.to_owned())
}
