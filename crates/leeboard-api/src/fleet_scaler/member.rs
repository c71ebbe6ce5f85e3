//! The autoscaler that a FleetScaler bounds in each member.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Invalid;
use crate::pod_scaler::{ObjectRef, PodScalerSpec};
use leeboard_fields::OBJECT_NAME;

/// Each of an HPA's metric types, and its field.
const HPA_METRICS: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum MemberKind {
    HorizontalPodAutoscaler,
    PodScaler,
}

impl MemberKind {
    /// Its group, version and name.
    pub fn gvk(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::HorizontalPodAutoscaler => ("autoscaling", "v2", "HorizontalPodAutoscaler"),
            Self::PodScaler => ("leeboard.dev", "v1alpha1", "PodScaler"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MemberRef {
    pub kind: MemberKind,
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.horizontalPodAutoscaler) != has(self.podScaler)",
    "message": "set exactly one of horizontalPodAutoscaler and podScaler",
}]))]
pub struct TemplateSpec {
    /// An HPA's spec, without minReplicas and maxReplicas.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "hpa_schema")]
    horizontal_pod_autoscaler: Option<Map<String, Value>>,
    /// A PodScaler's spec, without minReplicas and maxReplicas.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "pod_scaler_schema")]
    pod_scaler: Option<Map<String, Value>>,
}

fn hpa_schema(generator: &mut SchemaGenerator) -> Schema {
    part_of_pod_scaler(generator, |field| matches!(field, "scaleTargetRef" | "metrics" | "behavior"))
}

fn pod_scaler_schema(generator: &mut SchemaGenerator) -> Schema {
    part_of_pod_scaler(generator, |field| !matches!(field, "minReplicas" | "maxReplicas"))
}

fn part_of_pod_scaler(generator: &mut SchemaGenerator, keep: fn(&str) -> bool) -> Schema {
    let mut schema = PodScalerSpec::json_schema(generator);
    // Its own rules are all about the bounds.
    schema.remove("x-kubernetes-validations");
    schema.insert("required".into(), ["scaleTargetRef"].into());
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        fields.retain(|field, _| keep(field));
    }
    schema
}

/// The autoscaler in each member.
#[derive(Clone, Debug, PartialEq)]
pub struct Members {
    pub kind: MemberKind,
    pub name: String,
    /// Present if the hub creates it.
    pub template: Option<Template>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub target: ObjectRef,
    /// As it was written, so that the member fills in its own defaults.
    pub spec: Map<String, Value>,
}

impl MemberRef {
    pub(super) fn resolve(&self) -> Members {
        Members { kind: self.kind, name: self.name.clone(), template: None }
    }
}

impl TemplateSpec {
    /// `lowest` is the lowest `minReplicas` that any member may get.
    pub(super) fn resolve(&self, name: &str, lowest: u32) -> Result<Members, Invalid> {
        let (kind, root, spec) = match (&self.horizontal_pod_autoscaler, &self.pod_scaler) {
            (Some(spec), None) => (MemberKind::HorizontalPodAutoscaler, "spec.template.horizontalPodAutoscaler", spec),
            (None, Some(spec)) => (MemberKind::PodScaler, "spec.template.podScaler", spec),
            _ => return Err(Invalid::new("spec.template", "set exactly one of horizontalPodAutoscaler and podScaler")),
        };
        let mut whole = Value::Object(spec.clone());
        if kind == MemberKind::HorizontalPodAutoscaler {
            check_hpa(&whole).map_err(|invalid| invalid.within(root))?;
        }
        (whole["minReplicas"], whole["maxReplicas"]) = (lowest.into(), i32::MAX.into());
        let parsed = Invalid::parse::<PodScalerSpec>(root, &whole.to_string())?;
        let scaler = parsed.resolve(String::new(), &BTreeMap::new(), SignedDuration::from_secs(15));
        let scaler = scaler.map_err(|invalid| match invalid.field.trim_start_matches("spec.") {
            "minReplicas" => Invalid::new("spec.clusters", format!("a minReplicas of {}", invalid.problem)),
            field => Invalid::new(field, invalid.problem).within(root),
        })?;
        Ok(Members { kind, name: name.into(), template: Some(Template { target: scaler.target, spec: spec.clone() }) })
    }
}

/// A member would silently drop what only a PodScaler has.
fn check_hpa(spec: &Value) -> Result<(), Invalid> {
    for (index, metric) in spec["metrics"].as_array().into_iter().flatten().enumerate() {
        let own = HPA_METRICS.iter().find(|(name, _)| metric["type"] == *name).map(|(_, field)| *field);
        let mut fields = metric.as_object().into_iter().flatten().map(|(field, _)| field.as_str());
        let foreign = own.map_or(Some("type"), |own| fields.find(|field| !["type", own].contains(field)));
        if let Some(field) = foreign {
            return Err(Invalid::new(
                format!("metrics[{index}].{field}"),
                "an HPA cannot do this; use template.podScaler",
            ));
        }
    }
    Ok(())
}
