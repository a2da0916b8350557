//! What a process holds and has spent, from Linux's `/proc`.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub resident_mib: f64,
    /// The most since it started.
    pub peak_mib: f64,
    pub threads: usize,
    pub descriptors: usize,
    pub cpu: Duration,
}

impl Usage {
    pub fn of(process: u32) -> Result<Self> {
        let folder = format!("/proc/{process}");
        let status = fs::read_to_string(format!("{folder}/status"))?;
        let field = |name: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
            value
                .and_then(|value| value.parse::<usize>().ok())
                .with_context(|| format!("{folder} has no {name}"))
        };
        Ok(Self {
            resident_mib: field("VmRSS:")? as f64 / 1024.0,
            peak_mib: field("VmHWM:")? as f64 / 1024.0,
            threads: field("Threads:")?,
            descriptors: fs::read_dir(format!("{folder}/fd"))?.count(),
            cpu: user_and_system_time(&folder, 11)?,
        })
    }
}

/// The CPU time of all our children that have ended and were waited for.
pub fn cpu_of_children() -> Result<Duration> {
    user_and_system_time("/proc/self", 13)
}

/// Adds two neighbouring fields of `stat`, counted from after the name. They are in hundredths of a second.
fn user_and_system_time(folder: &str, first: usize) -> Result<Duration> {
    let stat = fs::read_to_string(format!("{folder}/stat"))?;
    let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(first).take(2);
    Ok(Duration::from_millis(10 * times.map(str::parse::<u64>).sum::<Result<u64, _>>()?))
}
