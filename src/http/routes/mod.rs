//! Each route is registered together with its part of the OpenAPI document.

mod about;
mod consume;
mod groups;
mod jobs;
mod probes;
mod records;
mod reset;
mod topics;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;

use crate::service::Service;

type Routes = OpenApiRouter<Arc<Service>>;

pub fn all() -> Routes {
    Routes::with_openapi(super::openapi::base())
        .merge(topics::routes())
        .merge(records::routes())
        .merge(jobs::routes())
        .merge(groups::routes())
        .merge(reset::routes())
        .merge(consume::routes())
        .merge(about::routes())
        .merge(probes::routes())
}
