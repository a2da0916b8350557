//! An unsigned JWT, which brokers in development take (KIP-255). The options are librdkafka's.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::{Token, now_ms, option};

const OPTIONS: [&str; 6] =
    ["principal=", "principalClaimName=", "scope=", "scopeClaimName=", "lifeSeconds=", "extension_"];

pub fn make(options: &str) -> Result<Token, String> {
    if !options.split_whitespace().all(|item| OPTIONS.iter().any(|name| item.starts_with(name))) {
        return Err(format!("`sasl.oauthbearer.config` takes only {}…", OPTIONS.join("…, ")));
    }
    let option = |name| option(options, name);
    let life: u32 =
        option("lifeSeconds").unwrap_or("3600").parse().map_err(|_| "`lifeSeconds` is no number")?;
    let (issued_ms, life_ms) = (now_ms(), i64::from(life) * 1000);
    let mut claims = json!({"iat": issued_ms as f64 / 1000.0, "exp": (issued_ms + life_ms) as f64 / 1000.0});
    claims[option("principalClaimName").unwrap_or("sub")] = option("principal").into();
    if let Some(scope) = option("scope") {
        claims[option("scopeClaimName").unwrap_or("scope")] = scope.split(',').collect();
    }
    let [header, claims] =
        [json!({"alg": "none"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    Ok(Token { text: format!("{header}.{claims}.").into(), expires_ms: issued_ms + life_ms })
}
