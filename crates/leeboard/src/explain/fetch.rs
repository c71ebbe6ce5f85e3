//! Reads the object, with one GET.

use std::error::Error;

use http::StatusCode;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use miette::{Result, bail, miette};
use serde_json::Value;

use super::scaler_ref::{ScalerKind, ScalerRef};
use crate::text::plain;

pub struct FetchedScaler {
    /// Kind, namespace and name.
    pub title: String,
    pub object: Value,
    /// By the API server's clock, which is closer to the controller's than a laptop's is.
    pub now: Timestamp,
}

pub async fn fetch(
    config: kube::Config,
    ScalerRef { kind, name }: &ScalerRef,
    deadline: SignedDuration,
) -> Result<FetchedScaler> {
    let (namespace, plural) = (&config.default_namespace, kind.plural());
    let (title, scope, list) = match kind {
        ScalerKind::Nodes => (format!("{} {name}", kind.name()), String::new(), ""),
        _ => (format!("{} {namespace}/{name}", kind.name()), format!("namespaces/{namespace}/"), " -A"),
    };
    let path = format!("/apis/leeboard.dev/v1alpha1/{scope}{plural}/{name}");
    let server = config.cluster_url.host().unwrap_or_default().to_owned();
    let unreached = |why: &str| {
        miette!("cannot read {title} from {server}: {}; check --kubeconfig, --context and the network", plain(why))
    };
    let (head, body) = tokio::time::timeout(deadline.unsigned_abs(), get(config, &path))
        .await
        .map_err(|_| unreached(&format!("no answer in {deadline:#}")))?
        .map_err(|error| {
            let cause = std::iter::successors(Some(&*error), |&error| error.source()).last();
            unreached(&cause.map(ToString::to_string).unwrap_or_default())
        })?;

    let object: Value = serde_json::from_slice(&body).unwrap_or_default();
    let said = plain(object["message"].as_str().unwrap_or("no reason given"));
    match head.status {
        StatusCode::OK if object.is_object() => {}
        StatusCode::OK => return Err(unreached("the answer is not a Kubernetes object")),
        StatusCode::NOT_FOUND if object["details"]["name"].is_string() => {
            bail!("there is no {title}; `kubectl get {plural}{list}` lists them")
        }
        StatusCode::NOT_FOUND => bail!("the cluster has no {plural}; check --context, or install `leeboard crds`"),
        StatusCode::FORBIDDEN => bail!("cannot read {title}: {said}; it takes `get` on {plural}.leeboard.dev"),
        StatusCode::UNAUTHORIZED => bail!("cannot read {title}: {server} refused the credentials; log in again"),
        status => bail!("cannot read {title}: {server} answered {status}: {said}"),
    }
    let date = head.headers.get(http::header::DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
    Ok(FetchedScaler { title, object, now: date.unwrap_or_else(Timestamp::now) })
}

async fn get(config: kube::Config, path: &str) -> Result<(http::response::Parts, Vec<u8>), Box<dyn Error>> {
    let request = http::Request::get(path).body(Body::empty())?;
    let (head, body) = kube::Client::try_from(config)?.send(request).await?.into_parts();
    Ok((head, body.collect_bytes().await?.into()))
}
