//! Memory for what is being fetched, or has been and is not yet read.
//!
//! Each stream may hold a little without asking, so that none ever waits for another. Wide fetches draw on one
//! budget that all share. A fetch that only waits for new records holds nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::Notify;

const OWN_BYTES: usize = 4 << 20;
const SHARED_BYTES: usize = 56 << 20;

/// What all streams hold beyond their own.
#[derive(Default)]
pub struct Budget(AtomicUsize);

/// One stream's holdings.
pub struct Account {
    budget: Arc<Budget>,
    held: AtomicUsize,
    released: AtomicUsize,
    pub on_release: Notify,
}

/// An account at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub held: usize,
    /// What the budget lets it hold now.
    pub most: usize,
    /// All that it has read and given back so far.
    pub released: usize,
}

pub struct Reservation {
    account: Arc<Account>,
    bytes: usize,
}

impl Account {
    pub fn new(budget: Arc<Budget>) -> Arc<Self> {
        Arc::new(Self { budget, held: 0.into(), released: 0.into(), on_release: Notify::new() })
    }

    pub fn memory(&self) -> Memory {
        let (held, free) =
            (self.held.load(Relaxed), SHARED_BYTES.saturating_sub(self.budget.0.load(Relaxed)));
        // Half of what is free, so that the first few streams leave some for the next.
        let most = OWN_BYTES + (held.saturating_sub(OWN_BYTES) + free) / 2;
        Memory { held, most, released: self.released.load(Relaxed) }
    }

    /// Never refuses: a broker sends its first batch whole, whatever was asked for.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Reservation {
        let mut reservation = Reservation { account: self.clone(), bytes: 0 };
        reservation.resize(bytes);
        reservation
    }
}

impl Reservation {
    pub fn resize(&mut self, bytes: usize) {
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        let before = self.account.held.fetch_add(change, Relaxed);
        let [before, after] =
            [before, before.wrapping_add(change)].map(|held| held.saturating_sub(OWN_BYTES));
        self.account.budget.0.fetch_add(after.wrapping_sub(before), Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.account.released.fetch_add(self.bytes, Relaxed);
        self.resize(0);
        self.account.on_release.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_share_the_budget_keep_their_own_and_give_all_back() {
        let budget = Arc::<Budget>::default();
        let accounts = [(); 20].map(|()| Account::new(budget.clone()));
        let held = accounts.each_ref().map(|account| account.reserve(account.memory().most));
        assert!(held.iter().all(|it| it.bytes >= OWN_BYTES) && held[1].bytes > 2 * OWN_BYTES);
        assert!(held.iter().map(|it| it.bytes).sum::<usize>() <= SHARED_BYTES + 20 * OWN_BYTES);
        drop(held);
        assert_eq!(budget.0.load(Relaxed), 0);
    }
}
