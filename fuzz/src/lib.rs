//! Fuzz targets for what Leeboard reads from outside. A target panics if a reader does, or breaks one of its promises.

mod manifests;
mod mutation;
mod replay;
mod replies;
mod traces;

use std::fs;
use std::path::{Path, PathBuf};

pub use mutation::mutate;

pub struct Target {
    pub name: &'static str,
    /// Reads one input, and says whether the reader accepted it.
    pub run: fn(&[u8]) -> bool,
    /// Valid inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub static TARGETS: [Target; 3] = [manifests::TARGET, replies::TARGET, traces::TARGET];

/// The paths in one of the project's folders, in order of name.
fn paths(folder: &Path) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The path and text of each file in one of the project's folders, in order of name.
fn files(folder: impl AsRef<Path>) -> Vec<(PathBuf, String)> {
    let paths = paths(folder.as_ref());
    paths.into_iter().filter_map(|path| fs::read_to_string(&path).ok().map(|text| (path, text))).collect()
}

/// The contents of the manual's code fences in one language.
fn fences(language: &str) -> Vec<String> {
    let (opening, mut found) = (format!("```{language}\n"), Vec::new());
    let sections = paths(Path::new("docs")).into_iter().filter(|path| path.is_dir());
    for (_, page) in files("docs").into_iter().chain(sections.flat_map(files)) {
        let blocks = page.split(&opening).skip(1).filter_map(|rest| rest.split_once("```"));
        found.extend(blocks.map(|(block, _)| block.to_owned()));
    }
    found
}

/// Text from outside must not be able to drive a terminal, or to forge a line in a log.
#[track_caller]
fn assert_plain(line: &str) {
    assert!(!line.contains(char::is_control), "a control character got through: {line:?}");
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    /// Enough to show that a target still works. Finding faults is left to `cargo xtask fuzz`.
    const MUTANTS_OF_A_SEED: usize = 10;

    fn survives_mutants(target: &Target) {
        let (mut rng, mut verdicts) = (StdRng::seed_from_u64(1), Vec::new());
        for seed in (target.seeds)() {
            for _ in 0..MUTANTS_OF_A_SEED {
                let mut input = seed.clone();
                mutate(&mut input, &mut rng);
                let verdict = catch_unwind(|| (target.run)(&input));
                verdicts.push(verdict.unwrap_or_else(|_| panic!("the input was {}", input.escape_ascii())));
            }
        }
        assert!(verdicts.contains(&true) && verdicts.contains(&false), "every mutant met the same end");
    }

    #[test]
    fn manifests_are_accepted_and_their_mutants_do_no_harm() {
        survives_mutants(&manifests::TARGET);
    }

    #[test]
    fn replies_are_accepted_and_their_mutants_do_no_harm() {
        survives_mutants(&replies::TARGET);
    }

    #[test]
    fn traces_are_accepted_and_their_mutants_do_no_harm() {
        survives_mutants(&traces::TARGET);
    }
}
