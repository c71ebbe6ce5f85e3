//! A stock HPA and Leeboard side by side on a real control plane, under the same uneven load.

mod frame;
mod screen;
mod script;
mod stage;
mod verdict;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use screen::Screen;
use stage::Stage;
use verdict::Verdict;

/// Runs a stock HPA and Leeboard side by side on a local control plane, under the same uneven load.
#[derive(Parser)]
#[command(bin_name = "cargo xtask demo")]
struct Args {
    /// Leave the cluster up at the end, until Ctrl-C
    #[arg(long)]
    keep: bool,
}

fn main() -> ExitCode {
    testbed::run_program(run(&Args::parse()))
}

async fn run(args: &Args) -> Result<()> {
    let stage = Stage::set().await?;
    let mut screen = Screen::new();
    screen.say(&stage::introduction())?;
    let verdict = Verdict::new(script::play(&stage, &mut screen).await?);
    screen.say(&verdict.to_string())?;
    if args.keep {
        screen.say(&stage.invitation())?;
        std::future::pending::<()>().await;
    }
    ensure!(verdict.leeboard_kept_up(), "Leeboard left a zone above its target\n{}", stage.report().await);
    Ok(())
}
