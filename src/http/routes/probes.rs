use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::domain::error::{Code, Result};
use crate::http::App;
use crate::http::openapi::failing;

pub fn routes() -> Routes {
    Routes::new()
        .routes(failing(routes!(health), &[]))
        .routes(failing(routes!(readiness), &[&[Code::KafkaUnavailable, Code::ShuttingDown]]))
}

#[derive(Serialize, ToSchema)]
struct Health {
    #[schema(examples("ok"))]
    status: &'static str,
}

/// Whether the process is alive
///
/// Never depends on Kafka.
#[utoipa::path(get, path = "/healthz", tag = "service", security(()), responses((status = 200, description = "Alive", body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether to send requests here
///
/// 200 from the first contact with Kafka until shutdown.
#[utoipa::path(get, path = "/readyz", tag = "service", security(()), responses((status = 200, description = "Ready", body = Health)))]
async fn readiness(service: App) -> Result<Json<Health>> {
    service.readiness().map(|()| Json(Health { status: "ok" }))
}
