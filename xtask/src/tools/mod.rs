//! The cache of outside programs that tasks need.
//!
//! Each set has a conda prefix of its own in `sets/`, and `bin/` links to the programs that the sets name. Only
//! `bin/` goes on `PATH`, so a prefix's own `python` or `openssl` never hides the machine's.

mod conda;
mod debian;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::process::{on_path, run};

const PYPI: &str = "pypi:";

/// Packages from conda-forge that are installed together, and the programs wanted from them.
pub struct ToolSet {
    name: &'static str,
    /// `pypi:NAME` is one that conda-forge lacks, and that the set's own `pip` installs.
    packages: &'static [&'static str],
    /// `python as other` links to `python` under the name `other`.
    programs: &'static [&'static str],
}

pub const CONTROL_PLANE: ToolSet = ToolSet {
    name: "control-plane",
    packages: &["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd"],
    programs: &[
        "etcd",
        "kube-apiserver",
        "kube-controller-manager",
        "kube-scheduler",
        "kubectl",
        "kubelet",
        "kube-proxy",
    ],
};

pub const PROMETHEUS: ToolSet = ToolSet { name: "prometheus", packages: &["prometheus"], programs: &["prometheus"] };

pub const HELM: ToolSet = ToolSet { name: "helm", packages: &["kubernetes-helm"], programs: &["helm"] };

pub const COREDNS: ToolSet = ToolSet { name: "coredns", packages: &["coredns"], programs: &["coredns"] };

pub const MOTO: ToolSet = ToolSet { name: "moto", packages: &["moto=5.1.22"], programs: &["moto_server"] };

pub const REDIS: ToolSet =
    ToolSet { name: "redis", packages: &["redis-server=8.8"], programs: &["redis-server", "redis-cli"] };

pub const RABBITMQ: ToolSet =
    ToolSet { name: "rabbitmq", packages: &["rabbitmq-server=4.2"], programs: &["rabbitmq-server", "epmd"] };

pub const POSTGRESQL: ToolSet =
    ToolSet { name: "postgresql", packages: &["postgresql=18"], programs: &["postgres", "initdb", "psql"] };

pub const KAFKA: ToolSet =
    ToolSet { name: "kafka", packages: &["python-confluent-kafka=2.14"], programs: &["python as kafka-python"] };

pub const HCLOUD: ToolSet = ToolSet {
    name: "hcloud",
    packages: &["python=3.13", "pip", "pypi:hcloud==2.27.0"],
    programs: &["python as hcloud-python"],
};

pub const PYTHON_LINTERS: ToolSet =
    ToolSet { name: "python-linters", packages: &["ruff=0.16.9", "mypy=2.3.0"], programs: &["ruff", "mypy"] };

pub const SHELLCHECK: ToolSet =
    ToolSet { name: "shellcheck", packages: &["shellcheck=0.11"], programs: &["shellcheck"] };

/// Installs those of `sets` that the cache lacks, and returns the folder that holds their programs.
pub fn install(sets: &[ToolSet]) -> Result<PathBuf> {
    let cache = cache_folder()?;
    let bin = cache.join("bin");
    fs::create_dir_all(&bin).map_err(at(&bin))?;

    let _lock = lock(&cache)?;
    for set in sets {
        let prefix = cache.join("sets").join(set.name);
        set.install(&cache, &prefix)?;
        for (program, name) in set.links() {
            link(&prefix.join("bin").join(program), &bin.join(name))?;
        }
    }
    Ok(bin)
}

/// Adds `nats-server` to the folder that [`install`] has made, unless it is on `PATH`. conda-forge has no package of it.
pub fn install_nats() -> Result {
    const NATS: &str = "nats-server";
    if on_path(NATS) {
        return Ok(());
    }
    let cache = cache_folder()?;
    let _lock = lock(&cache)?;

    let prefix = cache.join("sets/nats");
    let program = prefix.join("usr/sbin").join(NATS);
    if !program.is_file() {
        eprintln!("Unpacking Debian's {NATS} into {}", prefix.display());
        let fix = "run `apt-get update` first, or put nats-server 2.9 or later on PATH";
        debian::unpack(NATS, &prefix).map_err(|error| format!("the tests need {NATS}, but {error}; {fix}"))?;
    }
    link(&program, &cache.join("bin").join(NATS))
}

/// Keeps other installs out of the cache until it is dropped.
fn lock(cache: &Path) -> Result<File> {
    let lock_file = cache.join("lock");
    let lock = File::create(&lock_file).map_err(at(&lock_file))?;
    if lock.try_lock().is_err() {
        eprintln!("Waiting for another install into {}", cache.display());
        lock.lock().map_err(at(&lock_file))?;
    }
    Ok(lock)
}

impl ToolSet {
    fn install(&self, cache: &Path, prefix: &Path) -> Result {
        // The receipt is written last, so an interrupted install has none and is done again.
        let receipt = prefix.join("receipt");
        let packages = self.packages.join(" ");
        if fs::read_to_string(&receipt).is_ok_and(|installed| installed == packages) && self.missing(prefix).is_none() {
            return Ok(());
        }
        eprintln!("Installing {packages} into {}", prefix.display());
        allow_absent(fs::remove_file(&receipt)).map_err(at(&receipt))?;
        allow_absent(fs::remove_dir_all(prefix)).map_err(at(prefix))?;
        let from_conda: Vec<&str> = self.packages.iter().copied().filter(|name| !name.starts_with(PYPI)).collect();
        conda::create(cache, prefix, &from_conda)?;
        for package in self.packages.iter().filter_map(|name| name.strip_prefix(PYPI)) {
            pip_install(prefix, package)?;
        }
        if let Some(program) = self.missing(prefix) {
            return Err(format!("{packages} did not install {program}"));
        }
        fs::write(&receipt, packages).map_err(at(&receipt))
    }

    fn missing(&self, prefix: &Path) -> Option<&'static str> {
        self.links().map(|(program, _)| program).find(|program| !prefix.join("bin").join(program).is_file())
    }

    /// Each program, and its name on `PATH`.
    fn links(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.programs.iter().map(|program| program.split_once(" as ").unwrap_or((program, program)))
    }
}

/// With `-s`, a package in the user's home folder does not pass for one that is installed.
fn pip_install(prefix: &Path, package: &str) -> Result {
    run(Command::new(prefix.join("bin/python"))
        .args(["-s", "-m", "pip", "install", "--quiet", "--no-cache-dir", "--disable-pip-version-check", package])
        .stdout(io::stderr()))
}

fn cache_folder() -> Result<PathBuf> {
    let folder = |variable| std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = folder("LEEBOARD_TOOLS")
        .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("leeboard")))
        .or_else(|| Some(folder("HOME")?.join(".cache/leeboard")))
        .ok_or("there is no home folder to keep tools in; set LEEBOARD_TOOLS to a folder")?;
    path::absolute(&cache).map_err(at(&cache))
}

fn link(program: &Path, link: &Path) -> Result {
    if fs::read_link(link).is_ok_and(|target| target == program) {
        return Ok(());
    }
    allow_absent(fs::remove_file(link)).and_then(|()| symlink(program, link)).map_err(at(link))
}

fn allow_absent(removal: io::Result<()>) -> io::Result<()> {
    removal.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Turns an I/O error into a message that names the path.
fn at(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}
