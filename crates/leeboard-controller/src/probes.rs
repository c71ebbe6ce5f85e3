//! Serves `/healthz`, `/readyz` and `/metrics`.

use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use futures::stream;
use http::StatusCode;

use crate::context::Context;
use crate::error::Error;
use crate::listener::IDLE;

pub async fn serve(context: Arc<Context>, listener: TcpListener) -> Error {
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(context);
    let served = async {
        let mut server = axum_server::from_tcp(listener)?.http1_only();
        server.http_builder().http1().header_read_timeout(IDLE);
        server.first_request_timeout(IDLE).serve(routes.into_make_service()).await
    };
    Error::during("serve --http-listen")(served.await.err().map_or("it stopped".into(), |error| error.to_string()))
}

async fn ready(State(context): State<Arc<Context>>) -> impl IntoResponse {
    let must_register = context.settings.webhook_url.is_some() && context.api.leads();
    let unregistered = || context.registration.problem().filter(|_| must_register);
    match context.watches.outage().or_else(|| context.election.problem()).or_else(unregistered) {
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, why + "\n"),
        None => {
            let failures: String = context.watches.failures().into_iter().map(|failure| failure + "\n").collect();
            (StatusCode::OK, format!("ok\n{failures}"))
        }
    }
}

async fn metrics(State(context): State<Arc<Context>>) -> impl IntoResponse {
    let content_type = (http::header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8");
    let text = context.telemetry.render(context.api.leads(), context.watches.failures().len());
    ([content_type], Body::from_stream(stream::iter(text)))
}
