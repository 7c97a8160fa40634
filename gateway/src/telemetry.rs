//! The metrics page, and the gateway's part in an order's trace.

use std::time::SystemTime;

use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderName, header};
use shogun_proto::v1::GetMetricsRequest;
use shogun_rpc::Connection;
use shogun_telemetry::traces::{Finished, KeyValue, Outcome, SpanKind, TRACEPARENT, TRACERESPONSE};
use tonic::metadata::MetadataMap;
use utoipa_axum::routes;

use crate::{error::ApiError, rest::Routes};

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(get_metrics))
}

/// Get the metrics of the whole system, for Prometheus
#[utoipa::path(
    get, path = "/metrics", responses((status = OK, body = String, content_type = "text/plain"))
)]
async fn get_metrics(State(registry): State<Connection>) -> Result<impl IntoResponse, ApiError> {
    let text = registry.admin().get_metrics(GetMetricsRequest {}).await?.into_inner().text;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

/// A call to the registry that stays in the trace of the request with these `headers`.
pub(crate) fn on_behalf_of<T>(headers: &HeaderMap, message: T) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    *request.metadata_mut() = MetadataMap::from_headers(only(TRACEPARENT, headers));
    request
}

/// The headers that pass the registry's word on an order's trace to the caller.
pub(crate) fn naming_the_trace<T>(answer: &tonic::Response<T>) -> HeaderMap {
    only(TRACERESPONSE, answer.metadata().as_ref())
}

fn only(name: &'static str, headers: &HeaderMap) -> HeaderMap {
    let value = headers.get(name).cloned();
    value.map(|value| (HeaderName::from_static(name), value)).into_iter().collect()
}

/// Adds each request that began or joined an order to that order's trace.
pub(crate) async fn trace_orders(request: Request, next: Next) -> Response {
    let (started_at, method, uri) =
        (SystemTime::now(), request.method().clone(), request.uri().clone());
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let response = next.run(request).await;
    if let Some(Ok(order)) = response.headers().get(TRACERESPONSE).map(|value| value.to_str()) {
        let route = matched.as_ref().map_or(uri.path(), MatchedPath::as_str);
        let attributes = vec![
            KeyValue::new("http.request.method", method.to_string()),
            KeyValue::new("http.route", route.to_owned()),
            KeyValue::new("http.response.status_code", i64::from(response.status().as_u16())),
        ];
        let (name, outcome) = (format!("{method} {route}"), Outcome { attributes, error: None });
        Finished { name, kind: SpanKind::Server, started_at, outcome }.record(order);
    }
    response
}
