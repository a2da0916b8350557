//! An LZ4 frame as Kafka allows it: independent blocks, and no dictionary.
//!
//! The libraries' own frame readers set up the declared block size for each frame, or hash slowly. Some producers
//! declare 4 MiB for a batch of a few kilobytes, and ask for the hash.

use std::cell::Cell;
use std::hash::Hasher;
use std::io::{self, Read};
use std::ops::Range;

use bytes::Bytes;
use twox_hash::XxHash32;

const MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];
const VERSION_1_INDEPENDENT_BLOCKS: u8 = 0b0110_0000;
const BLOCK_HASHES: u8 = 1 << 4;
const CONTENT_SIZE: u8 = 1 << 3;
const CONTENT_HASH: u8 = 1 << 2;
const STORED_BLOCK: u32 = 1 << 31;

thread_local! {
    static SPARE_BLOCK: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

pub struct Frame {
    /// `None` after the end mark.
    packed: Option<Bytes>,
    has_block_hashes: bool,
    content_hash: Option<XxHash32>,
    block: Vec<u8>,
    unread: Range<usize>,
}

impl Frame {
    pub fn open(packed: Bytes) -> Option<Self> {
        let described = packed.strip_prefix(&MAGIC)?;
        let &[flags, sizes] = described.first_chunk()?;
        // The descriptor's own check is passed over: format 0 has it wrong (KIP-57), and the batch's sum covers it.
        let blocks = described.get(if flags & CONTENT_SIZE == 0 { 3 } else { 11 }..)?;
        if flags & !(BLOCK_HASHES | CONTENT_SIZE | CONTENT_HASH) != VERSION_1_INDEPENDENT_BLOCKS {
            return None;
        }
        let (largest_block, spare) = (1 << (8 + 2 * (sizes >> 4 & 7)), SPARE_BLOCK.take());
        Some(Self {
            packed: Some(packed.slice_ref(blocks)),
            has_block_hashes: flags & BLOCK_HASHES != 0,
            content_hash: (flags & CONTENT_HASH != 0).then(XxHash32::default),
            block: if spare.len() >= largest_block { spare } else { vec![0; largest_block] },
            unread: 0..0,
        })
    }

    fn next_block(&mut self, blocks: Bytes) -> Option<()> {
        let mut packed = &blocks[..];
        let word = |bytes: &mut &[u8]| Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?));
        let length = word(&mut packed)?;
        if length == 0 {
            return self
                .content_hash
                .take()
                .is_none_or(|hash| word(&mut packed) == Some(hash.finish_32()))
                .then_some(());
        }
        let bytes = packed.split_off(..(length & !STORED_BLOCK) as usize)?;
        if self.has_block_hashes && word(&mut packed)? != XxHash32::oneshot(0, bytes) {
            return None;
        }
        let filled = if length & STORED_BLOCK == 0 {
            lz4::block::decompress_to_buffer(bytes, Some(self.block.len() as i32), &mut self.block).ok()?
        } else {
            self.block.get_mut(..bytes.len())?.copy_from_slice(bytes);
            bytes.len()
        };
        if let Some(hash) = &mut self.content_hash {
            hash.write(&self.block[..filled]);
        }
        (self.packed, self.unread) = (Some(blocks.slice_ref(packed)), 0..filled);
        Some(())
    }
}

impl Read for Frame {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(packed) = self.packed.take_if(|_| self.unread.is_empty()) {
            self.next_block(packed).ok_or_else(|| io::Error::other("an lz4 block is damaged"))?;
        }
        let copied = (&self.block[self.unread.clone()]).read(out)?;
        self.unread.start += copied;
        Ok(copied)
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        SPARE_BLOCK.set(std::mem::take(&mut self.block));
    }
}
