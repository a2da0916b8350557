//! Where a record names its schema, in Confluent's wire format.
//!
//! The name is the byte 0 and a big-endian id, or the byte 1 and a GUID. It stands before the payload or in a
//! header. For Protobuf, the path to a message type follows it in the same place.

use uuid::Uuid;

use crate::domain::record::Header;
use crate::encode::{SchemaId, Side};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame<'a> {
    pub id: SchemaId,
    /// What follows the id, if that is in a header.
    pub header_rest: Option<&'a [u8]>,
    pub payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// With `guessing`, a leading 1 is not taken for a frame: no serializer writes a GUID there by default.
    #[inline]
    pub fn find(side: Side, bytes: &'a [u8], headers: &[Header<'a>], guessing: bool) -> Option<Self> {
        let name: &[u8] = match side {
            Side::Key => b"__key_schema_id",
            Side::Value => b"__value_schema_id",
        };
        let header = headers.iter().rfind(|header| header.name == name);
        if let Some((id, rest)) = header.and_then(|header| split_id(header.value?)) {
            return Some(Self { id, header_rest: Some(rest), payload: bytes });
        }
        let (id, payload) = split_id(bytes).filter(|_| !guessing || bytes[0] == 0)?;
        Some(Self { id, header_rest: None, payload })
    }
}

#[inline]
fn split_id(bytes: &[u8]) -> Option<(SchemaId, &[u8])> {
    match bytes.split_first()? {
        (0, rest) => {
            let (id, rest) = rest.split_first_chunk()?;
            // Ids start at 1, so small big-endian numbers are never looked up.
            let id = i32::from_be_bytes(*id);
            (id > 0).then_some((SchemaId::Number(id), rest))
        }
        (1, rest) => {
            rest.split_first_chunk().map(|(guid, rest)| (SchemaId::Guid(Uuid::from_bytes(*guid)), rest))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn a_prefix_splits_without_losing_a_byte(bytes in prop::collection::vec(prop_oneof![0..2u8, any::<u8>()], 0..24)) {
            let rejoined = Frame::find(Side::Value, &bytes, &[], false).map(|frame| match frame.id {
                SchemaId::Number(id) => [&[0][..], &id.to_be_bytes(), frame.payload].concat(),
                SchemaId::Guid(guid) => [&[1][..], guid.as_bytes(), frame.payload].concat(),
            });
            let is_framed = match bytes[..] {
                [0, 0, 0, 0, 0, ..] => false,
                [0, 0..0x80, _, _, _, ..] => true,
                [1, ..] => bytes.len() > 16,
                _ => false,
            };
            prop_assert_eq!(rejoined, is_framed.then_some(bytes));
        }

        #[test]
        fn the_last_header_of_a_side_wins_over_the_prefix(id in 1..i32::MAX, payload: Vec<u8>) {
            let named = [&[0][..], &id.to_be_bytes(), &[7]].concat();
            let header = |name, value| Header { name, value: Some(value) };
            let other = &[0, 0, 0, 0, 9];
            let headers =
                [header(b"__value_schema_id", other), header(b"__value_schema_id", &named), header(b"__key_schema_id", other)];
            let expected = Frame { id: SchemaId::Number(id), header_rest: Some(&[7]), payload: &payload };
            prop_assert_eq!(Frame::find(Side::Value, &payload, &headers, true), Some(expected));
        }
    }
}
