//! Steps through JSON that is known to be valid, without building a tree.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch, prelude::*};

use super::block::{BLOCK, Strings, equal, load};
use super::scalar::{ends_scalar, unicode_escape};

/// Most strings end within this many bytes, too soon to start a vector search.
const SHORT: usize = 16;

/// The text of each item of an array, or of each name and then its value in an object.
pub struct Children<'a>(&'a [u8]);

impl<'a> Children<'a> {
    pub fn of(container: &'a [u8]) -> Self {
        Self(&container[1..])
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = &self.0[self.0.iter().position(|byte| !matches!(byte, b' ' | b',' | b':'))?..];
        let length = match rest[0] {
            b'}' | b']' => return None,
            b'{' | b'[' => dispatch!(Level::new(), simd => container_length(simd, rest))?,
            b'"' => string_length(rest)?,
            _ => rest.iter().position(|&byte| ends_scalar(byte))?,
        };
        self.0 = &rest[length..];
        Some(&rest[..length])
    }
}

fn string_length(json: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        let rest = json.get(at..)?;
        let near = rest.iter().take(SHORT).position(|byte| matches!(byte, b'"' | b'\\'));
        at += near.or_else(|| memchr::memchr2(b'"', b'\\', rest))?;
        if json[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

#[inline(always)]
fn container_length<S: Simd>(simd: S, json: &[u8]) -> Option<usize> {
    let (mut strings, mut depth) = (Strings::default(), 0);
    for start in (0..json.len()).step_by(BLOCK) {
        let block = load(simd, json, start);
        let (_, string) = strings.next(block, json, start)?;
        // Brackets of the other kind pair up among themselves.
        let (open, close) = (equal(block, json[0]), equal(block, json[0] + 2));
        let mut brackets = (open | close) & !string;
        while brackets != 0 {
            let at = brackets.trailing_zeros() as usize;
            brackets &= brackets - 1;
            depth += if open >> at & 1 != 0 { 1 } else { -1 };
            if depth == 0 {
                return Some(start + at + 1);
            }
        }
    }
    None
}

/// `json` with each escape replaced by the character that it stands for.
#[inline]
pub fn unescape(json: &[u8]) -> Cow<'_, [u8]> {
    if json.contains(&b'\\') { Cow::Owned(replace_escapes(json)) } else { Cow::Borrowed(json) }
}

fn replace_escapes(json: &[u8]) -> Vec<u8> {
    let (mut plain, mut rest) = (Vec::with_capacity(json.len()), json);
    while let Some(at) = memchr::memchr(b'\\', rest) {
        let (character, length) = unicode_escape(&rest[at..]).unwrap_or_else(|| match rest[at + 1] {
            b'b' => ('\x08', 2),
            b'f' => ('\x0c', 2),
            b'n' => ('\n', 2),
            b'r' => ('\r', 2),
            b't' => ('\t', 2),
            itself => (itself.into(), 2),
        });
        plain.extend_from_slice(&rest[..at]);
        plain.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        rest = &rest[at + length..];
    }
    plain.extend_from_slice(rest);
    plain
}
