//! How far one partition has been read, and whether it is finished.
//!
//! The record at `end - 1` may never come: it can be a transaction marker, aborted or compacted away. So a
//! partition finishes on its position, which any later record or batch moves on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    position: i64,
    end: Option<i64>,
    leader_epoch: Option<i32>,
}

impl Cursor {
    /// Covers `from` up to, but not including, `end`; without an end it follows for ever.
    pub fn new(from: i64, end: Option<i64>) -> Self {
        Self { position: from, end, leader_epoch: None }
    }

    /// The leader epoch under which the log is known to have held the position, and a fixed end.
    pub fn leader_epoch(self) -> Option<i32> {
        self.leader_epoch
    }

    pub fn set_leader_epoch(&mut self, epoch: Option<i32>) {
        self.leader_epoch = epoch;
    }

    /// Every record below this has been taken, and none at or above it.
    pub fn position(self) -> i64 {
        self.position
    }

    pub fn end(self) -> Option<i64> {
        self.end
    }

    pub fn is_done(self) -> bool {
        self.end.is_some_and(|end| self.position >= end)
    }

    /// Whether offsets that are known to exist have yet to come.
    pub fn is_owed(self) -> bool {
        self.end.is_some_and(|end| self.position < end)
    }

    /// The offsets left, which is the most that records can be.
    pub fn remaining(self) -> Option<i64> {
        self.end.map(|end| (end - self.position).max(0))
    }

    /// Whether to take the record that the broker sent next. Once taken, advance past it.
    #[inline]
    pub fn admits(&mut self, offset: i64) -> bool {
        self.advance_to(offset);
        offset == self.position && !self.is_done()
    }

    /// There is no record left to take below `offset`.
    #[inline]
    pub fn advance_to(&mut self, offset: i64) {
        self.position = self.position.max(self.end.map_or(offset, |end| offset.min(end)));
    }

    /// Goes on from `offset` after the log has lost records, which can mean going back.
    pub fn jump_to(&mut self, offset: i64) {
        self.position = offset;
    }

    pub fn set_end(&mut self, end: i64) {
        self.end = Some(end);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Slot {
        Record,
        Marker,
        Aborted,
        Compacted,
    }

    enum Sent {
        Record(i64),
        EndOfLog(i64),
    }

    /// What a broker sends from `from` on: whole batches, so possibly some earlier records too.
    fn fetch(log: &[Slot], start: i64, stable: i64, from: i64) -> impl Iterator<Item = Sent> {
        let first = (from - from % 4).max(start);
        let records =
            (first..stable).filter(|&offset| log[offset as usize] == Slot::Record).map(Sent::Record);
        records.chain((from <= stable).then_some(Sent::EndOfLog(stable)))
    }

    fn slots() -> impl Strategy<Value = Vec<Slot>> {
        let slot = prop::sample::select(
            &[Slot::Record, Slot::Record, Slot::Marker, Slot::Aborted, Slot::Compacted][..],
        );
        prop::collection::vec(slot, 0..40)
    }

    proptest! {
        #![proptest_config(crate::domain::seeded(256))]

        #[test]
        fn takes_each_record_of_the_range_once_and_finishes_unless_a_transaction_is_open(
            log in slots(),
            places in any::<[prop::sample::Index; 4]>(),
            interruptions in prop::collection::vec(0..6_usize, 0..5),
        ) {
            let [start, stable, from, to] = places.map(|place| place.index(log.len() + 1) as i64);
            let (stable, from) = (stable.max(start), from.max(start));
            let (mut cursor, mut taken) = (Cursor::new(from, Some(to)), Vec::new());
            // Each interruption is a resume: a new cursor that knows only the position.
            for events in interruptions.into_iter().chain([usize::MAX]) {
                cursor = Cursor::new(cursor.position(), Some(to));
                for sent in fetch(&log, start, stable, cursor.position()).take(events) {
                    match sent {
                        Sent::Record(offset) if cursor.admits(offset) => {
                            taken.push(offset);
                            cursor.advance_to(offset + 1);
                        }
                        Sent::Record(_) => {}
                        Sent::EndOfLog(offset) => cursor.advance_to(offset),
                    }
                }
            }
            let readable: Vec<_> = (from..to.min(stable)).filter(|&at| log[at as usize] == Slot::Record).collect();
            prop_assert_eq!(taken, readable);
            prop_assert_eq!(cursor.is_done(), from >= to || to <= stable);
            prop_assert!(cursor.position() <= to.max(from));
        }
    }
}
