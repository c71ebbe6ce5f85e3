//! Applies a CRD's structural schema as the API server does: prunes nulls, fills in defaults, then validates.
//!
//! A JSON Schema library would do neither of the first two, nor refuse unknown fields.

use leeboard_api::Invalid;
use serde_json::{Map, Value};

use super::rules::matches;
use super::{Findings, items, suggest, text};

/// Whether the value fits the schema once its unknown fields are taken out.
pub(super) fn check(schema: &Value, value: &mut Value, path: &str, found: &mut Findings) -> bool {
    drop_zero_fraction(value);
    if let Some(problem) = wrong_type(schema, value) {
        found.errors.push(Invalid::new(path, problem));
        return false;
    }
    let mut fits = true;
    match value {
        Value::Object(fields) => fits = check_fields(schema, fields, path, found),
        Value::Array(list) if schema["items"].is_object() => {
            for (index, item) in list.iter_mut().enumerate() {
                fits &= check(&schema["items"], item, &format!("{path}[{index}]"), found);
            }
        }
        _ => {}
    }
    let problem = wrong_value(schema, value).or_else(|| wrong_choice(schema, value)).or_else(|| repeat(schema, value));
    fits &= problem.is_none();
    found.errors.extend(problem.map(|problem| Invalid::new(path, problem)));
    fits
}

/// kubectl sends 3.0 as 3.
pub fn drop_zero_fraction(value: &mut Value) {
    if let Some(whole) = value.as_f64().filter(|n| value.is_f64() && n.fract() == 0.0 && n.abs() < 1e15) {
        *value = (whole as i64).into();
    }
}

fn check_fields(schema: &Value, fields: &mut Map<String, Value>, path: &str, found: &mut Findings) -> bool {
    let at = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    let known = || schema["properties"].as_object().into_iter().flatten();
    let mut fits = true;
    for (key, default) in known().filter_map(|(key, field)| Some((key, field.get("default")?))) {
        fields.entry(key).or_insert_with(|| default.clone());
    }
    fields.retain(|key, value| {
        let Some(field) = schema["properties"].get(key).or(schema.get("additionalProperties")) else {
            let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true;
            if !is_open {
                let fix = suggest(key, known().map(|(key, _)| key.as_str()));
                found.errors.push(Invalid::new(at(key), format!("unknown field; {fix}")));
            }
            return is_open;
        };
        if !value.is_null() {
            fits &= check(field, value, &at(key), found);
            return true;
        }
        if !items(&schema["required"]).iter().any(|required| required == key) {
            let may_be_empty = field["type"] == "object" && field["required"].is_null();
            let fix = if may_be_empty { format!("write `{key}: {{}}`") } else { "give it one".to_owned() };
            let problem = format!("has no value, so the cluster drops it; {fix}, or remove it");
            found.warnings.push(Invalid::new(at(key), problem));
        }
        *value = field["default"].clone();
        !value.is_null()
    });
    for missing in items(&schema["required"]).iter().map(text).filter(|key| !fields.contains_key(*key)) {
        found.errors.push(Invalid::new(at(missing), "is required; add it"));
        fits = false;
    }
    fits
}

fn wrong_type(schema: &Value, value: &Value) -> Option<&'static str> {
    let (fits, problem) = match text(&schema["type"]) {
        "object" => (value.is_object(), "must be a mapping of fields; check the indentation"),
        "array" => (value.is_array(), "must be a list; start each item with a dash"),
        "string" if is_duration(schema) => (value.is_string(), DURATION),
        "string" => (value.is_string(), "must be a string; put it in quotes"),
        "integer" => (value.is_i64() || value.is_u64(), "must be a whole number, without quotes"),
        "number" => (value.is_number(), "must be a number, without quotes"),
        "boolean" => (value.is_boolean(), "must be true or false, without quotes"),
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (value.is_i64() || value.is_string(), "must be a whole number or a string")
        }
        _ => return None,
    };
    (!fits).then_some(problem)
}

const DURATION: &str = "must be a duration with a unit, such as 90s, 5m or 1h30m";

fn is_duration(schema: &Value) -> bool {
    text(&schema["pattern"]).contains("(ms|s|m|h)")
}

/// Words for the patterns of durations and quantities, which nobody should have to read.
fn described(schema: &Value) -> Option<String> {
    if text(&schema["pattern"]).contains("[KMGTPE]i") {
        let range = if matches(schema, "0") { "of zero or more" } else { "above zero" };
        return Some(format!("must be a quantity {range}, such as 30, 0.5, 700m or 2Gi"));
    }
    is_duration(schema).then(|| DURATION.to_owned())
}

fn wrong_value(schema: &Value, value: &Value) -> Option<String> {
    if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        return Some(format!("unknown value; {}", suggest(text(value), items(&schema["enum"]).iter().map(text))));
    }
    let (size, low, high, verb, unit) = match value {
        Value::String(string) if !matches(schema, string) => {
            return described(schema).or_else(|| Some(format!("must match {}", text(&schema["pattern"]))));
        }
        Value::String(string) => (string.chars().count() as f64, "minLength", "maxLength", "have", " characters"),
        Value::Array(list) => (list.len() as f64, "minItems", "maxItems", "have", " items"),
        Value::Object(fields) => (fields.len() as f64, "minProperties", "maxProperties", "have", " entries"),
        Value::Number(number) => (number.as_f64()?, "minimum", "maximum", "be", ""),
        Value::Bool(_) | Value::Null => return None,
    };
    if value.is_number() && schema["exclusiveMinimum"] == true && schema[low].as_f64() >= Some(size) {
        return described(schema).or_else(|| Some(format!("must be above {}", schema[low])));
    }
    let below = schema[low].as_f64().filter(|low| size < *low).map(|low| format!("must {verb} at least {low}{unit}"));
    let above = schema[high].as_f64().filter(|top| size > *top).map(|top| format!("must {verb} at most {top}{unit}"));
    below.or(above).map(|problem| described(schema).unwrap_or(problem))
}

/// The CRDs use `anyOf` and `oneOf` only to choose among required fields.
fn wrong_choice(schema: &Value, value: &Value) -> Option<String> {
    [("anyOf", "one", usize::MAX), ("oneOf", "exactly one", 1)].into_iter().find_map(|(keyword, amount, most)| {
        let choices = schema[keyword].as_array()?.iter().map(|choice| items(&choice["required"]));
        let given = choices.clone().filter(|keys| keys.iter().all(|key| value.get(text(key)).is_some())).count();
        let names: Vec<_> = choices.flatten().map(text).collect();
        (!(1..=most).contains(&given)).then(|| format!("give {amount} of {}", names.join(", ")))
    })
}

fn repeat(schema: &Value, value: &Value) -> Option<String> {
    let keys = items(&schema["x-kubernetes-list-map-keys"]);
    let identity = |item: &Value| match text(&schema["x-kubernetes-list-type"]) {
        "set" => Some(item.to_string()),
        "map" => Some(keys.iter().map(|key| item[text(key)].to_string()).collect::<Vec<_>>().join(", ")),
        _ => None,
    };
    let mut seen = std::collections::HashSet::new();
    let repeated = items(value).iter().filter_map(identity).find(|identity| !seen.insert(identity.clone()))?;
    Some(format!("has {repeated} twice; keep one"))
}
