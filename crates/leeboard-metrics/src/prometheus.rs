//! The Prometheus source: an instant query to Prometheus, or to a server with its API.

mod result;

use http::{Method, StatusCode};
use leeboard_api::Endpoint;
use leeboard_api::pod_scaler::{PrometheusSpec, ZONE};
use leeboard_core::replicas::{Reading, Sample};
use leeboard_core::{Note, Reason};

pub(crate) use self::result::{ByPod, ByZone, Only, Query, Selection};
use crate::endpoint::url_escaped;
use crate::outbound::Call;
use crate::{Reader, Scope};

/// Proxies commonly refuse a request line of over 8 KB, and some of over 4 KB.
const MAX_URL: usize = 4_000;

pub(crate) async fn read(
    reader: &Reader,
    spec: &PrometheusSpec,
    scope: &Scope<'_>,
    zonal: bool,
) -> Result<Reading, Note> {
    let PrometheusSpec { endpoint, query, .. } = spec;
    if let Some(label) = &spec.pod_label {
        // Only an absent series may count as missing, since `onNoData: Zero` reads that as idle.
        let samples = of_pods(reader, endpoint, query, label, scope).await?.into_iter().map(|sample| match sample {
            Err(note) if note.reason == Reason::NoData => Ok(None),
            sample => sample.map(Some),
        });
        samples.collect::<Result<_, _>>().map(Reading::Pods)
    } else if let Some(label) = &spec.zone_label {
        let zones = scope.zones.iter().map(|zone| (*zone).to_owned()).collect();
        ask(reader, endpoint, query, scope, None, ByZone { label: label.clone(), zones }).await.map(Reading::Zones)
    } else {
        scope.each(zonal, |zone| ask(reader, endpoint, query, scope, zone, Only)).await
    }
}

/// One sample for each of the scope's pods, in their order. A pod with no series has `NoData`.
pub async fn of_pods(
    reader: &Reader,
    endpoint: &Endpoint,
    query: &str,
    pod_label: &str,
    scope: &Scope<'_>,
) -> Result<Vec<Result<Sample, Note>>, Note> {
    let by_pod = ByPod { label: pod_label.into(), pods: scope.pod_names() };
    let mut samples = ask(reader, endpoint, query, scope, None, by_pod).await?;
    let absent = |pod: &str| Err(Reason::NoData.note(format!("the query gave no series for pod {pod}")));
    let names = scope.pods.iter().map(|placed| &*placed.pod.name);
    Ok(names.map(|pod| samples.remove(pod).unwrap_or_else(|| absent(pod))).collect())
}

/// How a server refuses a long URL. Go's counts it toward the headers.
const TOO_LONG: [StatusCode; 2] = [StatusCode::URI_TOO_LONG, StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE];

/// Sends a short query with GET and a long one with POST. A gateway may allow only one of them, and says so in many
/// ways, so a query that is turned away is tried once more with the other.
async fn ask<S: Selection>(
    reader: &Reader,
    endpoint: &Endpoint,
    query: &str,
    scope: &Scope<'_>,
    zone: Option<&str>,
    selection: S,
) -> Result<S::Samples, Note> {
    let mut base = reader.call(endpoint, scope.namespace, zone).await?;
    base.headers.retain(|(name, _)| name != "content-type");
    let question = Query { selection, secrets: base.secrets() };
    let query = zone.map_or_else(|| query.to_owned(), |zone| with_zone(query, zone));
    let form = format!("query={}", url_escaped(&query));

    let get = Call { url: query_url(&base.url, Some(&form)), ..base.clone() };
    let mut post = Call { method: Method::POST, url: query_url(&base.url, None), body: form.into_bytes(), ..base };
    post.headers.push(("content-type".into(), "application/x-www-form-urlencoded".into()));
    let (first, second) = if get.url.len() <= MAX_URL { (get, post) } else { (post, get) };

    let refusal = match reader.ask(first, question.clone(), scope).await? {
        Ok(samples) => return Ok(samples),
        Err(refusal) => refusal,
    };
    match reader.ask(second, question, scope).await? {
        Ok(samples) => Ok(samples),
        Err(again) if TOO_LONG.contains(&again.status) => Err(refusal.note.reason.note(format!(
            "the server answered HTTP {} to POST, and the query is too long for GET; allow POST, or use a recording rule",
            refusal.status.as_u16()
        ))),
        // That the method is wrong says nothing about why the right one failed.
        Err(again) if refusal.status == StatusCode::METHOD_NOT_ALLOWED => Err(again.note),
        Err(_) => Err(refusal.note),
    }
}

/// Keeps the base's path, as Mimir needs, and its parameters, as Thanos does.
fn query_url(base: &str, form: Option<&str>) -> String {
    let base = base.split_once('#').map_or(base, |(base, _)| base);
    let (path, parameters) = base.split_once('?').unwrap_or((base, ""));
    let parameters: Vec<&str> = form.into_iter().chain([parameters]).filter(|part| !part.is_empty()).collect();
    let mark = if parameters.is_empty() { "" } else { "?" };
    format!("{}/api/v1/query{mark}{}", path.trim_end_matches('/'), parameters.join("&"))
}

/// Puts the zone in place of each placeholder, so that it ends no string and is no pattern in a regex matcher.
fn with_zone(query: &str, zone: &str) -> String {
    let escaped = |text: &str, plain: &str, escape: fn(u32) -> String| -> String {
        let keeps = |c: char| c.is_ascii_alphanumeric() || plain.contains(c);
        text.chars().map(|c| if keeps(c) { c.to_string() } else { escape(c.into()) }).collect()
    };
    let quoted = |text: &str| escaped(text, "-_.", |code| format!("\\U{code:08x}"));
    let pattern = escaped(zone, "-_", |code| format!("\\x{{{code:x}}}"));

    let mut filled = String::new();
    // What ends the string or comment that is open.
    let (mut closer, mut is_regex, mut after_backslash) = (None, false, false);
    for (index, part) in query.split(ZONE).enumerate() {
        if index > 0 {
            filled += &match closer {
                Some('`') if is_regex => pattern.clone(),
                Some('"' | '\'') if is_regex => quoted(&pattern),
                _ => quoted(zone),
            };
        }
        for c in part.chars() {
            match (closer, c) {
                _ if std::mem::take(&mut after_backslash) => {}
                (None, '"' | '\'' | '`') => (closer, is_regex) = (Some(c), filled.trim_end().ends_with('~')),
                (None, '#') => closer = Some('\n'),
                (Some('"' | '\''), '\\') => after_backslash = true,
                _ if closer == Some(c) => closer = None,
                _ => {}
            }
            filled.push(c);
        }
    }
    filled
}

#[cfg(test)]
mod tests;
