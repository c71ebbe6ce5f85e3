//! `leeboard import`: turns other autoscalers' objects into Leeboard's.

mod hpa;
mod input;
mod keda;
mod object;
mod pod_scaler;
mod priorities;
mod report;

use std::collections::HashSet;
use std::path::PathBuf;

use leeboard_api::Invalid;
use miette::{IntoDiagnostic, Result, bail, ensure, miette};
use serde_json::Value;

use self::input::{Around, Input, title};
use self::object::{Object, as_sent};
use self::report::{Level, Report};
use crate::manifests::{self, Document, MAX_FILE};
use crate::text;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubectl get hpa,scaledobjects,triggerauthentications -o yaml | leeboard import -")]
pub struct Args {
    /// Manifests, rendered charts or lists from kubectl; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// Print the objects even if something cannot be carried over
    #[arg(long)]
    allow_lossy: bool,
    /// Keep KEDA reading for the ScaledObject of this name or NAMESPACE/NAME, or with a trigger of this name or type
    #[arg(long = "bridge", value_name = "NAME")]
    bridges: Vec<String>,
    #[command(flatten)]
    nodes: priorities::Flags,
}

impl Options {
    /// `--allow-lossy`, and a `--pool` for each of `pools`.
    pub fn lossy(pools: &[&str]) -> Result<Self> {
        let nodes = priorities::Flags::of(pools).map_err(|problem| miette!("{problem}"))?;
        Ok(Self { allow_lossy: true, bridges: Vec::new(), nodes })
    }
}

/// Gives the objects that replace one object. It can look up what that object refers to.
type Converter = fn(Object, Around, &mut Report) -> Vec<Value>;

/// The autoscalers of pods that can be imported. Another kind is one more arm here.
fn converter(document: &Document) -> Option<Converter> {
    match (document.group(), document.kind()) {
        (_, "HorizontalPodAutoscaler") => Some(hpa::convert),
        (keda::GROUP, "ScaledObject") => Some(keda::convert),
        (keda::GROUP, "ScaledJob") => Some(keda::scaled_job),
        _ => None,
    }
}

/// Tells the user what differs, and returns the objects as YAML.
pub fn run(args: &Args) -> Result<String> {
    convert(&manifests::read(&args.files)?, &args.options, &mut text::tell)
}

/// The objects as YAML. Each line on what differs goes to `tell`.
pub fn convert(documents: &[Document], options: &Options, tell: &mut dyn FnMut(&str)) -> Result<String> {
    ensure!(
        options.nodes.pools.is_empty() || documents.iter().any(priorities::is_config_map),
        "--pool needs the ConfigMap {} in the input",
        priorities::CONFIG_MAP
    );
    for name in &options.bridges {
        ensure!(
            documents.iter().any(|document| keda::answers_to(document, name)),
            "--bridge {} matches nothing that can be bridged; name a ScaledObject in the input, or the name or type \
            of a trigger other than cpu and memory",
            text::line(name)
        );
    }
    let input = Input::new(documents, &options.bridges);
    let (mut output, mut names, mut worst) = (String::new(), HashSet::new(), Level::Note);
    for document in documents {
        let mut report = Report::default();
        for converted in replacements(document, &input, options, &mut report) {
            let name = Object(&converted).to_string();
            if !names.insert(name.clone()) {
                report.error("metadata.name", format!("the input gives {name} twice; rename or remove one"));
            }
            output += &text::yaml(&converted).into_diagnostic()?;
        }
        for line in report.lines() {
            tell(&text::line(&format!("{}: {}: {}: {}", line.level, document.file(), title(document), line.text)));
            worst = worst.max(line.level);
        }
        ensure!(
            output.len() <= MAX_FILE.bytes,
            "the result is larger than {} MiB; import it in parts",
            MAX_FILE.bytes >> 20
        );
    }
    match worst {
        Level::Error => bail!("nothing was imported; fix the errors above"),
        Level::Lost if !options.allow_lossy => {
            bail!(
                "nothing was imported, because what is marked lost cannot be carried over; --allow-lossy accepts that"
            )
        }
        _ if output.is_empty() => {
            bail!("the input has no HorizontalPodAutoscaler, ScaledObject or priority ConfigMap that can be imported")
        }
        _ => Ok(output),
    }
}

fn replacements(document: &Document, input: &Input, options: &Options, report: &mut Report) -> Vec<Value> {
    let converter = converter(document);
    if converter.is_none() && !priorities::is_config_map(document) {
        return Vec::new();
    }
    match (document.object().map(as_sent), converter) {
        (Ok(object), Some(convert)) => convert(Object(&object), input.around(document), report),
        (Ok(object), None) => Vec::from_iter(priorities::convert(Object(&object), &options.nodes, report)),
        (Err(Invalid { field, problem }), _) => {
            report.error(field, problem);
            Vec::new()
        }
    }
}
