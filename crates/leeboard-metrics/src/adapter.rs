//! What the Pods, Object and External sources have in common: discovery, addresses and shared lists.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use leeboard_core::labels::{Operator, Requirement, Selector};
use leeboard_core::replicas::Sample;
use leeboard_core::{Note, Quantity, Reason};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::aggregated::MetricsApi;
use crate::endpoint::fill;
use crate::shared::Shared;
use crate::{Reader, Scope};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) const CUSTOM: Adapter = Adapter {
    api: MetricsApi { name: "custom.metrics.k8s.io", server: "a metrics adapter such as prometheus-adapter" },
    versions: &["v1beta2", "v1beta1"],
};

pub(crate) const EXTERNAL: Adapter = Adapter {
    api: MetricsApi { name: "external.metrics.k8s.io", server: "a metrics adapter such as KEDA" },
    versions: &["v1beta1"],
};

#[derive(Clone, Copy)]
pub(crate) struct Adapter {
    api: MetricsApi,
    versions: &'static [&'static str],
}

/// Recent replies, by path.
#[derive(Default)]
pub(crate) struct Replies {
    discovery: Shared<String, Option<Discovery>>,
    lists: Shared<String, (Vec<Series>, Timestamp)>,
}

/// An `APIGroup` or an `APIResourceList`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Discovery {
    preferred_version: Option<Version>,
    versions: Option<Vec<Version>>,
    resources: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
struct Version {
    version: String,
}

#[derive(Deserialize)]
struct Resource {
    name: String,
    kind: String,
}

#[derive(Deserialize)]
struct List {
    items: Option<Vec<Series>>,
}

/// The fields that are read are the same in every version of both APIs.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Series {
    described_object: Option<Described>,
    metric_labels: Option<BTreeMap<String, String>>,
    timestamp: Option<Timestamp>,
    value: Quantity,
}

#[derive(Deserialize)]
struct Described {
    name: Option<String>,
}

/// An adapter's answer.
pub(crate) struct Listed(Arc<(Vec<Series>, Timestamp)>);

/// One series of an answer.
pub(crate) struct Item<'a> {
    pub object: Option<&'a str>,
    pub labels: Option<&'a BTreeMap<String, String>>,
    pub sample: Sample,
}

impl Listed {
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let (series, read_at) = &*self.0;
        series.iter().map(|one| Item {
            object: one.described_object.as_ref().and_then(|object| object.name.as_deref()),
            labels: one.metric_labels.as_ref(),
            sample: Sample::instant(one.value, one.timestamp.unwrap_or(*read_at)),
        })
    }
}

impl Adapter {
    /// Lists `path`, which is within the scope's namespace. `what` names the metric in messages.
    pub async fn list(
        self,
        reader: &Reader,
        scope: &Scope<'_>,
        what: &str,
        path: &str,
        selectors: &[(&str, Selector)],
    ) -> Result<Listed, Note> {
        let MetricsApi { name, server } = self.api;
        // Discovery shows whether the API is there, so a 404 after it is about the metric.
        let versions = self.versions_of(reader, scope, name).await?;
        let version = versions.iter().find(|version| self.versions.contains(&version.as_str()));
        let version = version.ok_or_else(|| self.api.missing())?;
        let given = selectors.iter().filter(|(_, selector)| !selector.0.is_empty());
        let query: Vec<_> = given.map(|(key, selector)| format!("{key}={}", escape(&selector.to_string()))).collect();
        let mark = if query.is_empty() { "" } else { "?" };
        let path = format!("/apis/{name}/{version}/namespaces/{}/{path}{mark}{}", scope.namespace, query.join("&"));

        let start = || {
            let (client, path) = (reader.client.clone(), path.clone());
            // Not `NoData`: a name with a typo must not pass for idleness under `onNoData: Zero`.
            let unknown = format!("{name} has no metric {what}; check metric.name and the rules of {server}");
            async move {
                let list = self.api.find::<List>(&client, &path).await?;
                let list = list.ok_or_else(|| Reason::SourceFailed.note(unknown))?;
                Ok((list.items.unwrap_or_default(), Timestamp::now()))
            }
        };
        reader.adapters.lists.get(path.clone(), scope.max_age, start).await.map(Listed)
    }

    /// A kind as an adapter knows it, such as `ingresses.networking.k8s.io`. As with HPA, any version will do.
    pub async fn resource(self, reader: &Reader, scope: &Scope<'_>, group: &str, kind: &str) -> Result<String, Note> {
        let roots = match group {
            "" => vec!["/api/v1".to_owned()],
            _ => {
                let versions = self.versions_of(reader, scope, group).await?;
                versions.iter().map(|version| format!("/apis/{group}/{version}")).collect()
            }
        };
        for root in roots {
            let found = self.discover(reader, scope, root).await?;
            let mut resources = found.iter().flat_map(|found| found.resources.iter().flatten());
            if let Some(Resource { name, .. }) = resources.find(|one| one.kind == kind && !one.name.contains('/')) {
                return Ok(if group.is_empty() { name.clone() } else { format!("{name}.{group}") });
            }
        }
        Err(Reason::SourceFailed.note(format!("the API group {group:?} has no kind {kind}; check describedObject")))
    }

    /// The preferred version comes first.
    async fn versions_of(self, reader: &Reader, scope: &Scope<'_>, group: &str) -> Result<Vec<String>, Note> {
        let found = self.discover(reader, scope, format!("/apis/{}", escape(group))).await?;
        let Some(group) = &*found else { return Ok(Vec::new()) };
        let versions = group.preferred_version.iter().chain(group.versions.iter().flatten());
        Ok(versions.map(|one| one.version.clone()).collect())
    }

    async fn discover(self, reader: &Reader, scope: &Scope<'_>, path: String) -> Result<Arc<Option<Discovery>>, Note> {
        let start = || {
            let (client, path) = (reader.client.clone(), path.clone());
            async move { self.api.find(&client, &path).await }
        };
        reader.adapters.discovery.get(path.clone(), scope.max_age, start).await
    }
}

pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(crate) fn in_zone(text: &str, zone: Option<&str>) -> String {
    fill(text, zone, |zone: &str| zone.to_owned())
}

/// A name as one segment of a path. The API server decodes a path before it splits it, so escaping is not enough.
pub(crate) fn segment(field: &str, name: &str) -> Result<String, Note> {
    if ["", ".", ".."].contains(&name) || name.contains(['/', '%']) {
        return Err(Reason::SourceFailed.note(format!("{field} may not be . or .., or contain / or %; change it")));
    }
    Ok(escape(name))
}

/// The text form of a selector has no quoting, so what is not a label's key or value is refused.
pub(crate) fn selector(spec: Option<&LabelSelector>, zone: Option<&str>) -> Result<Selector, Note> {
    let invalid = |why: String| Reason::SourceFailed.note(format!("metric.selector: {why}"));
    let labels = spec.iter().flat_map(|spec| spec.match_labels.iter().flatten());
    let mut all: Vec<_> = labels.map(|(key, value)| Requirement::equal(key, in_zone(value, zone))).collect();
    for term in spec.iter().flat_map(|spec| spec.match_expressions.iter().flatten()) {
        let mut values: Vec<_> = term.values.iter().flatten().map(|value| in_zone(value, zone)).collect();
        values.sort();
        let operator = match (term.operator.as_str(), values.is_empty()) {
            ("In", false) => Operator::In,
            ("NotIn", false) => Operator::NotIn,
            ("Exists", true) => Operator::Exists,
            ("DoesNotExist", true) => Operator::DoesNotExist,
            _ => return Err(invalid("use In or NotIn with values, or Exists or DoesNotExist with none".into())),
        };
        all.push(Requirement { key: term.key.clone(), operator, values });
    }
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    for Requirement { key, values, .. } in &all {
        if !key.splitn(2, '/').all(|part| !part.is_empty() && is_plain(part)) || !values.iter().all(|v| is_plain(v)) {
            return Err(invalid(format!("use only letters, digits and -_. in the label {key:?} and its values")));
        }
    }
    all.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(Selector(all))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn text(spec: Value) -> Option<String> {
        selector(Some(&serde_json::from_value(spec).unwrap()), None).ok().map(|selector| selector.to_string())
    }

    #[test]
    fn a_name_stays_one_segment_of_the_path() {
        assert_eq!(segment("name", "a|b c?d#e").unwrap(), "a%7Cb%20c%3Fd%23e");
        for name in ["", ".", "..", "../other", "a%2Fb"] {
            assert!(segment("name", name).is_err(), "{name}");
        }
    }

    #[test]
    fn a_selector_is_sorted_and_a_value_cannot_add_a_term() {
        let terms =
            json!([{"key": "b", "operator": "NotIn", "values": ["y", "x"]}, {"key": "a", "operator": "Exists"}]);
        let both = json!({"matchLabels": {"c.io/d": "e"}, "matchExpressions": terms});
        assert_eq!(text(both).unwrap(), "a,b notin (x,y),c.io/d=e");
        assert_eq!(text(json!({"matchLabels": {"a": "b,c=d"}})), None);
        assert_eq!(text(json!({"matchExpressions": [{"key": "a", "operator": "In"}]})), None);
    }
}
