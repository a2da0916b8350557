//! `kafspan health`: a container's health check, for images with no shell and no curl.

use std::time::Duration;

use super::remote::Remote;
use crate::domain::error::{Code, Result};

const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
pub struct Health {
    /// Where the service listens
    #[arg(long, value_name = "ADDRESS", env = "KAFSPAN_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Its URL, where that is not plain HTTP on that address
    #[arg(long)]
    url: Option<String>,
}

impl Health {
    pub fn run(self) -> Result<()> {
        let address = self.listen.replacen("0.0.0.0:", "127.0.0.1:", 1).replacen("[::]:", "[::1]:", 1);
        let url = self.url.unwrap_or_else(|| format!("http://{address}"));
        let answer = Remote::new(&url, None, TIMEOUT)?.text("/healthz", &[]);
        answer.map(drop).map_err(|cause| Code::Internal.because(cause))
    }
}
