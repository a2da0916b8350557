use std::io::Write;
use std::ops::ControlFlow;

use proptest::prelude::*;

use super::records::{WINDOW, write_sized as put};
use super::*;
use crate::domain::partition::TopicPartition;
use crate::varint;

type Field = Option<Vec<u8>>;
/// Offset, timestamp, key, value and headers.
pub type Owned = (i64, Option<i64>, Field, Field, Vec<(Vec<u8>, Field)>);

const BASE_OFFSET: i64 = 1000;
const BASE_TIME: i64 = 1_772_373_900_000;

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

/// All of a batch but its records.
#[derive(Clone, Copy, Default)]
pub struct Head {
    pub base_offset: i64,
    pub last_offset: i64,
    pub codec: u8,
    pub in_blocks: bool,
    pub append_time: Option<i64>,
    pub transactional_producer: Option<i64>,
    pub is_control: bool,
}

pub fn written(head: Head, records: &[Owned]) -> Vec<u8> {
    let mut plain = Vec::new();
    for (offset, timestamp, key, value, headers) in records {
        let mut fields = vec![0];
        varint::write_signed(timestamp.unwrap_or(-1) - BASE_TIME, &mut fields);
        varint::write_signed(offset - head.base_offset, &mut fields);
        put(key.as_deref(), &mut fields);
        put(value.as_deref(), &mut fields);
        varint::write_signed(headers.len() as i64, &mut fields);
        for (name, value) in headers {
            put(Some(name), &mut fields);
            put(value.as_deref(), &mut fields);
        }
        put(Some(&fields), &mut plain);
    }
    let flag = |is_set, bit| if is_set { bit } else { 0 };
    let attributes = head.codec
        | flag(head.append_time.is_some(), LOG_APPEND_TIME)
        | flag(head.transactional_producer.is_some(), TRANSACTIONAL)
        | flag(head.is_control, CONTROL);
    let summed = [
        &[0, attributes][..],
        &((head.last_offset - head.base_offset) as i32).to_be_bytes(),
        &BASE_TIME.to_be_bytes(),
        &head.append_time.unwrap_or(0).to_be_bytes(),
        &head.transactional_producer.unwrap_or(-1).to_be_bytes(),
        &[0; 6],
        &(records.len() as i32).to_be_bytes(),
        &pack(head.codec, &plain, head.in_blocks),
    ]
    .concat();
    let length = (summed.len() + ATTRIBUTES_AT - PREFIX_BYTES) as u32;
    let mut batch =
        [&head.base_offset.to_be_bytes()[..], &length.to_be_bytes(), &[0, 0, 0, 0, 2, 0, 0, 0, 0], &summed]
            .concat();
    mend_checksum(&mut batch);
    batch
}

fn mend_checksum(batch: &mut [u8]) {
    let sum = crc_fast::crc32_iscsi(&batch[ATTRIBUTES_AT..]);
    batch[MAGIC_AT + 1..ATTRIBUTES_AT].copy_from_slice(&sum.to_be_bytes());
}

fn batch(records: &[Owned], codec: u8, in_blocks: bool) -> Vec<u8> {
    // Compaction has removed the record at the last offset.
    let last_offset = BASE_OFFSET + records.len() as i64 * 2;
    written(Head { base_offset: BASE_OFFSET, last_offset, codec, in_blocks, ..Head::default() }, records)
}

fn split(batch: &[u8]) -> Result<Batch, Flaw> {
    Batch::split(&mut Bytes::copy_from_slice(batch))?.ok_or("cut short".into())
}

/// A record of more than `most` bytes has only its offset and stamp.
pub fn read_all(batch: Batch, most: usize) -> Result<Vec<Owned>, Flaw> {
    let (mut reader, mut records) = (Records::open(batch, most)?, Vec::new());
    let owned = |bytes: Option<&[u8]>| bytes.map(<[u8]>::to_vec);
    let mut take = |entry: Entry| {
        records.push(match entry {
            Entry::Record(record) => {
                let headers =
                    record.headers.iter().map(|header| (header.name.to_vec(), owned(header.value))).collect();
                (record.offset, record.timestamp, owned(record.key), owned(record.value), headers)
            }
            Entry::Oversize(record) => (record.offset, record.timestamp, None, None, Vec::new()),
        });
        ControlFlow::<()>::Continue(())
    };
    while let Progress::More = reader.visit(&TopicPartition::new("orders", 0), most, &mut take)? {}
    Ok(records)
}

fn read(batch: &[u8]) -> Result<Vec<Owned>, Flaw> {
    read_all(split(batch)?, usize::MAX)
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
    fn every_codec_gives_the_records_back_whether_or_not_it_was_unpacked_first(
        records in records(), codec in 0..=4_u8, in_blocks: bool,
    ) {
        let batch = batch(&records, codec, in_blocks);
        prop_assert_eq!(&read(&batch).unwrap(), &records);
        let mut both = [(); 2].map(|()| split(&batch).unwrap());
        unpack(&mut both, 4096);
        for unpacked in both {
            prop_assert_eq!(unpacked.packed_bytes(), None);
            prop_assert_eq!(&read_all(unpacked, usize::MAX).unwrap(), &records);
        }
    }

    #[test]
    fn damage_is_noticed_and_never_panics_even_under_a_right_checksum(
        records in records(), codec in 0..=4_u8, in_blocks: bool, at: prop::sample::Index, change in 1..=255_u8,
    ) {
        let mut batch = batch(&records, codec, in_blocks);
        let at = ATTRIBUTES_AT + at.index(batch.len() - ATTRIBUTES_AT);
        let mut shortened = batch[..at].to_vec();
        prop_assert!(read(&shortened).is_err());
        shortened[8..PREFIX_BYTES].copy_from_slice(&((at - PREFIX_BYTES) as u32).to_be_bytes());
        mend_checksum(&mut shortened);
        prop_assert!(read(&shortened).map_or(true, |read| read == records));

        batch[at] ^= change;
        prop_assert!(read(&batch).is_err());
        mend_checksum(&mut batch);
        let _ = read(&batch);
    }
}

#[test]
fn records_may_straddle_and_outgrow_the_window_and_those_above_the_limit_are_passed() {
    let sizes = [WINDOW - 30, 100, 5 * WINDOW, 0];
    let record = |(offset, size)| (offset, Some(BASE_TIME), None, Some(vec![7; size]), Vec::new());
    let records: Vec<Owned> = (BASE_OFFSET..).zip(sizes).map(record).collect();
    let mut without_the_largest = records.clone();
    without_the_largest[2].3 = None;
    for codec in 0..=4 {
        let mut batch = [split(&batch(&records, codec, false)).unwrap()];
        unpack(&mut batch, 2 * WINDOW);
        let [batch] = batch;
        assert_eq!(batch.packed_bytes().is_some(), codec != 0);
        assert!(read_all(batch.clone(), usize::MAX).unwrap() == records);
        assert!(read_all(batch, 2 * WINDOW).unwrap() == without_the_largest);
    }
}

#[test]
fn the_brokers_stamp_stands_for_every_records_own() {
    let batch = written(
        Head { append_time: Some(BASE_TIME), ..Head::default() },
        &[(0, Some(5), None, None, Vec::new())],
    );
    assert_eq!(read(&batch).unwrap()[0].1, Some(BASE_TIME));
}
