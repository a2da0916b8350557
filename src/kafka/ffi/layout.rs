//! The head of a private struct of librdkafka, for a fact that its API does not give.
//!
//! The library is linked statically at the release that `Cargo.toml` pins; a test below fails on any other.

use std::ffi::{c_char, c_void};

use super::{sys, topics::topic_id};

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
    fn the_library_is_the_release_whose_insides_are_relied_on() {
        assert_eq!(
            rdkafka::util::get_rdkafka_version().1,
            "2.16.0",
            "check this file and `carrier` against the new source"
        );
    }
}
