//! Times as people and ETL jobs write them, read into epoch milliseconds. Nothing ambiguous is guessed.

mod java;
#[cfg(test)]
mod tests;
mod written;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::tz::{self, TimeZone};

use self::java::JavaPattern;
use self::written::Written;
use super::duration::parse_signed;
use super::error::{Code, Error, Result};

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
/// How far a producer's or a caller's clock may be ahead of ours.
pub const CLOCK_SKEW_MS: i64 = 10_000;
/// The last millisecond of the year 9999.
const LAST_MILLIS: i64 = 253_402_300_799_999;
const NANOS_PER_MILLI: i128 = 1_000_000;
const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// Of a `time_format`, in bytes. Real ones stay under 50.
const LONGEST_FORMAT: usize = 200;

/// What a request's times are read against: its arrival, its `time_format` and its `time_zone`.
#[derive(Clone, Debug)]
pub struct TimeContext {
    now_ms: i64,
    format: Option<Format>,
    zone: TimeZone,
}

#[derive(Clone, Debug)]
enum Format {
    Epoch { nanos_per_unit: i128 },
    Java(JavaPattern),
    Strftime(String),
}

impl TimeContext {
    pub fn new(now_ms: i64, time_format: Option<&str>, time_zone: Option<&str>) -> Result<Self> {
        let format = time_format.map(Format::parse).transpose()?;
        Ok(Self { now_ms, format, zone: time_zone.map_or(Ok(TimeZone::UTC), zone_named)? })
    }

    /// As `parse`, for a time that must have come. One from a clock that is a little ahead of ours is now.
    pub fn parse_past(&self, text: &str) -> Result<i64> {
        match self.parse(text)? {
            time if time <= self.now_ms + CLOCK_SKEW_MS => Ok(time.min(self.now_ms)),
            time => Err(invalid(format!(
                "`{text}` is {}, which has not come yet. Check its sign and its zone.",
                rfc3339(time)
            ))),
        }
    }

    pub fn has_format(&self) -> bool {
        self.format.is_some()
    }

    /// Epoch milliseconds, rounded up. Never negative: to Kafka, -1 and -2 mean "latest" and "earliest".
    pub fn parse(&self, text: &str) -> Result<i64> {
        let since_epoch = match relative(text) {
            Some(shift) => i128::from(self.now_ms) * NANOS_PER_MILLI + shift.as_nanos(),
            None => self.absolute(text.trim())?,
        };
        let millis = (since_epoch + NANOS_PER_MILLI - 1) / NANOS_PER_MILLI;
        match i64::try_from(millis) {
            _ if since_epoch < 0 => Err(invalid(format!(
                "`{text}` is before 1970, where Kafka's time begins. Check the year, or use `earliest`."
            ))),
            Ok(millis) if millis <= LAST_MILLIS => Ok(millis),
            _ => Err(invalid(format!("`{text}` is after the year 9999. Check its unit, or use `latest`."))),
        }
    }

    /// Nanoseconds since the epoch.
    fn absolute(&self, text: &str) -> Result<i128> {
        let written = match &self.format {
            Some(Format::Epoch { nanos_per_unit }) => return epoch(text, Some(*nanos_per_unit)),
            Some(Format::Java(pattern)) => pattern.read(text)?,
            Some(Format::Strftime(pattern)) => Written::from_strftime(pattern, text)?,
            None if decimal(text.trim_start_matches('-')).is_some() => return epoch(text, None),
            None => Written::from_rfc3339(text)?,
        };
        Ok(written.since_epoch(&self.zone)?.as_nanos())
    }
}

impl Format {
    fn parse(format: &str) -> Result<Self> {
        match format {
            "epoch_ms" => Ok(Self::Epoch { nanos_per_unit: NANOS_PER_MILLI }),
            "epoch_s" => Ok(Self::Epoch { nanos_per_unit: NANOS_PER_SECOND }),
            _ if format.len() > LONGEST_FORMAT => {
                Err(invalid(format!("`time_format` is longer than {LONGEST_FORMAT} bytes. Shorten it.")))
            }
            _ if format.contains('%') => Ok(Self::Strftime(format.to_owned())),
            _ => JavaPattern::parse(format).map(Self::Java),
        }
    }
}

/// `2026-03-01T13:05:00Z`, with a fraction only where there is one.
pub fn rfc3339(millis: i64) -> String {
    format!("{}Z", EPOCH.saturating_add(SignedDuration::from_millis(millis)))
}

/// For a field of epoch milliseconds.
pub fn serialize_rfc3339<S: serde::Serializer>(millis: &i64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&rfc3339(*millis))
}

/// `now`, `-15m`, `now-15m` or `+1h`, whose plus a query string turns into a space.
fn relative(text: &str) -> Option<SignedDuration> {
    let shift = match text.trim() {
        "now" => return Some(SignedDuration::ZERO),
        word => word.strip_prefix("now").unwrap_or(text).trim_end(),
    };
    let unpadded = shift.trim_start();
    let has_sign = shift.starts_with([' ', '+', '-']) || unpadded.ends_with(" ago");
    parse_signed(unpadded).filter(|_| has_sign)
}

/// The digits before and after the point.
fn decimal(text: &str) -> Option<(&str, &str)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    (is_digits(whole) && is_digits(fraction)).then_some((whole, fraction))
}

/// Nanoseconds since the epoch. Without a stated unit, the number of digits tells it.
fn epoch(text: &str, nanos_per_unit: Option<i128>) -> Result<i128> {
    let (whole, fraction) = decimal(text).ok_or_else(|| {
        invalid(format!(
            "`{text}` is no epoch, which is a number from 0 up. For a time ago add a unit, as in `-15m`; \
             for the ends of the log use `earliest` or `latest`."
        ))
    })?;
    let unit = match (nanos_per_unit, whole.len()) {
        (Some(unit), _) => unit,
        (None, 10) => NANOS_PER_SECOND,
        (None, 13) => NANOS_PER_MILLI,
        (None, digits) => {
            return Err(invalid(format!(
                "`{text}` has {digits} digits, so its unit is unclear. Give an epoch of 10 digits (seconds) or \
                 13 (milliseconds), or a `time_format` such as `epoch_ms`, `epoch_s` or `yyyyMMdd`."
            )));
        }
    };
    let billionths: i128 = format!("{fraction:0<9.9}").parse().expect("nine digits");
    Ok(i128::from(whole.parse().unwrap_or(u64::MAX)) * unit + billionths * unit / NANOS_PER_SECOND)
}

fn zone_named(name: &str) -> Result<TimeZone> {
    let known = TimeZone::get(&name.replace(' ', "+")).ok().filter(|zone| !zone.is_unknown());
    known.or_else(|| written::offset(name).map(TimeZone::fixed)).ok_or_else(|| {
        invalid(format!("`{name}` is not a time zone. Give an IANA name, such as `Europe/Berlin` or `UTC`."))
            .suggesting(name, tz::db().available().map(|zone| zone.to_string()))
    })
}

fn invalid(detail: impl Into<String>) -> Error {
    Code::InvalidTime.because(detail)
}
