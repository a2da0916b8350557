//! A stream of lines as an HTTP answer.

use std::convert::Infallible;
use std::task::{Poll, ready};

use axum::body::Body;
use axum::http::{HeaderValue, Version, header};
use axum::response::{IntoResponse, Response};

use super::connection::Cut;
use crate::domain::error::{Code, Result};
use crate::domain::read_options::ReadOptions;
use crate::service::stream::{Chunk, LineStream};

pub const MEDIA_TYPE: &str = "application/x-ndjson";

impl IntoResponse for LineStream {
    fn into_response(self) -> Response {
        let Self { job, notes, mut chunks } = self;
        let (cut, mut whole) = (Cut::default(), false);
        let extension = axum::Extension(cut.clone());
        let body = futures_util::stream::poll_fn(move |context| {
            if whole {
                return Poll::Ready(None);
            }
            let Some(chunk) = ready!(chunks.poll_recv(context)) else {
                cut.raise();
                return Poll::Pending;
            };
            whole = matches!(chunk, Chunk::End(_));
            let (Chunk::Lines(lines) | Chunk::End(lines)) = chunk;
            Poll::Ready(Some(Ok::<_, Infallible>(lines)))
        });
        // nginx would otherwise hold lines back.
        let headers =
            [(header::CONTENT_TYPE.as_str(), MEDIA_TYPE), ("kafspan-job", &job), ("x-accel-buffering", "no")];
        let mut response = (headers, extension, Body::from_stream(body)).into_response();
        let notes = notes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        if let Some(notes) = HeaderValue::try_from(notes).ok().filter(|notes| !notes.is_empty()) {
            response.headers_mut().insert("kafspan-notes", notes);
        }
        response
    }
}

/// HTTP/1.0 ends every body by closing the connection, so only a `summary` line tells a whole one from a cut one.
pub fn require_detectable_cut(version: Version, options: &ReadOptions) -> Result<()> {
    if version < Version::HTTP_11 && !options.has_events() {
        return Err(Code::InvalidRequest.because(
            "Over HTTP/1.0 a cut stream looks whole. Use HTTP/1.1 (in nginx: proxy_http_version 1.1), or add \
             events=true and check for the `summary` line.",
        ));
    }
    Ok(())
}
