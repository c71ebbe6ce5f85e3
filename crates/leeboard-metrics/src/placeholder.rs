//! The zone placeholder in a metric.

use leeboard_fields::{Invalid, ZONE};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Puts the zone in place of each placeholder, escaped for where it lands.
pub(crate) fn fill(text: &str, zone: Option<&str>, escape: impl Fn(&str) -> String) -> String {
    zone.map_or_else(|| text.to_owned(), |zone| text.replace(ZONE, &escape(zone)))
}

/// For a source that has no use for a zone's name.
pub(crate) fn refuse(has_placeholder: bool) -> Result<(), Invalid> {
    if has_placeholder { Err(Invalid::new("", "takes no zone placeholder; remove it")) } else { Ok(()) }
}

/// For a source that has several ways to tell zones apart. `is_used` has an entry for each, the placeholder included.
pub(crate) fn check_one_way(is_used: &[bool]) -> Result<(), Invalid> {
    match is_used.iter().filter(|is_used| **is_used).count() {
        0 | 1 => Ok(()),
        _ => Err(Invalid::new("zoneLabel", "use only one of zoneLabel, podLabel and the zone placeholder")),
    }
}

/// The spec with each placeholder spelled as [`ZONE`], and whether it has any. `key` is the topology key.
pub(crate) fn normalize<T: Serialize + DeserializeOwned>(spec: &T, key: Option<&str>) -> Result<(T, bool), Invalid> {
    let mut value = json!(spec);
    let found = visit(&mut value, key)?;
    Ok((Invalid::parse("", &value.to_string())?, found))
}

fn visit(value: &mut Value, key: Option<&str>) -> Result<bool, Invalid> {
    match value {
        Value::String(text) => respell(text, key).map_err(|problem| Invalid::new("", problem)),
        Value::Array(items) => items.iter_mut().try_fold(false, |found, item| Ok(visit(item, key)? || found)),
        Value::Object(fields) => fields.iter_mut().try_fold(false, |found, (name, field)| {
            Ok(visit(field, key).map_err(|invalid| invalid.within(name))? || found)
        }),
        _ => Ok(false),
    }
}

fn respell(text: &mut String, key: Option<&str>) -> Result<bool, String> {
    let (mut done, mut rest) = (String::new(), text.as_str());
    while let Some((inside, after)) = rest.split_once("}}") {
        let Some((before, name)) = inside.rsplit_once("{{") else {
            done.extend([inside, "}}"]);
            rest = after;
            continue;
        };
        let key = key.ok_or("a zone placeholder needs spec.zones; add zones: {}")?;
        if !["zone", key].contains(&name.trim()) {
            return Err(format!("has an unknown placeholder; write {ZONE} or {{{{{key}}}}}"));
        }
        done.extend([before, ZONE]);
        rest = after;
    }
    *text = done + rest;
    Ok(text.contains(ZONE))
}
