//! For sources that may have several servers: listing them, using the first that answers, and one deadline for all.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use leeboard_core::guard::ServerAddress;
use leeboard_core::{Note, Reason};
use leeboard_fields::{Invalid, SecretRef, Span, deadline};
use leeboard_net::tcp::Credentials;
use tokio::time::timeout;

use crate::connections::check_addresses;
use crate::placeholder::fill;

pub(crate) const MAX_SERVERS: usize = 16;
/// How long a server has to itself before the next is tried too. The address of a lost pod hangs, and does not refuse.
const HEAD_START: Duration = Duration::from_millis(250);

/// Checks the field `addresses`, which may be left to the Secret.
pub(crate) fn check_listed(addresses: &Option<Vec<String>>, secret: &Option<SecretRef>) -> Result<(), Invalid> {
    let addresses = addresses.as_deref().unwrap_or_default();
    if addresses.is_empty() && secret.is_none() {
        return Err(Invalid::new("addresses", "is needed; give HOST:PORT here, or in authSecretRef's key addresses"));
    }
    check_addresses("addresses", addresses)
}

/// The field `addresses`, or else the Secret's key of that name. `port_of` gives the default port for each position.
pub(crate) fn listed(
    addresses: &Option<Vec<String>>,
    credentials: &Credentials<'_>,
    zone: Option<&str>,
    port_of: impl Fn(usize) -> u16,
) -> Result<Vec<ServerAddress>, Note> {
    let parse_all = |texts: Vec<String>| -> Result<Vec<ServerAddress>, String> {
        texts.iter().enumerate().map(|(index, text)| ServerAddress::parse(text, port_of(index))).collect()
    };
    if let Some(addresses) = addresses.as_ref().filter(|addresses| !addresses.is_empty()) {
        let filled = addresses.iter().map(|address| fill(address, zone, str::to_owned)).collect();
        return parse_all(filled)
            .map_err(|problem| Reason::UrlRefused.note(format!("an entry of addresses {problem}")));
    }

    let list = credentials.get("addresses")?;
    let list = list.ok_or_else(|| credentials.unusable("has no key addresses; add it, or set the field addresses"))?;
    if list.split(',').count() > MAX_SERVERS {
        return Err(credentials.unusable(&format!("has over {MAX_SERVERS} addresses; list fewer")));
    }
    let entries = list.split(',').map(str::to_owned).collect();
    parse_all(entries).map_err(|problem| credentials.unusable(&format!("has an entry in addresses that {problem}")))
}

/// For messages, such as `redis-0:6379 (and 2 more)`.
pub(crate) fn named(addresses: &[ServerAddress]) -> String {
    match addresses {
        [] => "no server".into(),
        [only] => only.to_string(),
        [first, others @ ..] => format!("{first} (and {} more)", others.len()),
    }
}

/// Starts the attempts in order, each once the one before has failed or is slow, and gives the first success.
pub(crate) async fn first_to_answer<T, E, F>(attempts: Vec<F>) -> Result<T, Vec<E>>
where
    F: Future<Output = Result<T, E>>,
{
    let (mut waiting, mut running) = (attempts.into_iter(), FuturesUnordered::new());
    let mut failures = Vec::new();
    loop {
        running.extend(waiting.next());
        match timeout(HEAD_START, running.next()).await {
            Ok(Some(Ok(answer))) => return Ok(answer),
            Ok(Some(Err(failure))) => failures.push(failure),
            Ok(None) => return Err(failures),
            Err(_slow) => {}
        }
    }
}

/// Of several servers' failures, the one to report. A refused password says more than a server that is down.
pub(crate) fn most_telling(failures: Vec<Note>) -> Note {
    let is_outage = |failure: &Note| matches!(failure.reason, Reason::SourceFailed | Reason::SourceTimedOut);
    failures.into_iter().min_by_key(is_outage).unwrap_or_else(|| Reason::SourceFailed.note("there is no server to ask"))
}

/// Ends a read that goes from server to server when the metric's `timeout` is up.
pub(crate) async fn in_time<T>(limit: Option<Span>, read: impl Future<Output = Result<T, Note>>) -> Result<T, Note> {
    // The margin lets a single call run out first, since its message names the server.
    const MARGIN: Duration = Duration::from_millis(100);
    let limit = deadline(limit);
    let late = |_| Err(Reason::SourceTimedOut.note(format!("the servers gave no answer in {limit:?}")));
    timeout(limit + MARGIN, read).await.unwrap_or_else(late)
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    async fn after(seconds: u64, outcome: Result<u8, u8>) -> Result<u8, u8> {
        sleep(Duration::from_secs(seconds)).await;
        outcome
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_hangs_costs_only_its_head_start() {
        let began = Instant::now();
        let attempts = vec![after(0, Err(1)), after(60, Ok(2)), after(0, Ok(3)), after(0, Ok(4))];

        assert_eq!(first_to_answer(attempts).await, Ok(3));
        assert_eq!(began.elapsed(), HEAD_START);
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_server_is_waited_for_when_the_others_fail() {
        assert_eq!(first_to_answer(vec![after(3, Ok(1)), after(0, Err(2))]).await, Ok(1));
        assert_eq!(first_to_answer(vec![after(3, Err(1)), after(0, Err(2))]).await, Err(vec![2, 1]));
    }

    #[test]
    fn a_refusal_is_reported_before_an_outage() {
        let failures = vec![Reason::SourceFailed.note("down"), Reason::SourceRefused.note("wrong password")];
        assert_eq!(most_telling(failures).reason, Reason::SourceRefused);
    }
}
