//! The cache of outside programs that tasks need.
//!
//! Each set has a conda prefix of its own in `sets/`, and `bin/` links to the programs that the sets name. Only
//! `bin/` goes on `PATH`, so a prefix's own `python` or `openssl` never hides the machine's.

mod conda;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};

use crate::Result;

/// Packages from conda-forge that are installed together, and the programs wanted from them.
pub struct ToolSet {
    name: &'static str,
    packages: &'static [&'static str],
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

pub const SHELLCHECK: ToolSet =
    ToolSet { name: "shellcheck", packages: &["shellcheck=0.11"], programs: &["shellcheck"] };

/// Installs those of `sets` that the cache lacks, and returns the folder that holds their programs.
pub fn install(sets: &[ToolSet]) -> Result<PathBuf> {
    let cache = cache_folder()?;
    let bin = cache.join("bin");
    fs::create_dir_all(&bin).map_err(at(&bin))?;

    let lock_file = cache.join("lock");
    let lock = File::create(&lock_file).map_err(at(&lock_file))?;
    if lock.try_lock().is_err() {
        eprintln!("Waiting for another install into {}", cache.display());
        lock.lock().map_err(at(&lock_file))?;
    }

    for set in sets {
        let prefix = cache.join("sets").join(set.name);
        set.install(&cache, &prefix)?;
        for program in set.programs {
            link(&prefix.join("bin").join(program), &bin.join(program))?;
        }
    }
    Ok(bin)
}

impl ToolSet {
    fn install(&self, cache: &Path, prefix: &Path) -> Result {
        // The receipt is written last, so an interrupted install has none and is done again.
        let receipt = prefix.join("receipt");
        let packages = self.packages.join(" ");
        if fs::read_to_string(&receipt).is_ok_and(|installed| installed == packages) && self.missing(prefix).is_none() {
            return Ok(());
        }
        eprintln!("Installing {packages} from conda-forge into {}", prefix.display());
        allow_absent(fs::remove_file(&receipt)).map_err(at(&receipt))?;
        allow_absent(fs::remove_dir_all(prefix)).map_err(at(prefix))?;
        conda::create(cache, prefix, self.packages)?;
        if let Some(program) = self.missing(prefix) {
            return Err(format!("{packages} did not install {program}"));
        }
        fs::write(&receipt, packages).map_err(at(&receipt))
    }

    fn missing(&self, prefix: &Path) -> Option<&'static str> {
        self.programs.iter().copied().find(|program| !prefix.join("bin").join(program).is_file())
    }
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
