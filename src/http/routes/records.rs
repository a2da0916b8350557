use axum::http::Version;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::Caller;
use crate::domain::error::{Code, Result};
use crate::domain::read_options::ReadOptions;
use crate::encode::RecordLine;
use crate::http::App;
use crate::http::extract::{Name, Options, Query};
use crate::http::openapi::{BODY, KAFKA, failing};
use crate::http::stream::require_detectable_cut;
use crate::service::stream::LineStream;

/// What freezing a read can fail with.
pub const PLANNING: &[Code] = &[
    Code::InvalidPosition,
    Code::InvalidTime,
    Code::InvalidFilter,
    Code::TopicNotFound,
    Code::PartitionNotFound,
    Code::GroupNotFound,
    Code::Uncommitted,
    Code::DataLost,
    Code::CommitOutOfRange,
    Code::HistoryUnavailable,
    Code::HistoryJumped,
    Code::TopicChanged,
];
/// What opening any stream can fail with.
pub const STREAMING: &[Code] = &[Code::TooManyReads, Code::ShuttingDown];

pub fn routes() -> Routes {
    Routes::new()
        .routes(failing(routes!(read_records), &[KAFKA, PLANNING, STREAMING]))
        .routes(failing(routes!(read_records_by_body), &[KAFKA, PLANNING, STREAMING, BODY]))
}

/// One line per record; with `events`, also `plan`, `progress` and `summary` lines. A failure after the status
/// writes an `error` line with `resume`, and aborts the transfer. Its code is one of `data_lost`, `topic_changed`,
/// `open_transaction`, `cancelled`, `invalid_filter`, `corrupt_record`, `kafka_denied`, `kafka_unavailable`,
/// `kafka_timeout`, `registry_unavailable` and `shutting_down`.
#[derive(utoipa::IntoResponses)]
#[response(status = 200, content_type = "application/x-ndjson", headers(
    ("Kafspan-Job" = String, description = "The job's id"),
    ("Kafspan-Notes" = Option<String>, description = "The kinds of note that apply, if any"),
))]
#[expect(dead_code, reason = "only documents the answer")]
pub struct Records(RecordLine);

/// Stream a range of a topic
///
/// The range is frozen first, so the stream ends however fast records arrive. No group is joined or moved.
#[utoipa::path(
    get, path = "/v1/topics/{topic}/records", tag = "records",
    params(("topic" = String, Path, example = "orders"), ReadOptions), responses(Records),
)]
async fn read_records(
    service: App,
    caller: Caller,
    version: Version,
    Name(topic): Name,
    Query(options): Query<ReadOptions>,
) -> Result<LineStream> {
    require_detectable_cut(version, &options)?;
    service.read(&caller, &topic, options).await
}

/// Stream a range of a topic, with the options as JSON
///
/// For a `resume_body` or a filter too long for a URL.
#[utoipa::path(
    post, path = "/v1/topics/{topic}/records", tag = "records",
    params(("topic" = String, Path, example = "orders")), request_body = Option<ReadOptions>, responses(Records),
)]
async fn read_records_by_body(
    service: App,
    caller: Caller,
    version: Version,
    topic: Name,
    Options(options): Options<ReadOptions>,
) -> Result<LineStream> {
    read_records(service, caller, version, topic, Query(options)).await
}
