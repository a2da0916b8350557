//! JSON's scalars, appended to a buffer.

use std::io::Write;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{Simd, general_purpose::PAD};
use fearless_simd::Level;

use super::escape::escape;

static BASE64: LazyLock<Simd> = LazyLock::new(|| Simd::standard(PAD));

pub fn string(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    escape(Level::new(), text, out);
    out.push(b'"');
}

/// Writes `bytes` as a string if they are UTF-8, and says whether they were.
#[inline]
#[must_use]
pub fn utf8(bytes: &[u8], out: &mut Vec<u8>) -> bool {
    let was_plain = match bytes.len() {
        1 => short_and_plain::<1>(bytes, out),
        2..4 => short_and_plain::<2>(bytes, out),
        4..8 => short_and_plain::<4>(bytes, out),
        8..=16 => short_and_plain::<8>(bytes, out),
        17..=32 => short_and_plain::<16>(bytes, out),
        33..=64 => short_and_plain::<32>(bytes, out),
        _ => false,
    };
    was_plain || simdutf8::compat::from_utf8(bytes).map(|text| string(text, out)).is_ok()
}

/// As Java's readers do, with U+FFFD for what is not UTF-8.
#[inline(always)]
pub fn lossy(bytes: &[u8], out: &mut Vec<u8>) {
    #[cold]
    fn replaced(bytes: &[u8], out: &mut Vec<u8>) {
        string(&String::from_utf8_lossy(bytes), out);
    }
    if !utf8(bytes, out) {
        replaced(bytes, out);
    }
}

/// Writes `N` to `2 * N` bytes if they are ASCII that needs no escape. The first and the last `N` cover them
/// all, and work of a fixed size needs no loop or call, which would cost more than such a string.
#[inline(always)]
fn short_and_plain<const N: usize>(bytes: &[u8], out: &mut Vec<u8>) -> bool {
    let (Some(first), Some(last)) = (bytes.first_chunk::<N>(), bytes.last_chunk::<N>()) else { return false };
    let is_special = |byte: &u8| (byte.cast_signed() < 0x20) | (*byte == b'"') | (*byte == b'\\');
    if [*first, *last].as_flattened().iter().fold(false, |any, byte| any | is_special(byte)) {
        return false;
    }
    out.push(b'"');
    out.extend_from_slice(first);
    out.truncate(out.len() + bytes.len() - 2 * N);
    out.extend_from_slice(last);
    out.push(b'"');
    true
}

pub fn base64(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len() + 1;
    out.resize(start + bytes.len().div_ceil(3) * 4 + 1, b'"');
    BASE64.encode_slice(bytes, &mut out[start..]).expect("room was made");
}

#[inline]
pub fn integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// The shortest digits that give `number` back. JSON has no numbers that are not finite, so those are strings.
#[inline(always)]
pub fn float(number: impl zmij::Float + Into<f64> + Copy, out: &mut Vec<u8>) {
    match number.into() {
        f64::INFINITY => out.extend_from_slice(br#""Infinity""#),
        f64::NEG_INFINITY => out.extend_from_slice(br#""-Infinity""#),
        wide if wide.is_nan() => out.extend_from_slice(br#""NaN""#),
        _ => out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes()),
    }
}

pub fn boolean(truth: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if truth { b"true" } else { b"false" });
}

/// A string of text that needs no escape.
pub fn quoted(plain: impl std::fmt::Display, out: &mut Vec<u8>) {
    write!(out, "\"{plain}\"").expect("a vector takes every write");
}

/// Closes an array or object whose members each end in a comma.
#[inline]
pub fn close(bracket: u8, out: &mut Vec<u8>) {
    match out.last_mut() {
        Some(last @ b',') => *last = bracket,
        _ => out.push(bracket),
    }
}

/// JSON text that is made once and written for many records, such as a field's name.
#[derive(Debug)]
pub struct Snippet {
    padded: Box<[u8]>,
    length: usize,
}

impl Snippet {
    /// A copy of a fixed size is one instruction, and one of any size is a call.
    const FIXED: usize = 32;

    /// `text` as a JSON string, and then `suffix`.
    pub fn new(text: &str, suffix: &str) -> Self {
        let mut json = Vec::new();
        string(text, &mut json);
        json.extend_from_slice(suffix.as_bytes());
        let length = json.len();
        json.resize(length.max(Self::FIXED), 0);
        Self { padded: json.into(), length }
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        let end = out.len() + self.length;
        match <&[u8; Self::FIXED]>::try_from(&*self.padded) {
            Ok(fixed) => out.extend_from_slice(fixed),
            Err(_) => out.extend_from_slice(&self.padded),
        }
        out.truncate(end);
    }
}
