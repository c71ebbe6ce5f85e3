//! `leeboard simulate`: replays load through a PodScaler, beside the usual alternatives.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use jiff::SignedDuration;
use leeboard_api::pod_scaler::{PodScalerSpec, Scaler};
use leeboard_api::{Invalid, Span};
use leeboard_sim::{Model, Report, Scenario, Series, example, page, trace};
use miette::{IntoDiagnostic, Result, bail, ensure, miette};
use serde_json::Value;

use crate::check;
use crate::manifests::{self, Document};
use crate::text::{json as safe_json, line, plain};

const EXAMPLES: &str = "\
Examples:
  leeboard simulate
  leeboard simulate --trace a=a.csv --trace b=b.csv --trace c=c.csv --mean-pods 10
  leeboard simulate web.yaml --trace zones.csv --pod-capacity 250 --html report.html
  leeboard simulate worker.yaml --trace arrivals.csv --mean-pods 10 --startup 3m
  leeboard simulate web.yaml --trace - -o json < query_range.json";

/// A shorter run shows no progress.
const PROGRESS_AFTER: Duration = Duration::from_millis(500);
/// `leeboard check` lists them all.
const MAX_ERRORS: usize = 100;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A manifest with a PodScaler; - is standard input [default: one with zones, at 80% CPU]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// Which PodScaler, if FILE has several
    #[arg(long, requires = "file")]
    name: Option<String>,
    /// Load as CSV or as a Prometheus range query's JSON; repeatable; - is standard input [default: a made-up day]
    #[arg(long, value_name = "[ZONE=]FILE", value_parser = trace_file, allow_hyphen_values = true)]
    trace: Vec<TraceFile>,
    /// The column that holds the load
    #[arg(long, value_name = "NAME", requires = "trace")]
    column: Option<String>,
    /// What a gap in a trace stands for
    #[arg(long, value_enum, default_value = "refuse")]
    gaps: Gaps,
    /// How to read a date such as 03/04/2025
    #[arg(long, value_enum, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Rescale each trace so that its mean fills N pods to 100%
    #[arg(long, value_name = "N", value_parser = positive)]
    mean_pods: Option<f64>,
    /// The load that fills one pod to 100%, in the traces' unit [default: 1, an averageValue target over 0.8, or podRate]
    #[arg(long, value_name = "LOAD", value_parser = positive)]
    pod_capacity: Option<f64>,
    /// From a pod's order until it is ready
    #[arg(long, value_name = "DURATION", default_value = "60s")]
    startup: Span,
    /// How old each reading is [default: 30s, or 0s for a Backlog target]
    #[arg(long, value_name = "DURATION")]
    metric_delay: Option<Span>,
    /// Between decisions, for every policy [default: the PodScaler's own, or 15s]
    #[arg(long, value_name = "DURATION", value_parser = crate::run::interval)]
    interval: Option<Span>,
    /// Which pods a zone's load reaches
    #[arg(long, value_enum, default_value = "local")]
    traffic: Traffic,
    /// Also write a self-contained page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The form of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "text")]
    output: OutputFormat,
}

#[derive(Clone)]
struct TraceFile {
    zone: Option<String>,
    path: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Gaps {
    /// A fault in the trace
    Refuse,
    /// The value before it
    Hold,
    /// No load
    Zero,
}

#[derive(Clone, Copy, ValueEnum)]
enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, ValueEnum)]
enum Traffic {
    /// That zone's own
    Local,
    /// All, evenly
    Spread,
}

#[derive(Clone, Copy, ValueEnum)]
enum OutputFormat {
    Text,
    Json,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_normal() && *number > 0.0).ok_or("must be a number above 0")
}

fn trace_file(text: &str) -> Result<TraceFile, &'static str> {
    // Grafana puts a query's labels, with their equals signs, into the names of its exports.
    match text.split_once('=').filter(|_| !Path::new(text).is_file()) {
        Some(("", _) | (_, "")) => Err("write ZONE=FILE, or only FILE"),
        Some((zone, path)) => Ok(TraceFile { zone: Some(zone.to_owned()), path: path.into() }),
        None => Ok(TraceFile { zone: None, path: text.into() }),
    }
}

pub fn run(args: &Args) -> Result<String> {
    let inputs = || args.file.iter().chain(args.trace.iter().map(|trace| &trace.path));
    ensure!(inputs().filter(|path| is_stdin(path)).count() <= 1, "standard input can be read once; use - for one file");
    if let Some(html) = args.html.as_ref().and_then(|path| path.canonicalize().ok()) {
        let is_input = inputs().any(|path| path.canonicalize().is_ok_and(|path| path == html));
        ensure!(!is_input, "--html {} would overwrite an input; name another file", html.display());
    }

    let (scaler, zones) = (scaler(args)?, zones(args)?);
    let mut scenario = Scenario::new(&scaler, &zones);
    scenario.model = model(args, &scenario.model);
    let report = with_progress(|progress| scenario.compare(progress));
    let report = report.map_err(|error| miette!("{}", line(&error.0)))?;
    warn(args, &scaler, &report);

    if let Some(path) = &args.html {
        // The page escapes markup, but not what would reorder its text or steer a terminal.
        let page: Vec<_> = page::render(&report).into_diagnostic()?.split('\n').map(plain).collect();
        std::fs::write(path, page.join("\n"))
            .map_err(|error| miette!("--html {}: {error}; name a file that can be written", path.display()))?;
    }
    match args.output {
        OutputFormat::Text => Ok(text(&report)),
        OutputFormat::Json => Ok(safe_json(&serde_json::to_string_pretty(&report).into_diagnostic()?)),
    }
}

fn model(args: &Args, defaults: &Model) -> Model {
    Model {
        startup: args.startup.0,
        metric_delay: args.metric_delay.map_or(defaults.metric_delay, |delay| delay.0),
        traffic: match args.traffic {
            Traffic::Local => leeboard_sim::Traffic::Local,
            Traffic::Spread => leeboard_sim::Traffic::Spread,
        },
        pod_capacity: args.pod_capacity,
        mean_pods: args.mean_pods,
    }
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn scaler(args: &Args) -> Result<Scaler> {
    let Some(path) = &args.file else {
        return resolve(&serde_json::from_str(example::MANIFEST).into_diagnostic()?, args).into_diagnostic();
    };
    let (file, documents) = (manifests::file_name(path), manifests::read_file(path)?);
    let all: Vec<&Document> = documents.iter().filter(|one| one.kind() == "PodScaler").collect();
    ensure!(!all.is_empty(), "{file}: no PodScaler; `leeboard import` makes one from an HPA or a ScaledObject");

    let chosen: Vec<_> =
        all.iter().filter(|one| args.name.as_ref().is_none_or(|wanted| wanted == one.name())).collect();
    let [document] = chosen[..] else {
        let names = line(&all.iter().map(|one| one.name()).collect::<Vec<_>>().join(", "));
        bail!("{file}: choose one PodScaler with --name; it has {names}")
    };

    let place = |invalid: &Invalid| {
        line(&format!("{file}:{}: PodScaler/{}: {invalid}", document.line(&invalid.field), document.name()))
    };
    let object = document.object().map_err(|invalid| miette!("{}", place(&invalid)))?;
    let errors = check::object(&object).errors;
    ensure!(errors.is_empty(), "{}", errors.iter().take(MAX_ERRORS).map(place).collect::<Vec<_>>().join("\n"));
    resolve(&object, args).map_err(|invalid| miette!("{}", place(&invalid)))
}

fn resolve(object: &Value, args: &Args) -> Result<Scaler, Invalid> {
    let mut spec: PodScalerSpec = Invalid::parse("spec", &object["spec"].to_string())?;
    spec.interval = args.interval.or(spec.interval);
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    // The name breaks ties between zones, so it is spelled as the controller spells it.
    let name = object["metadata"]["namespace"].as_str().map_or(name.to_owned(), |space| format!("{space}/{name}"));
    spec.resolve(name, &BTreeMap::new(), SignedDuration::from_secs(15))
}

fn zones(args: &Args) -> Result<Vec<Series>> {
    if args.trace.is_empty() {
        eprintln!("note: this load is made up; replay your own with --trace");
        return Ok(example::load(1));
    }
    let options = trace::Options {
        column: args.column.clone(),
        gaps: match args.gaps {
            Gaps::Refuse => trace::Gaps::Refuse,
            Gaps::Hold => trace::Gaps::Hold,
            Gaps::Zero => trace::Gaps::Zero,
        },
        date_order: args.date_order.map(|order| match order {
            DateOrder::DayFirst => trace::DateOrder::DayFirst,
            DateOrder::MonthFirst => trace::DateOrder::MonthFirst,
        }),
    };

    let mut zones: Vec<Series> = Vec::new();
    for TraceFile { zone, path } in &args.trace {
        let file = manifests::file_name(path);
        let bytes = manifests::load(path, trace::MAX_BYTES)
            .map_err(|error| miette!("{file}: {error}; name a CSV or JSON file, or - for standard input"))?;
        let read = trace::read(&file, &bytes, zone.as_deref(), &options);
        let read = read.map_err(|error| miette!("{}", line(&error.0)))?;
        read.notes.iter().for_each(|note| eprintln!("note: {}", plain(note)));
        for series in read.series {
            let is_new = zones.iter().all(|known| known.name != series.name);
            ensure!(is_new, "{file}: zone {:?} has a trace already; name each with --trace ZONE=FILE", series.name);
            zones.push(series);
        }
    }
    Ok(zones)
}

/// Points out input that gives a true result for another question than the user's.
fn warn(args: &Args, scaler: &Scaler, report: &Report) {
    if !args.trace.is_empty() && args.mean_pods.or(args.pod_capacity).is_none() {
        let capacity = report.model.pod_capacity.unwrap_or(1.0);
        eprintln!(
            "note: a load of {capacity} is taken to fill one pod; change that with --pod-capacity or --mean-pods"
        );
    }
    // All zones' pods share one queue, so there is nothing to size zone by zone.
    let is_one_queue = report.is_of_queues() && report.model.traffic == leeboard_sim::Traffic::Spread;
    match &scaler.policy.zones {
        None if report.zones.len() > 1 && !is_one_queue => {
            eprintln!("note: the PodScaler keeps one count, as an HPA does; add `zones: {{}}` to size each zone");
        }
        None => {}
        Some(policy) => {
            for zone in report.zones.iter().filter(|zone| policy.bounds(zone).max == 0) {
                eprintln!("note: spec.zones allows no pods in {zone:?}; name each trace with --trace ZONE=FILE");
            }
        }
    }
}

fn with_progress<T>(work: impl FnOnce(&dyn Fn(f64)) -> T) -> T {
    let (started, is_terminal) = (Instant::now(), std::io::stderr().is_terminal());
    let is_shown = || is_terminal && started.elapsed() > PROGRESS_AFTER;
    let result = work(&|done| {
        if is_shown() {
            eprint!("\rreplaying {:3.0}%", 100.0 * done);
        }
    });
    if is_shown() {
        eprint!("\r{:14}\r", "");
    }
    result
}

fn text(report: &Report) -> String {
    let mut lines = vec![report.verdict(), String::new()];
    lines.extend(if report.is_of_queues() { queue_table(report) } else { load_table(report) });
    lines.push(String::new());
    lines.extend(report.caveats());
    lines.iter().map(|line| plain(line) + "\n").collect()
}

fn load_table(report: &Report) -> Vec<String> {
    let row = |[policy, unserved, pods, minutes, churn]: [&str; 5]| {
        format!("{policy:<12}  {unserved:>9}  {pods:>9}  {minutes:>18}  {churn:>9}")
    };
    let mut lines = vec![row(["POLICY", "UNSERVED", "MEAN PODS", "MINUTES OVERLOADED", "POD CHURN"])];
    lines.extend(report.policies.iter().map(|one| {
        let (unserved, pods) = (format!("{:.3}%", one.unserved_percent), format!("{:.1}", one.mean_pods));
        row([one.name, &unserved, &pods, &format!("{:.1}", one.minutes_overloaded), &one.pod_churn.to_string()])
    }));
    lines
}

fn queue_table(report: &Report) -> Vec<String> {
    let row = |[policy, wait, pods, starts, threshold]: [&str; 5]| {
        format!("{policy:<12}  {wait:>10}  {pods:>9}  {starts:>12}  {threshold:>9}")
    };
    let mut lines = vec![row(Report::QUEUE_HEADINGS).to_uppercase()];
    lines.extend(report.policies.iter().filter_map(|one| {
        let [wait, pods, starts, threshold] = one.queue_figures()?;
        Some(row([one.name, &wait, &pods, &starts, &threshold]))
    }));
    lines
}
