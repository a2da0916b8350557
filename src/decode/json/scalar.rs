//! The parts of JSON that are checked byte by byte: escapes, words and unusual numbers.

/// The length of the escape at the start of `text`. A surrogate pair is one escape.
#[inline(always)]
pub fn escape_length(text: &[u8]) -> Option<usize> {
    match text.get(1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
        _ => unicode_escape(text).map(|(_, length)| length),
    }
}

/// The character that `\uXXXX`, or a pair of them, stands for, and the length of the escape.
#[inline(always)]
pub fn unicode_escape(text: &[u8]) -> Option<(char, usize)> {
    let first = code_unit(text)?;
    match char::from_u32(first.into()) {
        Some(character) => Some((character, 6)),
        None => Some((char::decode_utf16([first, code_unit(&text[6..])?]).next()?.ok()?, 12)),
    }
}

#[inline(always)]
fn code_unit(text: &[u8]) -> Option<u16> {
    // A table, because a branch on digit or letter cannot be predicted.
    const HEX: [u32; 256] = {
        let mut table = [u32::MAX; 256];
        let mut byte = 0;
        while byte < 128 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                table[byte] = digit;
            }
            byte += 1;
        }
        table
    };
    let [b'\\', b'u', digits @ ..] = text.first_chunk::<6>()? else { return None };
    digits.iter().fold(0, |unit, &digit| unit << 4 | HEX[usize::from(digit)]).try_into().ok()
}

#[inline(always)]
pub fn ends_scalar(byte: u8) -> bool {
    matches!(byte, b',' | b'}' | b']' | b' ' | b'\n' | b'\r' | b'\t')
}

/// The end of the word or number that holds the byte `at`, if it is a valid one.
#[inline(always)]
pub fn scalar_end(json: &[u8], at: usize, starts_here: bool) -> Option<usize> {
    let before = |byte: &u8| ends_scalar(*byte) || matches!(byte, b':' | b'[');
    let start = if starts_here { at } else { json[..at].iter().rposition(before)? + 1 };
    let rest = match &json[start..] {
        [b't', b'r', b'u', b'e', rest @ ..]
        | [b'n', b'u', b'l', b'l', rest @ ..]
        | [b'f', b'a', b'l', b's', b'e', rest @ ..] => rest,
        number => after_number(number)?,
    };
    ends_scalar(*rest.first()?).then_some(json.len() - rest.len())
}

fn after_number(text: &[u8]) -> Option<&[u8]> {
    let mut rest = match text.strip_prefix(b"-").unwrap_or(text) {
        [b'0', rest @ ..] => rest,
        whole => after_digits(whole)?,
    };
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => after_digits(exponent),
        _ => Some(rest),
    }
}

fn after_digits(text: &[u8]) -> Option<&[u8]> {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count > 0).then(|| &text[count..])
}
