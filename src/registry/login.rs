//! The headers by which a registry knows kafspan.

use std::sync::Arc;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use ureq::http::HeaderValue;

use crate::domain::error::{Code, Result};
use crate::token::{self, NoToken, TokenIssuer, Tokens};

#[derive(Clone, Default)]
pub enum RegistryAuth {
    #[default]
    None,
    Basic {
        username: String,
        password: SecretString,
    },
    Bearer(SecretString),
    OAuth(TokenIssuer),
}

impl RegistryAuth {
    /// As the end of "it logs in".
    pub fn manner(&self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Basic { .. } => Some("with a password"),
            Self::Bearer(_) => Some("with a token"),
            Self::OAuth(_) => Some("with OAuth"),
        }
    }
}

pub struct Login {
    fixed: Vec<(&'static str, HeaderValue)>,
    tokens: Option<(Tokens, Handle)>,
    renew: Arc<Notify>,
}

impl Login {
    /// With OAuth, it must be called within the runtime.
    pub fn new(auth: RegistryAuth, mut headers: Vec<(&'static str, String)>) -> Result<Self> {
        let (mut tokens, renew) = (None, Arc::<Notify>::default());
        match auth {
            RegistryAuth::None => {}
            RegistryAuth::Basic { username, password } => {
                let credentials = BASE64_STANDARD.encode(format!("{username}:{}", password.expose_secret()));
                headers.push(("authorization", format!("Basic {credentials}")));
            }
            RegistryAuth::Bearer(token) => headers.push(bearer(&token)),
            RegistryAuth::OAuth(issuer) => {
                tokens = Some((token::keep_fresh(issuer, renew.clone()), Handle::current()))
            }
        }
        let fixed = headers.into_iter().map(secret).collect::<Result<_, _>>();
        let fixed = fixed.map_err(|cause| {
            Code::InvalidRequest.because(format!("For the registry, {cause}. Remove it."))
        })?;
        Ok(Self { fixed, tokens, renew })
    }

    /// For a token that was revoked before its time. Blocks until the issuer has answered, and says whether it has.
    pub fn renew(&self, deadline: Instant) -> bool {
        let Some((mut tokens, runtime)) = self.tokens.clone() else { return false };
        tokens.mark_unchanged();
        self.renew.notify_one();
        matches!(
            runtime.block_on(async { tokio::time::timeout_at(deadline.into(), tokens.changed()).await }),
            Ok(Ok(()))
        )
    }

    /// Blocks until there is a first token.
    pub fn headers(&self) -> Result<Vec<(&'static str, HeaderValue)>, NoToken> {
        let mut headers = self.fixed.clone();
        if let Some((tokens, runtime)) = &self.tokens {
            headers.push(secret(bearer(&runtime.block_on(token::current(tokens))?.text))?);
        }
        Ok(headers)
    }
}

fn bearer(token: &SecretString) -> (&'static str, String) {
    ("authorization", format!("Bearer {}", token.expose_secret()))
}

fn secret((name, text): (&'static str, String)) -> Result<(&'static str, HeaderValue), String> {
    let mut value = HeaderValue::try_from(text)
        .map_err(|_| format!("`{name}` has a line break, or a character that is not ASCII"))?;
    value.set_sensitive(true);
    Ok((name, value))
}
