//! JSON text, 64 bytes at a time. A mask has one bit for each byte of a block, the first byte lowest.
//!
//! Everything is inlined so that it is compiled for the vector instructions that the caller chose.

use fearless_simd::{prelude::*, u8x64};

use super::scalar::escape_length;

pub const BLOCK: usize = 64;

/// The block at `start`, with spaces past the end of `json`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, json: &[u8], start: usize) -> u8x64<S> {
    let rest = &json[start..];
    if let Some(block) = rest.first_chunk() {
        return u8x64::load_array_ref(simd, block);
    }
    if let Some(last) = json.last_chunk() {
        // Moving bytes within a register is faster than a copy, which the load would have to wait for.
        let places = u8x64::from_fn(simd, |place| place as u8) + (BLOCK - rest.len()) as u8;
        return (u8x64::load_array_ref(simd, last) ^ b' ').swizzle_dyn_precise(places) ^ b' ';
    }
    let mut block = [b' '; BLOCK];
    block[..rest.len()].copy_from_slice(rest);
    u8x64::load_array(simd, block)
}

#[inline(always)]
pub fn equal<S: Simd>(block: u8x64<S>, byte: u8) -> u64 {
    block.simd_eq(byte).to_bitmask()
}

/// Finds the strings in successive blocks.
#[derive(Default)]
pub struct Strings {
    /// All ones if the last block ended inside a string.
    open: u64,
    /// Where the last escape ended, which can be in a later block.
    escaped_until: usize,
}

impl Strings {
    /// The quotes that delimit strings, and the bytes from each opening quote up to its closing one,
    /// which is left out. `None` for a bad escape.
    #[inline(always)]
    pub fn next<S: Simd>(&mut self, block: u8x64<S>, json: &[u8], start: usize) -> Option<(u64, u64)> {
        let mut quotes = equal(block, b'"');
        let mut backslashes = equal(block, b'\\');
        if backslashes != 0 || self.escaped_until > start {
            let mut escaped = first_bits(self.escaped_until.saturating_sub(start));
            backslashes &= !escaped;
            while backslashes != 0 {
                let at = backslashes.trailing_zeros() as usize;
                let end = at + escape_length(&json[start + at..])?;
                self.escaped_until = start + end;
                escaped |= 2 << at;
                backslashes &= !first_bits(end);
            }
            quotes &= !escaped;
        }
        let mut inside = quotes;
        for shift in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << shift;
        }
        inside ^= self.open;
        self.open = (inside.cast_signed() >> 63).cast_unsigned();
        Some((quotes, inside))
    }
}

#[inline(always)]
pub fn first_bits(count: usize) -> u64 {
    if count < BLOCK { (1 << count) - 1 } else { u64::MAX }
}

/// The bit that an operation on one block's mask hands on to the next block's.
#[derive(Default)]
pub struct Carry(u64);

impl Carry {
    /// The byte after each one in `mask`.
    #[inline(always)]
    pub fn after(&mut self, mask: u64) -> u64 {
        mask << 1 | std::mem::replace(&mut self.0, mask >> 63)
    }

    /// For each byte in `mask`, the first later byte that is not in `run`. Adding a bit to a run of
    /// ones clears the run and sets the bit behind it.
    #[inline(always)]
    pub fn past(&mut self, mask: u64, run: u64) -> u64 {
        let (sum, overflow) = run.overflowing_add(self.after(mask));
        self.0 |= u64::from(overflow);
        sum & !run
    }
}
