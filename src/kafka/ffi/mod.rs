//! Owning wrappers over librdkafka's C API: the only `unsafe` code in the crate.
//!
//! The safe crate lacks the group and offset admin calls, loses the offset of an end-of-partition event,
//! and pays an allocation and three locks per record. Every wrapper holds its client alive, so
//! handles can be dropped in any order and on any thread.
#![allow(unsafe_code)]

mod admin;
mod carrier;
mod client;
mod consumer;
mod error;
mod groups;
mod layout;
mod list;
mod member;
mod names;
mod oauth;
mod producer;
mod redact;
mod topics;

use std::ffi::{CStr, CString, c_char, c_int};
use std::time::Duration;

pub use admin::Admin;
pub use carrier::has_fetched_by_name;
pub use client::{Properties, check_property};
pub use consumer::{Consumer, Fetched, TopicHandle};
pub use error::{ErrorCode, KafkaError, KafkaResult};
pub use list::Entries;
pub use member::{Member, MemberEvent};
pub use names::property_names;
use rdkafka::bindings as sys;
pub use redact::is_secret_property;

/// # Safety
/// `pointer` is null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

/// The array that a librdkafka getter returns, with its length in an out parameter.
///
/// # Safety
/// The array must stay valid for `'a`.
unsafe fn array<'a, T>(getter: impl FnOnce(*mut usize) -> *const T) -> &'a [T] {
    let mut count = 0;
    let first = getter(&mut count);
    // SAFETY: the caller's promise.
    unsafe { slice(first, count) }.unwrap_or_default()
}

/// # Safety
/// `first` is null, or points to `count` items that stay valid for `'a`.
unsafe fn slice<'a, T>(first: *const T, count: usize) -> Option<&'a [T]> {
    // SAFETY: the caller's promise.
    (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, count) })
}

fn c_string(name: &str) -> KafkaResult<CString> {
    CString::new(name)
        .map_err(|_| KafkaError::new(ErrorCode::InvalidArgument, "a name holds a NUL character"))
}

fn millis(duration: Duration) -> c_int {
    duration.as_micros().div_ceil(1000).try_into().unwrap_or(c_int::MAX)
}
