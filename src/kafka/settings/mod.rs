//! A cluster's address, TLS and login as one typed model. kafspan's own connections and librdkafka's are both
//! made from it, so they cannot differ in whom they trust or who they are.

mod names;
mod sasl;
mod tls;

use std::collections::BTreeMap;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

pub use self::names::{PROTECTED_PROPERTIES, is_property, property_names};
#[cfg(feature = "kerberos")]
pub use self::sasl::Kerberos;
pub use self::sasl::{MSK_IAM, Sasl};
pub use self::tls::{Pem, Tls};
use super::{librdkafka, redact};

/// Client properties by their librdkafka names. Any value may be a secret.
pub type Properties = BTreeMap<String, SecretString>;

/// A property that cannot be honoured. The complaint continues a sentence about it, and never repeats its value.
#[derive(Debug)]
pub struct Refusal {
    pub property: String,
    pub complaint: String,
}

#[derive(Clone)]
pub struct ClientSettings {
    /// Each as `host:port`.
    pub bootstrap: Vec<String>,
    pub client_id: String,
    /// Lets a leader name a replica nearby to fetch from (KIP-392).
    pub rack: String,
    pub socket: SocketSettings,
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
    /// Upper limits on the sizes that fetches choose for themselves.
    pub fetch_max_bytes: usize,
    pub partition_max_bytes: usize,
    /// All that does not bear on security, for librdkafka.
    pub tuning: Properties,
}

#[derive(Clone)]
pub struct SocketSettings {
    pub send_buffer: Option<u32>,
    pub receive_buffer: Option<u32>,
    /// `Some(true)` for IPv4 alone, and `Some(false)` for IPv6 alone.
    pub only_v4: Option<bool>,
    pub setup_timeout: Option<Duration>,
    /// The bootstrap list holds aliases, so TLS and Kerberos go by the name of the address reached (KIP-235).
    pub has_aliases: bool,
}

impl ClientSettings {
    pub fn token_issuer(&self) -> Option<&crate::token::TokenIssuer> {
        if let Some(Sasl::OAuthBearer { issuer, .. }) = &self.sasl { Some(issuer) } else { None }
    }

    pub fn new(properties: &Properties) -> Result<Self, Refusal> {
        properties.iter().for_each(|(name, value)| redact::remember(name, value.expose_secret()));
        let (security, tuning): (Properties, Properties) =
            properties.clone().into_iter().partition(|(name, _)| names::bears_on_security(name));
        for (name, value) in &tuning {
            librdkafka::check_property(name, value.expose_secret())
                .map_err(|_| refuse(name, "is refused: librdkafka does not take its value."))?;
        }
        let mut security = Unread(security);
        let protocol = security.text("security.protocol").unwrap_or("PLAINTEXT".into()).trim().to_uppercase();
        if !["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"].contains(&protocol.as_str()) {
            return Err(refuse("security.protocol", "must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL."));
        }
        let (tls, sasl) = (Tls::take(&mut security)?, Sasl::take(&mut security)?);
        if let Some(name) = security.0.keys().next() {
            return Err(refuse(name, "bears on security, and kafspan cannot honour it. Remove it."));
        }

        // librdkafka has checked these values.
        let text = |name: &str| tuning.get(name).map(|value| value.expose_secret().trim());
        let number = |name: &str| text(name)?.parse::<u32>().ok().filter(|&number| number > 0);
        let most_bytes = |name| number(name).map_or(usize::MAX, |bytes| bytes as usize);
        Ok(Self {
            bootstrap: text("bootstrap.servers").unwrap_or_default().split(',').map(str::to_owned).collect(),
            client_id: text("client.id").unwrap_or("kafspan").to_owned(),
            rack: text("client.rack").unwrap_or_default().to_owned(),
            socket: SocketSettings {
                send_buffer: number("socket.send.buffer.bytes"),
                receive_buffer: number("socket.receive.buffer.bytes"),
                only_v4: text("broker.address.family")
                    .filter(|family| !family.eq_ignore_ascii_case("any"))
                    .map(|family| family.eq_ignore_ascii_case("v4")),
                setup_timeout: number("socket.connection.setup.timeout.ms")
                    .map(|millis| Duration::from_millis(millis.into())),
                has_aliases: text("client.dns.lookup")
                    .is_some_and(|it| it.eq_ignore_ascii_case("resolve_canonical_bootstrap_servers_only")),
            },
            tls: protocol.contains("SSL").then_some(tls),
            sasl: sasl.filter(|_| protocol.contains("SASL")),
            fetch_max_bytes: most_bytes("fetch.max.bytes"),
            partition_max_bytes: most_bytes("max.partition.fetch.bytes"),
            tuning,
        })
    }
}

/// Any value may have come from a secret.
impl std::fmt::Debug for ClientSettings {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("ClientSettings").finish_non_exhaustive()
    }
}

fn refuse(property: &str, complaint: &str) -> Refusal {
    Refusal { property: property.to_owned(), complaint: complaint.to_owned() }
}

/// The security properties that the model has not taken yet. One that is left over stops the start.
struct Unread(Properties);

impl Unread {
    fn secret(&mut self, name: &str) -> Option<SecretString> {
        self.0.remove(name)
    }

    fn text(&mut self, name: &str) -> Option<String> {
        self.secret(name).map(|value| value.expose_secret().to_owned())
    }

    /// One of two fixed words, in any letter case: true for the first.
    fn either(&mut self, name: &str, yes: &[&str], no: &[&str]) -> Result<Option<bool>, Refusal> {
        let Some(word) = self.text(name).map(|word| word.trim().to_lowercase()) else { return Ok(None) };
        if !yes.contains(&word.as_str()) && !no.contains(&word.as_str()) {
            return Err(refuse(name, &format!("must be `{}` or `{}`.", yes[0], no[0])));
        }
        Ok(Some(yes.contains(&word.as_str())))
    }

    fn switch(&mut self, name: &str) -> Result<Option<bool>, Refusal> {
        self.either(name, &["true", "t", "1"], &["false", "f", "0"])
    }
}
