//! A librdkafka client, its queues and the events that come out of them.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int};
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::redact::{self, redacted};
use super::{ErrorCode, KafkaError, KafkaResult, c_string, millis, oauth, sys, text};
use crate::kafka::TOKEN_PROPERTIES;

/// Client properties by their librdkafka names. Any value may be a secret.
pub type Properties = BTreeMap<String, SecretString>;

/// Whether librdkafka takes this property. The reason never repeats the value.
pub fn check_property(name: &str, value: &str) -> Result<(), String> {
    Config::new().set(name, value).map_err(|error| error.reason)
}

struct Config(*mut sys::rd_kafka_conf_t);

impl Config {
    fn new() -> Self {
        // SAFETY: takes no arguments.
        Self(unsafe { sys::rd_kafka_conf_new() })
    }

    fn set(&mut self, name: &str, value: &str) -> KafkaResult<()> {
        let (c_name, c_value) = (c_string(name)?, c_string(value)?);
        // The library's own message quotes the value, so it is not asked for.
        let mut unused = [0 as c_char; 1];
        // SAFETY: the strings are copied, and the buffer's length is given.
        let result = unsafe {
            sys::rd_kafka_conf_set(self.0, c_name.as_ptr(), c_value.as_ptr(), unused.as_mut_ptr(), 1)
        };
        let reason = match result {
            sys::rd_kafka_conf_res_t::RD_KAFKA_CONF_OK => return Ok(()),
            sys::rd_kafka_conf_res_t::RD_KAFKA_CONF_UNKNOWN => format!("`{name}` is no librdkafka property"),
            sys::rd_kafka_conf_res_t::RD_KAFKA_CONF_INVALID => {
                format!("librdkafka refuses the value of `{name}`")
            }
        };
        Err(KafkaError::new(ErrorCode::InvalidArgument, reason))
    }
}

impl Drop for Config {
    fn drop(&mut self) {
        // SAFETY: owned, since no client took it.
        unsafe { sys::rd_kafka_conf_destroy(self.0) }
    }
}

pub(super) struct Client(*mut sys::rd_kafka_t);

// SAFETY: librdkafka's client API is thread-safe.
unsafe impl Send for Client {}
// SAFETY: as above.
unsafe impl Sync for Client {}

impl Client {
    /// `events` are those that the owner will poll for. With none, the client needs no polling while idle.
    pub fn new(kind: sys::rd_kafka_type_t, properties: &Properties, events: c_int) -> KafkaResult<Arc<Self>> {
        Self::prepared(kind, properties, events, |_| {})
    }

    /// `prepare` gets the live configuration first.
    pub fn prepared(
        kind: sys::rd_kafka_type_t,
        properties: &Properties,
        events: c_int,
        prepare: impl FnOnce(*mut sys::rd_kafka_conf_t),
    ) -> KafkaResult<Arc<Self>> {
        let mut config = Config::new();
        for (name, value) in properties {
            redact::remember(name, value.expose_secret());
            if !TOKEN_PROPERTIES.contains(&name.as_str()) {
                config.set(name, value.expose_secret())?;
            }
        }
        prepare(config.0);
        let mut reason = [0 as c_char; 512];
        // SAFETY: the client takes the configuration only when it is made; the buffer's length is given.
        unsafe {
            sys::rd_kafka_conf_set_log_cb(config.0, Some(log));
            sys::rd_kafka_conf_set_events(config.0, events);
            oauth::prepare(config.0, properties);
            let client = sys::rd_kafka_new(kind, config.0, reason.as_mut_ptr(), reason.len());
            if client.is_null() {
                return Err(KafkaError::new(ErrorCode::InvalidArgument, text(reason.as_ptr())));
            }
            std::mem::forget(config);
            let client = Arc::new(Self(client));
            oauth::start(client.ptr(), properties)?;
            Ok(client)
        }
    }

    pub fn ptr(&self) -> *mut sys::rd_kafka_t {
        self.0
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Destroying joins the client's threads, which can take long when a broker is frozen.
        let address = self.0.expose_provenance();
        let destroy = move || {
            let client = std::ptr::with_exposed_provenance_mut(address);
            // SAFETY: every queue, topic and event held this client, so all of them are gone.
            unsafe { sys::rd_kafka_destroy_flags(client, sys::RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE) }
        };
        if let Err(error) = std::thread::Builder::new().name("kafka-close".into()).spawn(destroy) {
            tracing::warn!(%error, "a Kafka client could not be closed");
        }
    }
}

/// Every pooled client reports each lost connection, so these lines are debug; outages are logged once, above.
unsafe extern "C" fn log(
    _: *const sys::rd_kafka_t,
    level: c_int,
    facility: *const c_char,
    line: *const c_char,
) {
    // SAFETY: librdkafka passes two C strings.
    let (facility, line) = unsafe { (text(facility), redacted(text(line))) };
    tracing::debug!(target: "librdkafka", syslog_level = level, facility, "{line}");
}

pub(super) struct Queue {
    queue: *mut sys::rd_kafka_queue_t,
    pub client: Arc<Client>,
}

// SAFETY: queues have their own lock.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Queue {
    /// # Safety
    /// `open` returns a new reference to a queue of the client.
    pub unsafe fn open(
        client: Arc<Client>,
        open: unsafe extern "C" fn(*mut sys::rd_kafka_t) -> *mut sys::rd_kafka_queue_t,
    ) -> Self {
        // SAFETY: the caller's promise.
        Self { queue: unsafe { open(client.ptr()) }, client }
    }

    pub fn ptr(&self) -> *mut sys::rd_kafka_queue_t {
        self.queue
    }

    pub fn poll(&self, timeout: Duration) -> Option<Event> {
        // SAFETY: the queue is live, and the event is ours.
        let event = unsafe { sys::rd_kafka_queue_poll(self.queue, millis(timeout)) };
        (!event.is_null()).then(|| Event { event, _client: self.client.clone() })
    }

    /// Makes the current or the next `poll` return at once.
    pub fn wake(&self) {
        // SAFETY: the queue is live.
        unsafe { sys::rd_kafka_queue_yield(self.queue) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: owned.
        unsafe { sys::rd_kafka_queue_destroy(self.queue) }
    }
}

pub(super) struct Event {
    event: *mut sys::rd_kafka_event_t,
    _client: Arc<Client>,
}

// SAFETY: an event that has left its queue belongs to its holder alone.
unsafe impl Send for Event {}

impl Event {
    pub fn ptr(&self) -> *mut sys::rd_kafka_event_t {
        self.event
    }

    pub fn kind(&self) -> c_int {
        // SAFETY: the event is live.
        unsafe { sys::rd_kafka_event_type(self.event) }
    }

    pub fn check(&self) -> KafkaResult<()> {
        // SAFETY: the event is live.
        unsafe {
            KafkaError::check(sys::rd_kafka_event_error(self.event)).map_err(|error| {
                KafkaError::new(error.code, text(sys::rd_kafka_event_error_string(self.event)))
            })
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: owned.
        unsafe { sys::rd_kafka_event_destroy(self.event) }
    }
}
