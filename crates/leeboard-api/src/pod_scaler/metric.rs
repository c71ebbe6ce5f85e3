//! `spec.metrics`.

use jiff::SignedDuration;
use leeboard_core::Quantity;
use leeboard_core::expression::Expression;
use leeboard_core::replicas::{Metric, Request, Target};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::placeholder::normalize;
use super::sources::*;
use super::target::{self, Measures, TargetSpec};
use crate::{Endpoint, Invalid, NonNegative, Span};

const TYPES: [&str; 12] = [
    "Resource",
    "ContainerResource",
    "Pods",
    "Object",
    "External",
    "Prometheus",
    "CloudWatch",
    "Http",
    "Schedule",
    "PodHttp",
    "Expression",
    "Webhook",
];

/// The rules by which each `type` has the field of its name, and no other.
pub(super) fn one_field_for_each(types: &[&str]) -> Value {
    let rule = |name: &&str| {
        let field = field_of(name);
        let (rule, message) = (
            format!("has(self.{field}) == (self.type == '{name}')"),
            format!("type {name} and the field {field} go together"),
        );
        json!({"rule": rule, "message": message})
    };
    types.iter().map(rule).collect()
}

pub(super) fn field_of(type_name: &str) -> String {
    type_name[..1].to_lowercase() + &type_name[1..]
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = one_field_for_each(&TYPES)))]
pub struct MetricSpec {
    pub r#type: MetricType,
    /// Names the metric in status, expressions and webhooks. A metric with no target needs one.
    #[schemars(length(max = 63), regex(pattern = "^[A-Za-z0-9][A-Za-z0-9._/-]*$"))]
    pub name: Option<String>,
    /// What an empty result means. Default: Hold, which blocks scale-in.
    pub on_no_data: Option<OnNoData>,
    /// A workload at zero wakes when the reading is above this. Default: 0.
    pub activation: Option<NonNegative>,
    /// Read no more often than this.
    pub interval: Option<Span>,
    /// The CPU or memory of whole pods, from metrics.k8s.io.
    pub resource: Option<ResourceSpec>,
    /// The CPU or memory of one container in each pod, from metrics.k8s.io.
    pub container_resource: Option<ContainerResourceSpec>,
    /// A value for each pod, from custom.metrics.k8s.io.
    pub pods: Option<PodsSpec>,
    /// A value of another object, from custom.metrics.k8s.io.
    pub object: Option<ObjectSpec>,
    /// The sum of some series, from external.metrics.k8s.io.
    pub external: Option<ExternalSpec>,
    /// A query to Prometheus, Mimir, Thanos or VictoriaMetrics.
    pub prometheus: Option<PrometheusSpec>,
    /// A metric or an expression in Amazon CloudWatch.
    pub cloud_watch: Option<CloudWatchSpec>,
    /// A number in a JSON reply.
    pub http: Option<HttpSpec>,
    /// A floor for the total at certain times.
    pub schedule: Option<ScheduleSpec>,
    /// A number that each pod serves.
    pub pod_http: Option<PodHttpSpec>,
    /// CEL that gives a count from the variables metrics and replicas.
    pub expression: Option<ExpressionSpec>,
    /// A service that is sent the readings and answers a count.
    pub webhook: Option<Endpoint>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum MetricType {
    #[default]
    Resource,
    ContainerResource,
    Pods,
    Object,
    External,
    Prometheus,
    CloudWatch,
    Http,
    Schedule,
    PodHttp,
    Expression,
    Webhook,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum OnNoData {
    Hold,
    Zero,
}

/// Where a metric is read, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub kind: SourceKind,
    /// Some of its text has [`super::ZONE`] in it, so it is read once for each zone.
    pub has_placeholder: bool,
    pub interval: Option<SignedDuration>,
    /// What 1 in a reading is.
    pub unit: Quantity,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SourceKind {
    Resource(Request),
    Pods(Box<PodsSpec>),
    Object(Box<ObjectSpec>),
    External(Box<ExternalSpec>),
    Prometheus(Box<PrometheusSpec>),
    CloudWatch(Box<CloudWatchSpec>),
    Http(Box<HttpSpec>),
    PodHttp(Box<PodEndpoint>),
    Webhook(Box<Endpoint>),
    /// Core works it out by itself.
    Computed,
}

impl SourceKind {
    fn is_per_pod(&self) -> bool {
        match self {
            Self::Resource(_) | Self::Pods(_) | Self::PodHttp(_) => true,
            Self::Prometheus(spec) => spec.pod_label.is_some(),
            _ => false,
        }
    }
}

/// `topology_key` is that of `spec.zones`.
pub(super) fn resolve(specs: &[MetricSpec], topology_key: Option<&str>) -> Result<(Vec<Metric>, Vec<Source>), Invalid> {
    if specs.is_empty() {
        let cpu = r#"{"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}"#;
        return resolve(&[MetricSpec { resource: Some(Invalid::parse("", cpu)?), ..MetricSpec::default() }], None);
    }
    let (mut metrics, mut sources) = (Vec::<Metric>::with_capacity(specs.len()), Vec::with_capacity(specs.len()));
    for (index, spec) in specs.iter().enumerate() {
        let within = |invalid: Invalid| invalid.within(format!("spec.metrics[{index}]"));
        let (mut metric, source) = spec.resolve(topology_key).map_err(within)?;
        if spec.name.is_some() && specs[..index].iter().any(|other| other.name == spec.name) {
            return Err(within(Invalid::new("name", "another metric has this name; give each its own")));
        }
        let taken = |name: &String| {
            metrics.iter().any(|m| m.name == *name) || specs.iter().any(|s| s.name.as_ref() == Some(name))
        };
        if spec.name.is_none() && taken(&metric.name) {
            metric.name += &format!("#{index}");
        }
        if spec.name.is_none() && metric.target == Target::Input {
            let field = field_of(TYPES[spec.r#type as usize]);
            return Err(within(
                Invalid::new("target", "is missing; add it, or name the metric to use it in an expression")
                    .within(field),
            ));
        }
        metrics.push(metric);
        sources.push(source);
    }
    check_inputs(&metrics)?;
    Ok((metrics, sources))
}

/// Whether some metric can ask for a pod while there is none.
pub(super) fn can_wake(metrics: &[Metric]) -> bool {
    let needs_pods = |name: &String| metrics.iter().any(|metric| metric.name == *name && metric.is_per_pod);
    metrics.iter().any(|metric| match &metric.target {
        Target::Input => false,
        Target::Expression(expression) => expression.metrics.is_empty() || !expression.metrics.iter().all(needs_pods),
        _ => !metric.is_per_pod,
    })
}

fn check_inputs(metrics: &[Metric]) -> Result<(), Invalid> {
    if metrics.iter().all(|metric| metric.target == Target::Input) {
        return Err(Invalid::new("spec.metrics", "no metric gives a count; add a target, an Expression or a Webhook"));
    }
    let is_input = |metric: &&Metric| !matches!(metric.target, Target::Expression(_) | Target::Count);
    let inputs: Vec<&str> = metrics.iter().filter(is_input).map(|metric| metric.name.as_str()).collect();
    for (index, metric) in metrics.iter().enumerate() {
        if let Target::Expression(expression) = &metric.target
            && let Some(unknown) = expression.metrics.iter().find(|name| !inputs.contains(&name.as_str()))
        {
            let problem =
                format!("names {unknown:?}, which is not among the metrics that it can use: [{}]", inputs.join(", "));
            return Err(Invalid::new(format!("spec.metrics[{index}].expression.cel"), problem));
        }
    }
    Ok(())
}

/// What a type's own field says: a name for the metric, its target, its source and what it measures.
type Parts = (String, Target, SourceKind, Option<Measures>);

impl MetricSpec {
    fn resolve(&self, topology_key: Option<&str>) -> Result<(Metric, Source), Invalid> {
        let (spec, has_placeholder) = normalize(self, topology_key)?;
        let field = field_of(TYPES[self.r#type as usize]);
        let parts =
            spec.parts(has_placeholder).ok_or_else(|| Invalid::new("type", format!("add the field {field}")))?;
        let (name, target, kind, measures) = parts.map_err(|invalid| invalid.within(field))?;

        let interval = self.interval.map(|span| span.0);
        let mut metric = Metric::new(self.name.clone().unwrap_or(name), target);
        metric.is_cpu = matches!(&kind, SourceKind::Resource(of) if of.resource == "cpu");
        metric.is_published_by_pods = matches!(&kind, SourceKind::Pods(_) | SourceKind::PodHttp(_));
        if let SourceKind::Resource(of) = &kind {
            metric.container = of.container.clone();
        }
        metric.no_data_is_zero = self.on_no_data == Some(OnNoData::Zero);
        metric.activation = self.activation.map_or(Quantity::ZERO, |level| level.0);
        metric.max_age = metric.max_age.saturating_add(interval.unwrap_or_default());
        if let SourceKind::CloudWatch(spec) = &kind {
            // The newest finished bucket may not have arrived yet, and a reading is kept for a period.
            metric.max_age = metric
                .max_age
                .saturating_add(3 * spec.period() + spec.delay.map_or(SignedDuration::ZERO, |span| span.0));
        }
        let unit = measures.and_then(|measures| measures.unit).map_or(Quantity::ONE, |unit| unit.0);
        metric.is_per_pod = kind.is_per_pod();
        Ok((metric, Source { kind, has_placeholder, interval, unit }))
    }

    /// `None` if the field that `type` names is missing.
    fn parts(self, has_placeholder: bool) -> Option<Result<Parts, Invalid>> {
        let of_resource = |name: String, of: Request, spec: &Option<TargetSpec>| {
            Ok((name, target::resolve(spec, Some(of.clone()), true)?, SourceKind::Resource(of), None))
        };
        let one_way = |ways: &[bool]| match ways.iter().chain([&has_placeholder]).filter(|way| **way).count() {
            0 | 1 => Ok(()),
            _ => Err(Invalid::new("zoneLabel", "use only one of zoneLabel, podLabel and the zone placeholder")),
        };
        let request = |measures: &Option<Measures>| measures.as_ref().map(Measures::request);
        Some(match self.r#type {
            MetricType::Resource => {
                let ResourceSpec { name, target } = self.resource?;
                of_resource(name.clone(), Request { resource: name, container: None }, &target)
            }
            MetricType::ContainerResource => {
                let ContainerResourceSpec { name, container, target } = self.container_resource?;
                of_resource(
                    format!("{container}/{name}"),
                    Request { resource: name, container: Some(container) },
                    &target,
                )
            }
            MetricType::Pods => {
                let spec = self.pods?;
                let zonal = Invalid::new("metric", "a Pods metric is by zone already; remove the zone placeholder");
                let target = if has_placeholder { Err(zonal) } else { target::resolve(&spec.target, None, true) };
                target.map(|target| (spec.metric.name.clone(), target, SourceKind::Pods(spec.into()), None))
            }
            MetricType::Object => {
                let spec = self.object?;
                let target = target::resolve(&spec.target, None, false);
                target.map(|target| (spec.metric.name.clone(), target, SourceKind::Object(spec.into()), None))
            }
            MetricType::External => {
                let spec = self.external?;
                let target =
                    one_way(&[spec.zone_label.is_some()]).and_then(|()| target::resolve(&spec.target, None, false));
                target.map(|target| (spec.metric.name.clone(), target, SourceKind::External(spec.into()), None))
            }
            MetricType::Prometheus => {
                let spec = self.prometheus?;
                let (per_pod, measures) = (spec.pod_label.is_some(), spec.measures.clone());
                let checked = one_way(&[spec.zone_label.is_some(), per_pod]).and_then(|()| spec.endpoint.check());
                let target = checked.and_then(|()| target::resolve(&spec.target, request(&measures), per_pod));
                target.map(|target| ("prometheus".into(), target, SourceKind::Prometheus(spec.into()), measures))
            }
            MetricType::CloudWatch => {
                let spec = self.cloud_watch?;
                let (name, measures) = (spec.metric_name.clone().unwrap_or("cloudwatch".into()), spec.measures.clone());
                let target = spec.check().and_then(|()| target::resolve(&spec.target, request(&measures), false));
                target.map(|target| (name, target, SourceKind::CloudWatch(spec.into()), measures))
            }
            MetricType::Http => {
                let spec = self.http?;
                let measures = spec.measures.clone();
                let target =
                    spec.endpoint.check().and_then(|()| target::resolve(&spec.target, request(&measures), false));
                target.map(|target| ("http".into(), target, SourceKind::Http(spec.into()), measures))
            }
            MetricType::PodHttp | MetricType::Expression | MetricType::Webhook if has_placeholder => {
                Err(Invalid::new("", "takes no zone placeholder; remove it"))
            }
            MetricType::PodHttp => {
                let PodHttpSpec { endpoint, measures, target } = self.pod_http?;
                let target = endpoint.check().and_then(|()| target::resolve(&target, request(&measures), true));
                target.map(|target| ("podHttp".into(), target, SourceKind::PodHttp(endpoint.into()), measures))
            }
            MetricType::Expression => {
                let expression = Expression::for_count(&self.expression?.cel).map_err(|bad| Invalid::new("cel", bad));
                expression
                    .map(|count| ("expression".into(), Target::Expression(count.into()), SourceKind::Computed, None))
            }
            MetricType::Webhook => {
                let endpoint = self.webhook?;
                endpoint.check().map(|()| ("webhook".into(), Target::Count, SourceKind::Webhook(endpoint.into()), None))
            }
            MetricType::Schedule => {
                let ScheduleSpec { window, replicas } = self.schedule?;
                let target = window.resolve().map(|schedule| Target::Schedule(schedule.into(), replicas));
                target.map(|target| ("schedule".into(), target, SourceKind::Computed, None))
            }
        })
    }
}
