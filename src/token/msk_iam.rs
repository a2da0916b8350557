//! A token for Amazon MSK, signed with the credentials that the AWS SDK finds.

use aws_msk_iam_sasl_signer as signer;
use aws_types::region::Region;

use super::{TIMEOUT, Token};

/// `options` is `region=…`, with `profile=…`, or `role=…` and `session=…`, if wanted.
pub async fn fetch(options: &str) -> Result<Token, String> {
    tokio::time::timeout(TIMEOUT, sign(options)).await.map_err(|_| "AWS gave no credentials in time")?
}

async fn sign(options: &str) -> Result<Token, String> {
    let option = |name| super::option(options, name).map(str::to_owned);
    let region = Region::new(option("region").unwrap_or_default());
    let signed = match (option("role"), option("profile")) {
        (Some(_), Some(_)) => {
            return Err("both a role and a profile are given; name the role in the profile".to_owned());
        }
        (Some(role), None) => {
            signer::generate_auth_token_from_role(region, role, option("session").unwrap_or_default()).await
        }
        (None, Some(profile)) => signer::generate_auth_token_from_profile(region, profile).await,
        (None, None) => signer::generate_auth_token(region).await,
    };
    let (text, expires_ms) = signed.map_err(|error| format!("AWS: {error}"))?;
    Ok(Token { text: text.into(), expires_ms })
}
