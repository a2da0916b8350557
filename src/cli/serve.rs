//! `kafspan serve`.

use crate::config::{Settings, Sources};
use crate::domain::error::Result;
use crate::telemetry::logs;

pub fn run(sources: &Sources) -> Result<()> {
    let settings = Settings::new(sources)?;
    logs::init(settings.log_level);
    for warning in &settings.warnings {
        tracing::warn!("{warning}");
    }
    crate::http::serve(settings)
}
