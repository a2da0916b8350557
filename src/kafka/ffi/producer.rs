//! Writing one record and waiting for the broker to have it.

use super::{Admin, KafkaError, KafkaResult, TopicHandle, sys};

impl Admin {
    /// Queues a record for partition 0 now; the future gives the outcome. Needs `Admin::producer`.
    pub fn produce(
        &self,
        topic: &str,
        key: &[u8],
        value: Option<&[u8]>,
    ) -> impl Future<Output = KafkaResult<()>> + Send + use<> {
        let ticket = self.ticket();
        let queued = TopicHandle::new(self.client(), topic).and_then(|topic| {
            let (value, length) = value.map_or((std::ptr::null(), 0), |value| (value.as_ptr(), value.len()));
            let (key, key_length, copy) = (key.as_ptr().cast(), key.len(), sys::RD_KAFKA_MSG_F_COPY);
            // SAFETY: key and value are copied, never written to.
            let result = unsafe {
                sys::rd_kafka_produce(
                    topic.ptr(),
                    0,
                    copy,
                    value.cast_mut().cast(),
                    length,
                    key,
                    key_length,
                    ticket.id,
                )
            };
            if result == 0 { Ok(()) } else { Err(KafkaError::last()) }
        });
        if let Err(error) = queued {
            self.refuse(&ticket, error);
        }
        let answer = ticket.answer();
        async move { answer.await.map(drop) }
    }
}
