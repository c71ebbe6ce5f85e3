//! The Object source: a value of one object in the scaler's namespace, from `custom.metrics.k8s.io`.

use leeboard_api::pod_scaler::ObjectSpec;
use leeboard_core::replicas::Sample;
use leeboard_core::{Note, Reason};

use crate::adapter::{CUSTOM, Metric, in_zone, segment, selector};
use crate::outbound::Reply;
use crate::replies::Question;
use crate::{Reader, Scope};

pub(crate) async fn read(
    reader: &Reader,
    spec: &ObjectSpec,
    scope: &Scope<'_>,
    zone: Option<&str>,
) -> Result<Sample, Note> {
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
