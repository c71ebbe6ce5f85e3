//! Changes whole words and lines. Most changes of single bytes break the syntax, and so never reach what lies behind it.

use std::ops::Range;

use rand::Rng;
use rand::seq::IndexedRandom;

const PUNCTUATION: &[u8] = b" \t\r\n\"',:;|[]{}<>=";

/// Values at the edges of numbers, quantities, durations, times and text, separated by spaces.
const EDGES: &str = r#"0 -1 1 -0 0.5 1e-400 1e308 1e400 1e4294967299 NaN +Inf -Inf 0x10 1_0 1,5
    2147483647 2147483648 4294967295 4294967296 9223372036854775807 -9223372036854775808 18446744073709551616
    170141183460469231731687303715884105727 253402207200 253402300800 -377705023201
    1n 1m 8Ei 9999999999999Ei 100% 0s 1ns -1s 2562047h 99999999999999999h 9999 0000 9999-12-30T22 -009999-01-02T02
    null true ~ [] {} [null] [[]] "" *a &a << !!binary (( $ / .. é İ ß 𝟙 \n \u0000 \u001b \u2028 \ud800 &#27;"#;

/// Makes one change. The first byte stays, since some targets choose their reader by it.
pub fn mutate(input: &mut Vec<u8>, rng: &mut impl Rng) {
    let by_line = rng.random_ratio(1, 5);
    let pieces = pieces(input, if by_line { b"\n" } else { PUNCTUATION });
    let (Some(place), Some(other)) = (pieces.choose(rng), pieces.choose(rng)) else { return };
    let edges: Vec<&str> = EDGES.split_ascii_whitespace().collect();
    let edge = edges.choose(rng).copied().unwrap_or_default().as_bytes();
    let (old, other) = (&input[place.clone()], &input[other.clone()]);
    let new = match rng.random_range(0..8) {
        0 => Vec::new(),
        1 | 2 => other.to_vec(),
        _ if by_line => [old, b"\n", other].concat(),
        3 => old.repeat(rng.random_range(2..100)),
        4 => [b"\"", old, edge, b"\""].concat(),
        _ => edge.to_vec(),
    };
    input.splice(place.clone(), new);
}

/// Where the runs between separators are.
fn pieces(input: &[u8], separators: &[u8]) -> Vec<Range<usize>> {
    let (mut pieces, mut start) = (Vec::new(), 1);
    for piece in input.get(start..).unwrap_or_default().split(|byte| separators.contains(byte)) {
        pieces.extend((!piece.is_empty()).then_some(start..start + piece.len()));
        start += piece.len() + 1;
    }
    pieces
}
