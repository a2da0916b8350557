//! Bytes to what the caller sees.

use crate::domain::format::Format;
use crate::encode::{Content, Field};

pub fn decode<'a>(format: Format, bytes: Option<&'a [u8]>, scratch: &'a mut Vec<u8>) -> Option<Field<'a>> {
    let whole = |content| Field { content, error: None };
    if format == Format::None {
        return None;
    }
    let Some(bytes) = bytes else { return Some(whole(Content::Null)) };
    let exact = Content::exact(bytes);
    let is_json = || matches!(exact, Content::Text(text) if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
    let is_container = matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'['));
    Some(match (format, exact) {
        (Format::Base64, _) => whole(Content::Bytes(bytes)),
        (Format::Text, Content::Bytes(_)) => Field { content: exact, error: Some("not UTF-8") },
        _ if (format == Format::Json || format == Format::Auto && is_container) && is_json() => {
            scratch.clear();
            scratch.extend(bytes.iter().filter(|byte| !matches!(byte, b'\n' | b'\r')));
            whole(Content::Json(scratch))
        }
        (Format::Json, _) => Field { content: exact, error: Some("not JSON") },
        _ => whole(exact),
    })
}
