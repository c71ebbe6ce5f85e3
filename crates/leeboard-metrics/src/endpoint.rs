//! Turns the fields that every HTTP source has into a call, with its credentials.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use leeboard_api::pod_scaler::ZONE;
use leeboard_api::{Endpoint, deadline};
use leeboard_core::guard::UrlGuard;
use leeboard_core::{Note, Reason};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::outbound::{Call, Outbound, Tls};
use crate::replies::{Question, Request};
use crate::{Reader, Scope};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Text that stays one part of a URL or a header.
pub(crate) fn url_escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Puts the zone in place of each placeholder, escaped for where it lands.
pub(crate) fn fill(text: &str, zone: Option<&str>, escape: impl Fn(&str) -> String) -> String {
    zone.map_or_else(|| text.to_owned(), |zone| text.replace(ZONE, &escape(zone)))
}

impl Reader {
    /// A GET of the endpoint's URL.
    pub(crate) async fn call(&self, endpoint: &Endpoint, namespace: &str, zone: Option<&str>) -> Result<Call, Note> {
        self.call_within(&self.permissions.urls, endpoint, namespace, zone).await
    }

    pub(crate) async fn call_within(
        &self,
        guard: &UrlGuard,
        endpoint: &Endpoint,
        namespace: &str,
        zone: Option<&str>,
    ) -> Result<Call, Note> {
        let url = guard.check(&fill(&endpoint.url, zone, url_escaped))?;
        let own = endpoint.headers.iter().flatten();
        let mut headers: Vec<_> =
            own.map(|(name, value)| (name.to_lowercase(), fill(value, zone, url_escaped))).collect();
        // A gateway routes by the Host header, so the guards must also allow the server that it names.
        let named = headers.iter().filter(|(name, _)| name == "host").map(|(_, host)| {
            let whole = !host.contains(['/', '\\', '?', '#']);
            let host =
                whole.then_some(host).ok_or_else(|| Reason::UrlRefused.note("write the Host header as HOST:PORT"))?;
            guard.check(&format!("{}://{host}{}", url.scheme(), url.path()))
        });
        let named = named.collect::<Result<Vec<_>, _>>()?;
        let mut tls = Tls::default();
        if let Some(reference) = &endpoint.auth_secret_ref {
            let secret = self.secrets.read(namespace, &reference.name).await?;
            named.iter().chain([&url]).try_for_each(|url| secret.may_go_to(url))?;
            let get = |key| secret.renamed(reference, key);
            let authorization = match (get("token")?, get("username")?, get("password")?) {
                (Some(token), None, None) => Some(format!("Bearer {token}")),
                (None, Some(user), password) => {
                    Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{}", password.unwrap_or("")))))
                }
                (None, None, None) => None,
                _ => return Err(secret.unusable("must have either token, or username and password")),
            };
            tls.ca = get("ca.crt")?.map(str::to_owned);
            tls.identity = match (get("tls.crt")?, get("tls.key")?) {
                (Some(certificate), Some(key)) => Some(format!("{certificate}\n{key}\n")),
                (None, None) => None,
                _ => return Err(secret.unusable("must have both tls.crt and tls.key, or neither")),
            };
            if authorization.is_none() && tls == Tls::default() {
                return Err(
                    secret.unusable("has none of token, username, tls.crt and ca.crt; rename its keys with keys")
                );
            }
            if let Some(authorization) = authorization {
                if http::HeaderValue::try_from(&authorization).is_err() {
                    return Err(secret.unusable("has a line break or control character in its token; remove it"));
                }
                headers.retain(|(name, _)| name != "authorization");
                headers.push(("authorization".into(), authorization));
            }
        }
        let deadline = deadline(endpoint.timeout);
        Ok(Call { method: Method::GET, url: url.into(), headers, body: Vec::new(), tls, deadline })
    }

    /// Sends a call, or shares the reply to a recent one that was the same in every part.
    pub(crate) async fn ask<Q: Question>(&self, call: Call, question: Q, scope: &Scope<'_>) -> Result<Q::Answer, Note> {
        self.ask_through(&self.outbound, Request::Url(call.clone().into()), call, question, scope).await
    }

    /// `request` says which other calls may be given the reply.
    pub(crate) async fn ask_through<Q: Question>(
        &self,
        outbound: &Outbound,
        request: Request,
        call: Call,
        question: Q,
        scope: &Scope<'_>,
    ) -> Result<Q::Answer, Note> {
        let account = self.account_of(scope);
        let send = || {
            let (outbound, account) = (outbound.clone(), account.clone());
            async move { outbound.send(call, &account).await }
        };
        self.replies.ask(request, question, scope.max_age, &account, send).await
    }
}

impl Call {
    /// What an error message must not repeat: the credentials, and the headers and parameters that could be some.
    pub(crate) fn secrets(&self) -> Vec<String> {
        // A shorter value, such as `true` or `1`, would hide ordinary words.
        const SHORTEST: usize = 6;
        let url = url::Url::parse(&self.url).ok();
        let parameters = url.iter().flat_map(|url| url.query_pairs()).map(|(_, value)| value.into_owned());
        let (credentials, headers): (Vec<_>, Vec<_>) =
            self.headers.iter().partition(|(name, _)| name == "authorization");
        let others = headers.into_iter().map(|(_, value)| value.clone()).chain(parameters);

        let mut secrets: Vec<String> = others.filter(|value| value.len() >= SHORTEST).collect();
        for (_, value) in credentials {
            let (scheme, credential) = value.split_once(' ').unwrap_or(("", value));
            secrets.push(credential.to_owned());
            if let ("Basic", Ok(login)) = (scheme, BASE64_STANDARD.decode(credential)) {
                secrets.extend(String::from_utf8_lossy(&login).splitn(2, ':').map(str::to_owned));
            }
        }
        secrets
    }
}
