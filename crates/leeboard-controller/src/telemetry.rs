//! The series on `/metrics`. An object's series are rendered from its last round, and go when it does.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use leeboard_core::Condition;
use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use crate::handle::ObjectHandle;
use crate::kube_api::Uid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesFamily {
    /// Without the prefix `leeboard_`. A counter's name ends in `_total`.
    pub name: &'static str,
    pub help: &'static str,
}

const PREFIX: &str = "leeboard";
const CONDITION: SeriesFamily = SeriesFamily { name: "condition", help: "1 if the condition is True, else 0." };
const LAST_DECISION: SeriesFamily =
    SeriesFamily { name: "last_decision_timestamp_seconds", help: "When it last decided." };

/// Renders an object's series.
pub trait SeriesSource: Send + Sync {
    fn series(&self, out: &mut SeriesWriter);
}

type SeriesLabels<'a> = &'a [(&'static str, &'a str)];

/// Takes the points of one family, or of all.
pub struct SeriesWriter<'a> {
    only: Option<SeriesFamily>,
    take: &'a mut dyn FnMut(SeriesFamily, SeriesLabels, f64),
}

impl SeriesWriter<'_> {
    fn wants(&self, family: SeriesFamily) -> bool {
        self.only.is_none_or(|only| only == family)
    }

    pub fn add(&mut self, family: SeriesFamily, labels: SeriesLabels, value: impl Into<f64>) {
        if self.wants(family) {
            (self.take)(family, labels, value.into());
        }
    }

    /// The series that every kind has.
    pub fn decided(&mut self, time: jiff::Timestamp, conditions: impl FnOnce() -> Vec<Condition>) {
        self.add(LAST_DECISION, &[], time.as_millisecond() as f64 / 1e3);
        for condition in self.wants(CONDITION).then(conditions).into_iter().flatten() {
            let labels = [("condition", condition.kind), ("reason", condition.note.reason.as_str())];
            self.add(CONDITION, &labels, u8::from(condition.holds));
        }
    }
}

type ObjectSeries = (Arc<ObjectHandle>, Arc<dyn SeriesSource>);

/// One family's series, for all objects.
struct FamilyCollector(SeriesFamily, Arc<[ObjectSeries]>);

impl fmt::Debug for FamilyCollector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Collector for FamilyCollector {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let Self(family, reports) = self;
        let counter = family.name.strip_suffix("_total");
        let kind = if counter.is_some() { MetricType::Counter } else { MetricType::Gauge };
        let mut encoder = encoder.encode_descriptor(counter.unwrap_or(family.name), family.help, None, kind)?;
        let mut outcome = Ok(());
        for (handle, report) in reports.iter() {
            let handle = [("kind", handle.kind.name), ("namespace", &handle.namespace), ("name", &handle.name)];
            let take = &mut |_: SeriesFamily, own: SeriesLabels, value: f64| {
                let labels = [&handle, own].concat();
                outcome = outcome.and(encoder.encode_family(&labels).and_then(|encoder| match counter {
                    Some(_) => ConstCounter::new(value as u64).encode(encoder),
                    None if value.fract() == 0.0 => ConstGauge::new(value as i64).encode(encoder),
                    None => ConstGauge::new(value).encode(encoder),
                }));
            };
            report.series(&mut SeriesWriter { only: Some(*family), take });
        }
        outcome
    }
}

#[derive(Default)]
pub struct Telemetry {
    evaluations: Counter,
    reports: Mutex<HashMap<Uid, ObjectSeries>>,
}

impl Telemetry {
    /// Counts a round, and replaces the object's series.
    pub fn evaluated(&self, uid: Uid, handle: Arc<ObjectHandle>, report: Arc<dyn SeriesSource>) {
        self.reports.lock().insert(uid, (handle, report));
        self.evaluations.inc();
    }

    pub fn forget(&self, uid: Uid) {
        self.reports.lock().remove(&uid);
    }

    /// The text, a family at a time. All of it at once would set the peak of memory.
    pub fn render(
        &self,
        leads: bool,
        failing_watches: usize,
    ) -> impl Iterator<Item = Result<String, fmt::Error>> + Send + use<> {
        let reports: Arc<[ObjectSeries]> = self.reports.lock().values().cloned().collect();
        let mut own = Registry::with_prefix(PREFIX);
        own.register("evaluations", "Decisions made, for all objects", ConstCounter::new(self.evaluations.get()));
        own.register("leader", "1 if this replica leads, else 0", ConstGauge::new(i64::from(leads)));
        own.register("failing_watches", "Watches that fail", ConstGauge::new(failing_watches as i64));

        let mut families = BTreeSet::new();
        for (_, report) in reports.iter() {
            report.series(&mut SeriesWriter { only: None, take: &mut |family, _, _| _ = families.insert(family) });
        }
        let parts = families.into_iter().map(move |family| {
            let mut registry = Registry::with_prefix(PREFIX);
            registry.register_collector(Box::new(FamilyCollector(family, reports.clone())));
            registry
        });
        let texts = [own].into_iter().chain(parts).map(|registry| written(|out| text::encode_registry(out, &registry)));
        texts.chain([written(text::encode_eof)])
    }
}

fn written(write: impl FnOnce(&mut String) -> fmt::Result) -> Result<String, fmt::Error> {
    let mut text = String::new();
    write(&mut text).map(|()| text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube_api::Kind;

    struct PoolSeries(&'static str);

    impl SeriesSource for PoolSeries {
        fn series(&self, out: &mut SeriesWriter) {
            out.add(SeriesFamily { name: "nodes", help: "Nodes." }, &[("pool", self.0)], 2.5);
            out.add(SeriesFamily { name: "errors_total", help: "Errors." }, &[], 1);
        }
    }

    #[test]
    fn each_family_is_written_in_one_piece_and_a_label_is_escaped_once() {
        let (telemetry, handle) =
            (Telemetry::default(), Arc::new(ObjectHandle::new(&Kind::POD_SCALER, &Default::default())));
        telemetry.evaluated(Uid::parse("1"), handle.clone(), Arc::new(PoolSeries("a\"b\\c\n")));
        telemetry.evaluated(Uid::parse("2"), handle, Arc::new(PoolSeries("plain")));
        let text: String = telemetry.render(true, 3).map(Result::unwrap).collect();

        assert!(
            text.contains(r#"leeboard_nodes{kind="PodScaler",namespace="",name="",pool="a\"b\\c\n"} 2.5"#),
            "{text}"
        );
        let names = text.lines().filter(|line| !line.starts_with("# HELP")).filter_map(|line| line.split('{').next());
        assert_eq!(
            names.collect::<Vec<_>>(),
            [
                "# TYPE leeboard_evaluations counter",
                "leeboard_evaluations_total 2",
                "# TYPE leeboard_leader gauge",
                "leeboard_leader 1",
                "# TYPE leeboard_failing_watches gauge",
                "leeboard_failing_watches 3",
                "# TYPE leeboard_errors counter",
                "leeboard_errors_total",
                "leeboard_errors_total",
                "# TYPE leeboard_nodes gauge",
                "leeboard_nodes",
                "leeboard_nodes",
                "# EOF",
            ]
        );
    }
}
