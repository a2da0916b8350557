//! The partition that a producer picks for a key.

use crate::domain::format::Partitioner;

/// `None` if the producer would pick at random.
pub fn partition_of(partitioner: Partitioner, key: &[u8], partition_count: i32) -> Option<i32> {
    let hash = match partitioner {
        Partitioner::Murmur2 => murmur2(key) & 0x7FFF_FFFF,
        Partitioner::Crc32 if key.is_empty() => return None,
        Partitioner::Crc32 => {
            let mut crc = flate2::Crc::new();
            crc.update(key);
            crc.sum()
        }
    };
    hash.checked_rem(partition_count.try_into().ok()?).map(u32::cast_signed)
}

/// 32-bit MurmurHash2 with Kafka's seed.
fn murmur2(key: &[u8]) -> u32 {
    const SEED: u32 = 0x9747_B28C;
    let mix = |word: u32| word.wrapping_mul(0x5BD1_E995);
    let (words, tail) = key.as_chunks();
    let mut hash = words.iter().fold(SEED ^ key.len() as u32, |hash, word| {
        let word = mix(u32::from_le_bytes(*word));
        mix(hash) ^ mix(word ^ word >> 24)
    });
    if !tail.is_empty() {
        hash = mix(hash ^ tail.iter().rfold(0, |high, &byte| high << 8 | u32::from(byte)));
    }
    hash = mix(hash ^ hash >> 13);
    hash ^ hash >> 15
}
