//! JSON that can be embedded in a line as it is.

mod block;
mod grammar;
mod scalar;
#[cfg(test)]
pub(crate) mod tests;
mod walk;

use fearless_simd::{Level, dispatch, mask8x64, prelude::*};
use serde::de::IgnoredAny;
pub use walk::{Children, unescape};

use block::{BLOCK, load};

/// The deepest nesting that is embedded. jq and serde_json give up on a line at 128 levels.
pub const MAX_DEPTH: usize = 120;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Checks JSON strictly by RFC 8259. Half a surrogate pair is refused too, as many readers do.
#[derive(Debug)]
pub struct Checker {
    level: Level,
    /// For each block of the last input, the white space outside strings.
    blanks: Vec<u64>,
    squeezed: Vec<u8>,
}

impl Default for Checker {
    fn default() -> Self {
        Self { level: Level::new(), blanks: Vec::new(), squeezed: Vec::new() }
    }
}

impl Checker {
    /// The object or array in `bytes`, on one line.
    #[inline]
    pub fn container<'a>(&'a mut self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let json = match bytes {
            [b'{' | b'[', .., b'}' | b']'] => bytes,
            [b'!'..=b'Z' | b'a'..=b'z', ..] => return None,
            _ => Some(trim(bytes)).filter(|json| matches!(json, [b'{' | b'[', .., b'}' | b']']))?,
        };
        let layout = dispatch!(self.level, simd => grammar::check(simd, json, &mut self.blanks))?;
        Some(if layout == grammar::Layout::OneLine { json } else { self.squeeze(json) })
    }

    /// Any JSON value in `bytes`, on one line, or why there is none.
    pub fn value<'a>(&'a mut self, bytes: &'a [u8]) -> Result<&'a [u8], String> {
        let json = trim(bytes);
        let not_json = |error| format!("Not JSON: {error}.");
        match json.first() {
            Some(b'{' | b'[') => self.container(json).ok_or_else(|| {
                let unsafe_to_embed = format!(
                    "The JSON has bytes that are not UTF-8, half a surrogate pair, or over {MAX_DEPTH} levels."
                );
                serde_json::from_slice::<IgnoredAny>(json).map_or_else(not_json, |_| unsafe_to_embed)
            }),
            Some(b'"') => serde_json::from_slice::<String>(json).map(|_| json).map_err(not_json),
            _ => serde_json::from_slice::<IgnoredAny>(json).map(|_| json).map_err(not_json),
        }
    }

    /// The object or array in `bytes`, without any white space between its tokens.
    pub fn compact(&mut self, bytes: &[u8]) -> Option<&[u8]> {
        self.container(bytes)?;
        Some(self.squeeze(trim(bytes)))
    }

    fn squeeze(&mut self, json: &[u8]) -> &[u8] {
        self.squeezed.resize(json.len() + BLOCK, 0);
        let length = dispatch!(self.level, simd => drop_blanks(simd, json, &self.blanks, &mut self.squeezed));
        &self.squeezed[..length]
    }
}

#[inline(always)]
fn drop_blanks<S: Simd>(simd: S, json: &[u8], blanks: &[u64], out: &mut [u8]) -> usize {
    let mut length = 0;
    for (index, blank) in blanks.iter().enumerate() {
        let kept = load(simd, json, index * BLOCK).compress(mask8x64::from_bitmask(simd, !blank));
        kept.store_slice(&mut out[length..length + BLOCK]);
        length += blank.count_zeros() as usize;
    }
    length
}

fn trim(bytes: &[u8]) -> &[u8] {
    let mut bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    while let [b' ' | b'\t' | b'\n' | b'\r', rest @ ..] | [rest @ .., b' ' | b'\t' | b'\n' | b'\r'] = bytes {
        bytes = rest;
    }
    bytes
}
