//! The CloudWatch source: one GetMetricData call in each period, for all zones.

mod credentials;
mod environment;
mod kept;
mod query;
mod series;
mod wire;

use std::time::Duration;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use leeboard_api::deadline;
use leeboard_api::pod_scaler::{CloudWatchSpec, ZONE};
use leeboard_core::replicas::{Reading, Sample};
use leeboard_core::{Note, Reason};

use self::credentials::{Base, Identity, Keys, Role, Sessions, granted};
use self::environment::Environment;
use self::kept::Kept;
use self::query::{Query, Window};
use self::series::Gathered;
use self::wire::CLOUDWATCH;
use crate::budget::Account;
use crate::endpoint::{fill, url_escaped};
use crate::outbound::Reply;
use crate::{Reader, Scope};

const MAX_QUERIES: usize = 500;
const MAX_PAGES: usize = 20;
/// A failure must not last for the whole of a long period.
const RETRY: SignedDuration = SignedDuration::from_mins(1);

/// One for each query, in their order.
type Samples = Vec<Result<Sample, Note>>;

pub(crate) struct CloudWatch {
    environment: Environment,
    sessions: Sessions,
    readings: Kept<Read, Samples>,
}

impl CloudWatch {
    pub fn from_environment() -> Self {
        Self { environment: Environment::of_process(), sessions: Sessions::default(), readings: Kept::default() }
    }
}

/// Everything that makes one read differ from another, credentials included.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Read {
    identity: Identity,
    url: String,
    queries: Vec<Query>,
    period: SignedDuration,
    delay: SignedDuration,
    /// The metric's interval, if that is longer than its period.
    interval: Option<SignedDuration>,
    deadline: Duration,
}

pub(crate) async fn read(
    reader: &Reader,
    spec: &CloudWatchSpec,
    scope: &Scope<'_>,
    zonal: bool,
) -> Result<Reading, Note> {
    if !zonal {
        let sample = batch(reader, spec, scope, &[None]).await?.pop();
        return sample.map_or(Ok(Reading::None), |sample| sample.map(Reading::Total));
    }
    let mut zones: Vec<_> = scope.zones.iter().copied().map(Some).collect();
    zones.sort_unstable();
    let goes_by_zone = [&spec.endpoint, &spec.role_arn].into_iter().flatten().any(|text| text.contains(ZONE));
    let batches = zones.chunks(if goes_by_zone || query::is_insights(spec) { 1 } else { MAX_QUERIES });
    let reads = join_all(batches.clone().map(|zones| batch(reader, spec, scope, zones)).collect::<Vec<_>>()).await;
    if let [Err(note)] = reads.as_slice() {
        return Err(note.clone());
    }
    let samples = batches.zip(reads).flat_map(|(zones, read)| read.unwrap_or_else(|note| vec![Err(note); zones.len()]));
    Ok(Reading::Zones(zones.iter().flatten().map(|zone| (*zone).to_owned()).zip(samples).collect()))
}

/// Reads zones that can share a call. Every guard comes before the look at what others have read.
async fn batch(
    reader: &Reader,
    spec: &CloudWatchSpec,
    scope: &Scope<'_>,
    zones: &[Option<&str>],
) -> Result<Samples, Note> {
    let zone = zones.first().copied().flatten();
    let (identity, url) = destination(reader, spec, scope.namespace, zone).await?;
    let read = Read {
        identity,
        url,
        queries: zones.iter().map(|zone| Query::new(spec, *zone)).collect(),
        period: spec.period(),
        delay: spec.delay.map(|span| span.0).unwrap_or_default(),
        interval: SignedDuration::try_from(scope.max_age).ok().filter(|interval| *interval > spec.period()),
        deadline: deadline(spec.timeout),
    };
    let renew = |_| async {
        let now = Timestamp::now();
        let window = Window::at(now, read.period, read.delay);
        let late = || Reason::SourceTimedOut.note(format!("AWS gave no answer in {:?}; raise timeout", read.deadline));
        let account = reader.account_of(scope);
        let samples = tokio::time::timeout(read.deadline, fetch(reader, &read, window, &account)).await;
        let samples = samples.unwrap_or_else(|_| Err(late()));
        let next_bucket = window.next_in(now, read.delay);
        let is_whole = samples.as_ref().is_ok_and(|samples| samples.iter().all(Result::is_ok));
        let life = read.interval.unwrap_or(if is_whole { next_bucket } else { next_bucket.min(RETRY) });
        (samples, now.saturating_add(life).unwrap_or(now))
    };
    reader.cloudwatch.readings.get(read.clone(), renew).await
}

/// Who asks, and at which URL.
async fn destination(
    reader: &Reader,
    spec: &CloudWatchSpec,
    namespace: &str,
    zone: Option<&str>,
) -> Result<(Identity, String), Note> {
    if spec.auth_secret_ref.is_none() {
        if !reader.permissions.aws_identity_namespaces.iter().any(|allowed| allowed == namespace) {
            return Err(Reason::IdentityRefused.note(format!(
                "this namespace may not use the controller's AWS identity; give authSecretRef, \
                 or run the controller with --aws-identity-namespace {namespace}"
            )));
        }
        if spec.endpoint.is_some() {
            return Err(Reason::IdentityRefused.note("endpoint needs authSecretRef"));
        }
    }
    let (environment, guard) = (&reader.cloudwatch.environment, &reader.permissions.urls);
    let region = environment.region(spec.region.as_deref())?;
    let endpoint = spec.endpoint.as_ref().map(|endpoint| fill(endpoint, zone, url_escaped));
    let url = guard.check(&environment.cloudwatch_url(&region, endpoint.as_deref())?)?;
    let role = match &spec.role_arn {
        Some(arn) => {
            let sts = guard.check(&environment.sts_url(&region, endpoint.as_deref())?)?;
            Some(Role { arn: fill(arn, zone, str::to_owned), sts })
        }
        None => None,
    };
    let base = match &spec.auth_secret_ref {
        Some(reference) => {
            let secret = reader.secrets.read(namespace, &reference.name).await?;
            secret.may_go_to(&url)?;
            role.iter().try_for_each(|role| secret.may_go_to(&role.sts))?;
            Base::Keys(Keys::in_secret(&secret, reference)?)
        }
        None => Base::Controller,
    };
    Ok((Identity { base, role, region }, url.into()))
}

async fn fetch(reader: &Reader, read: &Read, window: Window, account: &Account) -> Result<Samples, Note> {
    let keys = read.identity.keys(reader, read.deadline, account).await?;
    let (mut gathered, mut token) = (Gathered::new(read.queries.len(), window), None::<String>);
    for _ in 0..MAX_PAGES {
        let body = query::request(&read.queries, window, token.as_deref());
        let call = CLOUDWATCH.signed(&read.url, &read.identity.region, &keys, body, read.deadline).await?;
        let (reply, secrets) = (reader.outbound.send(call, account).await?, keys.secrets());
        let size = reply.body.len();
        let add = move || {
            CLOUDWATCH.accepted(&reply, &secrets)?;
            gathered.add(&reply).map(|token| (gathered, token))
        };
        (gathered, token) = account.parse(size, add).await?;
        if token.is_none() {
            return Ok(gathered.samples(&read.queries));
        }
    }
    Err(Reason::PartialData.note(format!("CloudWatch's reply has over {MAX_PAGES} pages; narrow the expression")))
}

/// The sample for the query `q0`, in a reply of one page with buckets of a minute.
pub fn single_page(reply: &Reply, secrets: &[String]) -> Result<Sample, Note> {
    CLOUDWATCH.accepted(reply, secrets)?;
    let mut gathered = Gathered::new(1, Window::at(reply.at, SignedDuration::from_mins(1), SignedDuration::ZERO));
    gathered.add(reply)?;
    gathered.samples(&[Query::Expression(String::new())]).remove(0)
}

/// When the keys in a reply from STS expire.
pub fn expiry_of_keys(reply: &Reply, secrets: &[String]) -> Result<Option<Timestamp>, Note> {
    granted(reply, secrets).map(|keys| keys.expiration)
}
