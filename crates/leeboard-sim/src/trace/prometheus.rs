//! Reads the JSON of a Prometheus range query.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::first::FirstItems;
use super::{Column, MAX_COLUMNS, Sample, TraceFile, quote};
use crate::Error;

/// Prometheus itself gives at most 11,000.
const MAX_VALUES: usize = 2_000_000;
const MAX_LABEL_BYTES: usize = 64 << 10;
const MAX_WARNINGS: usize = 20;

#[derive(Deserialize)]
struct QueryResponse<'a> {
    error: Option<String>,
    warnings: Option<FirstItems<String, MAX_WARNINGS>>,
    #[serde(borrow)]
    data: Option<QueryData<'a>>,
}

#[derive(Deserialize)]
struct QueryData<'a> {
    #[serde(borrow)]
    result: FirstItems<RawSeries<'a>, MAX_COLUMNS>,
}

/// Its parts stay text until they are needed, so that only one series at a time is held in two forms.
#[derive(Deserialize)]
struct RawSeries<'a> {
    #[serde(borrow)]
    metric: Option<&'a RawValue>,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct TimeAndValue<'a>(f64, #[serde(borrow)] Cow<'a, str>);

type Labels = BTreeMap<String, String>;

pub(super) fn read(source: &TraceFile, text: &str, notes: &mut Vec<String>) -> Result<Vec<Column>, Error> {
    let wrong =
        |line, cause: &str| source.error(line, format!("{cause}; save the whole answer of /api/v1/query_range"));
    let answer: QueryResponse =
        serde_json::from_str(text).map_err(|error| wrong(Some(error.line()), &error.to_string()))?;
    if let Some(error) = answer.error {
        return Err(
            source.error(None, format!("Prometheus answered {}; fix the query and export again", quote(&error)))
        );
    }
    let warnings = answer.warnings.iter().flat_map(|warnings| &warnings.items);
    notes.extend(warnings.map(|warning| source.say(None, format!("Prometheus warned: {}", quote(warning)))));
    let streams = answer.data.ok_or_else(|| wrong(None, "it has no data.result"))?.result;
    if streams.items.is_empty() {
        return Err(source.error(None, "the query matched no series; check its labels and its range"));
    }
    if streams.has_more {
        return Err(
            source.error(None, format!("it has over {MAX_COLUMNS} series; wrap the query in sum by (zone) (...)"))
        );
    }
    let labels = streams.items.iter().map(|stream| match stream.metric.map_or("{}", RawValue::get) {
        json if json.len() > MAX_LABEL_BYTES => {
            let kib = MAX_LABEL_BYTES >> 10;
            Err(source
                .error(None, format!("a series has over {kib} KiB of labels; wrap the query in sum by (zone) (...)")))
        }
        json => serde_json::from_str(json).map_err(|_| wrong(None, "a series has labels that are not text")),
    });
    let names = names(&labels.collect::<Result<Vec<Labels>, _>>()?);
    let mut columns = Vec::new();
    for at in source.choose(&names.iter().map(String::as_str).collect::<Vec<_>>())? {
        let name = names[at].clone();
        let values = streams.items[at].values.and_then(|values| serde_json::from_str(values.get()).ok());
        let values: FirstItems<TimeAndValue, MAX_VALUES> =
            values.ok_or_else(|| wrong(None, "it is not a range of numbers"))?;
        if values.has_more {
            let cause =
                format!("{} has over {MAX_VALUES} values; export a shorter range or a longer step", quote(&name));
            return Err(source.error(None, cause));
        }
        // The two more are for the gaps that may be added below.
        let mut samples = Vec::with_capacity(values.items.len() + 2);
        for TimeAndValue(seconds, value) in &values.items {
            let fault =
                |cause: &str| source.error(None, format!("[{seconds}, {}] in {} {cause}", quote(value), quote(&name)));
            let time = time(*seconds).ok_or_else(|| fault("has a time that is not epoch seconds"))?;
            let value: f64 = value.parse().map_err(|_| fault("has a value that is not a number"))?;
            samples.push(Sample::new(time, Some(value), None));
        }
        columns.push(Column { name, samples });
    }
    // Prometheus leaves out what it lacks, so a series that starts late or ends early has a gap there.
    let times = || columns.iter().flat_map(|column| &column.samples).map(|sample| sample.time);
    for time in [times().min(), times().max()].into_iter().flatten() {
        for column in &mut columns {
            if column.samples.iter().all(|sample| sample.time != time) {
                column.samples.push(Sample::new(time, None, None));
            }
        }
    }
    Ok(columns)
}

fn time(seconds: f64) -> Option<Timestamp> {
    Timestamp::from_millisecond((seconds * 1e3).round() as i64).ok()
}

/// A zone label if it tells the series apart; otherwise the values of the labels that differ.
fn names(series: &[Labels]) -> Vec<String> {
    let mut values: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (key, value) in series.iter().flatten() {
        values.entry(key).or_default().push(value);
    }
    // To lack a label is one more way to differ.
    let distinct =
        |key: &str| values[key].iter().collect::<BTreeSet<_>>().len() + usize::from(values[key].len() < series.len());
    let is_zone = |key: &str| key == "az" || key.to_lowercase().ends_with("zone");
    let keys = || values.keys().copied();
    let telling: BTreeSet<_> = match keys().find(|key| is_zone(key) && distinct(key) == series.len()) {
        Some(zone) => [zone].into(),
        None => keys().filter(|key| series.len() == 1 || distinct(key) > 1).collect(),
    };
    let name = |labels: &Labels| {
        let parts: Vec<_> =
            labels.iter().filter(|(key, _)| telling.contains(key.as_str())).map(|(_, value)| value.as_str()).collect();
        if parts.is_empty() { "unlabelled".to_owned() } else { parts.join("/") }
    };
    series.iter().map(name).collect()
}
