//! Positions: the one grammar for a read's `from` and `to` and a reset's `to`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::error::{Code, Error, Result};
use super::time::{TimeContext, rfc3339};

/// Names one offset in each partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Position {
    Earliest,
    Latest,
    /// That group's commits.
    Group(String),
    /// Where that group's commits stood at this many epoch milliseconds.
    Committed(String, i64),
    /// The first offset stamped at or after this many epoch milliseconds. Never negative.
    Time(i64),
    Offset(i64),
    /// By partition. A partition that is not named is left out.
    Offsets(BTreeMap<i32, i64>),
    /// This many offsets before the end, but not below the start.
    BeforeLatest(i64),
}

impl Position {
    /// The instant that a time names, for answers to echo.
    pub fn instant(&self) -> Option<String> {
        self.time().map(rfc3339)
    }

    pub fn time(&self) -> Option<i64> {
        if let Self::Time(time) | Self::Committed(_, time) = self { Some(*time) } else { None }
    }

    /// The group whose commits this is, now or then.
    pub fn group(&self) -> Option<&str> {
        if let Self::Group(group) | Self::Committed(group, _) = self { Some(group) } else { None }
    }

    /// `group` is the one that `committed` is about.
    pub fn parse(text: &str, times: &TimeContext, group: Option<&str>) -> Result<Self> {
        if let Some(time) = committed(text) {
            let group = group.map(str::to_owned).ok_or_else(|| {
                invalid(format!(
                    "`{text}` does not say whose commit it is. Name the group in `reference_group`."
                ))
            })?;
            return Ok(match time {
                Some(time) => Self::Committed(group, times.parse_past(time)?),
                None => Self::Group(group),
            });
        }
        let word = text.trim();
        if word.eq_ignore_ascii_case("earliest") {
            return Ok(Self::Earliest);
        }
        if word.eq_ignore_ascii_case("latest") {
            return Ok(Self::Latest);
        }
        if let Some(count) = word.strip_prefix("latest-") {
            return whole_number(count, "count of offsets").map(Self::BeforeLatest);
        }
        match text.split_once(':') {
            Some(("group", "")) => Err(invalid("`group:` names no group. Write it as `group:billing`.")),
            Some(("group", group)) => Ok(Self::Group(group.to_owned())),
            Some(("offset", offset)) => whole_number(offset, "offset").map(Self::Offset),
            Some(("offsets", list)) => pairs(list, "offset", "offsets:").map(Self::Offsets),
            Some(("time", time)) => times.parse(time).map(Self::Time),
            _ => times.parse(text).map(Self::Time).map_err(|error| no_position(word, times).unwrap_or(error)),
        }
    }
}

/// For `committed`, and for `committed:TIME` with its time.
fn committed(text: &str) -> Option<Option<&str>> {
    let (word, time) = text.split_once(':').map_or((text, None), |(word, time)| (word, Some(time)));
    word.trim().eq_ignore_ascii_case("committed").then_some(time)
}

/// The better complaint about text that is no time, if it was hardly meant as one.
fn no_position(word: &str, times: &TimeContext) -> Option<Error> {
    if times.has_format() || word.starts_with("now") {
        return None;
    }
    if word.parse::<i64>().is_ok_and(|number| number >= 0) {
        return Some(invalid(format!(
            "`{word}` could be an offset or a time. Write `offset:{word}`, give an epoch of 10 digits (seconds) \
             or 13 (milliseconds), or say what it is with `time_format`, such as `epoch_ms` or `yyyyMMdd`."
        )));
    }
    (word.is_empty() || word.starts_with(char::is_alphabetic)).then(|| {
        invalid(format!(
            "`{word}` is not a position. Give `earliest`, `latest`, `latest-100`, `group:NAME`, `committed:-15m`, \
             `offset:42`, `offsets:0=12,1=40` or a time such as `2026-03-01T14:05:00Z` or `-15m`."
        ))
        .suggesting(word.split(':').next().unwrap_or(word), ["earliest", "latest", "committed", "now"])
    })
}

pub fn parse_leader_epochs(list: &str) -> Result<BTreeMap<i32, i32>> {
    pairs(list, "leader epoch", "leader_epochs=")
}

/// A number for each partition: `0=12,1=40`.
fn pairs<N: FromStr + Default + PartialOrd>(
    list: &str,
    what: &str,
    prefix: &str,
) -> Result<BTreeMap<i32, N>> {
    let mut numbers = BTreeMap::new();
    for pair in list.split(',') {
        let (partition, number) = pair.split_once('=').ok_or_else(|| {
            invalid(format!("`{pair}` is not a partition and its {what}. Write `{prefix}0=12,1=40`."))
        })?;
        let partition = whole_number(partition, "partition")?;
        if numbers.insert(partition, whole_number(number, what)?).is_some() {
            return Err(invalid(format!("`{prefix}` names partition {partition} twice. Keep one of them.")));
        }
    }
    Ok(numbers)
}

pub fn pairs_text(pairs: impl IntoIterator<Item = (impl fmt::Display, impl fmt::Display)>) -> String {
    pairs.into_iter().map(|(partition, number)| format!("{partition}={number}")).collect::<Vec<_>>().join(",")
}

fn whole_number<N: FromStr + Default + PartialOrd>(text: &str, what: &str) -> Result<N> {
    let number = text.trim().parse().ok().filter(|number| *number >= N::default());
    number.ok_or_else(|| invalid(format!("`{text}` is no {what}. Give a whole number, 0 or more.")))
}

fn invalid(detail: impl Into<String>) -> Error {
    Code::InvalidPosition.because(detail)
}

/// The text that parses back to this position, where there is no `time_format`.
impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Earliest => formatter.write_str("earliest"),
            Self::Latest => formatter.write_str("latest"),
            Self::Group(group) => write!(formatter, "group:{group}"),
            Self::Committed(_, millis) => write!(formatter, "committed:{}", rfc3339(*millis)),
            Self::Time(millis) => write!(formatter, "time:{}", rfc3339(*millis)),
            Self::Offset(offset) => write!(formatter, "offset:{offset}"),
            Self::BeforeLatest(count) => write!(formatter, "latest-{count}"),
            Self::Offsets(offsets) => {
                write!(formatter, "offsets:{}", pairs_text(offsets))
            }
        }
    }
}

/// `earliest`, `latest`, `latest-100`, `group:NAME`, `offset:42`, `offsets:0=12,1=40`, or a time: RFC 3339,
/// `now`, `-15m`, an epoch of 10 or 13 digits (also as a JSON number), or a value in `time_format`.
/// `committed:TIME` is where the commit of the path's group, or else of `reference_group`, stood at that time, and
/// `committed` is where it stands now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[schema(examples("2026-03-01T14:05:00Z"))]
pub struct PositionText(pub String);

impl PositionText {
    pub fn is_committed(&self) -> bool {
        committed(&self.0).is_some()
    }
}

impl<'de> Deserialize<'de> for PositionText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrNumber).map(Self)
    }
}

struct TextOrNumber;

impl Visitor<'_> for TextOrNumber {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a position, such as \"earliest\" or \"2026-03-01T14:05:00Z\"")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::btree_map;
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    fn parse(text: &str) -> Result<Position> {
        Position::parse(text, &TimeContext::new(1_772_373_900_000, None, None)?, Some("billing"))
    }

    #[test]
    fn a_time_needs_no_prefix() {
        for text in ["time:2026-03-01T14:05:00Z", "2026-03-01T14:05:00Z", "1772373900", "now", "time:now"] {
            assert_eq!(parse(text), Ok(Position::Time(1_772_373_900_000)), "{text}");
        }
    }

    #[test]
    fn tells_a_bad_position_from_a_bad_time() {
        let positions = ["", "42", "lastest", "group:", "offset:-1", "offset:x", "latest--1", "offsets:"];
        for text in positions.into_iter().chain(["offsets:0=1,0=2", "offsets:-1=5", "offsets:0", "grop:a"]) {
            assert_eq!(parse(text).unwrap_err().code, Code::InvalidPosition, "{text}");
        }
        for text in ["time:42", "time:", "-1", "-2", "03/04/2026", "2026-02-30", "now-5", "time:latest"] {
            assert_eq!(parse(text).unwrap_err().code, Code::InvalidTime, "{text}");
        }
        assert!(parse("lastest").unwrap_err().detail.ends_with("Did you mean `latest`?"));
    }

    #[test]
    fn committed_is_of_the_group_at_hand_and_never_in_the_future() {
        let then = |time| Ok(Position::Committed("billing".into(), time));
        assert_eq!(parse(" Committed "), Ok(Position::Group("billing".into())));
        assert_eq!(parse("committed:-1s"), then(1_772_373_899_000));
        assert_eq!(parse("committed:2026-03-01T14:05:09Z"), then(1_772_373_900_000));
        for text in ["committed:", "committed:+1m", "committed:latest", "committed:billing"] {
            assert_eq!(parse(text).unwrap_err().code, Code::InvalidTime, "{text}");
        }
        assert!(parse("commited:-5m").unwrap_err().detail.ends_with("Did you mean `committed`?"));
        let times = TimeContext::new(0, None, None).unwrap();
        assert!(Position::parse("committed", &times, None).unwrap_err().detail.contains("reference_group"));
    }

    #[test]
    fn takes_a_json_number() {
        for (json, text) in [("1772373900", "1772373900"), ("1772373900.25", "1772373900.25"), ("-1", "-1")] {
            assert_eq!(serde_json::from_str::<PositionText>(json).unwrap().0, text);
        }
    }

    fn positions() -> impl Strategy<Value = Position> {
        prop_oneof![
            Just(Position::Earliest),
            Just(Position::Latest),
            ".+".prop_map(Position::Group),
            (0..253_402_300_800_000_i64).prop_map(Position::Time),
            (0..=1_772_373_900_000_i64).prop_map(|time| Position::Committed("billing".into(), time)),
            (0..=i64::MAX).prop_map(Position::Offset),
            (0..=i64::MAX).prop_map(Position::BeforeLatest),
            btree_map(0..=i32::MAX, 0..=i64::MAX, 1..5).prop_map(Position::Offsets),
        ]
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn display_parses_back(position in positions()) {
            prop_assert_eq!(parse(&position.to_string()), Ok(position));
        }

        #[test]
        fn no_text_gives_a_protocol_sentinel(text in "(time:|now|latest-|offset:|2026-03-01)?[-+ 0-9.:TZPdhmsé]{0,16}") {
            if let Ok(Position::Time(n) | Position::Offset(n) | Position::BeforeLatest(n)) = parse(&text) {
                prop_assert!(n >= 0);
            }
        }
    }
}
