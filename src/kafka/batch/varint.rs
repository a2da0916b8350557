//! The record format's integers: zigzag, seven bits to a byte.

#[inline(always)]
pub fn read(bytes: &mut &[u8]) -> Option<i64> {
    let (mut zigzag, mut shift) = (0_u64, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        zigzag |= u64::from(byte & 0x7f).checked_shl(shift)?;
        if byte < 0x80 {
            return Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
        shift += 7;
    }
}

pub fn write(number: i64, out: &mut Vec<u8>) {
    let mut zigzag = ((number << 1) ^ (number >> 63)) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}
