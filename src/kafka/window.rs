//! How much a reader takes from each broker at a time. Brokers are fetched from side by side, and each gets one
//! fetch at a time, so memory asks for less where there are many, and speed for more where a fetch takes long.

use std::time::Duration;

const MIB: usize = 1 << 20;
/// From all brokers together, the most that a read with a wide window fetches and unpacks at once.
pub const WIDEST: usize = 12 * MIB;
/// What a read gets through while it waits a millisecond for the next fetch, with some to spare.
const BYTES_PER_MILLI: usize = 3 * MIB / 2;
/// Every fetch names every partition, and both sides go through them all.
const TIME_PER_PARTITION: Duration = Duration::from_micros(6);
const UNPACKED_AHEAD: usize = 5 * MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub fetch_bytes: usize,
    /// Of each fetch, this much is decompressed by the client's thread while the reader's encodes the one before.
    pub unpacked_ahead: usize,
}

impl Window {
    /// A probe wants one record of a batch or two, from many partitions.
    pub const PROBE: Self = Self { fetch_bytes: 4 * MIB, unpacked_ahead: 0 };

    /// Small fetches stay in the cache. Below half a MiB, too much of each is a batch that was cut short.
    pub fn near(brokers: usize) -> Self {
        let fetch_bytes = if brokers <= 1 { MIB } else { MIB / 2 };
        Self { fetch_bytes, unpacked_ahead: UNPACKED_AHEAD / rounded(brokers) }
    }

    /// `None` if `near` keeps a read busy, with this long a way and this many partitions to go through.
    pub fn wide(brokers: usize, partitions: usize, round_trip: Duration) -> Option<Self> {
        let wait = round_trip + TIME_PER_PARTITION * (partitions / brokers.max(1)) as u32;
        let in_flight = (wait.as_secs_f64() * 1000.0 * BYTES_PER_MILLI as f64) as usize;
        let (near, fetch_bytes) = (Self::near(brokers), in_flight.min(WIDEST) / rounded(brokers) / MIB * MIB);
        let unpacked_ahead = near.unpacked_ahead.min(WIDEST / rounded(brokers) - fetch_bytes);
        (fetch_bytes > near.fetch_bytes).then_some(Self { fetch_bytes, unpacked_ahead })
    }
}

/// A pooled reader serves only its own window, so there are few different ones.
fn rounded(brokers: usize) -> usize {
    brokers.next_power_of_two()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn distance_and_partitions_widen_fetches() {
        let fetch = |brokers, micros| {
            Window::wide(brokers, 6, Duration::from_micros(micros)).map(|it| it.fetch_bytes)
        };
        assert_eq!([300, 3000, 20_000].map(|micros| fetch(1, micros)), [None, Some(4 * MIB), Some(WIDEST)]);
        assert_eq!([3, 50].map(|brokers| fetch(brokers, 20_000)), [Some(3 * MIB), None]);
        assert_eq!(Window::wide(1, 1000, Duration::ZERO).map(|it| it.fetch_bytes), Some(9 * MIB));
    }

    proptest! {
        #![proptest_config(crate::domain::seeded(256))]
        #[test]
        fn all_brokers_together_stay_within_the_bounds(brokers in 1..200_usize, micros in 0..10_000_000_u64) {
            prop_assert!(Window::near(brokers).unpacked_ahead * brokers <= UNPACKED_AHEAD);
            let wide = Window::wide(brokers, 6, Duration::from_micros(micros));
            prop_assert!(wide.is_none_or(|window| (window.fetch_bytes + window.unpacked_ahead) * brokers <= WIDEST));
        }
    }
}
