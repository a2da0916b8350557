use base64::prelude::{BASE64_STANDARD, Engine};
use fearless_simd::Level;
use proptest::prelude::*;
use serde_json::Value;

use super::schema::Encoding;
use super::*;
use crate::domain::record::{Header, Record};
use crate::domain::seeded;

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![any::<Vec<u8>>(), "(?s).{0,40}|[ -~]{0,70}|[a-z]{0,70}".prop_map(String::into_bytes)]
}

/// Numbers on both sides of those at which the reused start of a line changes.
fn near_a_seam() -> impl Strategy<Value = i64> {
    (prop::sample::select(vec![0, 10_000, 100_000, 1_772_373_900_000, i64::MAX - 3]), -3..3_i64)
        .prop_map(|(seam, distance)| seam + distance)
}

fn restored(shown: Option<&str>, encoding: Option<Encoding>) -> Option<Vec<u8>> {
    shown.map(|text| if encoding.is_some() { BASE64_STANDARD.decode(text).unwrap() } else { text.into() })
}

fn line(writer: &mut LineWriter, record: &Record) -> RecordLine {
    let mut out = b"earlier,".to_vec();
    writer.write(
        record,
        Some(Field::stored(record.key)),
        Some(Field::stored(record.value)),
        Extras::default(),
        &mut out,
    );
    assert_eq!(memchr::memchr(b'\n', &out), Some(out.len() - 1));
    serde_json::from_slice(out.strip_prefix(b"earlier,").unwrap()).unwrap()
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_line_gives_back_every_byte(
        key in prop::option::of(bytes()),
        value in prop::option::of(bytes()),
        headers in prop::collection::vec((bytes(), prop::option::of(bytes())), 0..4),
    ) {
        let borrowed: Vec<_> = headers.iter().map(|(name, value)| Header { name, value: value.as_deref() }).collect();
        let record = Record { key: key.as_deref(), value: value.as_deref(), headers: &borrowed, ..Record::default() };
        let line = line(&mut LineWriter::default(), &record);
        prop_assert_eq!(restored(line.key.as_ref().and_then(Value::as_str), line.key_encoding), key);
        prop_assert_eq!(restored(line.value.as_ref().and_then(Value::as_str), line.value_encoding), value);
        let shown = line.headers.into_iter().map(|header| {
            (restored(Some(&header.key), header.key_encoding).unwrap(), restored(header.value.as_ref().and_then(Value::as_str), header.encoding))
        });
        prop_assert_eq!(shown.collect::<Vec<_>>(), headers);
    }

    #[test]
    fn a_line_owes_nothing_to_the_one_before(
        places in prop::collection::vec(("[ab]", 9..11, near_a_seam(), prop::option::of(near_a_seam())), 40),
    ) {
        let (mut writer, mut places) = (LineWriter::default(), places);
        places.sort_by_key(|(_, _, offset, timestamp)| (*offset, *timestamp));
        for (topic, partition, offset, timestamp) in places {
            let line = line(&mut writer, &Record { topic: &topic, partition, offset, timestamp, ..Record::default() });
            prop_assert_eq!((line.topic, line.partition, line.offset, line.timestamp), (topic, partition, offset, timestamp));
        }
    }

    #[test]
    fn escaped_text_parses_back_on_every_instruction_set(text in "([a-c\"\\\\\n\r\té😀]{0,50}[\\x00-\\x1f\\x7f]?){0,4}") {
        for level in [Level::new(), Level::baseline()] {
            let mut out = vec![b'"'];
            escape::escape(level, &text, &mut out);
            out.push(b'"');
            prop_assert_eq!(&serde_json::from_slice::<String>(&out).unwrap(), &text);
        }
    }
}
