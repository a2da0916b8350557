//! An OpenID Connect provider over HTTPS: discovery, keys, and tokens for client credentials.

use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::sign::Signer;
use serde_json::{Value, json};

use super::Pki;
use crate::support::fixtures::now_ms;
use crate::support::stub::{Call, Stub};

pub const AUDIENCE: &str = "kafspan-tests";
pub const CLIENT_SECRET: &str = "canary-of-the-client";
/// The tokens of this client last so few seconds.
const BRIEF: (&str, i64) = ("brief", 4);

#[derive(Clone)]
pub struct Issuer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

struct State {
    key: PKey<Private>,
    key_id: u32,
    is_down: bool,
    /// The path of each request, or for a token its client's id.
    requests: Vec<String>,
}

fn new_key() -> PKey<Private> {
    PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap()
}

impl Issuer {
    pub fn start(pki: &Pki) -> Self {
        let stub = Stub::bind(Some(&pki.issue("issuer")));
        let state = State { key: new_key(), key_id: 1, is_down: false, requests: Vec::new() };
        let issuer = Self { url: stub.url.clone(), state: Arc::new(state.into()) };
        let server = issuer.clone();
        stub.serve(move |call| server.answer(call));
        issuer
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Withdraws the key, and signs with a new one.
    pub fn rotate(&self) {
        let mut state = self.state();
        (state.key, state.key_id) = (new_key(), state.key_id + 1);
    }

    pub fn set_down(&self, is_down: bool) {
        self.state().is_down = is_down;
    }

    /// How often this path, or a token for this client, was asked for.
    pub fn requests(&self, wanted: &str) -> usize {
        self.state().requests.iter().filter(|request| *request == wanted).count()
    }

    pub fn keys(&self) -> Value {
        let state = self.state();
        let rsa = state.key.rsa().unwrap();
        let [n, e] = [rsa.n(), rsa.e()].map(|number| URL_SAFE_NO_PAD.encode(number.to_vec()));
        json!({"keys": [{"kty": "RSA", "use": "sig", "kid": state.key_id.to_string(), "n": n, "e": e}]})
    }

    /// A valid JWT, but for what `claims` replace. A null removes a claim.
    pub fn jwt(&self, claims: Value) -> String {
        self.jwt_with("RS256", MessageDigest::sha256(), claims)
    }

    pub fn jwt_with(&self, algorithm: &str, digest: MessageDigest, claims: Value) -> String {
        let now = now_ms() / 1000;
        let mut all =
            json!({"iss": self.url, "aud": AUDIENCE, "sub": "someone", "iat": now, "exp": now + 3600});
        let fields = all.as_object_mut().unwrap();
        fields.extend(claims.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        let state = self.state();
        let header = json!({"alg": algorithm, "kid": state.key_id.to_string()});
        let signed = [header, all].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature =
            Signer::new(digest, &state.key).unwrap().sign_oneshot_to_vec(signed.as_bytes()).unwrap();
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    }

    fn answer(&self, call: Call) -> (u16, Value) {
        let (path, authorization) = (call.path, call.header("authorization"));
        let login = authorization.and_then(|value| STANDARD.decode(value.strip_prefix("Basic ")?).ok());
        let login = String::from_utf8(login.unwrap_or_default()).unwrap();
        let (client, secret) = login.split_once(':').unwrap_or((path, ""));
        self.state().requests.push(client.to_owned());
        if self.state().is_down {
            return (503, json!({}));
        }
        match path {
            "/.well-known/openid-configuration" => {
                (200, json!({"issuer": self.url, "jwks_uri": format!("{}/keys", self.url)}))
            }
            "/keys" => (200, self.keys()),
            "/token" if secret == CLIENT_SECRET => {
                let expiry = now_ms() / 1000 + if client == BRIEF.0 { BRIEF.1 } else { 3600 };
                (200, json!({"access_token": self.jwt(json!({"sub": client, "exp": expiry}))}))
            }
            // As a careless provider does.
            _ => {
                (401, json!({"error": "invalid_client", "error_description": format!("`{secret}` is wrong")}))
            }
        }
    }
}
