//! The SASL mechanism: what Java's handler classes imply, and what each mechanism cannot do without.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::jaas::TOKEN_OPTIONS;
use super::{BOOTSTRAP, MECHANISM, PROTOCOL, Values, protocol};
use crate::config::value::Value;
use crate::config::web_address;
use crate::domain::error::Result;
use crate::kafka::MSK_IAM;

/// The properties that name Java code on which a login depends.
pub const CLASSES: [&str; 5] = [
    "sasl.client.callback.handler.class",
    "sasl.login.callback.handler.class",
    "sasl.login.class",
    "sasl.oauthbearer.jwt.retriever.class",
    "ssl.engine.factory.class",
];

const ENDPOINT: &str = "sasl.oauthbearer.token.endpoint.url";

pub fn complete(
    values: &mut Values,
    variables: &BTreeMap<String, String>,
    warnings: &mut Vec<String>,
) -> Result<()> {
    replace_classes(values)?;
    refuse_other_grants(values)?;
    let protocol = protocol(values);
    for (family, part) in [("sasl.", "SASL"), ("ssl.", "SSL")] {
        let idle = values.iter().find(|(name, _)| name.starts_with(family) && !protocol.contains(part));
        warnings.extend(
            idle.map(|(_, value)| format!("{} has no effect: `{PROTOCOL}` lacks {part}.", value.origin)),
        );
    }
    if !matches!(protocol.as_str(), "SASL_SSL" | "SASL_PLAINTEXT") {
        values.remove(MECHANISM);
        return Ok(());
    }
    let named = values.get(MECHANISM).map(|value| value.with_text(&value.text().trim().to_uppercase()));
    let unnamed = || Value::new("GSSAPI", format!("`{MECHANISM}` is not set, and its default"));
    let mechanism = named.unwrap_or_else(unnamed);
    values.insert(MECHANISM.to_owned(), mechanism.clone());
    let lacks_feature = |what: &str, feature: &str| {
        Err(mechanism.refuse(format!(
            "is {what}, which this build lacks. Build with `--features {feature}`, or name another mechanism."
        )))
    };
    match mechanism.text() {
        "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" => {
            if values.contains_key("sasl.username") && values.contains_key("sasl.password") {
                return Ok(());
            }
            Err(mechanism
                .refuse("needs `sasl.username` and `sasl.password`, or `sasl.jaas.config` with both."))
        }
        "OAUTHBEARER" => require_token_source(values, &mechanism),
        "GSSAPI" if cfg!(feature = "kerberos") => Ok(()),
        "GSSAPI" => lacks_feature("Kerberos", "kerberos"),
        MSK_IAM if cfg!(feature = "msk-iam") => add_region(values, variables, &mechanism),
        MSK_IAM => lacks_feature("Amazon's IAM", "msk-iam"),
        _ => Err(mechanism
            .refuse("must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, GSSAPI or AWS_MSK_IAM.")),
    }
}

fn replace_classes(values: &mut Values) -> Result<()> {
    for name in CLASSES {
        let Some(class) = values.remove(name) else { continue };
        match class.text().rsplit('.').next().unwrap_or_default() {
            "OAuthBearerLoginCallbackHandler"
            | "JaasClientOauthLoginCallbackHandler"
            | "ClientCredentialsJwtRetriever"
            | "DefaultJwtRetriever"
            | "FileJwtRetriever" => {}
            "IAMClientCallbackHandler" | "IAMOAuthBearerLoginCallbackHandler" => {
                values.insert(MECHANISM.to_owned(), class.with_text(MSK_IAM));
            }
            _ => {
                return Err(class.refuse(
                    "names Java code that kafspan cannot run. Remove it, and log in with a password, a certificate \
                     or OIDC client credentials.",
                ));
            }
        }
    }
    Ok(())
}

/// Removes the properties that choose between librdkafka's ways to a token. kafspan fetches tokens itself.
fn refuse_other_grants(values: &mut Values) -> Result<()> {
    values.remove("sasl.oauthbearer.method");
    let others = [
        ("sasl.oauthbearer.grant.type", "client_credentials"),
        ("sasl.oauthbearer.metadata.authentication.type", "none"),
    ]
    .map(|(name, usual)| values.remove(name).filter(|value| value.text() != usual));
    let assertion = values.iter().find(|(name, _)| name.starts_with("sasl.oauthbearer.assertion."));
    match others.iter().flatten().chain(assertion.map(|(_, value)| value)).next() {
        Some(other) => Err(other.refuse(format!(
            "asks for a kind of token that kafspan cannot fetch. Use a client id and secret, or have something else \
             keep a token in a file, and set `{ENDPOINT}` to `file:PATH`."
        ))),
        None => Ok(()),
    }
}

fn require_token_source(values: &Values, mechanism: &Value) -> Result<()> {
    let has_client =
        ["id", "secret"].iter().all(|part| values.contains_key(&format!("sasl.oauthbearer.client.{part}")));
    match values.get(ENDPOINT) {
        Some(url) if url.text().starts_with("file:") => Ok(()),
        Some(url) if has_client => web_address(url).map(drop),
        None if values.get(TOKEN_OPTIONS).is_some_and(|options| options.text().contains("principal=")) => {
            Ok(())
        }
        _ => Err(mechanism.refuse(format!("needs `{ENDPOINT}`, with a client id and secret."))),
    }
}

/// A token is signed for the cluster's region, which Amazon's broker names hold.
fn add_region(values: &mut Values, variables: &BTreeMap<String, String>, mechanism: &Value) -> Result<()> {
    static IN_NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com").expect("a valid pattern")
    });
    let options = values.get(TOKEN_OPTIONS).map_or("", Value::text);
    if options.contains("region=") {
        return Ok(());
    }
    let named = IN_NAME.captures(values[BOOTSTRAP].text()).map(|parts| parts[1].to_owned());
    let region =
        named.or_else(|| variables.get("AWS_REGION").or(variables.get("AWS_DEFAULT_REGION")).cloned());
    let region = region.ok_or_else(|| mechanism.refuse("needs the cluster's region. Set `AWS_REGION`."))?;
    let options = mechanism.with_text(format!("region={region} {options}").trim_end());
    values.insert(TOKEN_OPTIONS.to_owned(), options);
    Ok(())
}
