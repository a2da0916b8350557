//! The rules of the product, free of I/O, async and clocks.

pub mod error;
pub mod format;
pub mod near;
pub mod partition;
pub mod record;
