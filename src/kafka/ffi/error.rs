//! librdkafka's errors as owned values.

pub use rdkafka::error::RDKafkaErrorCode as ErrorCode;

use super::redact::redacted;
use super::{sys, text};

pub type KafkaResult<T> = Result<T, KafkaError>;

#[derive(Clone, Debug)]
pub struct KafkaError {
    pub code: ErrorCode,
    pub reason: String,
}

impl KafkaError {
    pub fn new(code: ErrorCode, reason: impl Into<String>) -> Self {
        Self { code, reason: redacted(reason.into()) }
    }

    pub(super) fn check(code: sys::rd_kafka_resp_err_t) -> KafkaResult<()> {
        match ErrorCode::from(code) {
            ErrorCode::NoError => Ok(()),
            // SAFETY: every code has a static description.
            failure => Err(Self::new(failure, unsafe { text(sys::rd_kafka_err2str(code)) })),
        }
    }

    /// The error of the call that this thread has just made.
    pub(super) fn last() -> Self {
        // SAFETY: reads a thread-local.
        let last = Self::check(unsafe { sys::rd_kafka_last_error() });
        last.err().unwrap_or_else(|| Self::new(ErrorCode::Fail, "the client library gave no reason"))
    }

    /// # Safety
    /// `error` is null or a live error.
    pub(super) unsafe fn check_borrowed(error: *const sys::rd_kafka_error_t) -> KafkaResult<()> {
        // SAFETY: the caller's promise; a null error has the code for success.
        unsafe {
            Self::check(sys::rd_kafka_error_code(error))
                .map_err(|failure| Self::new(failure.code, text(sys::rd_kafka_error_string(error))))
        }
    }

    /// # Safety
    /// `error` is null or a live error, which this call frees.
    pub(super) unsafe fn check_owned(error: *mut sys::rd_kafka_error_t) -> KafkaResult<()> {
        // SAFETY: the caller's promise; freeing null does nothing.
        unsafe {
            let result = Self::check_borrowed(error);
            sys::rd_kafka_error_destroy(error);
            result
        }
    }
}

impl std::fmt::Display for KafkaError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.reason)
    }
}
