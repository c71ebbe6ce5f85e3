//! Reads the reply to an instant query one series at a time, and keeps only those that are wanted.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use http::StatusCode;
use jiff::Timestamp;
use leeboard_core::replicas::Sample;
use leeboard_core::{Note, Quantity, Reason};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::replies::Question;
use crate::scope::{Samples, check_zone};
use leeboard_net::http::Reply;
use leeboard_net::quote::quoted;
use leeboard_net::scan::{self, Text};

/// How many series, and labels of each, are compared to say what makes them several.
const COMPARED: usize = 50;

/// Which samples to take from a result.
pub(crate) trait Selection: Clone + Eq + Hash + Send + Sync + 'static {
    type Samples: Clone + Send + Sync + 'static;

    fn select(&self, vector: &Vector<'_>) -> Result<Self::Samples, Note>;
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Query<S> {
    pub selection: S,
    /// What an error message must not repeat.
    pub secrets: Vec<String>,
}

/// A refusal that may be due to the HTTP method, or to the length of the URL.
#[derive(Clone)]
pub(crate) struct TurnedAway {
    pub status: StatusCode,
    pub note: Note,
}

impl<S: Selection> Question for Query<S> {
    type Answer = Result<S::Samples, TurnedAway>;

    fn answer(&self, reply: &Reply) -> Result<Self::Answer, Note> {
        if reply.status.is_success() {
            return self.selection.select(&Vector::parse(reply, &self.secrets)?).map(Ok);
        }
        let message = error_message(reply);
        let quote = quoted(message.as_deref(), &self.secrets);
        let status = reply.status.as_u16();
        let note = match status {
            400 | 422 => {
                Reason::SourceFailed.note(format!("the server answered HTTP {status}{quote}; check the query"))
            }
            _ => reply.failure(&quote),
        };
        match status {
            400 if message.is_some() => Err(note),
            400 | 401 | 403..=405 | 413 | 414 | 431 | 501 => Ok(Err(TurnedAway { status: reply.status, note })),
            _ => Err(note),
        }
    }
}

/// Only from Prometheus's own envelope. The URL may lead to any server, whose replies are not the user's to see.
fn error_message(reply: &Reply) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Failure<'a> {
        #[serde(borrow)]
        status: Text<'a>,
        #[serde(rename = "errorType")]
        _type: Text<'a>,
        error: Text<'a>,
    }
    let failure: Failure = scan::object(&reply.body)?;
    (failure.status.0 == "error").then_some(failure.error.0)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    #[serde(borrow)]
    status: Text<'a>,
    data: Option<Data<'a>>,
    warnings: Option<&'a RawValue>,
    /// VictoriaMetrics says this in place of a warning.
    is_partial: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    #[serde(borrow)]
    result_type: Text<'a>,
    result: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Series<'a> {
    #[serde(borrow)]
    metric: Option<&'a RawValue>,
    /// A native histogram has none.
    value: Option<&'a RawValue>,
}

/// A query's result. A scalar is one series with no labels.
pub(crate) struct Vector<'a> {
    result: Option<&'a RawValue>,
    is_scalar: bool,
    at: Timestamp,
}

impl<'a> Vector<'a> {
    fn parse(reply: &'a Reply, secrets: &[String]) -> Result<Self, Note> {
        let envelope: Envelope = reply.object("a Prometheus query result")?;
        let Some(data) = envelope.data.filter(|_| envelope.status.0 == "success") else {
            let quote = quoted(error_message(reply).as_deref(), secrets);
            return Err(Reason::SourceFailed.note(format!("the server says that the query failed{quote}; check it")));
        };
        let partial =
            || Reason::PartialData.note("the server warns that data is missing; run the query there to see why");
        if envelope.is_partial == Some(true) {
            return Err(partial());
        }
        scan::each_item(envelope.warnings, |warning| match scan::text(warning) {
            Some(warning) if is_harmless(&warning) => Ok(()),
            _ => Err(partial()),
        })?;
        match &*data.result_type.0 {
            kind @ ("vector" | "scalar") => Ok(Self { result: data.result, is_scalar: kind == "scalar", at: reply.at }),
            _ => Err(Reason::BadReply.note("the query gave a range or a string; make it give an instant vector")),
        }
    }

    fn each(&self, mut each: impl FnMut(Series<'a>) -> Result<(), Note>) -> Result<(), Note> {
        if self.is_scalar {
            return each(Series { metric: None, value: self.result });
        }
        scan::each_item(self.result, |series| each(scan::value(series).ok_or_else(scan::malformed)?))
    }

    /// A sample for each value of a label that `wants` accepts. It is told how many it has accepted so far.
    /// `field` is where the spec names the label. Also says whether there was any series at all.
    fn by(
        &self,
        label: &str,
        field: &str,
        wants: impl Fn(&str, usize) -> Result<bool, Note>,
    ) -> Result<(Samples, bool), Note> {
        let (mut groups, mut found, mut is_labelled) = (BTreeMap::<Cow<str>, Group>::new(), false, false);
        self.each(|series| {
            found = true;
            let Some(key) = scan::text_field(series.metric, label)? else { return Ok(()) };
            is_labelled = true;
            if groups.contains_key(&key) || wants(&key, groups.len())? {
                groups.entry(key).or_default().add(series);
            }
            Ok(())
        })?;
        // A mistyped label must not pass for idleness under `onNoData: Zero`.
        if found && !is_labelled {
            let note = format!("no series has the label {label}; keep it with by ({label}), or correct {field}");
            return Err(Reason::BadReply.note(note));
        }
        Ok((groups.into_iter().map(|(key, group)| (key.into_owned(), group.only(self.at))).collect(), found))
    }
}

/// The one series of the result.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Only;

impl Selection for Only {
    type Samples = Sample;

    fn select(&self, vector: &Vector<'_>) -> Result<Sample, Note> {
        let mut all = Group::default();
        vector.each(|series| {
            all.add(series);
            Ok(())
        })?;
        all.only(vector.at)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ByPod {
    pub label: String,
    pub pods: BTreeSet<String>,
}

impl Selection for ByPod {
    type Samples = Samples;

    fn select(&self, vector: &Vector<'_>) -> Result<Samples, Note> {
        vector.by(&self.label, "podLabel", |pod, _| Ok(self.pods.contains(pod))).map(|(samples, _)| samples)
    }
}

/// Another zone's series is not this workload's load. One that has no zones takes them all.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ByZone {
    pub label: String,
    pub zones: Vec<String>,
}

impl Selection for ByZone {
    type Samples = Samples;

    fn select(&self, vector: &Vector<'_>) -> Result<Samples, Note> {
        let Self { label, zones } = self;
        let wants = |zone: &str, so_far| match zones.is_empty() {
            true => check_zone(zone, so_far).map(|()| true),
            false => Ok(zones.iter().any(|own| own == zone)),
        };
        let (samples, found) = vector.by(label, "zoneLabel", wants)?;
        // Zones that are spelled otherwise must not pass for idleness under `onNoData: Zero`.
        if found && samples.is_empty() {
            let zones = zones.join(", ");
            return Err(Reason::BadReply.note(format!("no series has {label} set to any of {zones}; check zoneLabel")));
        }
        Ok(samples)
    }
}

/// The first of some series that should have been one.
#[derive(Default)]
struct Group<'a>(Vec<Series<'a>>);

impl<'a> Group<'a> {
    fn add(&mut self, series: Series<'a>) {
        if self.0.len() < COMPARED {
            self.0.push(series);
        }
    }

    fn only(&self, at: Timestamp) -> Result<Sample, Note> {
        let point = match self.0.as_slice() {
            [] => {
                let note =
                    "the query gave no series; check it and the tenant, or set onNoData: Zero if none means idle";
                return Err(Reason::NoData.note(note));
            }
            [one] => one.value.and_then(scan::value::<(IgnoredAny, Text)>),
            several => return Err(too_many(several)),
        };
        let value = point.and_then(|(_, Text(number))| number.parse().ok());
        let value =
            value.ok_or_else(|| Reason::BadReply.note("the query gave a histogram or text; make it a number"))?;
        let value = Quantity::nearest(value)
            .ok_or_else(|| Reason::NotFinite.note("the query gave NaN or infinity; check it for a division by zero"))?;
        Ok(Sample::instant(value, at))
    }
}

/// A store that did not answer is reported in free text, so only PromQL's own remarks are known to be harmless.
/// Those about a mix of sample types are not: the engine drops such series.
fn is_harmless(warning: &str) -> bool {
    (warning.starts_with("PromQL ") && !warning.contains(" mix of ")) || counts_omitted(warning)
}

/// Prometheus lists ten warnings, and then counts the rest. Older versions do not say of which kind they are.
fn counts_omitted(warning: &str) -> bool {
    let Some((count, rest)) = warning.split_once(" more ") else { return false };
    let forms = ["annotations omitted", "warning annotations omitted", "info annotations omitted"];
    count.parse::<u64>().is_ok() && forms.contains(&rest)
}

fn too_many(series: &[Series]) -> Note {
    let labels: Vec<_> = series.iter().map(nameable_labels).collect();
    let names: BTreeSet<&str> = labels.iter().flat_map(BTreeMap::keys).map(|name| &**name).collect();
    let differs = |name: &&str| labels.windows(2).any(|pair| pair[0].get(*name) != pair[1].get(*name));
    let names: Vec<_> = names.into_iter().filter(differs).take(10).collect();
    let how = if names.is_empty() { String::new() } else { format!(" that differ in {}", names.join(", ")) };
    Reason::SeveralSeries.note(format!("the query gave several series{how}; combine them, as with sum"))
}

/// The names are the server's text, so only what looks like a name may be repeated.
fn nameable_labels<'a>(series: &Series<'a>) -> BTreeMap<Cow<'a, str>, &'a str> {
    let is_name = |name: &str| name.len() <= 63 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    let mut labels = BTreeMap::new();
    let read = scan::each_field(series.metric, |name, value| {
        if labels.len() < COMPARED && is_name(&name) {
            labels.insert(name, value.get());
        }
        Ok(())
    });
    read.map(|()| labels).unwrap_or_default()
}
