//! A client whose requests are futures: one thread hands each answer to whoever waits for it.

use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;

use super::client::{Client, Event, Properties, Queue};
use super::{ErrorCode, KafkaError, KafkaResult, millis, sys};

const IDLE_POLL: Duration = Duration::from_secs(60);
/// The longest request timeout that librdkafka takes.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

pub struct Admin(Arc<Shared>);

struct Shared {
    queue: Queue,
    waiting: Mutex<HashMap<usize, oneshot::Sender<KafkaResult<Option<Event>>>>>,
    next_ticket: AtomicUsize,
    last_failure: Mutex<Option<KafkaError>>,
    closed: AtomicBool,
}

/// Marks a request, so that its answer finds the way back.
pub(super) struct Ticket {
    pub id: *mut c_void,
    answer: oneshot::Receiver<KafkaResult<Option<Event>>>,
}

impl Admin {
    pub fn consumer(properties: &Properties) -> KafkaResult<Self> {
        Self::new(sys::rd_kafka_type_t::RD_KAFKA_CONSUMER, properties)
    }

    pub fn producer(properties: &Properties) -> KafkaResult<Self> {
        Self::new(sys::rd_kafka_type_t::RD_KAFKA_PRODUCER, properties)
    }

    fn new(kind: sys::rd_kafka_type_t, properties: &Properties) -> KafkaResult<Self> {
        let client = Client::new(kind, properties, sys::RD_KAFKA_EVENT_ERROR | sys::RD_KAFKA_EVENT_DR)?;
        let shared = Arc::new(Shared {
            // SAFETY: the function returns a new reference.
            queue: unsafe { Queue::open(client, sys::rd_kafka_queue_get_main) },
            waiting: Mutex::default(),
            next_ticket: AtomicUsize::new(1),
            last_failure: Mutex::default(),
            closed: AtomicBool::new(false),
        });
        let dispatcher = shared.clone();
        std::thread::Builder::new()
            .name("kafka-admin".into())
            .spawn(move || dispatcher.dispatch())
            .map_err(|error| KafkaError::new(ErrorCode::CriticalSystemResource, error.to_string()))?;
        Ok(Self(shared))
    }

    /// Why a connection last failed.
    pub fn last_failure(&self) -> Option<KafkaError> {
        self.0.last_failure.lock().unwrap().clone()
    }

    pub(super) fn client(&self) -> &Arc<Client> {
        &self.0.queue.client
    }

    pub(super) fn ticket(&self) -> Ticket {
        let id = self.0.next_ticket.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = oneshot::channel();
        self.0.waiting.lock().unwrap().insert(id, sender);
        Ticket { id: std::ptr::without_provenance_mut(id), answer }
    }

    /// Answers a ticket whose request could not be sent.
    pub(super) fn refuse(&self, ticket: &Ticket, error: KafkaError) {
        self.0.answer(ticket.id, Err(error));
    }

    /// Sends one admin request now, to `broker` if one is named. `send` gets the client, options and queue.
    pub(super) fn request<F>(
        &self,
        operation: sys::rd_kafka_admin_op_t,
        broker: Option<i32>,
        timeout: Duration,
        send: F,
    ) -> impl Future<Output = KafkaResult<Event>> + Send + use<F>
    where
        F: FnOnce(
            *mut sys::rd_kafka_t,
            *mut sys::rd_kafka_AdminOptions_t,
            *mut sys::rd_kafka_queue_t,
        ) -> KafkaResult<()>,
    {
        let ticket = self.ticket();
        let mut unused = [0 as c_char; 1];
        // SAFETY: the options are live until they are destroyed here; a request copies them.
        unsafe {
            let options = sys::rd_kafka_AdminOptions_new(self.client().ptr(), operation);
            let timeout = millis(timeout.min(LONGEST_TIMEOUT));
            sys::rd_kafka_AdminOptions_set_opaque(options, ticket.id);
            sys::rd_kafka_AdminOptions_set_request_timeout(options, timeout, unused.as_mut_ptr(), 1);
            if let Some(broker) = broker {
                sys::rd_kafka_AdminOptions_set_broker(options, broker, unused.as_mut_ptr(), 1);
            }
            if let Err(error) = send(self.client().ptr(), options, self.0.queue.ptr()) {
                self.refuse(&ticket, error);
            }
            sys::rd_kafka_AdminOptions_destroy(options);
        }
        let answer = ticket.answer();
        async move { answer.await?.ok_or_else(|| KafkaError::new(ErrorCode::Fail, "an answer without content")) }
    }
}

impl Ticket {
    pub fn answer(self) -> impl Future<Output = KafkaResult<Option<Event>>> + Send {
        let answer = self.answer;
        async move {
            answer.await.unwrap_or_else(|_| Err(KafkaError::new(ErrorCode::BrokerDestroy, "client closed")))
        }
    }
}

impl Drop for Admin {
    fn drop(&mut self) {
        self.0.closed.store(true, Ordering::Release);
        self.0.queue.wake();
    }
}

impl Shared {
    /// Outlives the `Admin` until every request has been answered or has timed out: librdkafka does not
    /// take well to being destroyed with admin requests under way.
    fn dispatch(&self) {
        while !(self.closed.load(Ordering::Acquire) && self.waiting.lock().unwrap().is_empty()) {
            let Some(event) = self.queue.poll(IDLE_POLL) else { continue };
            match event.kind() {
                sys::RD_KAFKA_EVENT_ERROR => self.note_failure(&event),
                // SAFETY: the messages live as long as the event.
                sys::RD_KAFKA_EVENT_DR => unsafe {
                    while let Some(message) = sys::rd_kafka_event_message_next(event.ptr()).as_ref() {
                        self.answer(message._private, KafkaError::check(message.err).map(|()| None));
                    }
                },
                _ => {
                    // SAFETY: the event is live.
                    let ticket = unsafe { sys::rd_kafka_event_opaque(event.ptr()) };
                    self.answer(ticket, event.check().map(|()| Some(event)));
                }
            }
        }
    }

    fn note_failure(&self, event: &Event) {
        // "All brokers down" follows every failure and says less than the failure did.
        if let Some(error) = event.check().err().filter(|error| error.code != ErrorCode::AllBrokersDown) {
            *self.last_failure.lock().unwrap() = Some(error);
        }
    }

    fn answer(&self, ticket: *mut c_void, answer: KafkaResult<Option<Event>>) {
        let waiter = self.waiting.lock().unwrap().remove(&ticket.addr());
        if let Some(waiter) = waiter {
            // Nobody listens once a look-up has been given up.
            let _ = waiter.send(answer);
        }
    }
}
