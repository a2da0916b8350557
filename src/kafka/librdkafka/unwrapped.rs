//! Two calls of librdkafka's public API that rdkafka does not wrap.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};

use rdkafka::client::{Client, ClientContext};
use rdkafka::error::IsError;
use rdkafka::{TopicPartitionList, bindings};
use secrecy::ExposeSecret;

use crate::kafka::settings::{ClientSettings, Sasl};
use crate::token::Token;

/// rdkafka's own callback cannot pass SASL extensions (KIP-342), which Confluent Cloud needs.
pub fn set_token<C: ClientContext>(client: &Client<C>, settings: &ClientSettings, token: &Token) {
    let Some(Sasl::OAuthBearer { extensions, .. }) = &settings.sasl else { return };
    let c_text = |text: &str| CString::new(text).unwrap_or_default();
    let texts: Vec<_> =
        extensions.iter().flat_map(|(name, value)| [name, value.expose_secret()].map(c_text)).collect();
    let (text, mut pointers) =
        (c_text(token.text.expose_secret()), Vec::from_iter(texts.iter().map(|it| it.as_ptr())));
    // SAFETY: the client is borrowed, the library copies the strings, and both lengths are given.
    let outcome = unsafe {
        bindings::rd_kafka_oauthbearer_set_token(
            client.native_ptr(),
            text.as_ptr(),
            token.expires_ms,
            c"kafspan".as_ptr(),
            pointers.as_mut_ptr(),
            pointers.len(),
            [0].as_mut_ptr(),
            1,
        )
    };
    if outcome.is_error() {
        tracing::warn!("librdkafka refuses the token or its extensions");
    }
}

/// Without its epoch, a commit cannot show the next consumer that the log was truncated below it (KIP-320).
pub fn set_leader_epoch(list: &mut TopicPartitionList, topic: &CStr, partition: i32, epoch: i32) {
    // SAFETY: the list is borrowed alone, and the entry, which lies in it, is used only if it was found.
    unsafe {
        let entry = bindings::rd_kafka_topic_partition_list_find(list.ptr(), topic.as_ptr(), partition);
        if !entry.is_null() {
            bindings::rd_kafka_topic_partition_set_leader_epoch(entry, epoch);
        }
    }
}
