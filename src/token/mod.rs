//! OAuth tokens, for Kafka's OAUTHBEARER and for a registry. All connections to either share one, so a new one never waits for an issuer.

#[cfg(feature = "msk-iam")]
mod msk_iam;
mod oidc;
mod unsecured;

use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use tokio::sync::{Notify, watch};

const TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
/// Even a token that is born expired is not asked for more often.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub enum TokenIssuer {
    Endpoint(Endpoint),
    /// This and the next hold `name=value` with spaces between.
    MskIam(SecretString),
    Unsecured(SecretString),
}

#[derive(Clone)]
pub struct Endpoint {
    /// An OIDC token endpoint, or `file:PATH`.
    pub url: SecretString,
    pub client_id: SecretString,
    pub client_secret: SecretString,
    pub url_encodes_client: bool,
    pub scope: Option<String>,
    pub ca_pem: Option<String>,
}

#[derive(Clone)]
pub struct Token {
    pub text: SecretString,
    pub expires_ms: i64,
}

#[derive(Clone)]
pub struct NoToken {
    /// Ends a sentence.
    pub cause: String,
    /// The issuer has not refused, so it may pass.
    pub is_outage: bool,
}

impl<T: Into<String>> From<T> for NoToken {
    fn from(cause: T) -> Self {
        Self { cause: cause.into(), is_outage: false }
    }
}

/// The newest token, or why there is none. `None` until the issuer has first answered.
pub type Tokens = watch::Receiver<Option<Result<Token, NoToken>>>;

/// Keeps a token fresh for as long as anyone holds the result. One is renewed half way through its life, and
/// serves for the rest while no other can be had. `renew` asks for one early.
pub fn keep_fresh(issuer: TokenIssuer, renew: Arc<Notify>) -> Tokens {
    let (newest, tokens) = watch::channel(None::<Result<Token, NoToken>>);
    tokio::spawn(async move {
        let left = |token: &Token| u64::try_from(token.expires_ms - now_ms()).ok().map(Duration::from_millis);
        while !newest.is_closed() {
            let fetched = fetch(&issuer).await;
            let pause = fetched.as_ref().ok().and_then(left).map_or(PAUSE_AFTER_FAILURE, |left| left / 2);
            let old_one_holds = matches!(&*newest.borrow(), Some(Ok(old)) if left(old).is_some());
            match fetched {
                Err(NoToken { cause, .. }) if old_one_holds => {
                    tracing::warn!(cause, "a token could not be renewed");
                    // For whoever waits for the outcome.
                    newest.send_modify(|_| {});
                }
                fetched => drop(newest.send_replace(Some(fetched))),
            }
            tokio::time::sleep(SHORTEST_PAUSE).await;
            let _ = tokio::time::timeout(pause.saturating_sub(SHORTEST_PAUSE), renew.notified()).await;
        }
    });
    tokens
}

pub async fn current(tokens: &Tokens) -> Result<Token, NoToken> {
    let newest = tokens.clone().wait_for(Option::is_some).await.ok().and_then(|newest| newest.clone());
    newest.unwrap_or_else(|| Err("tokens are no longer renewed".into()))
}

async fn fetch(issuer: &TokenIssuer) -> Result<Token, NoToken> {
    match issuer {
        TokenIssuer::Endpoint(endpoint) => {
            let endpoint = endpoint.clone();
            tokio::task::spawn_blocking(move || oidc::fetch(&endpoint))
                .await
                .map_err(|error| error.to_string())?
        }
        TokenIssuer::Unsecured(options) => Ok(unsecured::make(options.expose_secret())?),
        #[cfg(feature = "msk-iam")]
        TokenIssuer::MskIam(options) => Ok(msk_iam::fetch(options.expose_secret()).await?),
        #[cfg(not(feature = "msk-iam"))]
        TokenIssuer::MskIam(_) => Err("this build lacks the feature msk-iam".into()),
    }
}

/// One of `name=value` with spaces between.
fn option<'a>(options: &'a str, name: &str) -> Option<&'a str> {
    options.split(' ').find_map(|item| item.strip_prefix(name)?.strip_prefix('='))
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
