//! JSON's scalars, appended to a buffer.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{Simd, general_purpose::PAD};

pub static BASE64: LazyLock<Simd> = LazyLock::new(|| Simd::standard(PAD));

pub fn string(text: &str, out: &mut Vec<u8>) {
    json_escape_simd::escape_into(text, out);
}

pub fn base64(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len() + 1;
    out.resize(start + bytes.len().div_ceil(3) * 4 + 1, b'"');
    BASE64.encode_slice(bytes, &mut out[start..]).expect("room was made");
}

pub fn integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
