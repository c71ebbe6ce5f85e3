//! The Object source: a value of one object in the scaler's namespace, from `custom.metrics.k8s.io`.

use async_trait::async_trait;
use leeboard_core::replicas::{Reading, Sample};
use leeboard_core::{Note, Reason};
use leeboard_fields::Invalid;
use leeboard_net::http::Reply;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::adapter::{CUSTOM, Metric, MetricIdentifier, in_zone, segment, selector};
use crate::reader::ReadContext;
use crate::replies::Question;
use crate::source::{Description, Source};
use crate::target::TargetSpec;

/// A value of another object, from custom.metrics.k8s.io.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectSpec {
    pub described_object: DescribedObject,
    pub metric: MetricIdentifier,
    pub target: Option<TargetSpec>,
}

/// An object in the PodScaler's namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DescribedObject {
    #[schemars(length(max = 317), regex(pattern = r"^([a-z0-9][a-z0-9.-]*/)?[a-z0-9]*$"))]
    pub api_version: Option<String>,
    #[schemars(length(min = 1, max = 63))]
    pub kind: String,
    #[schemars(length(min = 1, max = 1024))]
    pub name: String,
}

#[async_trait]
impl Source for ObjectSpec {
    fn describe(&self, _has_placeholder: bool) -> Result<Description, Invalid> {
        Description::of_total(&self.metric.name, &self.target, &None)
    }

    async fn read(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        context.each_zone(|zone| read_one(self, context, zone)).await
    }

    fn hpa_status(&self, current: Value) -> Option<Value> {
        let status = json!({"describedObject": self.described_object, "metric": self.metric, "current": current});
        Some(json!({"type": "Object", "object": status}))
    }
}

async fn read_one(spec: &ObjectSpec, context: &ReadContext<'_>, zone: Option<&str>) -> Result<Sample, Note> {
    let ReadContext { reader, scope, .. } = context;
    let (object, metric) = (&spec.described_object, in_zone(&spec.metric.name, zone));
    let group = object.api_version.as_deref().and_then(|both| both.split_once('/')).map_or("", |(group, _)| group);
    let (name, parent) = if group.is_empty() && object.kind == "Namespace" {
        // As with HPA, this is the scaler's own namespace whatever name is given.
        (scope.namespace.to_owned(), "metrics".to_owned())
    } else {
        let name = in_zone(&object.name, zone);
        let escaped = segment("describedObject.name", &name)?;
        (name, format!("{}/{escaped}", CUSTOM.resource(reader, scope, group, &object.kind).await?))
    };
    let path = format!("{parent}/{}", segment("metric.name", &metric)?);
    let what = format!("{metric} for {} {name}", object.kind);
    let selectors = [("metricLabelSelector", selector(spec.metric.selector.as_ref(), zone)?)];
    CUSTOM.ask(reader, scope, &path, &selectors, OnlyValue(CUSTOM.metric(what))).await
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct OnlyValue(pub Metric);

impl Question for OnlyValue {
    type Answer = Sample;

    fn answer(&self, reply: &Reply) -> Result<Sample, Note> {
        let (metric, what, mut only) = (&self.0, &self.0.what, None);
        metric.each_series(reply, |series| match only.replace(series) {
            None => Ok(()),
            Some(_) => {
                Err(Reason::SeveralSeries.note(format!("there are several values of {what}; narrow metric.selector")))
            }
        })?;
        let only =
            only.ok_or_else(|| Reason::NoData.note(format!("there is no value of {what}; check metric.selector")))?;
        metric.sample(only.as_ref(), reply)
    }
}
