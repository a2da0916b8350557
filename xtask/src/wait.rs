//! Waiting on a condition.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// Asks `probe` until it gives a value. `what` completes "waiting for …".
pub fn until<T>(what: &str, limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(value) = probe() {
            return Ok(value);
        }
        if started.elapsed() > limit {
            bail!("gave up after {limit:?} waiting for {what}");
        }
        sleep((started.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}
