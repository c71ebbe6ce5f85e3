//! Limits the size of each reply from a member, beneath kube's client.

use std::time::Duration;

use http::{Request, Response};
use kube::client::Body;
use leeboard_net::budget::{Account, Unreceived};
use tokio::time::Instant;
use tower::BoxError;

use super::listing::{MAX_OBJECT, UnusableReply, check_object};
use crate::kube_api::CallError;

/// Callers have shorter deadlines of their own.
const BODY_DEADLINE: Duration = Duration::from_mins(1);
const OBJECT_TOO_LARGE: UnusableReply = UnusableReply::TooLarge("an object", MAX_OBJECT);

/// Marks a request whose caller limits the reply itself.
#[derive(Clone, Copy)]
pub(super) struct StreamedReply;

/// kube reads a whole reply, of any size, before its caller sees it. This client fails the call at the limit.
pub(super) fn limited(client: kube::Client, account: Account) -> kube::Client {
    let call = move |request| call_within_limit(client.clone(), request, account.clone());
    kube::Client::new(tower::service_fn(call), "default")
}

async fn call_within_limit(
    client: kube::Client,
    request: Request<Body>,
    account: Account,
) -> Result<Response<Body>, BoxError> {
    let is_streamed = request.extensions().get::<StreamedReply>().is_some();
    let response = client.send(request).await?;
    if is_streamed {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let (body, _room) = match account.receive(body, MAX_OBJECT, Instant::now() + BODY_DEADLINE).await {
        Ok(received) => received,
        Err(Unreceived::TooLarge) => return Err(OBJECT_TOO_LARGE.into()),
        Err(_) => return Err("the reply did not arrive whole".into()),
    };
    let body = account.parse(body.len(), move || check_object(&body).map(|()| body)).await?;
    Ok(Response::from_parts(head, body.into()))
}

/// The limit that a call failed at, if any. A [`CallError`] keeps only the text of its cause.
pub(super) fn unusable_reply(error: &CallError) -> Option<UnusableReply> {
    let is_cause = |why: &UnusableReply| error.code.is_none() && error.message.ends_with(&why.to_string());
    [OBJECT_TOO_LARGE, UnusableReply::TooDense].into_iter().find(is_cause)
}
