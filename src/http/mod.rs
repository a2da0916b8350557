//! Routes, extraction, streaming bodies and problem answers. Only this layer knows of statuses.

mod connection;
mod dashboard;
mod extract;
mod guard;
mod observe;
mod openapi;
mod problem;
mod routes;
mod server;
mod stream;
mod tls;

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, Uri};
pub use server::serve;
use tower_http::compression::predicate::SizeAbove;
use tower_http::compression::{CompressionLayer, CompressionLevel};

use crate::domain::error::{Code, Error, Result};
use crate::service::Service;

/// What handlers extract to reach the use cases.
type App = axum::extract::State<Arc<Service>>;

fn router(service: &Arc<Service>) -> Result<Router> {
    let (api, document) = routes::all().split_for_parts();
    let routes = api
        .merge(openapi::explorer(document))
        .merge(dashboard::routes())
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(service.clone());
    // The fastest level keeps up with a read; the default one would be its bottleneck.
    let compression =
        CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(SizeAbove::new(256));
    Ok(guard::apply(routes, &service.settings)?
        .layer(compression)
        .layer(axum::middleware::from_fn_with_state(service.clone(), observe::observe)))
}

async fn no_route(uri: Uri) -> Error {
    Code::NotFound.because(format!("There is no route `{}`. /docs lists those that exist.", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> Error {
    Code::MethodNotAllowed
        .because(format!("`{}` does not take {method}. The Allow header lists what it takes.", uri.path()))
}
