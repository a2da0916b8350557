//! How a cluster's clients log in.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::{Refusal, Unread, refuse};
use crate::token::{Endpoint, TokenIssuer};

/// Java's name for the mechanism. On the wire it is OAUTHBEARER, with a signed URL for a token.
pub const MSK_IAM: &str = "AWS_MSK_IAM";

const RELOGIN: &str = "sasl.kerberos.min.time.before.relogin";

#[derive(Clone)]
pub enum Sasl {
    /// PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.
    Password {
        mechanism: String,
        username: SecretString,
        password: SecretString,
    },
    /// Extensions are KIP-342's, which Confluent Cloud needs.
    OAuthBearer {
        issuer: TokenIssuer,
        extensions: Vec<(String, SecretString)>,
    },
    Gssapi(Kerberos),
}

#[derive(Clone)]
pub struct Kerberos {
    pub service: String,
    pub principal: String,
    pub keytab: Option<String>,
    /// A shell command in place of `kinit`, with librdkafka's placeholders.
    pub kinit_command: Option<String>,
    /// `None` if tickets are someone else's to renew.
    pub relogin_every: Option<Duration>,
}

impl Sasl {
    /// Also takes the properties of the other mechanisms, which have no bearing on the chosen one.
    pub(super) fn take(unread: &mut Unread) -> Result<Option<Self>, Refusal> {
        let [username, password] =
            ["sasl.username", "sasl.password"].map(|it| unread.secret(it).unwrap_or_default());
        let (kerberos, endpoint) = (Kerberos::take(unread)?, take_endpoint(unread)?);
        let options = unread.secret("sasl.oauthbearer.config").unwrap_or_default();
        let extensions = unread.text("sasl.oauthbearer.extensions").unwrap_or_default();
        let in_options = options.expose_secret().split(' ').filter_map(|it| it.strip_prefix("extension_"));
        let pairs = extensions.split(',').chain(in_options).filter_map(|pair| pair.split_once('='));
        let extensions = pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().into())).collect();
        unread.switch("enable.sasl.oauthbearer.unsecure.jwt")?;
        Ok(unread.text("sasl.mechanism").map(|mechanism| match mechanism.as_str() {
            "GSSAPI" => Self::Gssapi(kerberos),
            MSK_IAM => Self::OAuthBearer { issuer: TokenIssuer::MskIam(options), extensions },
            "OAUTHBEARER" => Self::OAuthBearer {
                issuer: endpoint.map_or(TokenIssuer::Unsecured(options), TokenIssuer::Endpoint),
                extensions,
            },
            _ => Self::Password { mechanism, username, password },
        }))
    }

    /// Its name on the wire.
    pub fn mechanism(&self) -> &str {
        match self {
            Self::Password { mechanism, .. } => mechanism,
            Self::OAuthBearer { .. } => "OAUTHBEARER",
            Self::Gssapi(_) => "GSSAPI",
        }
    }
}

fn take_endpoint(unread: &mut Unread) -> Result<Option<Endpoint>, Refusal> {
    let [url, client_id, client_secret] = ["token.endpoint.url", "client.id", "client.secret"]
        .map(|name| unread.secret(&format!("sasl.oauthbearer.{name}")));
    let url_encodes_client = unread.switch("sasl.oauthbearer.header.urlencode")?.unwrap_or(false);
    let (scope, ca_pem) = (unread.text("sasl.oauthbearer.scope"), unread.text("https.ca.pem"));
    Ok(url.map(|url| Endpoint {
        url,
        client_id: client_id.unwrap_or_default(),
        client_secret: client_secret.unwrap_or_default(),
        url_encodes_client,
        scope,
        ca_pem,
    }))
}

impl Kerberos {
    /// The defaults are librdkafka's.
    fn take(unread: &mut Unread) -> Result<Self, Refusal> {
        let relogin = unread.text(RELOGIN).map_or(Ok(60_000), |millis| millis.trim().parse::<u32>());
        let relogin = relogin.map_err(|_| refuse(RELOGIN, "must be a number of milliseconds."))?;
        let (keytab, kinit_command) =
            (unread.text("sasl.kerberos.keytab"), unread.text("sasl.kerberos.kinit.cmd"));
        // Otherwise something else keeps the ticket cache fresh.
        let renews = relogin > 0 && (keytab.is_some() || kinit_command.is_some());
        Ok(Self {
            service: unread.text("sasl.kerberos.service.name").unwrap_or("kafka".into()),
            principal: unread.text("sasl.kerberos.principal").unwrap_or("kafkaclient".into()),
            keytab,
            kinit_command,
            relogin_every: renews.then(|| Duration::from_millis(relogin.into())),
        })
    }
}
