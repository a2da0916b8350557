//! How much to ask a broker for, from what its answers have shown.

use std::time::Duration;

use super::budget::Memory;
use crate::kafka::batch::PREFIX_BYTES;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// Nothing is known yet, and the reader may want one record. Over 5 Mbit/s this takes under half a second.
pub const FIRST_BYTES: usize = 256 * KIB;
pub const LEAST_BYTES: usize = 32 * KIB;
/// Small enough to stay in the cache, and large enough that little of it is a batch that was cut short.
const NEAR_BYTES: usize = 2 * MIB;
const WIDEST_BYTES: usize = 8 * MIB;
/// What one stream holds, in flight and queued, if the budget allows: at least, and at most.
const NEAR_WINDOW: usize = 8 * MIB;
const WIDEST_WINDOW: usize = 24 * MIB;
/// On a thin link a fetch is kept to this long, so that records flow and a cut costs little.
const LONGEST_TRANSFER: Duration = Duration::from_millis(250);
/// About what a stream gets through, in bytes a second. Fetching faster gains nothing.
const READER_RATE: f64 = 1.2e9;
/// The window grows by this many bytes for each that the reader has taken.
const GROWTH: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// From sending the request to the answer's first byte.
    pub latency: Duration,
    /// From its first byte to its last.
    pub transfer: Duration,
}

/// The way to one broker.
#[derive(Debug)]
pub struct Link {
    bytes: usize,
    /// The least so far: the distance, without the load of the moment.
    latency: Option<Duration>,
}

impl Link {
    pub fn new(first_bytes: usize) -> Self {
        Self { bytes: first_bytes, latency: None }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Sizes the next fetch so that the link carries bytes for longer than it waits for them.
    pub fn measure(&mut self, bytes: usize, timing: Timing) {
        // A small answer says nothing about the rate.
        if bytes < LEAST_BYTES / 2 {
            return;
        }
        let latency = self.latency.map_or(timing.latency, |least| least.min(timing.latency));
        let rate = bytes as f64 / timing.transfer.as_secs_f64().max(1e-6);
        let to_hide_latency = (2.0 * rate).min(READER_RATE) * latency.as_secs_f64();
        let near = (rate * LONGEST_TRANSFER.as_secs_f64()).min(NEAR_BYTES as f64);
        self.bytes =
            (to_hide_latency.max(near) as usize).clamp(LEAST_BYTES, WIDEST_BYTES).min(GROWTH * self.bytes);
        self.latency = Some(latency);
    }

    /// After a quota or a broken connection.
    pub fn shrink(&mut self) {
        self.bytes = (self.bytes / 2).max(LEAST_BYTES);
    }
}

/// What a stream may hold now: two fetches in flight and one being read, on each link that is wider than a near
/// one. It opens only as the reader takes records, so one that stops early has not been sent much.
pub fn window<'a>(
    links: impl Iterator<Item = &'a Link>,
    first_bytes: usize,
    shape: &Shape,
    memory: Memory,
) -> usize {
    let (count, wide) = links.fold((0, 0), |(count, wide), link| {
        (count + 1, wide + if link.bytes > NEAR_BYTES { link.bytes } else { 0 })
    });
    let opened = (count * first_bytes).saturating_add(memory.released.saturating_mul(GROWTH));
    (3 * wide.max(shape.largest_batch)).clamp(NEAR_WINDOW, WIDEST_WINDOW).min(opened).min(memory.most)
}

/// A batch that is cut short is fetched again. So where they are large, a fetch is for a whole number of the next
/// one's length, and for the start of the batch after them.
pub fn in_whole_batches(bytes: usize, next_batch: Option<usize>) -> usize {
    let large = next_batch.filter(|&length| length > bytes / 8);
    large.map_or(bytes, |length| (bytes / length).max(1) * length + PREFIX_BYTES)
}

/// What a stream's batches have been like, to tell how many bytes a range is.
#[derive(Debug, Default)]
pub struct Shape {
    bytes_per_offset: Option<f64>,
    largest_batch: usize,
}

impl Shape {
    pub fn measure(&mut self, bytes: usize, offsets: i64, largest_batch: usize) {
        // Forgets an outlier over some dozens of answers.
        self.largest_batch = largest_batch.max(self.largest_batch - self.largest_batch / 16);
        if offsets > 0 {
            let now = bytes as f64 / offsets as f64;
            self.bytes_per_offset = Some(self.bytes_per_offset.map_or(now, |before| (before + now) / 2.0));
        }
    }

    /// With some to spare, and a batch more, since the range may begin and end within one.
    pub fn bytes_of(&self, offsets: i64) -> Option<usize> {
        Some(((self.bytes_per_offset? * offsets as f64 * 1.25) as usize).saturating_add(self.largest_batch))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(latency_ms: f64, bytes_per_second: f64) -> usize {
        let mut link = Link::new(FIRST_BYTES);
        for _ in 0..10 {
            let (latency, transfer) = (latency_ms / 1000.0, link.bytes as f64 / bytes_per_second);
            let [latency, transfer] = [latency, transfer].map(Duration::from_secs_f64);
            link.measure(link.bytes, Timing { latency, transfer });
        }
        link.bytes / KIB
    }

    #[test]
    fn distance_widens_fetches_and_a_thin_link_narrows_them() {
        assert_eq!([settled(0.3, 3e9), settled(3.0, 3e9), settled(20.0, 3e9)], [2048, 3515, 8192]);
        assert_eq!([settled(30.0, 625e3), settled(30.0, 1e4)], [152, 32]);
    }
}
