//! The records of `__consumer_offsets` that hold commits: Kafka's `OffsetCommitKey` and `OffsetCommitValue`.

use bytes::Buf;
use uuid::Uuid;

use crate::domain::partition::{Commit, TopicPartition};
use crate::kafka::messages::known;
use crate::varint;

const TOPIC_ID_TAG: u64 = 0;

/// The coordinator's rule: `Utils.abs` of Java's `String.hashCode`. Unlike the producer's, it does not mask the sign bit.
pub fn partition_of(group: &str, partitions: i32) -> i32 {
    let hash = group.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash.checked_abs().unwrap_or(0) % partitions
}

/// The rest of a key, if it is that of one of the group's commits. Keys of other versions hold other things.
#[inline]
pub fn key_of<'a>(group: &str, key: &'a [u8]) -> Option<&'a [u8]> {
    let [0, 0 | 1, rest @ ..] = key else { return None };
    let mut rest = rest;
    (string(&mut rest)? == group.as_bytes()).then_some(rest)
}

/// Reads what `key_of` gave.
pub fn topic_partition(mut rest: &[u8]) -> Option<TopicPartition> {
    Some(TopicPartition::new(str::from_utf8(string(&mut rest)?).ok()?, rest.try_get_i32().ok()?))
}

/// The commit, and the id of its topic where the broker stores that. Versions stop at 4, which can only gain tagged
/// fields (KIP-915).
pub fn value(mut bytes: &[u8]) -> Option<(Commit, Option<Uuid>)> {
    let version = bytes.try_get_i16().ok().filter(|version| (0..=4).contains(version))?;
    let offset = bytes.try_get_i64().ok()?;
    let leader_epoch = if version >= 3 { known(bytes.try_get_i32().ok()?) } else { None };
    let metadata = if version >= 4 { sized(&mut bytes, 1)? } else { string(&mut bytes)? };
    let commit = Commit { offset, metadata: String::from_utf8_lossy(metadata).into_owned(), leader_epoch };
    // Old clients could set this time themselves, so the record's own stamp is used.
    let _commit_time = bytes.try_get_i64().ok()?;
    let mut topic_id = None;
    for _ in 0..if version >= 4 { varint::unsigned(&mut bytes)? } else { 0 } {
        if let (TOPIC_ID_TAG, field) = (varint::unsigned(&mut bytes)?, sized(&mut bytes, 0)?) {
            topic_id = Uuid::from_slice(field).ok().filter(|id| !id.is_nil());
        }
    }
    Some((commit, topic_id))
}

#[inline]
fn string<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = bytes.try_get_u16().ok()?;
    bytes.split_off(..length.into())
}

/// Bytes after a varint that is `excess` more than their length.
fn sized<'a>(bytes: &mut &'a [u8], excess: u64) -> Option<&'a [u8]> {
    let length = varint::unsigned(bytes)?.checked_sub(excess)?;
    bytes.split_off(..usize::try_from(length).ok()?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_is_hashed_in_utf_16() {
        // The least 32-bit number, -109829509, and a surrogate pair.
        let names = ["polygenelubricants", "billing", "\u{1F600}"];
        assert_eq!(names.map(|name| partition_of(name, 50)), [0, 9, (0xD83D * 31 + 0xDE00) % 50]);
    }

    #[test]
    fn reads_the_versions_that_no_supported_broker_still_writes() {
        for (version, tail) in [(0, &[0; 8][..]), (1, &[0; 16]), (2, &[0; 8])] {
            let bytes = [&[0, version][..], &7_i64.to_be_bytes(), b"\0\x02hi", tail].concat();
            let (commit, topic_id) = value(&bytes).unwrap();
            assert_eq!(
                (commit.offset, &*commit.metadata, commit.leader_epoch, topic_id),
                (7, "hi", None, None)
            );
        }
    }

    #[test]
    fn a_key_is_of_one_group_and_of_commits_only() {
        let key = |version| [&[0, version][..], b"\0\x04bill\0\x01t\0\0\0\x05"].concat();
        assert_eq!(key_of("bill", &key(0)).and_then(topic_partition), Some(TopicPartition::new("t", 5)));
        assert_eq!([key_of("bil", &key(1)), key_of("bill\0", &key(1)), key_of("bill", &key(2))], [None; 3]);
    }

    proptest! {
        #![proptest_config(crate::domain::seeded(1024))]

        #[test]
        fn a_value_that_is_cut_short_is_never_read(metadata in ".{0,20}", cut in 1..40_usize) {
            let bytes = [
                &[0, 4][..], &9_i64.to_be_bytes(), &3_i32.to_be_bytes(), &[metadata.len() as u8 + 1], metadata.as_bytes(),
                &[0; 8], &[2, 0, 16], &[1; 16], &[5, 1, 0],
            ].concat();
            let (commit, topic_id) = value(&bytes).unwrap();
            prop_assert_eq!((commit.metadata, commit.leader_epoch), (metadata, Some(3)));
            prop_assert_eq!(topic_id, Some(Uuid::from_bytes([1; 16])));
            prop_assert_eq!(value(&bytes[..bytes.len() - cut]), None);
        }
    }
}
