//! Keeps secrets out of error messages and librdkafka's log, which may quote a setting or a broker's answer.

use std::collections::BTreeSet;
use std::sync::{PoisonError, RwLock};

/// Shorter text turns up in messages by chance, where blotting it out would give it away.
const SHORTEST: usize = 8;

static SECRETS: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

/// Of the properties about security, only those listed here are safe to show.
pub fn is_secret_property(name: &str) -> bool {
    const PUBLIC_ENDINGS: [&str; 9] = [
        ".algorithm",
        ".location",
        ".mechanism",
        ".method",
        ".name",
        ".scope",
        ".seconds",
        ".suites",
        ".type",
    ];
    ["sasl.", "ssl.", "https."].iter().any(|family| name.starts_with(family))
        && !PUBLIC_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub(super) fn remember(name: &str, value: &str) {
    let parts: Vec<&str> = match name {
        // Nothing quotes PEM text.
        _ if !is_secret_property(name) || name.ends_with(".pem") => return,
        "sasl.oauthbearer.config" | "sasl.oauthbearer.extensions" => value
            .split([' ', ','])
            .map(|item| item.split_once('=').map_or(item, |(_, value)| value))
            .collect(),
        _ => vec![value],
    };
    let long = parts.into_iter().filter(|part| part.len() >= SHORTEST).map(str::to_owned);
    SECRETS.write().unwrap_or_else(PoisonError::into_inner).extend(long);
}

pub(super) fn redacted(message: String) -> String {
    let secrets = SECRETS.read().unwrap_or_else(PoisonError::into_inner);
    // Backwards, so that a secret goes before another that is its beginning.
    secrets.iter().rev().fold(message, |message, secret| message.replace(secret, "[redacted]"))
}
