//! Unpacks the next few deliveries on other threads, while the reader works on the one before.

use std::collections::VecDeque;
use std::sync::LazyLock;

use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

use crate::domain::error::{Code, Result};
use crate::kafka::batch::{self, Batch};
use crate::kafka::fetch::{Content, Delivery, Fetcher};

/// What one task aims to unpack, and the most that it does. A larger batch is left to the reader.
const PIECE_BYTES: usize = 512 << 10;
const LARGEST_PIECE: usize = 3 * PIECE_BYTES;
const PIECES_AHEAD: usize = 4;
/// Less than this is unpacked sooner than it is handed over.
const WORTH_A_TASK: usize = 64 << 10;

/// One thread a core for all streams. A task that a busy reader spawned on its own runtime would wait for that
/// reader's thread while another lay idle (tokio-rs/tokio#4941).
pub fn workers() -> &'static Runtime {
    static WORKERS: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread()
            .thread_name("unpack")
            .build()
            .expect("threads can be started at the start")
    });
    &WORKERS
}

pub struct Unpacker {
    pub fetcher: Fetcher,
    /// What is left of a delivery that is being cut into pieces.
    rest: Option<Delivery>,
    ahead: VecDeque<Piece>,
    /// Plain bytes for each packed one, in the last piece.
    growth: usize,
}

enum Piece {
    Waiting(Delivery),
    /// With its growth.
    Unpacking(AbortOnDropHandle<(Delivery, Option<usize>)>),
}

impl Unpacker {
    pub fn new(fetcher: Fetcher) -> Self {
        Self { fetcher, rest: None, ahead: VecDeque::new(), growth: 8 }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Delivery> {
        self.fetcher.flush();
        self.top_up();
        if self.ahead.is_empty() {
            self.rest = Some(self.fetcher.next().await?);
            self.top_up();
        }
        let unpacked = match self.ahead.front_mut() {
            Some(Piece::Unpacking(task)) => Some(task.await),
            _ => None,
        };
        let (delivery, growth) = match (self.ahead.pop_front(), unpacked) {
            (Some(Piece::Waiting(delivery)), _) => unpack(delivery),
            (_, Some(Ok(unpacked))) => unpacked,
            _ => {
                return Err(
                    Code::Internal.because("Unpacking a batch ended without a result. Please report this.")
                );
            }
        };
        self.growth = growth.unwrap_or(self.growth);
        self.top_up();
        Ok(delivery)
    }

    pub fn try_next(&mut self) -> Option<Result<Delivery>> {
        self.next().now_or_never()
    }

    /// Frees all that was fetched ahead.
    pub fn clear(&mut self) {
        (self.rest, self.ahead) = Default::default();
        while self.fetcher.try_next().is_some() {}
    }

    fn top_up(&mut self) {
        while self.ahead.len() < PIECES_AHEAD
            && let Some(mut delivery) = self.rest.take().or_else(|| self.fetcher.try_next())
        {
            let packed = self.cut(&mut delivery);
            self.ahead.push_back(
                match packed * self.growth >= WORTH_A_TASK && self.fetcher.is_current(delivery.ticket) {
                    true => {
                        Piece::Unpacking(AbortOnDropHandle::new(workers().spawn(async { unpack(delivery) })))
                    }
                    false => Piece::Waiting(delivery),
                },
            );
        }
    }

    /// Leaves one piece of `delivery`, and returns its packed size.
    fn cut(&mut self, delivery: &mut Delivery) -> usize {
        let Content::Batches(batches) = &mut delivery.content else { return 0 };
        let mut packed = 0;
        let last = batches.iter().position(|batch| {
            packed += batch.packed_bytes().unwrap_or(0);
            packed * self.growth >= PIECE_BYTES
        });
        if let Some(last) = last.filter(|last| last + 1 < batches.len()) {
            let (content, memory) = (Content::Batches(batches.split_off(last + 1)), delivery.memory.clone());
            let next = std::mem::replace(&mut delivery.next, batches[last].last_offset + 1);
            self.rest = Some(Delivery { content, memory, next, ..*delivery });
        }
        packed
    }
}

fn unpack(mut delivery: Delivery) -> (Delivery, Option<usize>) {
    let Content::Batches(batches) = &mut delivery.content else { return (delivery, None) };
    let packed: usize = batches.iter().filter_map(Batch::packed_bytes).sum();
    if packed == 0 {
        return (delivery, None);
    }
    let plain = batch::unpack(batches, LARGEST_PIECE);
    let has_fitted = batches.iter().all(|batch| batch.packed_bytes().is_none());
    (delivery, Some(if has_fitted { plain } else { 2 * LARGEST_PIECE }.div_ceil(packed).max(1)))
}
