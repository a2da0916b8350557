//! Kafka's four codecs.

use std::cell::RefCell;
use std::io::{self, Read};

use bytes::{Buf, Bytes};
use zstd::zstd_safe::DCtx;

use super::Flaw;
use super::lz4_frame::Frame;

pub const NONE: u8 = 0;
pub const GZIP: u8 = 1;
pub const SNAPPY: u8 = 2;
pub const LZ4: u8 = 3;
pub const ZSTD: u8 = 4;
/// Java's producers write snappy in blocks, after this and two version numbers.
pub const SNAPPY_BLOCKS: &[u8] = b"\x82SNAPPY\0";
/// Snappy's longest copy is 64 bytes from 3, so a block that claims more is lying.
const SNAPPY_MOST_GROWTH: usize = 32;

thread_local! {
    /// Making one takes longer than unpacking a small batch.
    static ZSTD_CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

pub fn unpack(codec: u8, packed: Bytes) -> Result<Box<dyn Read + Send>, Flaw> {
    Ok(match codec {
        GZIP => Box::new(flate2::bufread::MultiGzDecoder::new(packed.reader())),
        SNAPPY => Box::new(io::Cursor::new(unsnap(&packed).ok_or("it is not snappy")?)),
        LZ4 => Box::new(Frame::open(packed).ok_or("it is not lz4")?),
        ZSTD => Box::new(
            zstd::stream::read::Decoder::with_buffer(packed.reader()).map_err(|error| error.to_string())?,
        ),
        unknown => return Err(format!("codec {unknown} is not known")),
    })
}

/// Appends to `plain`, which has room for `most` bytes. Returns whether all of it fitted, and was sound.
pub fn unpack_onto(codec: u8, packed: &Bytes, most: usize, plain: &mut Vec<u8>) -> bool {
    let (start, room) = (plain.len() as u64, most.saturating_sub(plain.len()));
    if codec == ZSTD {
        let mut rest = io::Cursor::new(plain);
        rest.set_position(start);
        return ZSTD_CONTEXT.with_borrow_mut(|context| context.decompress(&mut rest, packed).is_ok());
    }
    unpack(codec, packed.clone())
        .is_ok_and(|unpacking| unpacking.take(room as u64).read_to_end(plain).is_ok_and(|read| read < room))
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
