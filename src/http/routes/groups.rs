use axum::Json;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::Caller;
use crate::domain::error::{Code, Result};
use crate::domain::lag::GroupLag;
use crate::domain::reset::{OffsetEntry, write_csv};
use crate::http::App;
use crate::http::extract::{ClusterChoice, Name, Query};
use crate::http::openapi::{KAFKA, failing};
use crate::service::archive::{GroupHistory, HistoryOptions};
use crate::service::lag::{GroupList, LagOptions, ListOptions, OffsetsOptions, WaitOptions};
use crate::telemetry::metrics;

pub fn routes() -> Routes {
    let names = &[Code::GroupNotFound, Code::TopicNotFound];
    let waiting = &[Code::TopicNotFound, Code::TopicChanged, Code::NotDrained, Code::ShuttingDown];
    let past = &[Code::InvalidTime, Code::GroupNotFound, Code::HistoryUnavailable];
    Routes::new()
        .routes(failing(routes!(list_groups), &[KAFKA]))
        .routes(failing(routes!(group_lag), &[KAFKA, names, &[Code::LagExceeded]]))
        .routes(failing(routes!(wait_for_group), &[KAFKA, waiting]))
        .routes(failing(routes!(group_offsets), &[KAFKA, names]))
        .routes(failing(routes!(group_history), &[KAFKA, past]))
        .routes(failing(routes!(scrape), &[&[Code::ClusterNotFound]]))
}

/// List the consumer groups, with their lag
#[utoipa::path(
    get, path = "/v1/groups", tag = "groups", params(ListOptions),
    responses((status = 200, description = "The groups that the caller may see, by name", body = GroupList)),
)]
async fn list_groups(
    service: App,
    caller: Caller,
    Query(options): Query<ListOptions>,
) -> Result<Json<GroupList>> {
    service.groups(&caller, options).await.map(Json)
}

/// Show a group's lag, in offsets and in time
///
/// With `max_lag` or `max_time_lag` this is a gate that fails closed: records without a commit, expired offsets,
/// a commit past the end and a group with no rows are each a 409, and a partition that cannot be asked is a 503.
#[utoipa::path(
    get, path = "/v1/groups/{group}/lag", tag = "groups",
    params(("group" = String, Path, example = "billing"), LagOptions),
    responses((status = 200, description = "The totals, and a row for each partition", body = GroupLag)),
)]
async fn group_lag(
    service: App,
    caller: Caller,
    Name(group): Name,
    Query(options): Query<LagOptions>,
) -> Result<Json<GroupLag>> {
    service.lag(&caller, &group, options).await.map(Json)
}

/// Wait until a group has drained
///
/// Answers once the group has read all that the topics held when the call began. It waits for a group that does
/// not exist yet.
#[utoipa::path(
    get, path = "/v1/groups/{group}/wait", tag = "groups",
    params(("group" = String, Path, example = "billing"), WaitOptions),
    responses((status = 200, description = "The group's lag at that moment", body = GroupLag)),
)]
async fn wait_for_group(
    service: App,
    caller: Caller,
    Name(group): Name,
    Query(options): Query<WaitOptions>,
) -> Result<Json<GroupLag>> {
    service.wait(&caller, &group, options).await.map(Json)
}

/// Show a group's consumption and lag over time
///
/// Consumption and jumps are exact as far back as `__consumer_offsets` is whole. Lag, and all before that, take the recorder.
#[utoipa::path(
    get, path = "/v1/groups/{group}/history", tag = "groups",
    params(("group" = String, Path, example = "billing"), HistoryOptions),
    responses((status = 200, description = "The points, and the jumps", body = GroupHistory)),
)]
async fn group_history(
    service: App,
    caller: Caller,
    Name(group): Name,
    Query(options): Query<HistoryOptions>,
) -> Result<Json<GroupHistory>> {
    service.history(&caller, &group, options).await.map(Json)
}

/// A reset takes this body as it is.
#[derive(Serialize, ToSchema)]
#[schema(examples(json!({"offsets": [{"topic": "orders", "partition": 0, "offset": 10}]})))]
struct OffsetList {
    offsets: Vec<OffsetEntry>,
}

/// Export a group's commits
///
/// With `Accept: text/csv`, in the form that `kafka-consumer-groups --from-file` takes.
#[utoipa::path(
    get, path = "/v1/groups/{group}/offsets", tag = "groups",
    params(("group" = String, Path, example = "billing"), OffsetsOptions),
    responses((status = 200, description = "The commits", content(
        (OffsetList = "application/json"), (String = "text/csv", example = "orders,0,10\n"),
    ))),
)]
async fn group_offsets(
    service: App,
    caller: Caller,
    Name(group): Name,
    Query(options): Query<OffsetsOptions>,
    headers: HeaderMap,
) -> Result<Response> {
    let commits = service.offsets(&caller, &group, options).await?;
    let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let vary = [(header::VARY, "accept")];
    if accepted
        .to_lowercase()
        .split([',', ';'])
        .map(str::trim)
        .find(|it| ["text/csv", "application/json"].contains(it))
        == Some("text/csv")
    {
        return Ok(
            (vary, [(header::CONTENT_TYPE, "text/csv; charset=utf-8")], write_csv(&commits)).into_response()
        );
    }
    let offsets = commits.iter().map(|(at, commit)| OffsetEntry::of(at, Some(commit))).collect();
    Ok((vary, Json(OffsetList { offsets })).into_response())
}

/// Metrics for Prometheus
///
/// kafka_exporter's series for groups and topics, time lag, expired offsets and the service's own figures.
#[utoipa::path(
    get, path = "/metrics", tag = "groups", params(ClusterChoice),
    responses((
        status = 200, description = "Prometheus's text format", body = String, content_type = "text/plain",
        example = "kafka_consumergroup_lag{consumergroup=\"billing\",partition=\"0\",topic=\"orders\"} 10\n",
    )),
)]
async fn scrape(
    service: App,
    caller: Caller,
    Query(choice): Query<ClusterChoice>,
) -> Result<impl IntoResponse> {
    let page = service.0.metrics(caller, choice.cluster.as_deref()).await?;
    Ok(([(header::CONTENT_TYPE, metrics::MEDIA_TYPE)], page))
}
