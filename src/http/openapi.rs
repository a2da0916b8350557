//! The OpenAPI document, which is made from the handlers, and the page to browse it with.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Router;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa_axum::router::UtoipaMethodRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::problem::{self, Problem, status_of};
use crate::domain::error::Code;
use crate::service::Service;

/// What any route that asks Kafka can fail with.
pub const KAFKA: &[Code] =
    &[Code::ClusterNotFound, Code::KafkaDenied, Code::KafkaUnavailable, Code::KafkaTimeout];
/// What any route that takes a body can fail with.
pub const BODY: &[Code] = &[Code::RequestTimeout, Code::TooLarge];
const ALWAYS: &[Code] =
    &[Code::InvalidRequest, Code::Unauthenticated, Code::Forbidden, Code::NotFound, Code::Internal];

/// Streams exactly what a Kafka consumer group has consumed, reports its lag and resets it.
///
/// Errors are `application/problem+json` with a stable `code`. An unknown option is a 400.
#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "kafspan"),
    components(schemas(
        Problem,
        crate::encode::RecordLine,
        crate::domain::format::Format,
        crate::domain::format::KeyWindow,
        crate::domain::format::Partitioner,
        crate::domain::duration::DurationText,
    ))
)]
struct Base;

pub fn base() -> utoipa::openapi::OpenApi {
    let mut document = <Base as utoipa::OpenApi>::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("bearer", bearer);
    // A service without callers needs no token.
    document.security =
        Some(vec![SecurityRequirement::new("bearer", [""; 0]), SecurityRequirement::default()]);
    document
}

/// Documents the error codes of one handler, beside those that every route has.
pub fn failing(
    mut route: UtoipaMethodRouter<Arc<Service>>,
    codes: &[&[Code]],
) -> UtoipaMethodRouter<Arc<Service>> {
    let mut by_status: BTreeMap<u16, BTreeSet<Code>> = BTreeMap::new();
    for &code in codes.iter().copied().flatten().chain(ALWAYS) {
        by_status.entry(status_of(code).as_u16()).or_default().insert(code);
    }
    let operations =
        route.1.paths.values_mut().flat_map(|path| [&mut path.get, &mut path.post, &mut path.delete]);
    for operation in operations.flatten() {
        for (status, codes) in &by_status {
            let names: Vec<_> = codes.iter().map(|code| format!("`{code}`")).collect();
            let example = codes
                .first()
                .map(|code| serde_json::json!(Problem::from(code.because("The cause. The mend."))));
            let content =
                ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).example(example);
            let response = ResponseBuilder::new()
                .description(names.join(", "))
                .content(problem::MEDIA_TYPE, content.build());
            operation.responses.responses.insert(status.to_string(), response.build().into());
        }
    }
    route
}

pub fn explorer(document: utoipa::openapi::OpenApi) -> Router<Arc<Service>> {
    // The validator is a public service that the page would call.
    let config = Config::from("../openapi.json").validator_url("none");
    SwaggerUi::new("/docs").url("/openapi.json", document).config(config).into()
}

#[cfg(test)]
mod tests {
    const COMMITTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");

    fn document() -> String {
        crate::http::routes::all().into_openapi().to_pretty_json().unwrap() + "\n"
    }

    #[test]
    fn the_committed_document_matches_the_handlers() {
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(COMMITTED, document()).unwrap();
        }
        let committed = std::fs::read_to_string(COMMITTED).unwrap();
        assert!(
            committed == document(),
            "run `UPDATE_OPENAPI=1 cargo test --lib openapi` and commit the result"
        );
    }

    #[test]
    fn every_reference_has_its_schema() {
        let text = document();
        let document: serde_json::Value = serde_json::from_str(&text).unwrap();
        for reference in text.split("\"#/components/schemas/").skip(1) {
            let name = reference.split('"').next().unwrap();
            assert!(document["components"]["schemas"].get(name).is_some(), "add {name} to `Base`");
        }
    }
}
