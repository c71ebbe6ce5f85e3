#!/bin/sh
# Cargo runs rustc through this for the workspace's own crates, so that dependencies are built as usual.

# These two are slow to optimize, and the targets spend little time in them.
case "${CARGO_PKG_NAME:-}" in
  leeboard-api | leeboard-controller) level=0 ;;
  *) level=1 ;;
esac

# These are the counters that libFuzzer reads. Overflow checks and debug assertions stay on.
exec "$@" "-Copt-level=$level" -Cdebug-assertions -Cpasses=sancov-module \
  -Cllvm-args=-sanitizer-coverage-level=3 \
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
  -Cllvm-args=-sanitizer-coverage-pc-table \
  -Cllvm-args=-sanitizer-coverage-trace-compares
