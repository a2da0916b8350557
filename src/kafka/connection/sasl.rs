//! Logging in: SaslHandshake, then a mechanism's messages in SaslAuthenticate (KIP-152).

use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use rsasl::callback::{Context, Request, SessionCallback, SessionData};
use rsasl::prelude::{Mechname, SASLClient, SASLConfig, Session, SessionError};
use rsasl::property::{AuthId, OAuthBearerKV, OAuthBearerToken, Password};
use secrecy::ExposeSecret;
use tokio::time::Instant;

use super::{Connection, Limits};
use crate::kafka::error::{KafkaError, KafkaResult, Kind, Obstacle};
use crate::kafka::settings::Sasl;
use crate::token::{self, Token, Tokens};

/// Of a session's lifetime. After it the connection takes no new request, and another logs in afresh.
const USABLE_SHARE: f64 = 0.8;

pub struct Login {
    sasl: Sasl,
    tokens: Option<Tokens>,
    #[cfg(feature = "kerberos")]
    tickets: Option<super::kerberos::Tickets>,
}

/// The client's side of one login.
pub trait Mechanism: Send {
    /// What to send in answer to the broker's last message, and whether the mechanism has ended.
    fn step(&mut self, challenge: Option<&[u8]>)
    -> impl Future<Output = KafkaResult<(Vec<u8>, bool)>> + Send;
}

impl Login {
    /// Begins to keep tokens or tickets fresh.
    pub fn start(sasl: Sasl) -> Self {
        Self {
            tokens: match &sasl {
                Sasl::OAuthBearer { issuer, .. } => {
                    Some(token::keep_fresh(issuer.clone(), Default::default()))
                }
                _ => None,
            },
            #[cfg(feature = "kerberos")]
            tickets: match &sasl {
                Sasl::Gssapi(kerberos) => Some(super::kerberos::Tickets::keep_fresh(kerberos.clone())),
                _ => None,
            },
            sasl,
        }
    }

    pub fn tokens(&self) -> Option<Tokens> {
        self.tokens.clone()
    }

    /// Returns until when the connection may be used, if the broker limits that (KIP-368).
    #[cfg_attr(not(feature = "kerberos"), expect(unused_variables))]
    pub async fn log_in(
        &self,
        connection: &Connection,
        host: &str,
        limits: Limits,
    ) -> KafkaResult<Option<Instant>> {
        self.shake_hands(connection, limits).await?;
        #[cfg(feature = "kerberos")]
        if let Some(tickets) = &self.tickets {
            return authenticate(connection, tickets.mechanism(host).await?, limits).await;
        }
        let no_token = |cause| KafkaError::connect(Obstacle::Token, format!("there is no token: {cause}"));
        let token = match &self.tokens {
            Some(tokens) => Some(token::current(tokens).await.map_err(|it| no_token(it.cause))?),
            None => None,
        };
        let credentials = Credentials { sasl: self.sasl.clone(), token };
        let config = SASLConfig::builder().with_defaults().with_callback(credentials).map_err(refused)?;
        let name = Mechname::parse(self.sasl.mechanism().as_bytes()).map_err(refused)?;
        authenticate(connection, SASLClient::new(config).start_suggested(&[name]).map_err(refused)?, limits)
            .await
    }

    async fn shake_hands(&self, connection: &Connection, limits: Limits) -> KafkaResult<()> {
        let request = SaslHandshakeRequest::default().with_mechanism(self.sasl.mechanism().to_owned().into());
        let version = connection.version::<SaslHandshakeRequest>(1..=1)?;
        let answer = connection.send(&request, version, limits)?.answer().await?;
        KafkaError::check(answer.error_code).map_err(|error| {
            match error.is(ResponseError::UnsupportedSaslMechanism) {
                true => {
                    let offered: Vec<_> = answer.mechanisms.iter().map(|name| name.as_str()).collect();
                    KafkaError::connect(
                        Obstacle::Mechanism,
                        format!("the listener offers only {}", offered.join(", ")),
                    )
                }
                false => KafkaError::connect(Obstacle::NoSasl, error),
            }
        })
    }
}

async fn authenticate(
    connection: &Connection,
    mut mechanism: impl Mechanism,
    limits: Limits,
) -> KafkaResult<Option<Instant>> {
    let version = connection.version::<SaslAuthenticateRequest>(0..=2)?;
    let (began, mut challenge, mut lifetime_ms) = (Instant::now(), None::<bytes::Bytes>, 0);
    loop {
        let (message, has_ended) = mechanism.step(challenge.as_deref()).await?;
        if !has_ended || !message.is_empty() {
            let request = SaslAuthenticateRequest::default().with_auth_bytes(message.into());
            let answer = connection.send(&request, version, limits)?.answer().await;
            // Some brokers hang up in place of an answer.
            let answer = answer
                .map_err(|error| if error.kind == Kind::Disconnected { refused(error) } else { error })?;
            KafkaError::check_with(answer.error_code, answer.error_message.as_deref()).map_err(refused)?;
            (challenge, lifetime_ms) = (Some(answer.auth_bytes), answer.session_lifetime_ms);
        }
        if has_ended {
            let lifetime =
                u64::try_from(lifetime_ms).ok().filter(|&millis| millis > 0).map(Duration::from_millis);
            return Ok(lifetime.and_then(|lifetime| began.checked_add(lifetime.mul_f64(USABLE_SHARE))));
        }
    }
}

fn refused(cause: impl std::fmt::Display) -> KafkaError {
    KafkaError::connect(Obstacle::Login, format!("the login failed: {cause}"))
}

impl Mechanism for Session {
    async fn step(&mut self, challenge: Option<&[u8]>) -> KafkaResult<(Vec<u8>, bool)> {
        // To a bearer token, the only challenge is a refusal (RFC 7628).
        if let Some(refusal) =
            challenge.filter(|it| !it.is_empty() && self.get_mechname().as_str() == "OAUTHBEARER")
        {
            return Err(refused(String::from_utf8_lossy(refusal)));
        }
        let mut message = Vec::new();
        let state = Session::step(self, challenge, &mut message).map_err(refused)?;
        Ok((message, state.is_finished()))
    }
}

struct Credentials {
    sasl: Sasl,
    token: Option<Token>,
}

impl SessionCallback for Credentials {
    fn callback(&self, _: &SessionData, _: &Context, request: &mut Request) -> Result<(), SessionError> {
        match (&self.sasl, &self.token) {
            (Sasl::Password { username, password, .. }, _) => {
                request.satisfy::<AuthId>(username.expose_secret())?;
                request.satisfy::<Password>(password.expose_secret().as_bytes())?;
            }
            (Sasl::OAuthBearer { extensions, .. }, Some(token)) => {
                let pairs: Vec<_> =
                    extensions.iter().map(|(name, value)| (name.as_str(), value.expose_secret())).collect();
                request.satisfy::<OAuthBearerKV>(&pairs)?;
                request.satisfy::<OAuthBearerToken>(token.text.expose_secret())?;
            }
            _ => {}
        }
        Ok(())
    }
}
