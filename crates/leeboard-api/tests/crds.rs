//! What the CRDs' schemas promise for every field, also one that is added later.

use serde_json::Value;

/// The paths at which server-side apply merges by field or by item although the value may be empty.
fn merged_though_may_be_empty(schema: &Value, path: &str) -> Vec<String> {
    let (is_merged, may_be_empty) = match schema["type"].as_str() {
        Some("object") => (schema["x-kubernetes-map-type"] != "atomic", schema["required"].is_null()),
        Some("array") => {
            let list_type = schema["x-kubernetes-list-type"].as_str();
            (matches!(list_type, Some("map" | "set")), schema["minItems"].as_u64().unwrap_or(0) == 0)
        }
        _ => (false, false),
    };
    if !is_merged {
        return Vec::new();
    }
    let mut found = Vec::from_iter(may_be_empty.then(|| path.to_owned()));
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        found.extend(merged_though_may_be_empty(field, &format!("{path}.{name}")));
    }
    found.extend(merged_though_may_be_empty(&schema["items"], &format!("{path}[]")));
    found
}

/// The API server turns a merged value that loses its last part into null, and refuses that.
#[test]
fn whatever_may_be_empty_is_replaced_as_a_whole() {
    for crd in leeboard_api::crds() {
        let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        assert!(spec["required"].is_array(), "{} has no spec with required fields", crd["metadata"]["name"]);
        assert_eq!(merged_though_may_be_empty(spec, "spec"), [""; 0], "in {}", crd["metadata"]["name"]);
    }
}
