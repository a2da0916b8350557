//! Requests and answers on the wire: four bytes of length, a header and a message.

use std::io;

use bytes::{BufMut, Bytes};
use kafka_protocol::messages::{RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::Limits;
use crate::kafka::error::{KafkaError, KafkaResult, Kind};

/// A longer frame gets its memory as its bytes come, so that a wrong length costs little.
const RESERVED_AT_ONCE: usize = 16 << 20;

pub fn encode<R: Request>(request: &R, version: i16, id: i32, client_id: StrBytes) -> KafkaResult<Vec<u8>> {
    let header = RequestHeader::default()
        .with_request_api_key(R::KEY)
        .with_request_api_version(version)
        .with_correlation_id(id)
        .with_client_id(Some(client_id));
    let mut frame = Vec::with_capacity(256);
    frame.put_u32(0);
    header
        .encode(&mut frame, R::header_version(version))
        .and_then(|()| request.encode(&mut frame, version))
        .map_err(|error| KafkaError::new(Kind::Unsendable, error))?;
    let length = frame.len() as u32 - 4;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

/// The answer's strings and records are slices of `frame`.
pub fn decode<R: Request>(mut frame: Bytes, version: i16, id: i32) -> KafkaResult<R::Response> {
    let malformed = |error| KafkaError::new(Kind::Malformed, format!("an answer cannot be read: {error}"));
    let header =
        ResponseHeader::decode(&mut frame, R::Response::header_version(version)).map_err(malformed)?;
    if header.correlation_id != id {
        return Err(KafkaError::new(Kind::Malformed, "an answer belongs to another request"));
    }
    R::Response::decode(&mut frame, version).map_err(malformed)
}

/// One frame, less its length. `on_bytes` is called whenever some of it has come.
pub async fn read(
    socket: &mut (impl AsyncRead + Unpin),
    limits: Limits,
    mut on_bytes: impl FnMut(),
) -> KafkaResult<Bytes> {
    let length = within(limits, socket.read_u32()).await? as usize;
    if length > limits.frame_bytes {
        let reason = format!("it claims {length} bytes, and the limit is {}", limits.frame_bytes);
        return Err(KafkaError::new(Kind::TooLarge, reason));
    }
    on_bytes();
    let (mut frame, mut rest) =
        (Vec::with_capacity(length.min(RESERVED_AT_ONCE)), socket.take(length as u64));
    while frame.len() < length {
        if within(limits, rest.read_buf(&mut frame)).await? == 0 {
            return Err(broken(None));
        }
        on_bytes();
    }
    Ok(frame.into())
}

async fn within<T>(limits: Limits, read: impl Future<Output = io::Result<T>>) -> KafkaResult<T> {
    let silent =
        |_| KafkaError::new(Kind::TimedOut, format!("the broker sent nothing for {:?}", limits.silence));
    tokio::time::timeout(limits.silence, read).await.map_err(silent)?.map_err(|error| broken(Some(error)))
}

pub fn broken(error: Option<io::Error>) -> KafkaError {
    match error.filter(|error| error.kind() != io::ErrorKind::UnexpectedEof) {
        Some(error) => KafkaError::new(Kind::Disconnected, format!("the connection broke: {error}")),
        None => KafkaError::new(Kind::Disconnected, "the broker hung up"),
    }
}
