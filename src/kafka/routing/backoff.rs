//! The pause before trying again, for everything that does.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(10);
/// A broker that is back is found well within a look-up's patience.
const LONGEST: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    /// Counts a failure, and gives the pause after it.
    pub fn next(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        FIRST.saturating_mul(2_u32.saturating_pow(self.failures - 1)).min(LONGEST)
    }
}
