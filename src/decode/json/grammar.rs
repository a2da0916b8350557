//! JSON's grammar, checked with arithmetic on masks instead of a step for each token.
//!
//! Each rule says which tokens may follow which, and is applied to all the tokens of a block at once.
//! Only brackets are visited one by one, to learn which commas are in an object.

use fearless_simd::{prelude::*, u8x64};

use super::MAX_DEPTH;
use super::block::{BLOCK, Carry, Strings, equal, first_bits, load};
use super::scalar::scalar_end;

#[derive(PartialEq)]
pub enum Layout {
    OneLine,
    /// With line breaks or tabs between its tokens.
    Spread,
}

/// Checks `json`, which starts with an opening bracket, and notes each block's white space in `blanks`.
#[inline(always)]
pub fn check<S: Simd>(simd: S, json: &[u8], blanks: &mut Vec<u64>) -> Option<Layout> {
    let (mut strings, mut nesting) = (Strings::default(), Nesting(1));
    let (mut order, mut scalars) = (Order::default(), Scalars::default());
    let mut layout = Layout::OneLine;
    let mut all_bytes = u8x64::splat(simd, 0);
    blanks.resize(json.len().div_ceil(BLOCK), 0);

    // Each block's strings are found one round early, so that the branches on its brackets are settled at once.
    let mut ahead = load(simd, json, 0);
    let mut strings_ahead = strings.next(ahead, json, 0)?;
    for (index, noted_blank) in blanks.iter_mut().enumerate() {
        let (start, block, (quote, string)) = (index * BLOCK, ahead, strings_ahead);
        if start + BLOCK < json.len() {
            ahead = load(simd, json, start + BLOCK);
            strings_ahead = strings.next(ahead, json, start + BLOCK)?;
        }
        all_bytes |= block;

        let mut blank = equal(block, b' ') & !string;
        let control = block.simd_lt(0x20).to_bitmask();
        if control != 0 {
            blank |= (equal(block, b'\n') | equal(block, b'\r') | equal(block, b'\t')) & !string;
            if control & !blank != 0 {
                return None;
            }
            layout = Layout::Spread;
        }
        *noted_blank = blank;

        // The two kinds of bracket differ in one bit.
        let (open, close) = (equal(block | 0x20, b'{') & !string, equal(block | 0x20, b'}') & !string);
        let (colon, comma) = (equal(block, b':') & !string, equal(block, b',') & !string);
        let scalar = !(string | quote | blank | open | close | colon | comma);
        let in_object = nesting.in_object(open | close, json, start)?;
        let scalar_start = scalars.check(block, scalar, json, start)?;
        let tokens = Tokens { quote, string, blank, open, close, colon, comma, scalar, scalar_start };
        if order.misplaced(&tokens, in_object) != 0 {
            return None;
        }
    }
    let is_ascii = all_bytes.simd_ge(0x80).to_bitmask() == 0;
    (nesting.0 == 1 && (is_ascii || simdutf8::basic::from_utf8(json).is_ok())).then_some(layout)
}

struct Tokens {
    quote: u64,
    string: u64,
    blank: u64,
    open: u64,
    close: u64,
    colon: u64,
    comma: u64,
    /// The bytes of numbers and words, and whatever else is no other token.
    scalar: u64,
    scalar_start: u64,
}

/// The open brackets, innermost lowest, under a leading 1. An object is a 1.
struct Nesting(u128);

impl Nesting {
    /// The bytes whose innermost open bracket is an object's. `None` if the brackets do not pair up, go too
    /// deep, or are all closed before the last byte.
    #[inline(always)]
    fn in_object(&mut self, mut brackets: u64, json: &[u8], start: usize) -> Option<u64> {
        let mut in_object = (self.0 as u64 & 1).wrapping_neg();
        while brackets != 0 {
            let at = brackets.trailing_zeros() as usize;
            brackets &= brackets - 1;
            let bracket = json[start + at];
            let (is_object, was_object) = (u64::from(bracket >> 5 & 1), self.0 as u64 & 1);
            if bracket & 2 != 0 {
                self.0 = self.0 << 1 | u128::from(is_object);
                if self.0 >> (MAX_DEPTH + 1) != 0 {
                    return None;
                }
            } else {
                self.0 >>= 1;
                if is_object != was_object || self.0 == 1 && start + at + 1 != json.len() {
                    return None;
                }
            }
            in_object ^= (was_object ^ self.0 as u64 & 1).wrapping_neg() << at;
        }
        Some(in_object)
    }
}

#[derive(Default)]
struct Order {
    member: Carry,
    name: Carry,
    colon: Carry,
    value: Carry,
    open: Carry,
}

impl Order {
    /// The tokens that may not follow the token before them.
    #[inline(always)]
    fn misplaced(&mut self, tokens: &Tokens, in_object: u64) -> u64 {
        let &Tokens { quote, string, blank, open, close, colon, comma, scalar, scalar_start } = tokens;
        let member_start = self.member.past((open | comma) & in_object, blank);
        let name_end = self.name.past(member_start & quote, string);
        let after_name = self.colon.past(name_end, blank);
        let value_end = quote & !string & !name_end | close | scalar_start;
        let after_value = self.value.past(value_end, blank | scalar & !scalar_start);
        let closes_empty = self.open.past(open, blank) & close;

        member_start & !(quote | close) | after_name ^ colon | (after_value | closes_empty) ^ (comma | close)
    }
}

#[derive(Default)]
struct Scalars {
    scalar: Carry,
    minus: Carry,
    dot: Carry,
    zero: Carry,
    fraction: Carry,
    checked_until: usize,
}

impl Scalars {
    /// The first bytes of the numbers and words, if all are valid. Masks settle plain decimals, and anything
    /// unusual is read byte by byte.
    #[inline(always)]
    fn check<S: Simd>(&mut self, block: u8x64<S>, scalar: u64, json: &[u8], start: usize) -> Option<u64> {
        let digit = (block - b'0').simd_lt(10).to_bitmask() & scalar;
        let (minus, dot) = (equal(block, b'-') & scalar, equal(block, b'.') & scalar);
        let first = scalar & !self.scalar.after(scalar);
        let after_minus = self.minus.after(minus);
        if (after_minus | self.dot.after(dot)) & !digit != 0 {
            return None;
        }
        let after_leading_zero = self.zero.after(equal(block, b'0') & (first | after_minus));
        let mut unusual = scalar & !(digit | minus | dot)
            | minus & !first
            | dot & (first | self.fraction.past(dot, digit))
            | digit & after_leading_zero;
        if unusual != 0 {
            unusual &= !first_bits(self.checked_until.saturating_sub(start));
            while unusual != 0 {
                let at = unusual.trailing_zeros() as usize;
                self.checked_until = scalar_end(json, start + at, first >> at & 1 != 0)?;
                if self.checked_until <= start + at {
                    return None;
                }
                unusual &= !first_bits(self.checked_until - start);
            }
        }
        Some(first)
    }
}
