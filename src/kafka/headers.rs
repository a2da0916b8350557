//! A record's headers, from the record format's own encoding.

use crate::domain::record::Header;

/// `None` if the bytes are no list of headers. Allocates only when there are some.
#[inline]
pub fn parse(mut bytes: &[u8]) -> Option<Vec<Header<'_>>> {
    // The formats before Kafka 0.11 have no count at all.
    if matches!(bytes, [] | [0]) {
        return Some(Vec::new());
    }
    let count = usize::try_from(varint(&mut bytes)?).ok()?;
    let mut headers = Vec::with_capacity(count.min(bytes.len() / 2));
    for _ in 0..count {
        headers.push(Header { name: field(&mut bytes)?.unwrap_or_default(), value: field(&mut bytes)? });
    }
    Some(headers)
}

fn field<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(varint(bytes)?) {
        Ok(length) => bytes.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}

fn varint(bytes: &mut &[u8]) -> Option<i64> {
    let mut zigzag = 0_i64;
    for shift in (0..35).step_by(7) {
        let byte = *bytes.split_off_first()?;
        zigzag |= i64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some((zigzag >> 1) ^ -(zigzag & 1));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_nul_in_names_and_tells_null_from_empty() {
        let headers = parse(b"\x04\x06a\0b\x01\x02c\x00").unwrap();
        assert_eq!(headers, [Header { name: b"a\0b", value: None }, Header { name: b"c", value: Some(b"") }]);
    }

    #[test]
    fn refuses_counts_and_lengths_beyond_the_bytes() {
        assert_eq!(parse(b"\xfe\xff\xff\xff\x0f"), None);
        assert_eq!(parse(b"\x02\x20a"), None);
    }
}
