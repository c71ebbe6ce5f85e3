//! What this build offers without a cluster, and the file in which a release keeps each part.

use std::fs;
use std::path::Path;

use anyhow::Result;
use leeboard_core::Reason;
use regex::Regex;
use serde_json::Value;
use testbed::offline;

use super::facts::{Facts, Schemas, items, of_json, text};

pub const FIELDS: &str = "crd-fields.txt";
pub const REQUIRED: &str = "crd-required.txt";
pub const COMMANDS: &str = "commands.txt";
pub const CHART: &str = "chart.txt";
pub const REASONS: &str = "reasons.txt";
pub const SIMULATE: &str = "simulate.txt";

pub async fn crds() -> Result<Schemas> {
    let mut schemas = Schemas::default();
    for crd in serde_saphyr::from_multiple::<Value>(&offline(&["crds"]).await?)? {
        let (spec, kind) = (&crd["spec"], text(&crd["spec"]["names"]["kind"]));
        schemas.fields.insert(format!("{kind} is {}, {}", text(&crd["metadata"]["name"]), text(&spec["scope"])));
        for version in items(&spec["versions"]).filter(|version| version["served"] == true) {
            schemas.add(&format!("{kind}/{}", text(&version["name"])), &version["schema"]["openAPIV3Schema"]);
        }
    }
    Ok(schemas)
}

pub async fn commands() -> Result<Facts> {
    let help = offline(&["-h"]).await?;
    let mut facts = of_help("leeboard", &help)?;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    for name in listed.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help") {
        facts.extend(of_help(&format!("leeboard {name}"), &offline(&[name, "-h"]).await?)?);
    }
    Ok(facts)
}

/// A command's arguments and flags, with their short forms and the values that they list.
fn of_help(command: &str, help: &str) -> Result<Facts> {
    let flag = Regex::new(r"^ {2,6}(?:(-\w), )?(--[\w-]+)( <)?")?;
    let argument = Regex::new(r"^  [<\[][A-Z/_]+[>\]]")?;
    let values = Regex::new(r"\[possible values: (.*?)\]")?;

    let mut facts = Facts::from([command.to_owned()]);
    // A description can begin on the line below its flag.
    let mut described = command.to_owned();
    for line in help.lines() {
        if let Some(found) = flag.captures(line) {
            described = format!("{command} {}", &found[2]);
            facts.insert(if found.get(3).is_some() { format!("{described} VALUE") } else { described.clone() });
            facts.extend(found.get(1).map(|short| format!("{described} is also {}", short.as_str())));
        } else if argument.is_match(line) {
            described = format!("{command} ARGUMENT");
            facts.insert(described.clone());
        }
        if let Some(found) = values.captures(line) {
            facts.extend(found[1].split(", ").map(|value| format!("{described} = {value}")));
        }
    }
    Ok(facts)
}

/// Helm refuses a value that the schema lacks, so the schema names them all.
pub fn chart() -> Result<Facts> {
    let chart = Path::new(env!("CARGO_MANIFEST_DIR")).join("../charts/leeboard");
    let mut values = Schemas::default();
    values.add("values", &serde_json::from_slice(&fs::read(chart.join("values.schema.json"))?)?);

    let alerts: Value = serde_saphyr::from_str(&fs::read_to_string(chart.join("files/alerts.yaml"))?)?;
    let rules = items(&alerts["groups"]).flat_map(|group| items(&group["rules"]));
    let names = rules.filter_map(|rule| rule["alert"].as_str()).map(|name| format!("alert {name}"));
    Ok(names.chain(values.fields).collect())
}

pub fn reasons() -> Facts {
    Reason::ALL.iter().map(Reason::to_string).collect()
}

/// Both flags are given, since their keys are null without them.
pub async fn simulate() -> Result<Facts> {
    let report = offline(&["simulate", "--output=json", "--mean-pods=10", "--pod-capacity=1"]).await?;
    Ok(of_json("", &serde_json::from_str(&report)?))
}
