//! The one public port: REST, the WebSocket, gRPC, gRPC-Web and the web UI.
//!
//! The gateway keeps no state. Each request becomes a call to the registry.

#![allow(unused_qualifications, reason = "the `params` of utoipa expand to qualified paths")]

mod error;
mod extract;
pub mod json;
mod openapi;
mod rest;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRef};
use shogun_rpc::{Connection, Context, Listener};

/// What every handler can reach.
#[derive(Clone)]
struct Gateway(Arc<Context>);

impl FromRef<Gateway> for Connection {
    fn from_ref(gateway: &Gateway) -> Self {
        gateway.0.registry.clone()
    }
}

/// Serves until `context.shutdown` is cancelled.
pub async fn run(context: Context) -> anyhow::Result<()> {
    let server = &context.settings.config.server;
    let listener = Listener::bind_or(&context, (server.host, server.port).into()).await?;
    let process = listener.process("gateway");
    let token = context.token.clone();
    let authenticate = axum::middleware::map_request(move |request: axum::extract::Request| {
        let checked = token.check_bearer(request.headers());
        std::future::ready(
            checked
                .map(|()| request)
                .map_err(|cause| error::ApiError::new(http::StatusCode::UNAUTHORIZED, cause)),
        )
    });
    let routes = rest::routes().merge(openapi::routes()).layer(authenticate);
    let router = axum::Router::from(routes.merge(rest::open_routes()))
        .layer(DefaultBodyLimit::max(extract::MAX_REQUEST_BYTES))
        .with_state(Gateway(Arc::new(context.clone())));
    tokio::select! {
        served = axum::serve(listener.into_socket(), router) => Ok(served?),
        never = context.announce(process) => match never {},
        () = context.shutdown.cancelled() => Ok(()),
    }
}
