//! The cost of a filter on one record, in bytes looked at or copied.
//!
//! CEL has no recursion, so every value comes from a variable or a literal, and every repetition from a loop.
//! Paying for each use of a variable and for each loop before it runs bounds both time and memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString};
use cel::common::value::Val;

/// What one value or one step costs, apart from its text.
pub const NODE: usize = 32;

const BASE: usize = 4 << 20;
const PER_RECORD_BYTE: usize = 64;
const MOST: usize = 64 << 20;

/// Shared with the functions that the expression calls, all on one thread.
#[derive(Clone, Default)]
pub struct Budget(Arc<AtomicI64>);

impl Budget {
    pub fn refill(&self, record_bytes: usize) {
        self.0.store((BASE + PER_RECORD_BYTE * record_bytes).min(MOST) as i64, Relaxed);
    }

    /// Whether there was enough.
    pub fn pay(&self, cost: usize) -> bool {
        let left = self.0.load(Relaxed).saturating_sub_unsigned(cost as u64);
        self.0.store(left, Relaxed);
        left >= 0
    }

    pub fn is_spent(&self) -> bool {
        self.0.load(Relaxed) < 0
    }
}

pub fn weight(value: &dyn Val) -> usize {
    NODE + if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len()
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.inner().len()
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| weight(&**item)).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, item)| weight(key.inner()) + weight(&**item)).sum()
    } else {
        value.downcast_ref::<CelOptional>().and_then(CelOptional::inner).map_or(0, weight)
    }
}
