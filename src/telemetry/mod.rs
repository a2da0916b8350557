//! What the service tells about itself.

pub mod counters;
pub mod logs;
pub mod metrics;
