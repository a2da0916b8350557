//! What is left to librdkafka, through rdkafka's safe API: a member's place in its group and its commits, and
//! writing the state topic.

mod journal;
mod membership;
mod properties;
mod unwrapped;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::types::RDKafkaConfRes;
use rdkafka::{ClientConfig, error};

pub use self::journal::{Journal, Layout};
pub use self::membership::{Change, CommitFailure, Membership, Waker};
use super::error::{KafkaError, Kind};
use super::redact::redacted;

/// Whether librdkafka takes this property. Its own error is dropped, since that quotes the value.
pub fn check_property(name: &str, value: &str) -> Result<(), RDKafkaConfRes> {
    match ClientConfig::new().set(name, value).create_native_config() {
        Ok(_) => Ok(()),
        Err(error::KafkaError::ClientConfig(result, ..)) => Err(result),
        Err(_) => Err(RDKafkaConfRes::RD_KAFKA_CONF_INVALID),
    }
}

pub fn has_property(name: &str) -> bool {
    !name.contains('\0') && check_property(name, "0") != Err(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN)
}

/// Every client reports each lost connection, so these lines are debug; outages are logged once, by the router.
fn log(level: RDKafkaLogLevel, facility: &str, line: &str) {
    tracing::debug!(target: "librdkafka", syslog_level = level as i32, facility, "{}", redacted(line.to_owned()));
}

/// The library's own errors have negative codes, and the broker's keep theirs.
fn translated(error: &error::KafkaError) -> KafkaError {
    use RDKafkaErrorCode::*;
    let kind = match error.rdkafka_error_code() {
        Some(MessageTimedOut | OperationTimedOut | TimedOutQueue) => Kind::TimedOut,
        Some(code) => KafkaError::check(code as i16)
            .err()
            .filter(|_| code as i32 > 0)
            .map_or(Kind::Disconnected, |it| it.kind),
        None => Kind::Unsendable,
    };
    match error {
        error::KafkaError::ClientConfig(_, _, name, _) => {
            KafkaError::new(kind, format!("the value of `{name}` is refused"))
        }
        _ => KafkaError::new(kind, error),
    }
}
