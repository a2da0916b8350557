//! Errors as RFC 9457 problem answers.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::error::{Code, Error};

pub const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Serialize, ToSchema)]
pub struct Problem {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    #[serde(flatten)]
    error: Error,
}

impl From<Error> for Problem {
    fn from(mut error: Error) -> Self {
        let status = status_of(error.code);
        // A key may stand only once.
        error.facts.retain(|name, _| !["type", "title", "status"].contains(&name.as_str()));
        let title = status.canonical_reason().unwrap_or_default();
        Self { r#type: "about:blank", title, status: status.as_u16(), error }
    }
}

pub fn status_of(code: Code) -> StatusCode {
    use Code::*;
    match code {
        InvalidRequest | InvalidPosition | InvalidTime | InvalidFilter => StatusCode::BAD_REQUEST,
        Unauthenticated => StatusCode::UNAUTHORIZED,
        Forbidden | KafkaDenied => StatusCode::FORBIDDEN,
        TopicNotFound | PartitionNotFound | GroupNotFound | JobNotFound | ClusterNotFound | NotFound => {
            StatusCode::NOT_FOUND
        }
        MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        RequestTimeout => StatusCode::REQUEST_TIMEOUT,
        GroupActive | WouldSkip | StreamsState | Uncommitted | DataLost | CommitOutOfRange | TopicChanged
        | OpenTransaction | OffsetsChanged | LagExceeded | NotDrained | JobRunning | JobIncomplete
        | HistoryUnavailable | HistoryJumped | StaleCheckpoint | AckTimeout | Cancelled => {
            StatusCode::CONFLICT
        }
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        TooManyReads => StatusCode::TOO_MANY_REQUESTS,
        Internal => StatusCode::INTERNAL_SERVER_ERROR,
        CorruptRecord | ResetIncomplete => StatusCode::BAD_GATEWAY,
        KafkaUnavailable | RegistryUnavailable | ShuttingDown => StatusCode::SERVICE_UNAVAILABLE,
        KafkaTimeout => StatusCode::GATEWAY_TIMEOUT,
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let code = self.code;
        let media_type = [(header::CONTENT_TYPE, MEDIA_TYPE)];
        let mut response =
            (status_of(code), media_type, axum::Extension(code), axum::Json(Problem::from(self)))
                .into_response();
        let advice = match code {
            Code::TooManyReads | Code::ShuttingDown => Some((header::RETRY_AFTER, "1")),
            Code::Unauthenticated => Some((header::WWW_AUTHENTICATE, "Bearer realm=\"kafspan\"")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
