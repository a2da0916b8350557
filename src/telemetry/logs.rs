//! Logs: one JSON object a line on stderr, with the fields of the event and of its spans side by side.

use std::fmt::{Debug, Result};

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormattedFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

/// The target of events that are logged at every level.
pub const AUDIT: &str = "kafspan::audit";

pub fn init(level: LevelFilter) {
    let lines = tracing_subscriber::fmt::layer()
        .fmt_fields(JsonFields::new())
        .event_format(JsonLine)
        .log_internal_errors(false)
        .with_writer(std::io::stderr);
    let filter = filter_fn(move |metadata| is_logged(metadata, level));
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(filter)).ok();
}

/// Libraries only warn: further down they print the bytes on the wire, credentials included.
fn is_logged(metadata: &Metadata, level: LevelFilter) -> bool {
    if ["kafspan", "librdkafka"].iter().any(|ours| metadata.target().starts_with(ours)) {
        // A warning needs its request's id at any level.
        metadata.is_span() || metadata.target() == AUDIT || *metadata.level() <= level
    } else {
        *metadata.level() <= level.min(LevelFilter::WARN)
    }
}

struct JsonLine;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for JsonLine {
    fn format_event(&self, context: &FmtContext<S, JsonFields>, mut out: Writer, event: &Event) -> Result {
        let mut fields = Fields(Map::new());
        for span in context.event_scope().into_iter().flat_map(|scope| scope.from_root()) {
            if let Some(text) = span.extensions().get::<FormattedFields<JsonFields>>() {
                fields.0.extend(serde_json::from_str::<Map<_, _>>(text).unwrap_or_default());
            }
        }
        event.record(&mut fields);
        let (now, level) = (jiff::Timestamp::now(), event.metadata().level());
        let message = fields.0.remove("message").unwrap_or_default();
        write!(out, r#"{{"timestamp":"{now:.3}","level":"{level}","message":{message}"#)?;
        for (name, value) in fields.0 {
            write!(out, ",{}:{value}", Value::from(name))?;
        }
        writeln!(out, "}}")
    }
}

struct Fields(Map<String, Value>);

impl Fields {
    fn put(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.put(field, format!("{value:?}"));
    }

    /// A field named `undo.json` is embedded as `undo`, rather than quoted.
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name().strip_suffix(".json") {
            Some(name) => {
                drop(self.0.insert(name.to_owned(), serde_json::from_str(value).unwrap_or_default()))
            }
            None => self.put(field, value),
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.put(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.put(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.put(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.put(field, value);
    }
}
