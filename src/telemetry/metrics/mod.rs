//! The page that Prometheus scrapes: Kafka's groups and topics as a caller may see them, and our own counters.

mod series;

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeGaugeValue, MetricEncoder, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use self::series::SERIES;
use super::counters::Counters;
use crate::auth::{Caller, Right};
use crate::domain::lag::{GroupSummary, PartitionLag, Sweep, SweptGroup, TopicLogs};

pub const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Debug)]
pub struct Scraped {
    /// The value of the `cluster` label. With one cluster there is no such label, as in kafka_exporter.
    pub label: Option<String>,
    /// `None` if Kafka could not be asked.
    pub sweep: Option<Arc<Sweep>>,
}

pub fn render(clusters: Vec<Scraped>, caller: Caller, counters: &Counters) -> String {
    let (mut registry, mut page) = (Registry::default(), String::new());
    counters.register(&mut registry);
    registry.register_collector(Box::new(Page { clusters, caller }));
    prometheus_text::encode(&mut page, &registry).expect("a String takes any text");
    page
}

#[derive(Debug)]
struct Page {
    clusters: Vec<Scraped>,
    caller: Caller,
}

/// One cluster, less what the caller may not see.
#[derive(Default)]
struct View<'a> {
    sweep: Option<&'a Sweep>,
    topics: Vec<&'a TopicLogs>,
    groups: Vec<&'a SweptGroup>,
    /// In the order of `groups`.
    summaries: Vec<GroupSummary>,
    /// A group's name with its rows on one topic.
    rows: Vec<(&'a str, &'a [PartitionLag])>,
}

impl<'a> View<'a> {
    fn of(sweep: &'a Sweep, caller: &'a Caller) -> Self {
        let sees = |topic: &str| caller.may_topic(Right::Lag, topic);
        let groups: Vec<_> =
            sweep.groups.iter().filter(|group| caller.may_group(Right::Lag, &group.about.name)).collect();
        let rows =
            groups.iter().flat_map(|&group| group.rows_on(sees).map(|rows| (&*group.about.name, rows)));
        Self {
            sweep: Some(sweep),
            topics: sweep.topics.iter().filter(|logs| sees(&logs.topic.name)).collect(),
            rows: rows.collect(),
            summaries: groups.iter().map(|group| group.summary(sees)).collect(),
            groups,
        }
    }
}

impl Collector for Page {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let sweeps = self.clusters.iter().map(|scraped| scraped.sweep.as_deref());
        let views: Vec<_> =
            sweeps.map(|sweep| sweep.map(|it| View::of(it, &self.caller)).unwrap_or_default()).collect();
        for (name, help, write) in SERIES {
            let encoder = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            let mut samples = Samples { encoder, cluster: None };
            for (scraped, view) in self.clusters.iter().zip(&views) {
                samples.cluster = scraped.label.as_deref().map(|label| ("cluster", label));
                write(view, &mut samples)?;
            }
        }
        Ok(())
    }
}

/// Writes the samples of one metric and one cluster.
struct Samples<'a> {
    encoder: MetricEncoder<'a>,
    cluster: Option<(&'static str, &'a str)>,
}

impl Samples<'_> {
    /// What is not known has no sample.
    fn put(&mut self, labels: &[(&str, &str)], value: Option<impl EncodeGaugeValue>) -> fmt::Result {
        let Some(value) = value else { return Ok(()) };
        self.encoder.encode_family(&(self.cluster.as_slice(), labels))?.encode_gauge(&value)
    }
}
