use axum::Json;
use axum::http::{HeaderMap, Uri, header};
use utoipa_axum::routes;

use super::Routes;
use crate::auth::Caller;
use crate::domain::duration::DurationText;
use crate::domain::error::{Code, Result};
use crate::domain::reset::{Direction, ResetRequest, read_csv};
use crate::http::App;
use crate::http::extract::{ClusterChoice, Name, Query, Text, parse};
use crate::http::openapi::{BODY, KAFKA, failing};
use crate::service::reset::{ResetAnswer, ResetList};

/// Windows registers `.csv` as Excel's.
const CSV_TYPES: [&str; 4] =
    ["text/csv", "application/csv", "text/tab-separated-values", "application/vnd.ms-excel"];

pub fn routes() -> Routes {
    use Code::*;
    let names = &[InvalidPosition, InvalidTime, GroupNotFound, TopicNotFound, PartitionNotFound];
    let refusals =
        &[GroupActive, WouldSkip, StreamsState, Uncommitted, OffsetsChanged, ResetIncomplete, ShuttingDown];
    Routes::new()
        .routes(failing(
            routes!(reset_group),
            &[KAFKA, BODY, names, refusals, &[HistoryUnavailable, TopicChanged]],
        ))
        .routes(failing(routes!(list_resets), &[KAFKA, &[GroupNotFound]]))
}

/// Plan a reset of a group's commits, and on request execute it
///
/// Without `execute` nothing changes. The body is JSON, or Kafka's CSV as `text/csv` with the options in the query.
#[utoipa::path(
    post, path = "/v1/groups/{group}/reset", tag = "groups",
    params(
        ("group" = String, Path, example = "billing"),
        ("execute" = Option<bool>, Query), ("create" = Option<bool>, Query), ("direction" = Option<Direction>, Query),
        ("wait_for_empty" = Option<DurationText>, Query), ("name" = Option<String>, Query),
        ("keep_state" = Option<bool>, Query), ("cluster" = Option<String>, Query),
    ),
    request_body(content((ResetRequest = "application/json"), (String = "text/csv", example = "orders,0,4\n"))),
    responses((status = 200, description = "The plan, or what was executed", body = ResetAnswer)),
)]
async fn reset_group(
    service: App,
    caller: Caller,
    Name(group): Name,
    uri: Uri,
    headers: HeaderMap,
    Text(body): Text,
) -> Result<Json<ResetAnswer>> {
    let content_type =
        headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let request = if CSV_TYPES.iter().any(|csv| content_type.to_lowercase().starts_with(csv)) {
        let offsets = Some(read_csv(&body, &group)?.into_values().collect());
        ResetRequest { offsets, ..parse(uri.query(), "")? }
    } else if body.contains(',') && !body.contains('{') {
        return Err(Code::InvalidRequest
            .because("The body is no JSON object. For CSV, send `Content-Type: text/csv`."));
    } else {
        parse(uri.query(), &body)?
    };
    service.reset(&caller, &group, request).await.map(Json)
}

/// List a group's resets of the last 30 days, each with its undo
#[utoipa::path(
    get, path = "/v1/groups/{group}/resets", tag = "groups",
    params(("group" = String, Path, example = "billing"), ClusterChoice),
    responses((status = 200, description = "The resets that kafspan has made", body = ResetList)),
)]
async fn list_resets(
    service: App,
    caller: Caller,
    Name(group): Name,
    Query(choice): Query<ClusterChoice>,
) -> Result<Json<ResetList>> {
    service.resets(&caller, &group, choice.cluster.as_deref()).await.map(Json)
}
