//! OAUTHBEARER tokens are renewed on the library's background thread, since nobody polls an idle client.

use std::ffi::{CString, c_char, c_void};

use secrecy::ExposeSecret;

use super::{KafkaError, KafkaResult, Properties, c_string, sys};
use crate::kafka::token::{MSK_IAM, TokenSource};

fn uses_tokens(properties: &Properties) -> bool {
    properties
        .get("sasl.mechanism")
        .is_some_and(|name| matches!(name.expose_secret(), "OAUTHBEARER" | MSK_IAM))
}

/// # Safety
/// `config` is live, and holds `properties`.
pub(super) unsafe fn prepare(config: *mut sys::rd_kafka_conf_t, properties: &Properties) {
    // SAFETY: the caller's promise. The strings are copied, no reason is asked for, and a source is never freed.
    unsafe {
        sys::rd_kafka_conf_enable_sasl_queue(config, uses_tokens(properties).into());
        if let Some(source) = TokenSource::of(properties) {
            let (name, value) = (c"sasl.mechanism".as_ptr(), c"OAUTHBEARER".as_ptr());
            sys::rd_kafka_conf_set(config, name, value, std::ptr::null_mut(), 0);
            sys::rd_kafka_conf_set_opaque(config, std::ptr::from_ref(source).cast_mut().cast());
            sys::rd_kafka_conf_set_oauthbearer_token_refresh_cb(config, Some(renew));
        }
    }
}

/// # Safety
/// `client` is live, and was made from a configuration that [`prepare`] has seen.
pub(super) unsafe fn start(client: *mut sys::rd_kafka_t, properties: &Properties) -> KafkaResult<()> {
    if !uses_tokens(properties) {
        return Ok(());
    }
    // SAFETY: the caller's promise; the error is ours.
    unsafe { KafkaError::check_owned(sys::rd_kafka_sasl_background_callbacks_enable(client)) }
}

unsafe extern "C" fn renew(client: *mut sys::rd_kafka_t, _: *const c_char, source: *mut c_void) {
    // SAFETY: librdkafka passes back what `prepare` gave it.
    let source = unsafe { &*source.cast::<TokenSource>() };
    let c_text = |text: &str| c_string(text).unwrap_or_default();
    let extensions: Vec<CString> = source.extensions().map(c_text).collect();
    let mut extensions: Vec<_> = extensions.iter().map(|text| text.as_ptr()).collect();
    let mut reason = [0; 256];
    // SAFETY: the client is live during its callback, and copies what it is given; both lengths are given.
    unsafe {
        let token = match source.token() {
            Ok(token) => token,
            Err(cause) => {
                sys::rd_kafka_oauthbearer_set_token_failure(client, c_text(&cause).as_ptr());
                return;
            }
        };
        let outcome = sys::rd_kafka_oauthbearer_set_token(
            client,
            c_text(token.text.expose_secret()).as_ptr(),
            token.expires_ms,
            c"kafspan".as_ptr(),
            extensions.as_mut_ptr(),
            extensions.len(),
            reason.as_mut_ptr(),
            reason.len(),
        );
        if KafkaError::check(outcome).is_err() {
            sys::rd_kafka_oauthbearer_set_token_failure(client, reason.as_ptr());
        }
    }
}
