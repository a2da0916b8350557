//! Who is calling, and what they may do.

mod caller;
mod grant;
mod issuer;
mod jwt;

use std::sync::Arc;

pub use self::caller::{Caller, Limits};
pub use self::grant::{Grant, Right};
pub use self::issuer::{Issuer, is_loopback, is_safe_source};
pub use self::jwt::OidcSettings;
use self::jwt::Verifier;
use crate::domain::error::{Code, Result};

/// One of the file's `[[callers]]`.
#[derive(Clone, Debug)]
pub struct CallerSettings {
    pub name: String,
    pub credential: Credential,
    pub grant: Grant,
}

#[derive(Clone, PartialEq)]
pub enum Credential {
    /// A token's digest. Comparing digests takes a time that tells nothing about the token.
    Token([u8; 32]),
    /// What a JWT's claims must all hold, by name.
    Claims(Vec<(String, String)>),
}

impl Credential {
    pub fn token(token: &str) -> Self {
        Self::Token(openssl::sha::sha256(token.as_bytes()))
    }
}

impl std::fmt::Debug for Credential {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Token(_) => formatter.write_str("a token"),
            Self::Claims(claims) => write!(formatter, "claims {claims:?}"),
        }
    }
}

/// Turns a request's bearer token into its caller.
pub struct Authenticator {
    callers: Vec<CallerSettings>,
    verifier: Option<Verifier>,
    limits: Arc<Limits>,
}

impl Authenticator {
    pub fn new(callers: Vec<CallerSettings>, oidc: Option<OidcSettings>, limits: Limits) -> Result<Self> {
        Ok(Self { callers, verifier: oidc.map(Verifier::new).transpose()?, limits: Arc::new(limits) })
    }

    pub async fn authenticate(&self, token: Option<&str>) -> Result<Caller> {
        if self.callers.is_empty() {
            return Ok(Caller::anonymous(self.limits.clone()));
        }
        let token = token.ok_or_else(|| {
            Code::Unauthenticated.because("This route needs a token. Send `Authorization: Bearer TOKEN`.")
        })?;
        let credential = Credential::token(token);
        if let Some(known) = self.callers.iter().find(|caller| caller.credential == credential) {
            let id = format!("token:{}", known.name);
            return Ok(Caller::new(id, known.name.clone(), vec![known.grant.clone()], self.limits.clone()));
        }
        let Some(verifier) = self.verifier.as_ref().filter(|_| token.split('.').count() == 3) else {
            return Err(
                Code::Unauthenticated.because("The token is not a caller's. Check it against the settings.")
            );
        };
        let claims = verifier.verify(token).await?;
        let grants = self.callers.iter().filter_map(|caller| match &caller.credential {
            Credential::Claims(wanted) if wanted.iter().all(|(name, value)| claims.holds(name, value)) => {
                Some(caller.grant.clone())
            }
            _ => None,
        });
        let id = format!("jwt:{}", claims.subject());
        Ok(Caller::new(id, verifier.name(&claims).to_owned(), grants.collect(), self.limits.clone()))
    }
}
