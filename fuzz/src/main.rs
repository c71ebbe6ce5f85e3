//! Hands a target to libFuzzer. `cargo xtask fuzz` builds this, and names the target and its corpus in the environment.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use fuzz::{TARGETS, Target, mutate};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("LEEBOARD_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("LEEBOARD_FUZZ_TARGET names a target")
});

fn seed_corpus() {
    let corpus = env::var_os("LEEBOARD_FUZZ_CORPUS").expect("LEEBOARD_FUZZ_CORPUS names a folder");
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{index}")), seed).expect("the corpus can be written");
    }
}

fuzz_target!(init: seed_corpus(), |input: &[u8]| {
    (TARGET.run)(input);
});

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = SmallRng::seed_from_u64(seed.into());
    if rng.random_bool(0.5) {
        return fuzzer_mutate(buffer, size, max_size);
    }
    let mut input = buffer[..size].to_vec();
    mutate(&mut input, &mut rng);
    input.truncate(max_size);
    buffer[..input.len()].copy_from_slice(&input);
    input.len()
});
