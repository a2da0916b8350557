//! A scrape. It answers even when Kafka does not, with Kafka's samples left out.

use std::sync::Arc;

use futures_util::future::join_all;

use super::Service;
use crate::auth::{Caller, Right};
use crate::domain::error::{Code, Result};
use crate::telemetry::metrics::{Scraped, render};

impl Service {
    /// Covers every cluster, unless one is named.
    pub async fn metrics(self: Arc<Self>, caller: Caller, cluster: Option<&str>) -> Result<String> {
        caller.require(Right::Lag)?;
        let monitors = match cluster {
            Some(_) => std::slice::from_ref(self.monitor(cluster)?),
            None => &self.monitors,
        };
        let scraped = join_all(monitors.iter().map(|monitor| async {
            let cluster = monitor.cluster.name();
            let sweep = monitor.scrape(&self.settings.metrics).await;
            Scraped {
                label: (self.monitors.len() > 1).then(|| cluster.to_owned()),
                sweep: sweep.inspect_err(|error| tracing::warn!(cluster, %error, "a sweep failed")).ok(),
            }
        }));
        let scraped = scraped.await;
        let page = tokio::task::spawn_blocking(move || render(scraped, caller, &self.counters));
        page.await.map_err(|panic| Code::Internal.because(panic.to_string()))
    }
}
