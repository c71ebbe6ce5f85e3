//! The RabbitMq source: the messages in a queue, over AMQP or from the management API.

mod amqp;
mod broker_url;
mod frames;
mod management;
mod spec;

use async_trait::async_trait;
use leeboard_core::Note;
use leeboard_core::replicas::{Reading, Sample};
use leeboard_fields::{Invalid, deadline};
use leeboard_net::http::url_escaped;
use leeboard_net::tcp::Credentials;

use self::amqp::{Broker, ReadyMessages};
use self::broker_url::{BrokerUrl, Location};
pub use self::broker_url::{UrlFacts, url_facts};
use self::management::ManagementApi;
pub use self::spec::{Aggregate, Messages, RabbitMqSpec};
use crate::placeholder::fill;
use crate::reader::ReadContext;
use crate::source::{Description, Source};

#[async_trait]
impl Source for RabbitMqSpec {
    fn describe(&self, _has_placeholder: bool) -> Result<Description, Invalid> {
        self.check()?;
        Description::of_total("rabbitmq", &self.target, &None)
    }

    async fn read(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        context.each_zone(|zone| read_one(self, context, zone)).await
    }
}

async fn read_one(spec: &RabbitMqSpec, context: &ReadContext<'_>, zone: Option<&str>) -> Result<Sample, Note> {
    let credentials = context.credentials(&spec.auth_secret_ref).await?;
    let BrokerUrl { location, vhost, username, password } = settings(spec, &credentials, zone)?;
    let queue = fill(spec.queue.as_deref().unwrap_or_default(), zone, str::to_owned);
    let tls = credentials.tls()?;

    match location {
        Location::Amqp { server, use_tls } => {
            spec.check_for_amqp()?;
            let login = amqp::Login::new(username, password, use_tls && tls.identity.is_some());
            let broker = Broker { server, use_tls, vhost, login, dialer: credentials.dialer(&context.reader.net)? };
            context.query(&broker, ReadyMessages { queue }, spec.timeout).await
        }
        Location::Management(root) => {
            credentials.secret().map_or(Ok(()), |secret| secret.may_go_to(&root))?;
            let login = username.map(|username| (username, password.unwrap_or_default()));
            let api = ManagementApi { root, vhost, login, tls, deadline: deadline(spec.timeout) };
            let counted = spec.messages.unwrap_or(Messages::All);

            let Some(pattern) = &spec.pattern else { return api.read_queue(context, &queue, counted).await };
            let pattern = fill(pattern, zone, management::regex_escaped);
            api.read_pattern(context, &pattern, counted, spec.aggregate.unwrap_or(Aggregate::Sum)).await
        }
    }
}

/// The spec's fields come first. The Secret's `vhost` comes before the URL's, and its login after the URL's.
fn settings(spec: &RabbitMqSpec, credentials: &Credentials<'_>, zone: Option<&str>) -> Result<BrokerUrl, Note> {
    let in_secret = |key: &str| Ok::<_, Note>(credentials.get(key)?.filter(|text| !text.is_empty()).map(str::to_owned));
    let in_spec = |field: &Option<String>| field.as_deref().map(|text| fill(text, zone, str::to_owned));

    let url = match &spec.url {
        Some(url) => BrokerUrl::parse(&fill(url, zone, url_escaped)).map_err(|problem| Invalid::new("url", problem))?,
        None => {
            let url = in_secret("url")?.ok_or_else(|| credentials.unusable("has no key url; add it, or set url"))?;
            BrokerUrl::parse(&url).map_err(|problem| credentials.unusable(&format!("has a url that {problem}")))?
        }
    };
    let vhost = in_spec(&spec.vhost).or(in_secret("vhost")?).unwrap_or(url.vhost);

    // A Secret that has a whole URL among other settings may have a `username` and a `password` for something else.
    let (username, password) = match (in_spec(&spec.username), url.password) {
        (Some(username), in_url) => (Some(username), in_secret("password")?.or(in_url)),
        (None, Some(password)) => (url.username, Some(password)),
        (None, None) => (in_secret("username")?.or(url.username), in_secret("password")?),
    };
    Ok(BrokerUrl { location: url.location, vhost, username, password })
}
