//! Facts about a build, one to a line. An addition only adds lines, so a line that is gone is a removal or a rename.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub type Facts = BTreeSet<String>;

pub fn read(file: &Path) -> Result<Facts> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!text.is_empty(), "{} is empty", file.display());
    Ok(text.lines().map(str::to_owned).collect())
}

pub fn write(file: &Path, facts: &Facts) -> Result<()> {
    ensure!(!facts.is_empty(), "nothing was found for {}", file.display());
    Ok(fs::write(file, facts.iter().flat_map(|fact| [fact, "\n"]).collect::<String>())?)
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The path and type of each leaf of a JSON value.
pub fn of_json(path: &str, value: &Value) -> Facts {
    let leaf = |kind: &str| Facts::from([format!("{path}: {kind}")]);
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(key, one)| of_json(&format!("{path}.{key}"), one)).collect(),
        Value::Array(list) => {
            list.iter().flat_map(|one| of_json(&format!("{path}[]"), one)).chain(leaf("array")).collect()
        }
        Value::String(_) => leaf("string"),
        Value::Number(_) => leaf("number"),
        Value::Bool(_) => leaf("boolean"),
        Value::Null => leaf("null"),
    }
}

/// What JSON schemas allow and demand.
#[derive(Default)]
pub struct Schemas {
    /// The type of each field, and each value of an enum.
    pub fields: Facts,
    /// The paths of the fields that their objects must have.
    pub required: Facts,
}

impl Schemas {
    pub fn add(&mut self, path: &str, schema: &Value) {
        self.fields.insert(format!("{path}: {}", schema["type"].as_str().unwrap_or("any")));
        self.fields.extend(items(&schema["enum"]).map(|value| format!("{path} = {value}")));
        self.required.extend(items(&schema["required"]).map(|name| format!("{path}.{}", text(name))));
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            self.add(&format!("{path}.{name}"), field);
        }
        for (key, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            if schema[key].is_object() {
                self.add(&format!("{path}{step}"), &schema[key]);
            }
        }
    }
}
