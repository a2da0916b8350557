//! Java's `sasl.jaas.config`: a login module and its options, on one line.

use std::sync::LazyLock;

use regex::Regex;

use super::Values;
use crate::config::secrets::Secrets;
use crate::config::value::Value;
use crate::domain::error::Result;

pub const PROPERTY: &str = "sasl.jaas.config";
const EXTENSIONS: &str = "sasl.oauthbearer.extensions";
/// What the built-in token makers are told, as `name=value` with spaces between.
pub const TOKEN_OPTIONS: &str = "sasl.oauthbearer.config";

const OPTION: &str = r#"([\w.$-]+)\s*=\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"']+)"#;

static OPTIONS: LazyLock<Regex> = LazyLock::new(|| Regex::new(OPTION).expect("a valid pattern"));
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    let flag = "(?i:required|requisite|sufficient|optional)";
    Regex::new(&format!(r"^\s*(?<module>[\w.$]+)\s+{flag}(?<options>(?:\s*{OPTION})*)\s*;?\s*$"))
        .expect("a valid pattern")
});

/// What becomes of an option.
enum Use {
    Property(&'static str),
    /// One item of a property that is a list, under this name.
    Item(&'static str, String),
    Nothing,
}

/// The librdkafka properties that say the same.
pub fn translate(line: &Value, secrets: &Secrets, warnings: &mut Vec<String>) -> Result<Values> {
    // A secret may hold quotes, so references within the line are resolved after it has been taken apart.
    let is_written_out = ENTRY.is_match(line.text());
    let line = &if is_written_out { line.clone() } else { secrets.resolve(line)? };
    let entry = ENTRY.captures(line.text()).ok_or_else(|| {
        line.refuse(
            "is not one JAAS entry. Write `LoginModule required name=\"value\" …;` with straight quotes, and end \
             each line that goes on with `\\`.",
        )
    })?;
    let module = entry["module"].rsplit('.').next().unwrap_or_default();
    let use_of: fn(&str) -> Option<Use> = match module {
        "PlainLoginModule" | "ScramLoginModule" => password_option,
        "OAuthBearerLoginModule" => oauth_option,
        "Krb5LoginModule" => kerberos_option,
        "IAMLoginModule" => aws_option,
        _ => {
            return Err(line.refuse(
                "names a login module that only Java can run. kafspan knows PlainLoginModule, ScramLoginModule, \
                 OAuthBearerLoginModule, Krb5LoginModule and IAMLoginModule.",
            ));
        }
    };
    let mut values = Values::new();
    for (number, option) in OPTIONS.captures_iter(&entry["options"]).enumerate() {
        let (name, value) = (&option[1], line.with_text(&unquote(&option[2])));
        let value = if is_written_out { secrets.resolve(&value)? } else { value };
        match use_of(name) {
            Some(Use::Property(property)) => drop(values.insert(property.to_owned(), value)),
            Some(Use::Item(property, item)) => {
                let separator = if property == EXTENSIONS { "," } else { " " };
                let earlier = values.get(property).map(|list| format!("{}{separator}", list.text()));
                let list = format!("{}{item}={}", earlier.unwrap_or_default(), value.text());
                values.insert(property.to_owned(), value.with_text(&list));
            }
            Some(Use::Nothing) => {
                warnings.push(format!("The option `{name}` of {} is skipped.", line.origin))
            }
            // A quote within a password makes the rest of it look like an option's name.
            None => {
                let position = number + 1;
                return Err(line.refuse(format!(
                    "has an option, number {position}, that kafspan cannot honour for {module}. Check its \
                     spelling, or remove it."
                )));
            }
        }
    }
    Ok(values)
}

fn unquote(text: &str) -> String {
    if !text.starts_with(['"', '\'']) {
        return text.to_owned();
    }
    let mut letters = text[1..text.len() - 1].chars();
    let unescaped = std::iter::from_fn(|| match letters.next()? {
        '\\' => letters.next().map(|escaped| match escaped {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }),
        letter => Some(letter),
    });
    unescaped.collect()
}

fn password_option(name: &str) -> Option<Use> {
    match name {
        "username" => Some(Use::Property("sasl.username")),
        "password" => Some(Use::Property("sasl.password")),
        "serviceName" | "debug" => Some(Use::Nothing),
        _ => None,
    }
}

/// Kafka's own names, Strimzi's, and those of Amazon's handler.
fn oauth_option(name: &str) -> Option<Use> {
    Some(match name {
        "clientId" | "oauth.client.id" => Use::Property("sasl.oauthbearer.client.id"),
        "clientSecret" | "oauth.client.secret" => Use::Property("sasl.oauthbearer.client.secret"),
        "scope" | "oauth.scope" => Use::Property("sasl.oauthbearer.scope"),
        "oauth.token.endpoint.uri" => Use::Property("sasl.oauthbearer.token.endpoint.url"),
        "ssl.truststore.location" | "oauth.ssl.truststore.location" => {
            Use::Property("https.truststore.location")
        }
        "ssl.truststore.password" | "oauth.ssl.truststore.password" => {
            Use::Property("https.truststore.password")
        }
        "ssl.truststore.type" | "oauth.ssl.truststore.type" | "ssl.protocol" => Use::Nothing,
        "unsecuredLoginStringClaim_sub" => Use::Item(TOKEN_OPTIONS, "principal".to_owned()),
        "unsecuredLoginLifetimeSeconds" => Use::Item(TOKEN_OPTIONS, "lifeSeconds".to_owned()),
        _ => match name.strip_prefix("extension_") {
            Some(extension) => Use::Item(EXTENSIONS, extension.to_owned()),
            None => return aws_option(name),
        },
    })
}

fn kerberos_option(name: &str) -> Option<Use> {
    match name {
        "keyTab" => Some(Use::Property("sasl.kerberos.keytab")),
        "principal" => Some(Use::Property("sasl.kerberos.principal")),
        "serviceName" => Some(Use::Property("sasl.kerberos.service.name")),
        "useKeyTab" | "storeKey" | "useTicketCache" | "renewTGT" | "renewTicket" | "doNotPrompt"
        | "refreshKrb5Config" | "client" | "debug" => Some(Use::Nothing),
        _ => None,
    }
}

fn aws_option(name: &str) -> Option<Use> {
    match name {
        "awsProfileName" => Some(Use::Item(TOKEN_OPTIONS, "profile".to_owned())),
        "awsRoleArn" => Some(Use::Item(TOKEN_OPTIONS, "role".to_owned())),
        "awsRoleSessionName" => Some(Use::Item(TOKEN_OPTIONS, "session".to_owned())),
        "awsStsRegion" | "awsDebugCreds" | "awsMaxRetries" | "awsMaxBackOffTimeMs" => Some(Use::Nothing),
        _ => None,
    }
}
