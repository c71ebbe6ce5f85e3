//! The fields of a ScaledObject.

use std::collections::BTreeMap;

use leeboard_api::Invalid;
use serde::Deserialize;
use serde_json::Value;

use crate::import::object::{Object, without_nulls};
use crate::import::report::Report;

/// A PodScaler has at most 64 metrics, but a formula makes one metric of many triggers.
pub const MAX_TRIGGERS: usize = 256;

type Unknown = BTreeMap<String, Value>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    pub scale_target_ref: Target,
    polling_interval: Option<u32>,
    pub initial_cooldown_period: Option<u32>,
    pub cooldown_period: Option<u32>,
    pub idle_replica_count: Option<u32>,
    pub min_replica_count: Option<u32>,
    max_replica_count: Option<u32>,
    #[serde(default)]
    pub advanced: Advanced,
    pub triggers: Vec<Trigger>,
    pub fallback: Option<Fallback>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub api_version: Option<String>,
    kind: Option<String>,
    pub name: String,
    pub env_source_container_name: Option<String>,
}

impl Target {
    pub fn kind(&self) -> &str {
        self.kind.as_deref().filter(|text| !text.is_empty()).unwrap_or("Deployment")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Advanced {
    pub horizontal_pod_autoscaler_config: HpaConfig,
    pub restore_to_original_replica_count: bool,
    pub scaling_modifiers: Value,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HpaConfig {
    pub behavior: Value,
    #[serde(flatten)]
    others: Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fallback {
    pub failure_threshold: u32,
    pub replicas: u32,
    pub behavior: Option<String>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trigger {
    pub r#type: String,
    pub name: Option<String>,
    pub metric_type: Option<String>,
    #[serde(default)]
    pub use_cached_metrics: bool,
    #[serde(default)]
    pub metadata: BTreeMap<String, Value>,
    pub authentication_ref: Option<AuthenticationRef>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Deserialize)]
pub struct AuthenticationRef {
    pub name: String,
    pub kind: Option<String>,
}

impl Spec {
    pub fn read(object: Object, report: &mut Report) -> Result<Self, Invalid> {
        let spec: Self = Invalid::parse("spec", &without_nulls(object.spec()).to_string())?;
        if spec.triggers.len() > MAX_TRIGGERS {
            return Err(Invalid::new("spec.triggers", format!("has over {MAX_TRIGGERS} items; remove some")));
        }
        let mut name_all = |parent: &str, unknown: &Unknown, except: &[&str]| {
            for name in unknown.keys().filter(|name| !except.contains(&name.as_str())) {
                report.lost(format!("{parent}.{name}"), "is not a field that import knows; check its spelling");
            }
        };
        name_all("spec", &spec.unknown, &[]);
        name_all("spec.advanced", &spec.advanced.unknown, &[]);
        let config = &spec.advanced.horizontal_pod_autoscaler_config;
        name_all("spec.advanced.horizontalPodAutoscalerConfig", &config.others, &["name"]);
        if let Some(fallback) = &spec.fallback {
            name_all("spec.fallback", &fallback.unknown, &[]);
        }
        for (index, trigger) in spec.triggers.iter().enumerate() {
            name_all(&format!("spec.triggers[{index}]"), &trigger.unknown, &[]);
        }
        Ok(spec)
    }

    pub fn max(&self) -> u32 {
        self.max_replica_count.unwrap_or(100)
    }

    pub fn polling(&self) -> u32 {
        self.polling_interval.unwrap_or(30)
    }

    /// Whether KEDA takes the workload under its minimum when no trigger is active.
    pub fn may_be_idle(&self) -> bool {
        self.min_replica_count.unwrap_or(0) == 0 || self.idle_replica_count.is_some()
    }

    pub fn has_formula(&self) -> bool {
        ["formula", "target"].iter().map(|name| &self.advanced.scaling_modifiers[name]).any(|v| !v.is_null() && v != "")
    }
}

impl Trigger {
    pub fn is_resource(&self) -> bool {
        matches!(self.r#type.as_str(), "cpu" | "memory")
    }
}
