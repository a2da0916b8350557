//! A token for client credentials, or from a file that something else keeps fresh.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{Endpoint, NoToken, TIMEOUT, Token, now_ms};

/// Nothing lasts longer, whatever its issuer says: ten years, in seconds.
const LONGEST_LIFE: f64 = 3.2e8;

/// Blocks.
pub fn fetch(endpoint: &Endpoint) -> Result<Token, NoToken> {
    let url = endpoint.url.expose_secret();
    let (text, life) = match url.strip_prefix("file://").or(url.strip_prefix("file:")) {
        Some(path) => (std::fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?, None),
        None => ask(url, endpoint)?,
    };
    // The broker goes by the token's own word.
    let life = expiry_of_jwt(&text).map(|expiry| expiry - now_ms() as f64 / 1000.0).or(life);
    let life = life.ok_or("the token does not say when it expires")?.clamp(0.0, LONGEST_LIFE);
    Ok(Token { text: text.trim().into(), expires_ms: now_ms() + (life * 1000.0) as i64 })
}

/// The token, and the seconds that it lasts.
fn ask(url: &str, endpoint: &Endpoint) -> Result<(String, Option<f64>), NoToken> {
    let credentials =
        [&endpoint.client_id, &endpoint.client_secret].map(ExposeSecret::expose_secret).map(|text| {
            match endpoint.url_encodes_client {
                true => form_urlencoded::byte_serialize(text.as_bytes()).collect(),
                false => text.to_owned(),
            }
        });
    let scope = endpoint.scope.as_deref().map(|scope| ("scope", scope));
    let form = [("grant_type", "client_credentials")].into_iter().chain(scope);
    let agent = crate::outbound::agent(TIMEOUT, endpoint.ca_pem.as_deref()).map_err(|error| error.detail)?;
    let request = agent.post(url).header("accept", "application/json");
    let answer = request
        .header("authorization", format!("Basic {}", BASE64_STANDARD.encode(credentials.join(":"))))
        .send_form(form)
        .and_then(|mut answer| Ok((answer.status(), answer.body_mut().read_to_vec()?)));
    let (status, body) = answer.map_err(|error| NoToken {
        cause: format!("the token endpoint gives no answer: {error}"),
        is_outage: !crate::outbound::is_refused_handshake(&error),
    })?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    // Only the error's code is passed on: its description may quote the secret.
    let code = body["error"].as_str().filter(|code| code.len() < 40).unwrap_or("no token");
    let token = body["access_token"].as_str().filter(|_| status.is_success());
    let token = token.ok_or_else(|| NoToken {
        cause: format!("the token endpoint answers {status}, {code}"),
        is_outage: matches!(status.as_u16(), 408 | 429 | 500..),
    })?;
    let life = &body["expires_in"];
    Ok((token.to_owned(), life.as_f64().or_else(|| life.as_str()?.parse().ok())))
}

fn expiry_of_jwt(token: &str) -> Option<f64> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()
}
