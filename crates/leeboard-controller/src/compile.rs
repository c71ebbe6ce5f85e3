//! Tells how costly a PodScaler's expressions are to compile. Those of one spec can take seconds.

/// This much CEL compiles in a few milliseconds at worst.
pub const SHORT: usize = 256;
