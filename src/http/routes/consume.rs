use utoipa_axum::routes;

use super::Routes;
use super::records::{PLANNING, STREAMING};
use crate::auth::Caller;
use crate::domain::error::{Code, Result};
use crate::encode::RecordLine;
use crate::http::App;
use crate::http::extract::{Name, Options};
use crate::http::openapi::{BODY, KAFKA, failing};
use crate::service::consume::ConsumeOptions;
use crate::service::stream::LineStream;

pub fn routes() -> Routes {
    Routes::new().routes(failing(routes!(consume), &[KAFKA, BODY, PLANNING, STREAMING, &[Code::GroupActive]]))
}

/// Follow topics as a member of a group
///
/// Streams until closed. Process the records before a `checkpoint` line, then post its text to
/// `/v1/jobs/{id}/commit`; nothing else commits, so every record is delivered at least once.
#[utoipa::path(
    post, path = "/v1/groups/{group}/consume", tag = "groups",
    params(("group" = String, Path, example = "analytics")), request_body = ConsumeOptions,
    responses((
        status = 200, content_type = "application/x-ndjson", body = RecordLine,
        description = "Records, and `assigned`, `revoked` and `checkpoint` lines. The last line is an `error`: \
            `cancelled`, `shutting_down`, `ack_timeout`, or one that a read can end in.",
        headers(("Kafspan-Job" = String, description = "The job's id")),
    )),
)]
async fn consume(
    service: App,
    caller: Caller,
    Name(group): Name,
    Options(options): Options<ConsumeOptions>,
) -> Result<LineStream> {
    service.consume(&caller, &group, options).await
}
