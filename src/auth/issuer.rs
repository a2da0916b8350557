//! The issuer's public keys: fetched when first needed, when they age, and when a JWT names a new one.

use std::net::IpAddr;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard};
use ureq::http::Uri;

use super::OidcSettings;
use crate::domain::error::{Code, Result};

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
/// Anyone can send a JWT that names an unknown key, so fetches are spaced.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const WAIT_WITH_OLD_KEYS: Duration = Duration::from_secs(1);
/// How long past their refresh keys still count while the issuer is down.
const GRACE: Duration = Duration::from_secs(24 * 3600);

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    address.map_or(host.eq_ignore_ascii_case("localhost"), |address| address.is_loopback())
}

/// Whether keys from this URL cannot be swapped on the way, and the URL is fit for a log.
pub fn is_safe_source(url: &str) -> bool {
    let Ok(url) = url.parse::<Uri>() else { return false };
    url.authority().is_some_and(|authority| {
        !authority.as_str().contains('@')
            && (url.scheme_str() == Some("https") || is_loopback(authority.host()))
    })
}

#[derive(Clone)]
pub struct Issuer(Arc<Shared>);

struct Shared {
    settings: OidcSettings,
    agent: ureq::Agent,
    fetched: RwLock<Option<Arc<Fetched>>>,
    /// When the last fetch ended. Whoever fetches holds the lock.
    attempt: Arc<Mutex<Option<Instant>>>,
}

struct Fetched {
    at: Instant,
    keys: Vec<(Option<String>, DecodingKey)>,
}

impl Issuer {
    pub fn new(settings: &OidcSettings) -> Result<Self> {
        let agent = crate::outbound::agent(FETCH_TIMEOUT, settings.ca_pem.as_deref())?;
        let (fetched, attempt) = Default::default();
        Ok(Self(Arc::new(Shared { settings: settings.clone(), agent, fetched, attempt })))
    }

    /// The keys that may have signed a JWT with this key id.
    pub async fn keys(&self, id: Option<&str>) -> Result<Vec<DecodingKey>> {
        let named = |fetched: &Fetched| -> Vec<DecodingKey> {
            let keys = fetched
                .keys
                .iter()
                .filter(|(own, _)| own.as_deref().zip(id).is_none_or(|(own, id)| own == id));
            keys.map(|(_, key)| key.clone()).collect()
        };
        let known = self.fetched().filter(|fetched| !named(fetched).is_empty());
        match known.map(|fetched| fetched.at.elapsed()) {
            Some(age) if age < self.0.settings.refresh => {}
            // One request waits for the refresh, and the others go on with the old keys.
            Some(_) => {
                let attempt = self.0.attempt.clone().try_lock_owned();
                if let Some(attempt) =
                    attempt.ok().filter(|last| last.is_none_or(|at| at.elapsed() >= LEAST_PAUSE))
                {
                    tokio::time::timeout(WAIT_WITH_OLD_KEYS, self.refresh(attempt)).await.ok();
                }
            }
            // The key may be new, so the request waits for the next fetch, which it shares with all who wait.
            None => {
                let asked = Instant::now();
                let attempt = self.0.attempt.clone().lock_owned().await;
                if attempt.is_none_or(|at| at < asked) {
                    tokio::time::sleep_until(attempt.map_or(asked, |at| at + LEAST_PAUSE).into()).await;
                    self.refresh(attempt).await;
                }
            }
        }
        self.fetched().map(|fetched| named(&fetched)).ok_or_else(|| {
            Code::Unauthenticated
                .because("The JWT cannot be checked, since the issuer's keys cannot be fetched. kafspan's log says why.")
        })
    }

    /// Asks the issuer now. Blocks.
    pub fn count_keys(&self) -> Result<usize, String> {
        self.fetch().map(|fetched| fetched.keys.len())
    }

    fn fetched(&self) -> Option<Arc<Fetched>> {
        let fetched = self.0.fetched.read().unwrap_or_else(PoisonError::into_inner).clone();
        fetched.filter(|fetched| fetched.at.elapsed() < self.0.settings.refresh + GRACE)
    }

    /// The lock moves to the fetching thread, so a caller that hangs up does not free it early.
    async fn refresh(&self, mut attempt: OwnedMutexGuard<Option<Instant>>) {
        let issuer = self.clone();
        let fetching = tokio::task::spawn_blocking(move || {
            match issuer.fetch() {
                Ok(fetched) => {
                    *issuer.0.fetched.write().unwrap_or_else(PoisonError::into_inner) =
                        Some(Arc::new(fetched));
                }
                Err(cause) => tracing::warn!(cause, "The issuer's keys cannot be fetched"),
            }
            *attempt = Some(Instant::now());
        });
        fetching.await.ok();
    }

    fn fetch(&self) -> Result<Fetched, String> {
        let url = self.0.settings.jwks_url.clone().map_or_else(|| self.discover(), Ok)?;
        let set = self.get(&url)?;
        // A set may hold keys of kinds and uses that are not ours.
        let keys: Vec<_> = (set["keys"].as_array().into_iter().flatten())
            .filter_map(|key| serde_json::from_value::<Jwk>(key.clone()).ok())
            .filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption))
            .filter_map(|key| Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?)))
            .collect();
        if !set["keys"].is_array() {
            return Err(format!("{url} is not a set of keys"));
        }
        Ok(Fetched { at: Instant::now(), keys })
    }

    fn discover(&self) -> Result<String, String> {
        let url =
            format!("{}/.well-known/openid-configuration", self.0.settings.issuer.trim_end_matches('/'));
        let document = self.get(&url)?;
        let jwks_url = document["jwks_uri"].as_str().filter(|url| is_safe_source(url));
        jwks_url.map(str::to_owned).ok_or_else(|| format!("{url} has no `jwks_uri` with HTTPS"))
    }

    fn get(&self, url: &str) -> Result<Value, String> {
        let mut answer = self.0.agent.get(url).call().map_err(|error| format!("{url}: {error}"))?;
        if !answer.status().is_success() {
            return Err(format!("{url} answered {}", answer.status()));
        }
        let body = answer.body_mut().read_to_vec().map_err(|error| format!("{url}: {error}"))?;
        serde_json::from_slice(&body).map_err(|_| format!("{url} did not answer with JSON"))
    }
}
