//! Seeded mutation fuzzing of the parsers that are ours. `FUZZ_CASES=1000000` makes a long run of it.

use std::io::Write;
use std::ops::ControlFlow;
use std::time::Duration;

use fastrand::Rng;
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{
    FetchRequest, FetchResponse, MetadataRequest, MetadataResponse, ResponseHeader,
};
use kafka_protocol::protocol::{Encodable, HeaderVersion, Request};
use kafspan::config::Settings;
use kafspan::domain::duration::parse_duration;
use kafspan::domain::format::Format;
use kafspan::domain::partition::TopicPartition;
use kafspan::domain::position::Position;
use kafspan::domain::read_options::ReadOptions;
use kafspan::domain::record::{Header, Record};
use kafspan::domain::reset::read_csv;
use kafspan::domain::time::TimeContext;
use kafspan::kafka::batch::{self, Batch, Entry, Progress, Records};
use kafspan::kafka::{Limits, frame};
use kafspan::service::pipeline::Pipeline;
use serde_json::value::RawValue;

const NOW: i64 = 1_772_373_900_000;
/// What parsers tend to trip on.
const SPLINTERS: &[&str] = &[
    "9223372036854775807",
    "-9223372036854775808",
    "99999999999999999999",
    "0",
    "-",
    "+",
    "é",
    "\u{1F600}",
    "\0",
    "\\",
    "\"",
    "'",
    "%",
    " ",
    "\r\n",
    "\\ud800",
    "[[[[[[[[",
    "{\"a\":",
    "1e999",
    "${",
    ";",
    "\u{feff}",
];

/// Runs `check` on the seeds and on their mutants, and names the input on which it panics.
fn fuzz(seeds: &[impl AsRef<[u8]>], cases_per_run: usize, mut check: impl FnMut(&[u8])) {
    let cases = std::env::var("FUZZ_CASES").map_or(cases_per_run, |cases| cases.parse().unwrap());
    let mut random = Rng::with_seed(11);
    for _ in 0..cases {
        let mut input = random.choice(seeds).unwrap().as_ref().to_vec();
        for _ in 0..random.usize(..4) {
            let start = random.usize(..=input.len());
            let end = input.len().min(start + random.usize(..5));
            let other = random.choice(seeds).unwrap().as_ref();
            let replacement = match random.u8(..6) {
                0 => Vec::new(),
                1 => vec![random.u8(..)],
                2 => vec![random.u8(b'0'..=b'9')],
                3 => input[start..end].repeat(random.usize(2..40)),
                4 => other[random.usize(..=other.len())..].to_vec(),
                _ => random.choice(SPLINTERS).unwrap().as_bytes().to_vec(),
            };
            input.splice(start..end, replacement);
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&input)));
        assert!(outcome.is_ok(), "failed on b\"{}\"", input.escape_ascii());
    }
}

fn fuzz_text(seeds: &[&str], cases_per_run: usize, mut check: impl FnMut(&str)) {
    fuzz(seeds, cases_per_run, |input| check(&String::from_utf8_lossy(input)));
}

#[test]
fn a_position_that_parses_prints_as_itself() {
    let seeds = [
        "earliest",
        "latest-100",
        "group:billing",
        "offset:42",
        "offsets:0=12,1=40",
        "time:2026-03-01T14:05:00.1234Z",
        "2026-03-29 02:30+0530",
        "2026-03-01",
        "-2h30m",
        "-PT0.5S",
        "1772373900",
        "1772373900000",
        "now",
        "committed:-45m",
    ];
    let times = TimeContext::new(NOW, None, Some("Europe/Berlin")).unwrap();
    fuzz_text(&seeds, 20_000, |text| {
        let _ = parse_duration(text.trim_start_matches('-'));
        if let Ok(position) = Position::parse(text, &times, Some("billing")) {
            assert!(!matches!(
                position,
                Position::Time(..0) | Position::Offset(..0) | Position::BeforeLatest(..0)
            ));
            assert_eq!(Position::parse(&position.to_string(), &times, Some("billing")), Ok(position));
        }
    });
}

#[test]
fn no_pattern_gives_a_time_before_1970() {
    let seeds = [
        "yy/MM/dd HH:mm:ss|26/03/01 14:05:00",
        "yyyy-MM-dd'T'HH:mm:ss.SSSXXX|2026-03-01T14:05:00.250+08:00",
        "dd MMM yyyy hh:mm a|01 Mar 2026 02:05 PM",
        "yyyyMMddHHmmss|20260301140500",
        "%Y-%m-%d %H:%M:%S%.f %z|2026-03-01 14:05:00.5 +0100",
        "epoch_ms|1772373900000",
        "epoch_s|1772373900",
    ];
    fuzz_text(&seeds, 20_000, |text| {
        let (pattern, value) = text.split_once('|').unwrap_or((text, ""));
        let parsed = TimeContext::new(NOW, Some(pattern), None).and_then(|times| times.parse(value));
        assert!(parsed.map_or(true, |time| time >= 0));
    });
}

#[test]
fn no_csv_gives_a_negative_place() {
    let seeds = [
        "orders,0,12\norders,1,40\n",
        "Title\r\n\r\nTopic;Partition;Offset\r\n\"orders\";0;1.200\r\n",
        "billing,orders,0,5\n",
    ];
    fuzz_text(&seeds, 5_000, |text| {
        let rows = read_csv(text, "billing").unwrap_or_default();
        assert!(
            rows.iter().all(|(at, entry)| at.partition >= 0 && entry.offset.is_none_or(|offset| offset >= 0))
        );
    });
}

#[test]
fn no_jaas_line_leaks_its_password() {
    let seeds = [
        r#"org.apache.kafka.common.security.scram.ScramLoginModule required username="reader" password="@";"#,
        "org.apache.kafka.common.security.plain.PlainLoginModule /* old */ required\n username='a\\'b' password=@ ;",
    ];
    fuzz_text(&seeds, 1_000, |text| {
        // Only where the mutant still has it as the password.
        let canary =
            |quote| text.replace(&format!(" password={quote}@"), &format!(" password={quote}canary"));
        let line =
            format!("sasl.jaas.config={}", if text.contains("\"@") { canary("\"") } else { canary("") });
        let shown = Settings::from_flags(&["-X", "security.protocol=SASL_SSL", "-X", &line]);
        assert!(!format!("{shown:?}").contains("canary"), "{shown:?}");
    });
}

#[test]
fn any_bytes_in_any_format_give_one_line_of_json() {
    let seeds: [&[u8]; 7] = [
        br#"{"id":4711,"total":-12.50e+3,"items":[{"sku":"a\u00e9\n"},null,true],"note":"long enough to pass one vector of 64 bytes"}"#,
        b"{\n  \"pretty\": [\n    1\n  ]\n}",
        "żółć \u{1F600} text".as_bytes(),
        b"\0\0\0\0\x01\x02framed",
        b"\xff\xfe\0\x01\x02\x03\x04\x05",
        b"123e4567-e89b-12d3-a456-426614174000",
        b"null",
    ];
    let formats = [Format::Auto, Format::Json, Format::Text, Format::Base64, Format::Int64, Format::Uuid];
    let options = |format| ReadOptions {
        key_format: Some(format),
        value_format: Some(format),
        ..ReadOptions::default()
    };
    let mut pipelines = formats.map(|format| Pipeline::new(&options(format), &Default::default()).unwrap());
    fuzz(&seeds, 5_000, |bytes| {
        let headers = &[Header { name: bytes, value: Some(bytes) }];
        let record =
            Record { topic: "orders", key: Some(bytes), value: Some(bytes), headers, ..Record::default() };
        for pipeline in &mut pipelines {
            let mut line = Vec::new();
            assert!(pipeline.write(&record, &mut line).unwrap());
            assert_eq!(line.iter().position(|byte| b"\r\n".contains(byte)), Some(line.len() - 1));
            serde_json::from_slice::<&RawValue>(&line).unwrap();
        }
    });
}

#[test]
fn no_filter_ends_a_stream() {
    let seeds = [
        "value.total > 10 && key.startsWith('o-')",
        "value.items.exists(i, i.sku.matches('^a+$')) || headers['trace'] == \"x\"",
        "timestamp - offset * partition % 3 / 1 >= int(value.total) ? size(value.items[0]) == 1u : !has(value.x)",
    ];
    let value = Some(&br#"{"total":12.5,"items":[{"sku":"aa"}]}"#[..]);
    let record =
        Record { topic: "orders", timestamp: Some(NOW), key: Some(b"o-1"), value, ..Record::default() };
    fuzz_text(&seeds, 1_000, |text| {
        let options = ReadOptions { filter: Some(text.to_owned()), ..ReadOptions::default() };
        if let Ok(mut pipeline) = Pipeline::new(&options, &Default::default()) {
            pipeline.matches(&record).unwrap();
        }
    });
}

/// A batch's checksum is mended after each mutation, so that the damage reaches the readers behind it.
#[test]
fn no_batch_panics_or_gives_a_record_outside_itself() {
    let gzip = |plain: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(plain).and_then(|()| encoder.finish()).unwrap()
    };
    let lz4 = |plain: &[u8]| {
        let mut encoder =
            lz4::EncoderBuilder::new().block_mode(lz4::BlockMode::Independent).build(Vec::new()).unwrap();
        encoder.write_all(plain).map(|()| encoder.finish().0).unwrap()
    };
    let packed = |plain: &[u8]| {
        let snappy = snap::raw::Encoder::new().compress_vec(plain).unwrap();
        (0..).zip([plain.to_vec(), gzip(plain), snappy, lz4(plain), zstd::encode_all(plain, 1).unwrap()])
    };
    // A seed is a format, and all that its checksum covers.
    let framed = |seed: &[u8]| {
        let (format, summed) = seed.split_first().unwrap_or((&0, &[]));
        let rest = match format {
            2 => [&[0, 0, 0, 0, 2][..], &crc_fast::crc32_iscsi(summed).to_be_bytes(), summed].concat(),
            _ => [&crc_fast::crc32_iso_hdlc(seed).to_be_bytes(), seed].concat(),
        };
        [&7_i64.to_be_bytes()[..], &(rest.len() as u32).to_be_bytes(), &rest].concat()
    };
    let message = |codec: u8, value: &[u8]| {
        [&[1, codec][..], &NOW.to_be_bytes(), &[0xFF; 4], &(value.len() as u32).to_be_bytes(), value].concat()
    };
    let records = b"\x18\0\0\0\x02k\x02v\x02\x02h\x02x\x0c\0\x02\x02\x01\x01\0";
    let batch = |(codec, records): (u8, Vec<u8>)| {
        [&[2, 0, codec, 0, 0, 0, 1][..], &[0; 30], &[0, 0, 0, 2], &records].concat()
    };
    let wrappers = packed(&framed(&message(0, b"v"))).map(|(codec, value)| message(codec, &value));
    let seeds: Vec<_> = packed(records).map(batch).chain(wrappers).collect();

    let read = |seed: &[u8], most| -> Result<usize, String> {
        let batch = Batch::split(&mut framed(seed).into())?.ok_or("cut short")?;
        let (last_offset, _is_abort, mut unpacked, mut count) =
            (batch.last_offset, batch.is_abort_marker(), [batch], 0);
        batch::unpack(&mut unpacked, if most > 8 { 4096 } else { 0 });
        let [batch] = unpacked;
        let mut records = Records::open(batch, 1 << 20)?;
        let mut take = |entry: Entry| {
            assert!(!matches!(entry, Entry::Record(record) if !(0..=last_offset).contains(&record.offset)));
            count += 1;
            ControlFlow::<()>::Continue(())
        };
        while let Progress::More = records.visit(&TopicPartition::new("orders", 0), most, &mut take)? {}
        Ok(count)
    };
    assert!(seeds.iter().all(|seed| read(seed, 1 << 20).is_ok_and(|count| count > 0)));
    fuzz(&seeds, 20_000, |input| drop([8, 1 << 20].map(|most| read(input, most))));
}

#[test]
fn no_answer_panics_or_outgrows_its_limit() {
    fn seed<R: Request>(answer: R::Response, version: i16) -> Vec<u8> {
        let mut frame = Vec::new();
        ResponseHeader::default().encode(&mut frame, R::Response::header_version(version)).unwrap();
        answer.encode(&mut frame, version).unwrap();
        assert!(frame::decode::<R>(frame.clone().into(), version, 0).is_ok());
        frame
    }
    let data = PartitionData::default()
        .with_records(Some("records".into()))
        .with_aborted_transactions(Some(vec![Default::default()]));
    let fetched = FetchResponse::default()
        .with_responses(vec![FetchableTopicResponse::default().with_partitions(vec![data])]);
    let topic = MetadataResponseTopic::default().with_partitions(vec![Default::default()]);
    let metadata =
        MetadataResponse::default().with_brokers(vec![Default::default()]).with_topics(vec![topic]);
    let seeds = [
        seed::<FetchRequest>(fetched.clone(), 6),
        seed::<FetchRequest>(fetched, 17),
        seed::<MetadataRequest>(metadata, 12),
        b"HTTP/1.1 400 Bad Request".to_vec(),
    ];
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let limits = Limits { silence: Duration::from_secs(1), frame_bytes: 4096 };
    fuzz(&seeds, 20_000, |input| {
        for stream in [input, &[&(input.len() as u32).to_be_bytes(), input].concat()] {
            let Ok(frame) = runtime.block_on(frame::read(&mut &*stream, limits, || {})) else { continue };
            assert!(frame.len() <= limits.frame_bytes && stream[4..].starts_with(&frame));
            let _ = [6, 17].map(|version| frame::decode::<FetchRequest>(frame.clone(), version, 0));
            let _ = frame::decode::<MetadataRequest>(frame, 12, 0);
        }
    });
}
