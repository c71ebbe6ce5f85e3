//! The External source: the sum of some series from `external.metrics.k8s.io`, in all or by zone.

use leeboard_api::pod_scaler::ExternalSpec;
use leeboard_core::replicas::{Reading, Sample};
use leeboard_core::{Note, Reason};

use crate::adapter::{EXTERNAL, Metric, in_zone, segment, selector};
use crate::outbound::Reply;
use crate::replies::Question;
use crate::{Reader, Samples, Scope, check_zone};

pub(crate) async fn read(
    reader: &Reader,
    spec: &ExternalSpec,
    scope: &Scope<'_>,
    has_placeholder: bool,
) -> Result<Reading, Note> {
    match spec.zone_label.clone() {
        None => scope.each(has_placeholder, |zone| ask(reader, spec, scope, zone, Sum)).await,
        Some(label) => ask(reader, spec, scope, None, |metric| SumByZone { metric, label }).await.map(Reading::Zones),
    }
}

async fn ask<Q: Question>(
    reader: &Reader,
    spec: &ExternalSpec,
    scope: &Scope<'_>,
    zone: Option<&str>,
    question: impl FnOnce(Metric) -> Q,
) -> Result<Q::Answer, Note> {
    let name = in_zone(&spec.metric.name, zone);
    // The name takes the place of a resource in the path, so HPA's client sends it in lower case.
    let path = segment("metric.name", &name.to_lowercase())?;
    let selectors = [("labelSelector", selector(spec.metric.selector.as_ref(), zone)?)];
    EXTERNAL.ask(reader, scope, &path, &selectors, question(EXTERNAL.metric(name))).await
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Sum(pub Metric);

impl Question for Sum {
    type Answer = Sample;

    fn answer(&self, reply: &Reply) -> Result<Sample, Note> {
        let (metric, mut sum) = (&self.0, None);
        metric.each_series(reply, |series| {
            let sample = metric.sample(series.as_ref(), reply)?;
            sum = Some(sum.map_or(sample, |sum| add(sum, sample)));
            Ok(())
        })?;
        sum.ok_or_else(|| {
            let name = &metric.what;
            Reason::NoData
                .note(format!("{name} has no series; check metric.selector, or set onNoData: Zero if it is idle"))
        })
    }
}

/// A series that cannot be read fails its own zone alone.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SumByZone {
    pub metric: Metric,
    pub label: String,
}

impl Question for SumByZone {
    type Answer = Samples;

    fn answer(&self, reply: &Reply) -> Result<Samples, Note> {
        let (Self { metric, label }, mut zones) = (self, Samples::new());
        let unlabelled =
            || Reason::BadReply.note(format!("a series of {} has no label {label}; check zoneLabel", metric.what));
        metric.each_series(reply, |series| {
            let zone = series.as_ref().and_then(|series| series.label(label)).ok_or_else(unlabelled)?;
            let sample = metric.sample(series.as_ref(), reply);
            match zones.get_mut(&*zone) {
                Some(sum) => *sum = sum.clone().and_then(|sum| Ok(add(sum, sample?))),
                None => {
                    check_zone(&zone, zones.len())?;
                    zones.insert(zone.into_owned(), sample);
                }
            }
            Ok(())
        })?;
        Ok(zones)
    }
}

/// A sum is as old as its oldest part.
fn add(a: Sample, b: Sample) -> Sample {
    Sample::instant([a.value, b.value].into_iter().sum(), a.at.min(b.at))
}
