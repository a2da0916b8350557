//! Durations as people write them: `500ms`, `30s`, `2h30m`, `7d` or `PT0.5S`.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::error::{Code, Error, Result};

pub fn parse_duration(text: &str) -> Result<Duration> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    parse_signed(text.trim()).and_then(|duration| duration.try_into().ok()).ok_or_else(|| {
        Code::InvalidRequest.because(format!(
            "`{text}` is not a duration. Give a number and its unit, such as `500ms`, `30s`, `2h30m` or `7d`."
        ))
    })
}

/// A day is 24 hours. Months and years have no fixed length, so they are no durations.
pub(super) fn parse_signed(text: &str) -> Option<SignedDuration> {
    // `1:30:00` is a duration to the library, but more likely a time of day to whoever typed it.
    let span: Span = text.parse().ok().filter(|_| !text.contains(':'))?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

/// A duration, such as `500ms`, `30s` or `2h30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, examples("30s"))]
pub struct DurationText(pub Duration);

impl std::str::FromStr for DurationText {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_duration(text).map(Self)
    }
}

impl TryFrom<String> for DurationText {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<DurationText> for String {
    fn from(duration: DurationText) -> Self {
        duration.to_string()
    }
}

impl std::fmt::Display for DurationText {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let signed = SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX);
        formatter.write_str(&format!("{signed:#}").replace(' ', ""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings_and_writes_them_back() {
        for (text, millis) in [("500ms", 500), ("30s", 30_000), ("2h30m", 9_000_000), ("0s", 0)] {
            let duration: DurationText = text.parse().unwrap();
            assert_eq!(duration.0, Duration::from_millis(millis));
            assert_eq!(duration.to_string(), text);
        }
        for (text, millis) in [("0", 0), ("1.5s", 1500), ("PT0.5S", 500), ("1d", 86_400_000)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)));
        }
    }

    #[test]
    fn refuses_what_has_no_unit_or_no_fixed_length() {
        for text in ["", "30", "-5s", "5s ago", "1mo", "P1Y", "soon", "01:30:00", "99999999999999999999h"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
