//! A request id, a log line and a count for each request.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;

use super::App;
use crate::domain::error::Code;
use crate::service::new_id;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_ID: usize = 128;
/// Asked every few seconds, for ever.
const QUIET_ROUTES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];
const USUAL_METHODS: [&str; 5] = ["GET", "HEAD", "POST", "DELETE", "OPTIONS"];

pub async fn observe(service: App, request: Request, next: Next) -> Response {
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok());
    let request_id =
        given.filter(|id| (1..=LONGEST_ID).contains(&id.len())).map_or_else(new_id, str::to_owned);
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let method =
        USUAL_METHODS.into_iter().find(|usual| *usual == request.method().as_str()).unwrap_or("other");
    // Never the query: it can hold a key or a filter.
    let (path, began) = (request.uri().path().to_owned(), Instant::now());
    let span = tracing::error_span!("request", request_id, caller = tracing::field::Empty);
    let mut response = next.run(request).instrument(span.clone()).await;

    let (status, failure) = (response.status().as_u16(), response.extensions().get::<Code>().copied());
    service.counters.request_answered(method, route, status, failure);
    let (code, ms) = (failure.map(|code| code.to_string()), began.elapsed().as_micros() as f64 / 1000.0);
    match QUIET_ROUTES.contains(&route) {
        true => tracing::debug!(parent: &span, method, path, status, code, ms, "request"),
        false => tracing::info!(parent: &span, method, path, status, code, ms, "request"),
    }
    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(request_id).ok().map(|id| (REQUEST_ID, id)));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
