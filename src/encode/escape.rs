//! The inside of a JSON string. XML, CSV and JSON shown as text have a quote every few bytes, and escapers
//! that stop at each one are several times slower on them than on prose.

use fearless_simd::{Level, dispatch, i8x32, mask8x64, prelude::*, u8x32};

const CHUNK: usize = 32;

/// The control characters that text commonly has, and their letters.
const LETTERS: [(u8, u8); 3] = [(b'\n', b'n'), (b'\r', b'r'), (b'\t', b't')];

pub fn escape(level: Level, text: &str, out: &mut Vec<u8>) {
    out.reserve(text.len() + 2 * CHUNK);
    dispatch!(level, simd => all_chunks(simd, text.as_bytes(), out));
}

#[inline(always)]
fn all_chunks<S: Simd>(simd: S, text: &[u8], out: &mut Vec<u8>) {
    let (chunks, rest) = text.as_chunks();
    for whole in chunks {
        chunk(simd, whole, out);
    }
    let mut padded = [b' '; CHUNK];
    padded[..rest.len()].copy_from_slice(rest);
    chunk(simd, &padded, out);
    out.truncate(out.len() - (CHUNK - rest.len()));
}

#[inline(always)]
fn chunk<S: Simd>(simd: S, chunk: &[u8; CHUNK], out: &mut Vec<u8>) {
    let mut bytes = u8x32::load_array_ref(simd, chunk);
    let special = bytes.simd_eq(b'"') | bytes.simd_eq(b'\\') | bytes.simd_lt(0x20);
    if !special.any_true() {
        return out.extend_from_slice(chunk);
    }
    for (control, letter) in LETTERS {
        bytes = bytes.simd_eq(control).select(u8x32::splat(simd, letter), bytes);
    }
    if bytes.simd_lt(0x20).any_true() {
        return byte_by_byte(chunk, out);
    }
    // Put a backslash before every byte, then keep only those before the special ones.
    let (low, high) = u8x32::splat(simd, b'\\').interleave(bytes);
    let (keep_low, keep_high) = special.to_vector().interleave(i8x32::splat(simd, -1));
    let escaped = low.combine(high).compress(mask8x64::from_vector(keep_low.combine(keep_high)));
    let end = out.len() + CHUNK + special.to_bitmask().count_ones() as usize;
    out.extend_from_slice(&escaped.to_array());
    out.truncate(end);
}

fn byte_by_byte(bytes: &[u8], out: &mut Vec<u8>) {
    for &byte in bytes {
        match (byte, LETTERS.iter().find(|(control, _)| *control == byte)) {
            (_, Some(&(_, letter))) => out.extend_from_slice(&[b'\\', letter]),
            (b'"' | b'\\', _) => out.extend_from_slice(&[b'\\', byte]),
            (..0x20, _) => {
                let low = b"0123456789abcdef"[usize::from(byte & 0xF)];
                out.extend_from_slice(&[b'\\', b'u', b'0', b'0', b'0' + (byte >> 4), low]);
            }
            _ => out.push(byte),
        }
    }
}
