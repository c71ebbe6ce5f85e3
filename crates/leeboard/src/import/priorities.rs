//! Cluster Autoscaler's priority ConfigMap, as a NodeScaler.

use std::collections::BTreeMap;

use leeboard_api::{Invalid, marks};
use regex::Regex;
use serde_json::{Value, json};

use super::object::{Object, without_nulls};
use super::report::Report;
use crate::check;
use crate::manifests::Document;
use crate::text::argument;

pub const CONFIG_MAP: &str = "cluster-autoscaler-priority-expander";
const FIELD: &str = "data.priorities";
/// Cluster Autoscaler's search for the best level starts here, so it never picks a lower one.
const LOWEST_LEVEL: i64 = -1;
const DEFAULT_NAME: &str = "workers";
/// A short regex can take megabytes and milliseconds to compile.
const MAX_PATTERNS: usize = 1000;
const MAX_PATTERN_BYTES: usize = 16 << 10;

/// What the ConfigMap does not say.
#[derive(clap::Args)]
pub struct Flags {
    /// A node group of Cluster Autoscaler, and the labels that tell its nodes from others; repeat it for each
    #[arg(long = "pool", value_name = "NAME[:KEY=VALUE,...]", value_parser = pool)]
    pub pools: Vec<Pool>,
    /// The name of the NodeScaler
    #[arg(long, value_name = "NAME", default_value = DEFAULT_NAME)]
    node_scaler: String,
}

impl Flags {
    pub fn of(pools: &[&str]) -> Result<Self, String> {
        let pools = pools.iter().map(|text| pool(text)).collect::<Result<_, _>>()?;
        Ok(Self { pools, node_scaler: DEFAULT_NAME.to_owned() })
    }
}

/// A pattern that can win.
struct Pattern {
    level: i64,
    text: String,
    /// For each `--pool`, whether the pattern matches anywhere in its name.
    matches: Vec<bool>,
}

#[derive(Clone)]
pub struct Pool {
    name: String,
    labels: BTreeMap<String, String>,
}

fn pool(text: &str) -> Result<Pool, String> {
    // On Google Cloud a group's name is a URL.
    let (name, list) = text.rsplit_once(':').filter(|(_, list)| !list.starts_with("//")).unwrap_or((text, ""));
    if name.trim().is_empty() || name.contains(['=', ',']) {
        return Err("write one pool as NAME or NAME:KEY=VALUE,..., and repeat the flag for the next".into());
    }
    let mut labels = BTreeMap::new();
    for label in list.split(',').map(str::trim).filter(|label| !label.is_empty()) {
        let (key, value) = label.split_once('=').ok_or(format!("write the label {label} as KEY=VALUE"))?;
        if let Some(problem) = check::label_problem(key, value) {
            return Err(format!("{label}: {problem}"));
        }
        if labels.insert(key.to_owned(), value.to_owned()).is_some() {
            return Err(format!("the label {key} is given twice; a pool has one value for it"));
        }
    }
    Ok(Pool { name: name.trim().to_owned(), labels })
}

pub fn is_config_map(object: &Document) -> bool {
    (object.group(), object.kind(), object.name()) == ("", "ConfigMap", CONFIG_MAP)
}

pub fn convert(source: Object, flags: &Flags, report: &mut Report) -> Option<Value> {
    let patterns = patterns(source, &flags.pools, report)?;
    let pools = pools(&patterns, &flags.pools, report)?;
    let namespace = Some(source.namespace()).filter(|namespace| !namespace.is_empty());
    let own = namespace.map(|namespace| json!({"namespace": namespace}));
    let object = without_nulls(&json!({
        "apiVersion": "leeboard.dev/v1alpha1",
        "kind": "NodeScaler",
        "metadata": {"name": flags.node_scaler},
        "spec": {"provider": {"type": "ClusterAutoscaler", "clusterAutoscaler": own}, "pools": pools},
    }));
    let findings = check::object(&object);
    for Invalid { field, problem } in findings.errors {
        report.error(format!("its NodeScaler's {field}"), problem);
    }
    if report.has_error() {
        return None;
    }
    if namespace.is_none() {
        let fix = "set spec.provider.clusterAutoscaler.namespace if Cluster Autoscaler runs elsewhere";
        report.note("metadata.namespace", format!("is absent, so kube-system is assumed; {fix}"));
    }
    if source.annotation(marks::ADOPT).as_deref() != Some("true") {
        let (namespace, adopt) = (argument(namespace.unwrap_or("kube-system"), "NAMESPACE"), marks::ADOPT);
        let command = format!("kubectl -n {namespace} annotate configmap {CONFIG_MAP} {adopt}=true");
        report.note("metadata.annotations", format!("Leeboard leaves it alone until you hand it over: {command}"));
    }
    report.note("its NodeScaler's spec.moveBack", "is absent, so fallback nodes stay; add moveBack: {} to empty them");
    Some(object)
}

/// Each pattern that can win, highest level first.
fn patterns(source: Object, pools: &[Pool], report: &mut Report) -> Option<Vec<Pattern>> {
    let shape = "write a block of text that maps whole numbers to lists of regexes, such as 50: [.*nbg1]";
    let Some(text) = source.0["data"]["priorities"].as_str() else {
        report.error(FIELD, format!("is missing or is not text; {shape}"));
        return None;
    };
    let levels: BTreeMap<i64, Option<Vec<String>>> = match serde_saphyr::from_str(text) {
        Ok(levels) => levels,
        Err(error) => {
            let error = error.to_string();
            let cause = error.lines().next().unwrap_or_default().trim_start_matches("error: ");
            report.error(FIELD, format!("{cause}; {shape}"));
            return None;
        }
    };
    let all = || levels.values().flatten().flatten();
    if all().count() > MAX_PATTERNS || all().any(|pattern| pattern.len() > MAX_PATTERN_BYTES) {
        let kib = MAX_PATTERN_BYTES >> 10;
        report
            .error(FIELD, format!("has over {MAX_PATTERNS} patterns, or one of over {kib} KiB; use fewer or shorter"));
        return None;
    }
    let mut patterns = Vec::new();
    for (&level, list) in levels.iter().rev() {
        let field = format!("{FIELD}[{level}]");
        for pattern in list.iter().flatten() {
            match Regex::new(pattern) {
                Ok(_) if level < LOWEST_LEVEL => {
                    report.note(&field, "Cluster Autoscaler never picks a level under -1, so it is left out");
                }
                Ok(regex) => {
                    let matches = pools.iter().map(|pool| regex.is_match(&pool.name)).collect();
                    patterns.push(Pattern { level, text: pattern.clone(), matches });
                }
                Err(error) => {
                    let error = error.to_string();
                    let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                    let fix = "fix it, since one bad regex makes Cluster Autoscaler ignore every priority";
                    report.error(&field, format!("cannot read the regex {pattern}: {cause}; {fix}"));
                }
            }
        }
    }
    if patterns.is_empty() && !report.has_error() {
        report.error(FIELD, format!("has no pattern that can win; {shape}"));
    }
    (!report.has_error()).then_some(patterns)
}

/// Gives each pool the highest level that matches anywhere in its name.
fn pools(patterns: &[Pattern], given: &[Pool], report: &mut Report) -> Option<Vec<Value>> {
    for Pattern { level, text, .. } in patterns.iter().filter(|pattern| !pattern.matches.contains(&true)) {
        let fix = "add --pool NAME:KEY=VALUE,... with the name and node labels of each group that it stands for";
        report.lost(format!("{FIELD}[{level}]"), format!("{text} matches no --pool; {fix}"));
    }
    let mut matched = Vec::new();
    for (index, pool) in given.iter().enumerate() {
        let flag = format!("--pool {}", pool.name);
        if given[..index].iter().any(|other| other.name == pool.name) {
            report.error(flag, "is given twice; put all its labels in one flag");
        } else if let Some(Pattern { level, .. }) = patterns.iter().find(|pattern| pattern.matches[index]) {
            if pool.labels.is_empty() {
                let fix = format!("write --pool {}:KEY=VALUE,...", pool.name);
                report.note(flag, format!("has no labels, which moveBack and the count of its nodes need; {fix}"));
            }
            matched.push((*level, pool));
        } else {
            report.note(flag, "no pattern matches it, so it is left out, and goes on losing to every listed pool");
        }
    }
    matched.sort_by_key(|(level, _)| -level);
    let Some(&(lowest, _)) = matched.last() else {
        let names = "the names are in the ConfigMap cluster-autoscaler-status";
        report.error("--pool", format!("is needed for each node group, since regexes do not name them; {names}"));
        return None;
    };
    let raise = (1 - lowest).max(0);
    if raise > 0 {
        report
            .note(format!("{FIELD}[{lowest}]"), format!("priorities start at 1, so every level is raised by {raise}"));
    }
    let render = |(level, pool): (i64, &Pool)| {
        let labels = Some(&pool.labels).filter(|labels| !labels.is_empty());
        json!({"name": pool.name, "priority": level.saturating_add(raise), "nodeSelector": labels})
    };
    Some(matched.into_iter().map(render).collect())
}
