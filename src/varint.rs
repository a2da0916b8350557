//! Integers of seven bits to a byte, as Kafka's records, Avro and Protobuf all write them.

/// `None` if it is cut short, or has more than 64 bits.
#[inline(always)]
pub fn unsigned(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        if shift == 63 && byte > 1 {
            return None;
        }
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

#[inline(always)]
pub fn signed(bytes: &mut &[u8]) -> Option<i64> {
    unsigned(bytes).map(zigzag)
}

/// The number that has its sign in the lowest of these bits.
#[inline(always)]
pub fn zigzag(bits: u64) -> i64 {
    (bits >> 1).cast_signed() ^ -(bits & 1).cast_signed()
}

pub fn write_signed(number: i64, out: &mut Vec<u8>) {
    let mut zigzag = ((number << 1) ^ (number >> 63)) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}
