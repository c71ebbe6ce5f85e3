//! Reads Cluster Autoscaler's status, which is text up to 1.29 and YAML from 1.30.

use jiff::Timestamp;
use serde::Deserialize;

const TEXT_HEADING: &str = "Cluster-autoscaler status at ";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AutoscalerStatus {
    pub time: Timestamp,
    pub initializing: bool,
    /// Of the cluster as a whole.
    pub healthy: bool,
    pub groups: Vec<NodeGroup>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeGroup {
    pub name: String,
    pub min: u32,
    pub max: u32,
    /// Its nodes, with those that are ordered.
    pub target: u32,
    pub ready: u32,
    pub growth: NodeGroupGrowth,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum NodeGroupGrowth {
    /// Nothing is known against it, which does not prove that there is stock.
    #[default]
    Open,
    /// With the cause, which the text format lacks.
    Backoff(Option<String>),
    Unhealthy,
}

impl AutoscalerStatus {
    /// `None` if the text is in neither format.
    pub fn read(text: &str) -> Option<Self> {
        match text.trim_start().strip_prefix(TEXT_HEADING) {
            Some(rest) => from_text(rest),
            None => from_yaml(text),
        }
    }
}

/// Go's default layout, whose zone name adds nothing to the offset.
pub fn go_time(text: &str) -> Option<Timestamp> {
    let words: Vec<&str> = text.split_whitespace().take(3).collect();
    Timestamp::strptime("%Y-%m-%d %H:%M:%S%.f %z", words.join(" ")).or_else(|_| text.parse()).ok()
}

fn growth(health: &str, scale_up: &str, cause: Option<String>) -> NodeGroupGrowth {
    match (health, scale_up) {
        (_, "Backoff") => NodeGroupGrowth::Backoff(cause),
        ("Unhealthy", _) | (_, "Unhealthy") => NodeGroupGrowth::Unhealthy,
        _ => NodeGroupGrowth::Open,
    }
}

fn from_text(text: &str) -> Option<AutoscalerStatus> {
    let (heading, body) = text.split_once('\n')?;
    let initializing = body.trim_start().starts_with("Initializing");
    let (mut healthy, mut groups) = (None, Vec::<NodeGroup>::new());
    for (key, value) in body.lines().filter_map(|line| line.split_once(':')) {
        let word = value.split_whitespace().next().unwrap_or_default();
        let count = |name: &str| {
            let mut pairs = value.split([' ', '(', ')', ',']).filter_map(|pair| pair.split_once('='));
            pairs.find(|(own, _)| *own == name)?.1.parse().ok()
        };
        match (key.trim(), groups.last_mut()) {
            ("Name", _) => groups.push(NodeGroup { name: value.trim().into(), ..NodeGroup::default() }),
            ("Health", None) => healthy = Some(word == "Healthy"),
            ("Health", Some(group)) => {
                (group.min, group.max) = (count("minSize")?, count("maxSize")?);
                (group.target, group.ready) = (count("cloudProviderTarget")?, count("ready")?);
                group.growth = growth(word, "", None);
            }
            ("ScaleUp", Some(group)) if matches!(word, "Backoff" | "Unhealthy") => {
                group.growth = growth("", word, None)
            }
            _ => {}
        }
    }
    let healthy = healthy.or(initializing.then_some(false))?;
    Some(AutoscalerStatus { time: go_time(heading)?, initializing, healthy, groups })
}

/// The YAML's shape. Cluster Autoscaler leaves out whatever is empty.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StatusYaml {
    time: String,
    autoscaler_status: String,
    cluster_wide: NodeGroupYaml,
    node_groups: Option<Vec<NodeGroupYaml>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeGroupYaml {
    name: String,
    health: HealthYaml,
    scale_up: ScaleUpYaml,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HealthYaml {
    status: String,
    node_counts: NodeCountsYaml,
    cloud_provider_target: u32,
    min_size: u32,
    max_size: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeCountsYaml {
    registered: RegisteredNodesYaml,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RegisteredNodesYaml {
    ready: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScaleUpYaml {
    status: String,
    backoff_info: BackoffYaml,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BackoffYaml {
    error_code: String,
    error_message: String,
}

fn from_yaml(text: &str) -> Option<AutoscalerStatus> {
    let document: StatusYaml = serde_saphyr::from_str(text).ok()?;
    let group = |NodeGroupYaml { name, health, scale_up }| {
        let BackoffYaml { error_code, error_message } = scale_up.backoff_info;
        let cause = [error_message, error_code].into_iter().find(|cause| !cause.is_empty());
        NodeGroup {
            name,
            min: health.min_size,
            max: health.max_size,
            target: health.cloud_provider_target,
            ready: health.node_counts.registered.ready,
            growth: growth(&health.status, &scale_up.status, cause),
        }
    };
    Some(AutoscalerStatus {
        time: go_time(&document.time)?,
        initializing: document.autoscaler_status == "Initializing",
        healthy: document.cluster_wide.health.status == "Healthy",
        groups: document.node_groups.into_iter().flatten().map(group).collect(),
    })
}
