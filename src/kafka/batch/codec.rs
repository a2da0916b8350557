//! Kafka's four codecs.

use std::cell::RefCell;
use std::io::{self, Read};

use zstd::zstd_safe::DCtx;

use super::Flaw;
use super::lz4_frame::Frame;

pub const GZIP: u8 = 1;
pub const SNAPPY: u8 = 2;
pub const LZ4: u8 = 3;
pub const ZSTD: u8 = 4;
/// Java's producers write snappy in blocks, after this and two version numbers.
pub const SNAPPY_BLOCKS: &[u8] = b"\x82SNAPPY\0";
/// Snappy's longest copy is 64 bytes from 3, so a block that claims more is lying.
const SNAPPY_MOST_GROWTH: usize = 32;
const ZSTD_WIDEST_WINDOW_LOG: u32 = 31;

thread_local! {
    /// Making one takes longer than unpacking a small batch.
    static ZSTD_CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

pub fn unpack(codec: u8, packed: &[u8]) -> Result<Box<dyn Read + '_>, Flaw> {
    Ok(match codec {
        GZIP => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
        SNAPPY => Box::new(io::Cursor::new(unsnap(packed).ok_or("it is not snappy")?)),
        LZ4 => Box::new(Frame::open(packed).ok_or("it is not lz4")?),
        ZSTD => {
            let mut decoder =
                zstd::stream::read::Decoder::with_buffer(packed).map_err(|error| error.to_string())?;
            decoder.window_log_max(ZSTD_WIDEST_WINDOW_LOG).map_err(|error| error.to_string())?;
            Box::new(decoder)
        }
        unknown => return Err(format!("codec {unknown} is not known")),
    })
}

/// Whether all of it fitted in about `most` bytes, and was sound.
pub fn unpack_whole(codec: u8, packed: &[u8], most: usize, plain: &mut Vec<u8>) -> bool {
    plain.clear();
    plain.reserve(most);
    if codec == ZSTD {
        return ZSTD_CONTEXT.with_borrow_mut(|context| context.decompress(plain, packed).is_ok());
    }
    unpack(codec, packed)
        .is_ok_and(|unpacking| unpacking.take(most as u64).read_to_end(plain).is_ok_and(|read| read < most))
}

fn unsnap(packed: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    let mut add = |block: &[u8]| {
        let length = snap::raw::decompress_len(block)
            .ok()
            .filter(|&length| length <= block.len() * SNAPPY_MOST_GROWTH)?;
        let start = plain.len();
        plain.resize(start + length, 0);
        snap::raw::Decoder::new().decompress(block, &mut plain[start..]).ok()
    };
    match packed.strip_prefix(SNAPPY_BLOCKS) {
        None => drop(add(packed)?),
        Some(versioned) => {
            let mut blocks = versioned.get(8..)?;
            while let Some((length, rest)) = blocks.split_first_chunk() {
                let block;
                (block, blocks) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
                add(block)?;
            }
        }
    }
    Some(plain)
}
