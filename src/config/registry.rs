//! A cluster's schema registry, from its own settings or else from Confluent's client properties.

use super::kafka::{REGISTRY_PREFIX, Values, take_identity, take_trust};
use super::keys::{REGISTRY, REGISTRY_CA, REGISTRY_PASSWORD, REGISTRY_TOKEN, REGISTRY_USERNAME};
use super::layer::Scope;
use super::value::Value;
use super::web_address;
use crate::domain::error::Result;
use crate::outbound::Identity;
use crate::registry::{RegistryAuth, RegistryConfig};
use crate::token::{Endpoint, TokenIssuer};

/// What Confluent Cloud wants beside a token, each with its property.
const CLOUD_HEADERS: [(&str, &str); 2] = [
    ("target-sr-cluster", "bearer.auth.logical.cluster"),
    ("confluent-identity-pool-id", "bearer.auth.identity.pool.id"),
];

/// `properties` are those that start with `schema.registry.`, and `kafka` has the others and their issuer of tokens.
pub fn read(
    scope: &Scope,
    mut properties: Values,
    kafka: (&Values, Option<&TokenIssuer>),
    warnings: &mut Vec<String>,
) -> Result<Option<RegistryConfig>> {
    let trusted = take_trust(&mut properties, &format!("{REGISTRY_PREFIX}ssl"))?;
    let identity = take_identity(&mut properties, &format!("{REGISTRY_PREFIX}ssl"))?;
    let mut take = |name: &str| properties.remove(&format!("{REGISTRY_PREFIX}{name}"));
    let listed = take("url");
    let ca_file = scope.optional(REGISTRY_CA)?.or(take("ssl.ca.location"));
    // Java's client trusts the registry's store for the token endpoint too.
    let from_properties = auth_of_properties(&mut take, kafka, trusted.as_ref())?;
    let header = |(header, property)| Some((header, take(property)?.text().trim().to_owned()));
    let headers = CLOUD_HEADERS.into_iter().filter_map(header).collect();
    // Java's defaults, which are what happens.
    for (name, default) in [("endpoint.identification.algorithm", "https"), ("enabled.protocols", "tlsv1.2")]
    {
        let name = format!("{REGISTRY_PREFIX}ssl.{name}");
        properties.retain(|it, value| *it != name || !value.text().to_lowercase().contains(default));
    }
    if let Some(unused) = properties.values().next() {
        return Err(
            unused.refuse("cannot be honoured. Remove it; the `registry…` settings say what can be set.")
        );
    }
    let from_settings = auth_of_settings(scope)?;
    let Some(url) = scope.optional(REGISTRY)?.or(listed) else {
        if from_settings.is_some() || ca_file.is_some() {
            warnings.push("The registry's settings have no effect: `registry` is not set.".to_owned());
        }
        return Ok(None);
    };
    let nodes = url.text().split(',').map(|node| without_user(&url.with_text(node)));
    let (nodes, logins): (Vec<_>, Vec<_>) = nodes.collect::<Result<_>>()?;
    let from_url = logins.into_iter().flatten().next();
    let ca_pem = ca_file.as_ref().map(Value::file_text).transpose()?;
    Ok(Some(RegistryConfig {
        url: nodes.join(","),
        auth: from_settings.or(from_url).or(from_properties).unwrap_or_default(),
        headers,
        identity: identity
            .map(|(key, chain)| Identity { chain_pem: chain.text().to_owned(), key_pem: key.into_secret() }),
        ca_pem: ca_pem.or(trusted.map(|pem| pem.text().to_owned())),
    }))
}

fn basic(username: &str, password: &str) -> RegistryAuth {
    RegistryAuth::Basic { username: username.to_owned(), password: password.into() }
}

fn auth_of_settings(scope: &Scope) -> Result<Option<RegistryAuth>> {
    match (
        scope.optional(REGISTRY_USERNAME)?,
        scope.optional(REGISTRY_PASSWORD)?,
        scope.optional(REGISTRY_TOKEN)?,
    ) {
        (None, None, token) => Ok(token.map(|token| RegistryAuth::Bearer(token.into_secret()))),
        (Some(username), Some(password), None) => Ok(Some(basic(username.text(), password.text()))),
        (Some(given), ..) | (_, Some(given), _) => {
            Err(given
                .refuse("needs both `registry_username` and `registry_password`, and no `registry_token`."))
        }
    }
}

/// `ca_pem` is for the token endpoint.
fn auth_of_properties(
    take: &mut impl FnMut(&str) -> Option<Value>,
    (kafka, kafkas_issuer): (&Values, Option<&TokenIssuer>),
    ca_pem: Option<&Value>,
) -> Result<Option<RegistryAuth>> {
    let (user_info, token) = (take("basic.auth.user.info"), take("bearer.auth.token"));
    let [url, client_id, client_secret, scope] =
        ["issuer.endpoint.url", "client.id", "client.secret", "scope"]
            .map(|name| take(&format!("bearer.auth.{name}")));
    let sources = [take("basic.auth.credentials.source"), take("bearer.auth.credentials.source")];
    for source in sources.iter().flatten() {
        let password = kafka.get("sasl.username").zip(kafka.get("sasl.password"));
        return Ok(Some(match (source.text().trim().to_uppercase().as_str(), password, kafkas_issuer) {
            ("USER_INFO" | "URL" | "STATIC_TOKEN", ..) => continue,
            ("SASL_INHERIT", Some((username, password)), _) => basic(username.text(), password.text()),
            ("SASL_OAUTHBEARER_INHERIT", _, Some(issuer)) => RegistryAuth::OAuth(issuer.clone()),
            ("OAUTHBEARER", ..) => {
                let is_file = url.as_ref().is_some_and(|url| url.text().starts_with("file:"));
                let url = url.filter(|_| is_file || (client_id.is_some() && client_secret.is_some())).ok_or_else(|| {
                    source.refuse("needs `bearer.auth.issuer.endpoint.url`, `bearer.auth.client.id` and `bearer.auth.client.secret`.")
                })?;
                if !is_file {
                    web_address(&url)?;
                }
                let [client_id, client_secret] =
                    [client_id, client_secret].map(|it| it.map(Value::into_secret).unwrap_or_default());
                let text = |value: &Value| value.text().to_owned();
                RegistryAuth::OAuth(TokenIssuer::Endpoint(Endpoint {
                    url: url.into_secret(),
                    client_id,
                    client_secret,
                    url_encodes_client: false,
                    scope: scope.as_ref().map(text),
                    ca_pem: kafka.get("https.ca.pem").or(ca_pem).map(text),
                }))
            }
            _ => {
                return Err(source.refuse(
                    "must be USER_INFO, URL, STATIC_TOKEN or OAUTHBEARER. SASL_INHERIT needs a SASL password for Kafka, and \
                     SASL_OAUTHBEARER_INHERIT needs OAUTHBEARER there.",
                ));
            }
        }));
    }
    if let Some(unused) = url.or(client_id).or(client_secret) {
        return Err(
            unused.refuse("has no effect. Set `bearer.auth.credentials.source=OAUTHBEARER`, or remove it.")
        );
    }
    let Some(user_info) = user_info else {
        return Ok(token.map(|token| RegistryAuth::Bearer(token.into_secret())));
    };
    let (username, password) =
        user_info.text().split_once(':').ok_or_else(|| user_info.refuse("must be `user:password`."))?;
    Ok(Some(basic(username, password)))
}

/// The URL is shown in errors, so a password in it is taken out.
fn without_user(value: &Value) -> Result<(String, Option<RegistryAuth>)> {
    let url = web_address(value)?;
    let authority = url.authority().map_or("", |authority| authority.as_str());
    if url.query().is_some() || value.text().matches('@').count() != authority.matches('@').count() {
        return Err(
            value.refuse("has a query, or a password that breaks it. Give that as `registry_password`.")
        );
    }
    let (user_info, host) =
        authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
    let auth = user_info.map(|user_info| {
        let (username, password) = user_info.split_once(':').unwrap_or((user_info, ""));
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        basic(&decoded(username), &decoded(password))
    });
    Ok((
        format!("{}://{host}{}", url.scheme_str().unwrap_or_default(), url.path().trim_end_matches('/')),
        auth,
    ))
}
