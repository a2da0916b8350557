//! OAUTHBEARER tokens. All clients of a cluster share one, so a new reader never waits for an issuer.
//!
//! librdkafka has an OIDC client of its own, but it needs libcurl, and fetches a token for every client.

#[cfg(feature = "msk-iam")]
mod msk_iam;
mod oidc;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};

use super::Properties;

/// Java's name for the mechanism. On the wire it is OAUTHBEARER, with a signed URL for a token.
pub const MSK_IAM: &str = "AWS_MSK_IAM";

/// These have librdkafka's names, but are read here and never reach it.
pub const TOKEN_PROPERTIES: [&str; 7] = [
    "https.ca.pem",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.extensions",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.scope",
    "sasl.oauthbearer.token.endpoint.url",
];

const TIMEOUT: Duration = Duration::from_secs(10);
/// Clients that ask within this time of a failure get the same answer.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Token {
    pub text: SecretString,
    pub expires_ms: i64,
}

type Fetch = fn(&Login) -> Result<Token, String>;

/// The properties that decide which token a client gets.
#[derive(PartialEq)]
struct Login(BTreeMap<String, String>);

impl Login {
    /// By the part of its name after `sasl.oauthbearer.`, or else by all of it.
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&format!("sasl.oauthbearer.{name}")).or(self.0.get(name)).map(String::as_str)
    }
}

pub struct TokenSource {
    login: Login,
    fetch: Fetch,
    last: Mutex<Last>,
}

struct Last {
    token: Result<Token, String>,
    stale_at: Instant,
}

impl TokenSource {
    /// The source for clients with these properties, if they need one. It lives as long as the process, since
    /// a client that is being closed may still call it.
    pub fn of(properties: &Properties) -> Option<&'static Self> {
        static SOURCES: Mutex<Vec<&TokenSource>> = Mutex::new(Vec::new());
        let relevant =
            properties.iter().filter(|(name, _)| name.starts_with("sasl.") || name.starts_with("https."));
        let login =
            Login(relevant.map(|(name, value)| (name.clone(), value.expose_secret().to_owned())).collect());
        let fetch: Fetch = match login.get("sasl.mechanism")? {
            "OAUTHBEARER" if login.get("token.endpoint.url").is_some() => oidc::fetch,
            #[cfg(feature = "msk-iam")]
            MSK_IAM => msk_iam::fetch,
            _ => return None,
        };
        let mut sources = SOURCES.lock().unwrap_or_else(PoisonError::into_inner);
        if !sources.iter().any(|source| source.login == login) {
            let last = Mutex::new(Last { token: Err(String::new()), stale_at: Instant::now() });
            sources.push(Box::leak(Box::new(Self { login, fetch, last })));
            return sources.last().copied();
        }
        sources.iter().copied().find(|source| source.login == login)
    }

    /// A token is shared for the first half of its life, and for the rest while no other can be had. Blocks.
    pub fn token(&self) -> Result<Token, String> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if Instant::now() >= last.stale_at {
            let fetched = (self.fetch)(&self.login);
            let left =
                |token: &Token| u64::try_from(token.expires_ms - now_ms()).ok().map(Duration::from_millis);
            last.stale_at = Instant::now()
                + fetched.as_ref().ok().and_then(left).map_or(PAUSE_AFTER_FAILURE, |left| left / 2);
            match (&fetched, last.token.as_ref().ok().and_then(left)) {
                (Err(cause), Some(_)) => tracing::warn!(cause, "the token for Kafka could not be renewed"),
                _ => last.token = fetched,
            }
        }
        last.token.clone()
    }

    /// Names and values in turn.
    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        let pairs = self
            .login
            .get("extensions")
            .unwrap_or_default()
            .split(',')
            .filter_map(|pair| pair.split_once('='));
        pairs.flat_map(|(name, value)| [name.trim(), value.trim()])
    }
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
