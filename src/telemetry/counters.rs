//! The service's own figures. Every label value is one of ours, never a caller's text.

use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;

use crate::domain::error::Code;
use crate::domain::job::Job;

type By<const LABELS: usize, M> = Family<[(&'static str, String); LABELS], M>;

#[derive(Default)]
pub struct Counters {
    requests: By<3, Counter>,
    errors: By<1, Counter>,
    reads: By<1, Counter>,
    open_streams: By<1, Gauge>,
    recorders_up: By<1, Gauge>,
    records: Counter,
    bytes: Counter,
}

impl Counters {
    /// `route` is the path's template.
    pub fn request_answered(&self, method: &str, route: &str, status: u16, failure: Option<Code>) {
        let labels =
            [("method", method.to_owned()), ("route", route.to_owned()), ("status", status.to_string())];
        self.requests.get_or_create(&labels).inc();
        self.failed(failure);
    }

    pub fn stream_ended(&self, job: &Job, failure: Option<Code>) {
        self.reads.get_or_create(&[("state", job.state.to_string())]).inc();
        self.failed(failure);
    }

    pub fn open_streams(&self, endless: bool) -> Gauge {
        self.open_streams.get_or_create_owned(&[("kind", if endless { "follow" } else { "read" }.to_owned())])
    }

    pub fn recorder_up(&self, cluster: &str) -> Gauge {
        self.recorders_up.get_or_create_owned(&[("cluster", cluster.to_owned())])
    }

    /// The counters of records and of bytes, for a stream to add to as it goes.
    pub fn traffic(&self) -> (Counter, Counter) {
        (self.records.clone(), self.bytes.clone())
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("kafspan_requests", "HTTP requests answered", self.requests.clone());
        registry.register(
            "kafspan_errors",
            "Failed requests and streams, by error code",
            self.errors.clone(),
        );
        registry.register(
            "kafspan_reads",
            "Streams that have ended, by their job's state",
            self.reads.clone(),
        );
        registry.register("kafspan_open_streams", "Streams under way", self.open_streams.clone());
        registry.register(
            "kafspan_recorder_up",
            "Whether the history is being recorded",
            self.recorders_up.clone(),
        );
        registry.register("kafspan_records", "Records that streams have matched", self.records.clone());
        registry.register(
            "kafspan_sent_bytes",
            "Bytes that streams have sent, before compression",
            self.bytes.clone(),
        );
    }

    fn failed(&self, failure: Option<Code>) {
        if let Some(code) = failure {
            self.errors.get_or_create(&[("code", code.to_string())]).inc();
        }
    }
}
