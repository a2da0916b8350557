use std::io::Write;

use proptest::prelude::*;

use super::*;

type Bytes = Option<Vec<u8>>;
/// Offset, timestamp, key, value and headers.
type Owned = (i64, Option<i64>, Bytes, Bytes, Vec<(Vec<u8>, Bytes)>);

const BASE_OFFSET: i64 = 1000;
const BASE_TIME: i64 = 1_772_373_900_000;

fn put(bytes: Option<&[u8]>, out: &mut Vec<u8>) {
    varint::write_signed(bytes.map_or(-1, |bytes| bytes.len() as i64), out);
    out.extend_from_slice(bytes.unwrap_or_default());
}

fn pack(codec: u8, plain: &[u8], in_blocks: bool) -> Vec<u8> {
    let snap = |block| snap::raw::Encoder::new().compress_vec(block).unwrap();
    match codec {
        codec::GZIP => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(plain).and_then(|()| encoder.finish()).unwrap()
        }
        codec::SNAPPY if in_blocks => {
            let block = |block| [(snap(block).len() as u32).to_be_bytes().to_vec(), snap(block)].concat();
            [codec::SNAPPY_BLOCKS, &[0; 8]]
                .concat()
                .into_iter()
                .chain(plain.chunks(100).flat_map(block))
                .collect()
        }
        codec::SNAPPY => snap(plain),
        codec::LZ4 => {
            let (mut frame, size) = (lz4::EncoderBuilder::new(), plain.len() as u64);
            frame.block_mode(lz4::BlockMode::Independent);
            if in_blocks {
                frame.checksum(lz4::ContentChecksum::NoChecksum).content_size(size).auto_flush(true);
            }
            let mut encoder = frame.build(Vec::new()).unwrap();
            plain.chunks(100).for_each(|part| encoder.write_all(part).unwrap());
            encoder.finish().0
        }
        codec::ZSTD => zstd::encode_all(plain, 1).unwrap(),
        _ => plain.to_vec(),
    }
}

/// The batch, and its last offset.
fn batch(records: &[Owned], codec: u8, in_blocks: bool) -> (Vec<u8>, i64) {
    let mut plain = Vec::new();
    for (offset, timestamp, key, value, headers) in records {
        let mut fields = vec![0];
        varint::write_signed(timestamp.unwrap_or(-1) - BASE_TIME, &mut fields);
        varint::write_signed(offset - BASE_OFFSET, &mut fields);
        put(key.as_deref(), &mut fields);
        put(value.as_deref(), &mut fields);
        varint::write_signed(headers.len() as i64, &mut fields);
        for (name, value) in headers {
            put(Some(name), &mut fields);
            put(value.as_deref(), &mut fields);
        }
        put(Some(&fields), &mut plain);
    }
    // Compaction has removed the record at the last offset.
    let last_delta = records.len() as i32 * 2;
    let head = [
        &[0, codec][..],
        &last_delta.to_be_bytes(),
        &BASE_TIME.to_be_bytes(),
        &[0; 22],
        &(records.len() as i32).to_be_bytes(),
    ];
    ([head.concat(), pack(codec, &plain, in_blocks)].concat(), BASE_OFFSET + i64::from(last_delta))
}

fn read_all(batch: &[u8], last_offset: i64) -> Result<Vec<Owned>, Flaw> {
    let (mut records, owned) = (Vec::new(), |bytes: Option<&[u8]>| bytes.map(<[u8]>::to_vec));
    let visited = read(batch, last_offset, &TopicPartition::new("orders", 0), |record| {
        let headers =
            record.headers.iter().map(|header| (header.name.to_vec(), owned(header.value))).collect();
        records.push((record.offset, record.timestamp, owned(record.key), owned(record.value), headers));
        ControlFlow::<()>::Continue(())
    });
    visited.map(|_| records)
}

fn records() -> impl Strategy<Value = Vec<Owned>> {
    let bytes = || prop::collection::vec(any::<u8>(), 0..20);
    let headers = prop::collection::vec((bytes(), prop::option::of(bytes())), 0..3);
    let record =
        (prop::option::of(0..2 * BASE_TIME), prop::option::of(bytes()), prop::option::of(bytes()), headers);
    prop::collection::vec(record, 1..8).prop_map(|records| {
        let offsets = (BASE_OFFSET..).step_by(2);
        offsets
            .zip(records)
            .map(|(offset, (stamp, key, value, headers))| (offset, stamp, key, value, headers))
            .collect()
    })
}

proptest! {
    #![proptest_config(crate::domain::seeded(256))]

    #[test]
    fn every_codec_gives_the_records_back_whether_or_not_it_was_expanded_first(
        records in records(), codec in 0..=4_u8, in_blocks: bool,
    ) {
        let (batch, last_offset) = batch(&records, codec, in_blocks);
        prop_assert_eq!(&read_all(&batch, last_offset).unwrap(), &records);
        let ((head, packed), mut plain) = (batch.split_first_chunk().unwrap(), Vec::new());
        let expanded = expand(head, packed, 4096, &mut plain).map(|head| [&head[..], &plain].concat());
        prop_assert_eq!(expanded.map(|batch| read_all(&batch, last_offset).unwrap()), (codec != 0).then_some(records));
    }

    #[test]
    fn only_what_the_library_hands_over_whole_counts_as_bare(records in records(), codec in 0..=1_u8) {
        for records in [&records[..], &records[..1]] {
            let batch = batch(records, codec, false).0;
            let (head, rest) = batch.split_first_chunk().unwrap();
            let is_bare = codec == 0 && matches!(records, [(.., headers)] if headers.is_empty());
            prop_assert_eq!(is_one_bare_record(head, rest), is_bare);
        }
    }

    #[test]
    fn a_damaged_batch_never_panics_and_a_shortened_one_never_looks_whole(
        records in records(), codec in 0..=4_u8, in_blocks: bool, at: prop::sample::Index, byte: u8,
    ) {
        let (mut batch, last_offset) = batch(&records, codec, in_blocks);
        let at = at.index(batch.len());
        prop_assert!(read_all(&batch[..at], last_offset).map_or(true, |read| read == records));
        batch[at] = byte;
        let _ = read_all(&batch, last_offset);
    }
}

#[test]
fn records_may_straddle_and_outgrow_the_window() {
    let sizes = [WINDOW as usize - 30, 100, 5 * WINDOW as usize, 0];
    let record = |(offset, size)| (offset, Some(BASE_TIME), None, Some(vec![7; size]), Vec::new());
    let records: Vec<Owned> = (BASE_OFFSET..).zip(sizes).map(record).collect();
    for codec in 1..=4 {
        let (batch, last_offset) = batch(&records, codec, false);
        assert!(read_all(&batch, last_offset).unwrap() == records);
        let (head, packed) = batch.split_first_chunk().unwrap();
        assert_eq!(expand(head, packed, usize::MAX, &mut Vec::new()), None);
    }
}

#[test]
fn the_brokers_stamp_stands_for_every_records_own() {
    let (mut batch, last_offset) = batch(&[(BASE_OFFSET, Some(5), None, None, Vec::new())], 0, false);
    batch[1] |= LOG_APPEND_TIME;
    batch[14..22].copy_from_slice(&BASE_TIME.to_be_bytes());
    assert_eq!(read_all(&batch, last_offset).unwrap()[0].1, Some(BASE_TIME));
}
