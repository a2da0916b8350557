//! A client that fetches named partitions without any group, so that it cannot disturb one.

use std::ffi::c_void;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::client::{Client, Properties, Queue};
use super::{KafkaError, KafkaResult, c_string, carrier, layout, millis, slice, sys};

pub struct Consumer {
    queue: Queue,
}

/// A topic as one client knows it. Dropping it stops its partitions.
pub struct TopicHandle {
    topic: *mut sys::rd_kafka_topic_t,
    started: std::collections::HashSet<i32>,
    client: Arc<Client>,
}

// SAFETY: librdkafka's topic API is thread-safe.
unsafe impl Send for TopicHandle {}

/// A batch, a lone record, or news about a partition. It borrows the library's buffer.
pub struct Fetched<'a>(&'a sys::rd_kafka_message_t, *const sys::rd_kafka_message_t);

impl Consumer {
    /// The client's own threads decompress up to `allowance` bytes of each fetch. Needs `check.crcs`.
    pub fn new(properties: &Properties, allowance: usize) -> KafkaResult<Self> {
        // SAFETY: the configuration is live.
        let carriers = |config| unsafe { carrier::enable(config, allowance) };
        let client = Client::prepared(sys::rd_kafka_type_t::RD_KAFKA_CONSUMER, properties, 0, carriers)?;
        // SAFETY: the function returns a new queue. It gets only what `start` sends to it: the callback
        // that `drain` uses aborts on any other kind of event.
        Ok(Self { queue: unsafe { Queue::open(client, sys::rd_kafka_queue_new) } })
    }

    pub fn topic(&self, name: &str) -> KafkaResult<TopicHandle> {
        TopicHandle::new(&self.queue.client, name)
    }

    pub fn start(&self, topic: &mut TopicHandle, partition: i32, offset: i64) -> KafkaResult<()> {
        assert!(Arc::ptr_eq(&topic.client, &self.queue.client), "the topic is another client's");
        // A negative offset would be taken for "the end" or "the stored offset".
        assert!(offset >= 0, "offset {offset} names no place in a log");
        topic.stop(partition);
        // SAFETY: both handles are live and of one client.
        if unsafe { sys::rd_kafka_consume_start_queue(topic.topic, partition, offset, self.queue.ptr()) } != 0
        {
            return Err(KafkaError::last());
        }
        topic.started.insert(partition);
        Ok(())
    }

    /// Waits up to `timeout`, then visits all that is queued, taken under one lock. After a break the rest
    /// goes back to the queue. Returns the number of entries, transaction markers included.
    pub fn drain<F: FnMut(Fetched<'_>) -> ControlFlow<()>>(&self, timeout: Duration, visit: F) -> usize {
        struct Visitor<F> {
            visit: F,
            client: *mut sys::rd_kafka_t,
            panic: Option<Box<dyn std::any::Any + Send>>,
        }
        unsafe extern "C" fn call<F: FnMut(Fetched<'_>) -> ControlFlow<()>>(
            message: *mut sys::rd_kafka_message_t,
            visitor: *mut c_void,
        ) {
            // SAFETY: `drain` passes its visitor, and the message is live during this call.
            let (visitor, fetched) =
                unsafe { (&mut *visitor.cast::<Visitor<F>>(), Fetched(&*message, message)) };
            // Unwinding into C would abort the whole service for the sake of one stream.
            match catch_unwind(AssertUnwindSafe(|| (visitor.visit)(fetched))) {
                Ok(ControlFlow::Continue(())) => return,
                Ok(ControlFlow::Break(())) => {}
                Err(panic) => visitor.panic = Some(panic),
            }
            // SAFETY: only sets a thread-local flag.
            unsafe { sys::rd_kafka_yield(visitor.client) }
        }
        let mut visitor = Visitor { visit, client: self.queue.client.ptr(), panic: None };
        // SAFETY: the visitor outlives the call, which runs on this thread.
        let served = unsafe {
            let visitor = (&raw mut visitor).cast();
            sys::rd_kafka_consume_callback_queue(self.queue.ptr(), millis(timeout), Some(call::<F>), visitor)
        };
        if let Some(panic) = visitor.panic {
            resume_unwind(panic);
        }
        served.max(0) as usize
    }
}

impl TopicHandle {
    pub(super) fn new(client: &Arc<Client>, name: &str) -> KafkaResult<Self> {
        let name = c_string(name)?;
        // SAFETY: the name is copied; null stands for the client's own topic settings.
        let topic = unsafe { sys::rd_kafka_topic_new(client.ptr(), name.as_ptr(), std::ptr::null_mut()) };
        if topic.is_null() {
            return Err(KafkaError::last());
        }
        Ok(Self { topic, started: Default::default(), client: client.clone() })
    }

    pub(super) fn ptr(&self) -> *mut sys::rd_kafka_topic_t {
        self.topic
    }

    /// Blocks while the client asks for the topic's metadata. Left alone, it would wait up to a second to ask.
    pub fn refresh(&self, timeout: Duration) -> KafkaResult<()> {
        let check = |topic: &sys::rd_kafka_metadata_topic| KafkaError::check(topic.err);
        self.client.metadata(Some(self), timeout, check)?.into_iter().collect()
    }

    /// `None` until the client has the topic's metadata, and on a cluster without topic ids.
    pub fn id(&self) -> Option<String> {
        // SAFETY: the handle is live and came from `rd_kafka_topic_new`.
        unsafe { layout::current_topic_id(self.topic) }
    }

    /// Stops fetching, and outdates what is queued. Waits for the client's own thread, never for a broker.
    pub fn stop(&mut self, partition: i32) {
        if self.started.remove(&partition) {
            // SAFETY: the handle is live. The call fails only for a partition that is gone, and so stopped.
            unsafe { sys::rd_kafka_consume_stop(self.topic, partition) };
        }
    }

    pub fn stop_all(&mut self) {
        for partition in self.started.clone() {
            self.stop(partition);
        }
    }
}

impl Drop for TopicHandle {
    fn drop(&mut self) {
        self.stop_all();
        // SAFETY: owned.
        unsafe { sys::rd_kafka_topic_destroy(self.topic) }
    }
}

impl<'a> Fetched<'a> {
    pub fn is_of(&self, topic: &TopicHandle) -> bool {
        self.0.rkt == topic.topic
    }

    pub fn partition(&self) -> i32 {
        self.0.partition
    }

    /// A record's offset, or a batch's last; with an error, the offset that the client was fetching.
    pub fn offset(&self) -> i64 {
        self.0.offset
    }

    pub fn error(&self) -> Option<KafkaError> {
        let reason = || String::from_utf8_lossy(self.value().unwrap_or_default());
        self.is_error().then(|| KafkaError::new(self.0.err.into(), reason()))
    }

    fn is_error(&self) -> bool {
        self.0.err != sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR
    }

    pub fn key(&self) -> Option<&'a [u8]> {
        // SAFETY: the bytes live as long as the message.
        unsafe { slice(self.0.key.cast(), self.0.key_len) }
    }

    pub fn value(&self) -> Option<&'a [u8]> {
        // SAFETY: the bytes live as long as the message.
        unsafe { slice(self.0.payload.cast(), self.0.len) }
    }

    /// The batch, if this is one.
    pub fn batch(&self) -> Option<&'a [u8]> {
        self.value().filter(|_| self.key() == Some(&*carrier::TAG))
    }

    /// Only records without headers come alone, so one that has some means that carriers are not in force.
    pub fn has_headers(&self) -> bool {
        let mut headers = std::ptr::null_mut();
        // SAFETY: the message is live, and owns the headers.
        KafkaError::check(unsafe { sys::rd_kafka_message_headers(self.1, &mut headers) }).is_ok()
    }

    pub fn timestamp(&self) -> Option<i64> {
        let none = sys::rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
        let mut kind = none;
        // SAFETY: the message is live.
        let stamp = unsafe { sys::rd_kafka_message_timestamp(self.1, &mut kind) };
        // The oldest format has no stamp, which the library gives as 0.
        (kind != none && stamp >= 0).then_some(stamp)
    }
}
