//! The API server's record of what Leeboard asked of it.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

/// The user that Leeboard runs as.
pub(crate) const USER: &str = "leeboard";

/// One request of Leeboard's. What does not apply is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub verb: String,
    pub group: String,
    /// With its subresource, as in `deployments/scale`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    /// The path and the query.
    pub uri: String,
    pub code: u64,
}

impl Request {
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }
}

pub(crate) fn policy(is_on: bool) -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived", "ResponseStarted"],
        "rules": [{"level": if is_on { "Metadata" } else { "None" }, "users": [USER]}],
    })
}

pub(crate) fn read(log: &Path) -> Result<Vec<Request>> {
    let text = fs::read_to_string(log)?;
    // The last line may be half written.
    Ok(text.lines().filter_map(|line| serde_json::from_str(line).ok()).map(|entry| request(&entry)).collect())
}

fn request(entry: &Value) -> Request {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let object = &entry["objectRef"];
    let resource = match object["subresource"].as_str() {
        Some(subresource) => format!("{}/{subresource}", text(&object["resource"])),
        None => text(&object["resource"]),
    };
    Request {
        verb: text(&entry["verb"]),
        group: text(&object["apiGroup"]),
        resource,
        namespace: text(&object["namespace"]),
        name: text(&object["name"]),
        uri: text(&entry["requestURI"]),
        code: entry["responseStatus"]["code"].as_u64().unwrap_or_default(),
    }
}
