//! The heads of two private structs of librdkafka, for facts that its API does not give.
//!
//! The library is linked statically at the release that `Cargo.toml` pins; a test below fails on any other.

use std::ffi::{c_char, c_int, c_void};

use super::{slice, sys, topics::topic_id};

/// `rd_kafka_msg_t` of `rdkafka_msg.h`, as a consumer has it.
#[repr(C)]
struct Message {
    public: sys::rd_kafka_message_t,
    link: [*const c_void; 2],
    flags: c_int,
    timestamp_type: c_int,
    timestamp: i64,
    parsed_headers: *const c_void,
    status: c_int,
    broker: i32,
    headers_length: i32,
    headers: *const u8,
}

/// `rd_kafka_topic_t` of `rdkafka_topic.h`.
#[repr(C)]
struct Topic {
    magic: [c_char; 4],
    link: [*const c_void; 2],
    references: i32,
    lock: libc::pthread_rwlock_t,
    name: *const c_void,
    id: [i64; 2],
}

/// A record's timestamp, and its headers as they came over the wire.
///
/// The API for headers allocates for each record, even one without any, and cuts names at a NUL.
///
/// # Safety
/// `message` is a fetched record that stays live for `'a`.
pub(super) unsafe fn timestamp_and_headers<'a>(
    message: *const sys::rd_kafka_message_t,
) -> (Option<i64>, &'a [u8]) {
    // SAFETY: the public struct is the first field of the private one.
    unsafe {
        let message = &*message.cast::<Message>();
        let timestamp = (message.timestamp_type != 0 && message.timestamp >= 0).then_some(message.timestamp);
        (timestamp, slice(message.headers, message.headers_length.max(0) as usize).unwrap_or_default())
    }
}

/// The id under which the client now fetches a topic.
///
/// When a topic is deleted and made again, the client goes on at the same offsets without a word.
///
/// # Safety
/// `topic` came from `rd_kafka_topic_new` and is live.
pub(super) unsafe fn current_topic_id(topic: *mut sys::rd_kafka_topic_t) -> Option<String> {
    let topic = topic.cast::<Topic>();
    // SAFETY: the id is read under the lock that the library writes it under.
    let [high, low] = unsafe {
        libc::pthread_rwlock_rdlock(&raw mut (*topic).lock);
        let id = (*topic).id;
        libc::pthread_rwlock_unlock(&raw mut (*topic).lock);
        id
    };
    ([high, low] != [0, 0]).then(|| topic_id(high, low))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_library_is_the_release_whose_structs_are_mirrored() {
        assert_eq!(
            rdkafka::util::get_rdkafka_version().1,
            "2.16.0",
            "compare the structs above with the new headers"
        );
    }
}
