//! A date and time of day as it was written, and the step from there to an instant.

use std::fmt::Display;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::{EPOCH, invalid, zone_named};
use crate::domain::error::{Error, Result};

pub struct Written {
    local: DateTime,
    /// Set if the text itself has an offset or a zone, which wins over `time_zone`.
    zone: Option<TimeZone>,
}

impl Written {
    pub fn from_rfc3339(text: &str) -> Result<Self> {
        // A space after the time of day stands before an offset, or is that offset's lost plus.
        let gap = text.match_indices(' ').map(|(at, _)| at).find(|at| *at > "2026-03-01".len());
        let (stamp, loose_offset) = match gap.and_then(|at| Some((&text[..at], offset(&text[at..])?))) {
            Some((stamp, offset)) => (stamp, Some(offset)),
            None => (text, None),
        };
        let pieces = Pieces::parse(stamp).map_err(|cause| unreadable(text, cause))?;
        let zone = match (pieces.to_numeric_offset(), loose_offset) {
            (Some(one), Some(other)) if one != other => return Err(unreadable(text, "it has two offsets")),
            (Some(offset), _) | (_, Some(offset)) => Some(TimeZone::fixed(offset)),
            (None, None) => pieces.to_time_zone().map_err(|cause| unreadable(text, cause))?,
        };
        Ok(Self { local: pieces.date().to_datetime(pieces.time().unwrap_or_default()), zone })
    }

    pub fn from_strftime(pattern: &str, text: &str) -> Result<Self> {
        let mismatch = |cause: &dyn Display| mismatch(pattern, text, cause);
        if (pattern.contains("%I") || pattern.contains("%l")) && !pattern.to_lowercase().contains("%p") {
            return Err(mismatch(&"it has a 12-hour clock but no `%p` for AM or PM; `%H` counts to 23"));
        }
        // The library takes one spelling of an offset for each directive, where C and Python take them all.
        let before_offset = ["%z", "%:z", "%Z"].iter().find_map(|last| pattern.strip_suffix(last));
        let fields = match before_offset {
            None => BrokenDownTime::parse(pattern, text).map_err(|cause| mismatch(&cause))?,
            Some(before) => {
                let (mut fields, used) = BrokenDownTime::parse_prefix(before.trim_end(), text)
                    .map_err(|cause| mismatch(&cause))?;
                let offset = text.get(used..).and_then(offset);
                fields.set_offset(Some(offset.ok_or_else(|| mismatch(&"it does not end in an offset"))?));
                fields
            }
        };
        Self::from_fields(&fields).map_err(|cause| mismatch(&cause))
    }

    pub fn from_fields(fields: &BrokenDownTime) -> Result<Self> {
        if let Some(instant) = fields.timestamp() {
            return Ok(Self { local: Offset::UTC.to_datetime(instant), zone: Some(TimeZone::UTC) });
        }
        let local = fields.to_datetime().map_err(|cause| invalid(cause.to_string()))?;
        let named = fields.iana_time_zone().map(zone_named).transpose()?;
        Ok(Self { local, zone: fields.offset().map(TimeZone::fixed).or(named) })
    }

    pub fn since_epoch(&self, default_zone: &TimeZone) -> Result<SignedDuration> {
        let (local, zone) = (self.local, self.zone.as_ref().unwrap_or(default_zone));
        let (problem, before, after) = match zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => {
                return Ok(local.duration_since(EPOCH) - offset.duration_since(Offset::UTC));
            }
            AmbiguousOffset::Gap { before, after } => ("skips", before, after),
            AmbiguousOffset::Fold { before, after } => ("repeats", before, after),
        };
        Err(invalid(format!(
            "A clock change in {} {problem} {local}. Say which instant you mean, by its offset: \
             `{local}{before}` or `{local}{after}`.",
            zone.iana_name().unwrap_or("that zone")
        )))
    }
}

/// `Z`, `UTC`, `+08`, `+0530` or `-05:00`. A leading space in place of a sign is a plus that a query string lost.
pub fn offset(text: &str) -> Option<Offset> {
    let signed = match text.trim_start() {
        "Z" | "z" | "UTC" | "GMT" => return Some(Offset::UTC),
        signed if signed.starts_with(['+', '-']) => signed.to_owned(),
        unsigned if unsigned.len() < text.len() => format!("+{unsigned}"),
        _ => return None,
    };
    DateTimeParser::new().parse_time_zone(signed).ok()?.to_fixed_offset().ok()
}

pub fn mismatch(pattern: &str, text: &str, cause: &dyn Display) -> Error {
    invalid(format!("`{text}` does not fit the `time_format` `{pattern}`: {cause}. Correct one of them."))
}

fn unreadable(text: &str, cause: impl Display) -> Error {
    let mut numbers = text.split(['/', '.', '-', ' ']).map(str::parse::<u16>);
    let cause = match (numbers.next(), numbers.next()) {
        (Some(Ok(..100)), Some(Ok(_))) => "the order of its day, month and year is ambiguous".to_owned(),
        _ => cause.to_string(),
    };
    invalid(format!(
        "Cannot read `{text}` as a time: {cause}. Write it like `2026-03-01T14:05:00Z` or `-15m`, or give its \
         pattern as `time_format`, such as `dd/MM/yyyy HH:mm:ss`."
    ))
}
