//! A cluster's schema registry, from its own settings or else from Confluent's client properties.

use super::kafka::{REGISTRY_PREFIX, Values, take_trust};
use super::keys::{REGISTRY, REGISTRY_CA, REGISTRY_PASSWORD, REGISTRY_TOKEN, REGISTRY_USERNAME};
use super::layer::Scope;
use super::value::Value;
use super::web_address;
use crate::domain::error::Result;
use crate::registry::{RegistryAuth, RegistryConfig};

/// `properties` are those that start with `schema.registry.`, and `kafka` the others.
pub fn read(
    scope: &Scope,
    mut properties: Values,
    kafka: &Values,
    warnings: &mut Vec<String>,
) -> Result<Option<RegistryConfig>> {
    let trusted = take_trust(&mut properties, &format!("{REGISTRY_PREFIX}ssl"))?;
    let mut take = |name: &str| properties.remove(&format!("{REGISTRY_PREFIX}{name}"));
    let listed = take("url");
    let ca_file = scope.optional(REGISTRY_CA)?.or(take("ssl.ca.location"));
    let from_properties = auth_of_properties(&mut take, kafka)?;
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

fn auth_of_properties(
    take: &mut impl FnMut(&str) -> Option<Value>,
    kafka: &Values,
) -> Result<Option<RegistryAuth>> {
    let (user_info, token) = (take("basic.auth.user.info"), take("bearer.auth.token"));
    for source in
        [take("basic.auth.credentials.source"), take("bearer.auth.credentials.source")].iter().flatten()
    {
        match (source.text(), kafka.get("sasl.username").zip(kafka.get("sasl.password"))) {
            ("USER_INFO" | "URL" | "STATIC_TOKEN", _) => {}
            ("SASL_INHERIT", Some((username, password))) => {
                return Ok(Some(basic(username.text(), password.text())));
            }
            _ => {
                return Err(source
                    .refuse("must be USER_INFO, URL, STATIC_TOKEN or, with a SASL password, SASL_INHERIT."));
            }
        }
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
