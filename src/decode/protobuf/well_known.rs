//! The types that stand for a time, a decimal or plain JSON, in their usual JSON forms.

use std::ops::Range;

use jiff::SignedDuration;

use super::write::Writer;
use super::{Field, Form, Kind, Message};
use crate::decode::logical::{self, Clock};
use crate::decode::wire::{Fault, NOT_UTF8, Room};
use crate::encode::text;

const NANOS_IN_A_SECOND: i32 = 1_000_000_000;

/// A type gets its special form only if it has the real one's fields.
pub fn form_of(name: &str, fields: &[Field]) -> Form {
    let kinds: Vec<Kind> = fields.iter().map(|field| field.kind).collect();
    match (name.strip_prefix("google.protobuf.").ok_or(name), &kinds[..]) {
        (Ok("Timestamp"), [Kind::Int64, Kind::Int32]) => Form::Timestamp,
        (Ok("Duration"), [Kind::Int64, Kind::Int32]) => Form::Duration,
        (Ok("FieldMask"), [Kind::String]) => Form::FieldMask,
        (Ok("Any"), [Kind::String, Kind::Bytes]) => Form::Any,
        (Ok("Value"), _) => Form::Value,
        (Ok(name), [_]) if name == "Struct" || name.ends_with("Value") => Form::Wrapper,
        (Err("confluent.type.Decimal"), [Kind::Bytes, Kind::Unsigned32, Kind::Int32]) => Form::Decimal,
        _ => Form::Object,
    }
}

impl Writer<'_> {
    /// Writes nothing, and says so, if the special form would lose something.
    pub fn well_known(
        &mut self,
        message: &Message,
        entries: Range<usize>,
        room: Room,
    ) -> Result<bool, Fault> {
        let field_of = |at: usize| message.fields.get(self.scratch.entries[at].field as usize);
        let last_field = entries.clone().next_back().map(field_of);
        let mut rest = entries.clone();
        let fields = [0, 1, 2].map(|index| self.scratch.take(index, &mut rest));
        let [first, second, third] = fields.clone().map(|entries| self.scratch.last(entries));
        let (seconds, nanos) = (first.0.cast_signed(), second.0 as i32);
        match (message.form, last_field) {
            (_, Some(None)) => return Ok(false),
            (Form::Wrapper, _) => self.field(&message.fields[0], entries, room)?,
            (Form::Value, None) => self.out.extend_from_slice(b"null"),
            (Form::Value, Some(Some(field))) if field.oneof.is_some() => {
                let is_alone = field_of(entries.start).is_some_and(|other| other.number == field.number);
                return if is_alone { self.field(field, entries, room).map(|()| true) } else { Ok(false) };
            }
            (Form::Timestamp, _) if (0..NANOS_IN_A_SECOND).contains(&nanos) => {
                let since = SignedDuration::new(seconds, nanos);
                return Ok(logical::time(Clock::Utc, since, fraction_digits(nanos), self.out));
            }
            (Form::Duration, _) => return Ok(duration(seconds, nanos, self.out)),
            (Form::FieldMask, _) => {
                let paths = self.scratch.entries[entries].iter().map(|path| path.data.bytes(self.payload));
                let joined = paths.collect::<Result<Vec<_>, _>>()?.join(&b',');
                return if text::utf8(&joined, self.out) { Ok(true) } else { Err(NOT_UTF8) };
            }
            (Form::Decimal, _) => {
                logical::decimal(first.bytes(self.payload)?, (third.0 as i32).into(), self.out)?;
            }
            (Form::Any, _) => {
                let [url, value, _] = fields;
                self.any(url, value, room)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn any(&mut self, url: Range<usize>, value: Range<usize>, room: Room) -> Result<(), Fault> {
        let url = self.scratch.last(url);
        self.out.extend_from_slice(br#"{"@type":"#);
        self.scalar(Kind::String, url)?;
        let name = url.bytes(self.payload)?.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let index = str::from_utf8(name).ok().and_then(|name| self.schema.by_name.get(name).copied());
        let value = value.end.saturating_sub(1).max(value.start)..value.end;
        match index.map(|index| (index, &self.schema.messages[index])) {
            Some((_, message)) if message.form == Form::Object => {
                self.out.push(b',');
                let entries = self.scratch.scan(message, value, self.payload)?;
                self.members(message, entries, room)?;
            }
            Some((index, _)) => {
                self.out.extend_from_slice(br#","value":"#);
                self.message(index, value, room)?;
            }
            None => {
                self.out.extend_from_slice(br#","value":"#);
                self.scalar(Kind::Bytes, self.scratch.last(value))?;
            }
        }
        text::close(b'}', self.out);
        Ok(())
    }
}

fn duration(seconds: i64, nanos: i32, out: &mut Vec<u8>) -> bool {
    let signs_differ = seconds.signum() * i64::from(nanos.signum()) < 0;
    if signs_differ || nanos.unsigned_abs() >= NANOS_IN_A_SECOND.unsigned_abs() {
        return false;
    }
    let sign = if seconds < 0 || nanos < 0 { "-" } else { "" };
    let fraction = format!(".{:09}", nanos.unsigned_abs());
    let fraction = if nanos == 0 { "" } else { &fraction[..=fraction_digits(nanos).into()] };
    text::quoted(format_args!("{sign}{}{fraction}s", seconds.unsigned_abs()), out);
    true
}

fn fraction_digits(nanos: i32) -> u8 {
    [0, 3, 6].into_iter().find(|digits| nanos % 10_i32.pow(9 - u32::from(*digits)) == 0).unwrap_or(9)
}
