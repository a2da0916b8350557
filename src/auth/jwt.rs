//! JWTs of one issuer, with the audience and the algorithms pinned.

use std::time::Duration;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, Validation};
use serde_json::{Map, Value};

use super::issuer::Issuer;
use crate::domain::error::{Code, Error, Result};

/// How far the issuer's clock may differ from ours.
const LEEWAY_SECONDS: u64 = 30;

#[derive(Clone, Debug)]
pub struct OidcSettings {
    pub issuer: String,
    pub audiences: Vec<String>,
    pub algorithms: Vec<Algorithm>,
    pub jwks_url: Option<String>,
    pub ca_pem: Option<String>,
    pub name_claim: String,
    pub refresh: Duration,
}

pub struct Verifier {
    settings: OidcSettings,
    issuer: Issuer,
}

/// The claims of a verified JWT.
pub struct Claims(Map<String, Value>);

impl Verifier {
    pub fn new(settings: OidcSettings) -> Result<Self> {
        Ok(Self { issuer: Issuer::new(&settings)?, settings })
    }

    pub async fn verify(&self, token: &str) -> Result<Claims> {
        let header = jsonwebtoken::decode_header(token).map_err(|error| refusal(error.kind()))?;
        if !self.settings.algorithms.contains(&header.alg) {
            return Err(refusal(&ErrorKind::InvalidAlgorithm));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&self.settings.audiences);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.validate_nbf = true;
        validation.leeway = LEEWAY_SECONDS;
        for key in self.issuer.keys(header.kid.as_deref()).await? {
            match jsonwebtoken::decode(token, &key, &validation) {
                Ok(verified) => return Claims::new(verified.claims),
                Err(error) if is_another_keys(error.kind()) => {}
                Err(error) => return Err(refusal(error.kind())),
            }
        }
        Err(refusal(&ErrorKind::InvalidSignature))
    }

    pub fn name<'c>(&self, claims: &'c Claims) -> &'c str {
        claims.get(&self.settings.name_claim).and_then(Value::as_str).unwrap_or(claims.subject())
    }
}

fn is_another_keys(kind: &ErrorKind) -> bool {
    matches!(kind, ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm | ErrorKind::InvalidKeyFormat)
}

fn refusal(kind: &ErrorKind) -> Error {
    let cause = match kind {
        ErrorKind::ExpiredSignature => "has expired. Get a new one",
        ErrorKind::ImmatureSignature => "is not valid yet. Check the clocks",
        ErrorKind::InvalidIssuer => "is another issuer's. Its `iss` must equal `oidc_issuer`",
        ErrorKind::InvalidAudience => "is meant for another service. Its `aud` must hold `oidc_audience`",
        ErrorKind::InvalidAlgorithm => "is signed with an algorithm that `oidc_algorithms` does not list",
        ErrorKind::InvalidSignature => "is not signed by a key of the issuer. Get a new one",
        ErrorKind::MissingRequiredClaim(_) => "lacks one of the claims `iss`, `sub`, `aud` and `exp`",
        _ => "is malformed. Send it whole, as the issuer gave it",
    };
    Code::Unauthenticated.because(format!("The JWT {cause}."))
}

impl Claims {
    /// Jobs are owned by the subject, so all who lacked one would share theirs.
    fn new(claims: Map<String, Value>) -> Result<Self> {
        let claims = Some(Self(claims)).filter(|claims| !claims.subject().is_empty());
        claims.ok_or_else(|| refusal(&ErrorKind::MissingRequiredClaim("sub".to_owned())))
    }

    pub fn subject(&self) -> &str {
        self.get("sub").and_then(Value::as_str).unwrap_or_default()
    }

    /// Whether the claim is `wanted`, or is a list that has it.
    pub fn holds(&self, name: &str, wanted: &str) -> bool {
        let is_wanted = |value: &Value| match value {
            Value::String(text) => text == wanted,
            Value::Bool(_) | Value::Number(_) => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *value),
            _ => false,
        };
        match self.get(name) {
            Some(Value::Array(items)) => items.iter().any(is_wanted),
            // Only scopes are lists in one string. Splitting a name at its spaces would grant too much.
            Some(Value::String(scopes)) if matches!(name, "scope" | "scp") => {
                scopes.split(' ').any(|scope| scope == wanted)
            }
            claim => claim.is_some_and(is_wanted),
        }
    }

    /// A name is taken whole first, as in `https://example.com/roles`, then as a path with dots.
    fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).or_else(|| {
            let mut path = name.split('.');
            let first = self.0.get(path.next()?)?;
            path.try_fold(first, |value, step| value.get(step))
        })
    }
}
