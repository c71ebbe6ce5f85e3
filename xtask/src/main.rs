//! The project's tasks, run as `cargo xtask TASK`.

mod fuzz;
mod image;
mod install;
mod process;
mod release;
mod tasks;
mod tools;

use std::process::ExitCode;

/// A task ends in success or in a message for the person who ran it.
type Result<T = ()> = std::result::Result<T, String>;

const USAGE: &str = "\
Usage: cargo xtask TASK

  demo [--keep]   Run a stock HPA and Leeboard side by side on a local control plane
  bench [ARGS]    Measure Leeboard beside the stock HPA controller; see `bench --help`
  test [ARGS]     Run every test; ARGS go to `cargo test`
  test-install    Install the image and the chart on three real nodes; needs root and cgroup v1
  fuzz TARGET     Fuzz the readers of `replies`, `manifests` or `traces`; more arguments go to libFuzzer
  lint            Check formatting and run the linters
  image           Build the container image into target/container/leeboard.tar
  crds            Rewrite charts/leeboard/files/crds.yaml from the code
  record-release  Record what this commit offers and stores, for the release tests
  tools           Install the tools that the tests need and print their folder

Tools come from conda-forge and are kept in $LEEBOARD_TOOLS, or else in `leeboard` in your cache folder.";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let outcome = match args.as_slice() {
        ["demo", args @ ..] => tasks::demo(args),
        ["bench", args @ ..] => tasks::bench(args),
        ["test", args @ ..] => tasks::test(args),
        ["test-install"] => install::test(false),
        ["test-install", "--if-possible"] => install::test(true),
        ["fuzz", target, args @ ..] => fuzz::fuzz(target, args),
        ["lint"] => tasks::lint(),
        ["image"] => image::image().map(drop),
        ["crds"] => tasks::crds(),
        ["record-release"] => release::record(),
        ["tools"] => tasks::tools(),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}
