//! Words a GetMetricData request.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::spec::CloudWatchSpec;
use crate::placeholder::fill;

/// How late data may be, in seconds, beyond three periods. It is less than what core calls stale.
const LATENESS: i64 = 120;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Query {
    Metric { namespace: String, name: String, dimensions: Vec<(String, String)>, statistic: String },
    Expression(String),
}

impl Query {
    pub fn new(spec: &CloudWatchSpec, zone: Option<&str>) -> Self {
        if let Some(expression) = &spec.expression {
            let escape = |zone: &str| zone.replace('\\', r"\\").replace('\'', r"\'").replace('"', "\\\"");
            return Self::Expression(fill(expression, zone, escape));
        }
        // Each of these is a JSON string of its own, which needs no other escaping.
        let text = |text: &str| fill(text, zone, str::to_owned);
        Self::Metric {
            namespace: text(spec.namespace.as_deref().unwrap_or_default()),
            name: text(spec.metric_name.as_deref().unwrap_or_default()),
            dimensions: spec.dimensions.iter().flatten().map(|(name, value)| (text(name), text(value))).collect(),
            statistic: text(spec.statistic.as_deref().unwrap_or("Average")),
        }
    }
}

/// CloudWatch takes only one Metrics Insights query in a call.
pub(super) fn is_insights(spec: &CloudWatchSpec) -> bool {
    let first_word = spec.expression.as_deref().and_then(|expression| expression.split_whitespace().next());
    first_word.is_some_and(|word| word.eq_ignore_ascii_case("select"))
}

/// A zone's name is not a valid id, so queries are numbered.
fn id(index: usize) -> String {
    format!("q{index}")
}

pub(super) fn index_of(id: &str) -> Option<usize> {
    id.strip_prefix('q')?.parse().ok()
}

/// The last few finished buckets, in seconds since the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Window {
    pub start: i64,
    pub end: i64,
    pub period: i64,
}

impl Window {
    pub fn at(now: Timestamp, period: SignedDuration, delay: SignedDuration) -> Self {
        let period = period.as_secs().max(1);
        let end = (now.as_duration() - delay).as_secs() / period * period;
        Self { start: end - (3 + LATENESS / period) * period, end, period }
    }

    /// The time until one more bucket may be used.
    pub fn next_in(self, now: Timestamp, delay: SignedDuration) -> SignedDuration {
        SignedDuration::from_secs(self.end + self.period) + delay - now.as_duration()
    }
}

pub(super) fn request(queries: &[Query], window: Window, token: Option<&str>) -> String {
    let word = |(index, query): (usize, &Query)| match query {
        Query::Expression(text) => json!({"Id": id(index), "Expression": text, "Period": window.period}),
        Query::Metric { namespace, name, dimensions, statistic } => {
            let dimensions: Value =
                dimensions.iter().map(|(name, value)| json!({"Name": name, "Value": value})).collect();
            let metric = json!({"Namespace": namespace, "MetricName": name, "Dimensions": dimensions});
            json!({"Id": id(index), "MetricStat": {"Metric": metric, "Period": window.period, "Stat": statistic}})
        }
    };
    let queries: Value = queries.iter().enumerate().map(word).collect();
    let mut request = json!({"StartTime": window.start, "EndTime": window.end, "MetricDataQueries": queries});
    if let Some(token) = token {
        request["NextToken"] = token.into();
    }
    request.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(mut fields: Value) -> CloudWatchSpec {
        fields["target"] = json!({"type": "AverageValue", "averageValue": 1});
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn the_window_ends_with_the_last_bucket_that_finished_before_the_delay() {
        let (now, seconds) = (Timestamp::from_second(6010).unwrap(), SignedDuration::from_secs);
        assert_eq!(Window::at(now, seconds(60), seconds(0)), Window { start: 5700, end: 6000, period: 60 });
        let delayed = Window::at(now, seconds(60), seconds(30));
        assert_eq!((delayed.end, delayed.next_in(now, seconds(30))), (5940, seconds(20)));
    }

    #[test]
    fn a_zone_with_quotes_stays_text() {
        let insights = spec(json!({"expression": " select SUM(m) FROM n WHERE z = '{{zone}}'"}));
        let expected = r#" select SUM(m) FROM n WHERE z = 'a\\\' OR \"b'"#;
        assert_eq!(Query::new(&insights, Some(r#"a\' OR "b"#)), Query::Expression(expected.into()));
        assert!(is_insights(&insights));

        let metric = spec(json!({"namespace": "n", "metricName": "m", "dimensions": {"z": "{{zone}}"}}));
        let body = request(&[Query::new(&metric, Some("a\"b"))], Window { start: 0, end: 60, period: 60 }, None);
        let body: Value = serde_json::from_str(&body).unwrap();
        assert_eq!(body["MetricDataQueries"][0]["MetricStat"]["Metric"]["Dimensions"][0]["Value"], "a\"b");
    }
}
