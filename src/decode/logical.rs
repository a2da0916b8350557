//! Times and decimals, which Avro and Protobuf both store as integers, as people read them.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::fmt::temporal::DateTimePrinter;
use openssl::bn::BigNum;

use super::wire::Fault;
use crate::encode::text;

/// The most digits behind the point, and the most bytes, of a decimal. Printing takes quadratic time.
pub const LONGEST_DECIMAL: usize = 1000;

#[derive(Clone, Copy, Debug)]
pub enum Clock {
    Date,
    TimeOfDay,
    /// A date and time in no particular zone.
    Local,
    Utc,
}

/// Writes the time `since` 1970 in ISO 8601, with `digits` behind the second. Writes nothing, and says so, if
/// that has no four-digit year or is no time of day.
#[must_use]
pub fn time(clock: Clock, since: SignedDuration, digits: u8, out: &mut Vec<u8>) -> bool {
    const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
    let fits = |time: &DateTime| match clock {
        Clock::TimeOfDay => time.date() == EPOCH.date(),
        _ => time.year() >= 0,
    };
    let Some(time) = EPOCH.checked_add(since).ok().filter(fits) else { return false };
    let printer = DateTimePrinter::new().precision(Some(digits));
    out.push(b'"');
    match clock {
        Clock::Date => printer.print_date(&time.date(), &mut *out),
        Clock::TimeOfDay => printer.print_time(&time.time(), &mut *out),
        Clock::Local | Clock::Utc => printer.print_datetime(&time, &mut *out),
    }
    .expect("a vector takes every write");
    out.extend_from_slice(if matches!(clock, Clock::Utc) { b"Z\"" } else { b"\"" });
    true
}

/// Writes a big-endian two's complement integer, divided by ten to the `scale`, as a string: most readers
/// would round a number.
pub fn decimal(unscaled: &[u8], scale: i64, out: &mut Vec<u8>) -> Result<(), Fault> {
    let places = scale.unsigned_abs() as usize;
    if unscaled.len().max(places) > LONGEST_DECIMAL {
        return Err("a decimal has too many digits");
    }
    let negative = unscaled.first().is_some_and(|byte| *byte >= 0x80);
    out.extend_from_slice(if negative { b"\"-" } else { b"\"" });
    let start = out.len();
    if unscaled.len() <= size_of::<i128>() {
        let number = unscaled.iter().fold(-i128::from(negative), |high, &byte| high << 8 | i128::from(byte));
        text::integer(number.unsigned_abs(), out);
    } else {
        let digits = long_magnitude(unscaled, negative).map_err(|_| "a decimal cannot be printed")?;
        out.extend_from_slice(digits.as_bytes());
    }
    if scale > 0 {
        let leading_zeros = (places + 1).saturating_sub(out.len() - start);
        out.splice(start..start, std::iter::repeat_n(b'0', leading_zeros));
        out.insert(out.len() - places, b'.');
    } else if out[start] != b'0' {
        out.resize(out.len() + places, b'0');
    }
    out.push(b'"');
    Ok(())
}

fn long_magnitude(unscaled: &[u8], negative: bool) -> Result<String, openssl::error::ErrorStack> {
    let flipped: Vec<u8> = unscaled.iter().map(|&byte| if negative { !byte } else { byte }).collect();
    let mut magnitude = BigNum::from_slice(&flipped)?;
    magnitude.add_word(negative.into())?;
    Ok(magnitude.to_dec_str()?.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_keep_every_digit() {
        let shown = |unscaled: &[u8], scale| {
            let mut out = Vec::new();
            decimal(unscaled, scale, &mut out).map(|()| serde_json::from_slice::<String>(&out).unwrap())
        };
        assert_eq!(shown(&[0x04, 0xE2], 2).unwrap(), "12.50");
        assert_eq!(shown(&[0xFB], 3).unwrap(), "-0.005");
        assert_eq!(shown(&[0x00, 0x80], 0).unwrap(), "128");
        assert_eq!(shown(&[12], -2).unwrap(), "1200");
        assert_eq!(shown(&[], 1).unwrap(), "0.0");
        let minus_two_to_the_135 = [&[0x80][..], &[0; 16]].concat();
        assert_eq!(shown(&minus_two_to_the_135, 1).unwrap(), "-4355614296588012332331194975126633106636.8");
        assert!(shown(&[1], i64::MIN).is_err());
    }
}
