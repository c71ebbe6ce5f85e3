//! The Pods source: a value for each pod, from `custom.metrics.k8s.io`.

use std::collections::BTreeSet;

use leeboard_api::pod_scaler::PodsSpec;
use leeboard_core::Note;
use leeboard_core::replicas::Reading;

use crate::adapter::{CUSTOM, Metric, Series, segment, selector};
use crate::outbound::Reply;
use crate::replies::Question;
use crate::{Reader, Samples, Scope};

pub(crate) async fn read(reader: &Reader, spec: &PodsSpec, scope: &Scope<'_>) -> Result<Reading, Note> {
    if scope.pods.is_empty() {
        return Ok(Reading::Pods(Vec::new()));
    }
    let selectors =
        [("labelSelector", scope.selector()), ("metricLabelSelector", selector(spec.metric.selector.as_ref(), None)?)];
    let path = format!("pods/%2A/{}", segment("metric.name", &spec.metric.name)?);
    let metric = CUSTOM.metric(format!("{} for pods", spec.metric.name));
    let mut samples = CUSTOM.ask(reader, scope, &path, &selectors, OfPods { metric, pods: scope.pod_names() }).await?;
    scope.per_pod(|pod| samples.remove(&*pod.name).transpose())
}

/// The selector may match other workloads' pods, whose items are not looked at.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct OfPods {
    pub metric: Metric,
    pub pods: BTreeSet<String>,
}

impl Question for OfPods {
    type Answer = Samples;

    fn answer(&self, reply: &Reply) -> Result<Samples, Note> {
        let mut samples = Samples::new();
        self.metric.each_series(reply, |series| {
            if let Some(pod) = series.as_ref().and_then(Series::object).filter(|pod| self.pods.contains(&**pod)) {
                samples.insert(pod.into_owned(), self.metric.sample(series.as_ref(), reply));
            }
            Ok(())
        })?;
        Ok(samples)
    }
}
