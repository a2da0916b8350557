//! Why a cluster does not answer, in terms of what to change.

use std::pin::Pin;
use std::time::Duration;

use futures_util::future::join_all;
use openssl::ssl::{Ssl, SslContext, SslMethod};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_openssl::SslStream;

use crate::config::ClusterSettings;

const PATIENCE: Duration = Duration::from_secs(3);

pub const ADVERTISED: &str = "The cluster answers, but a broker advertises an address that cannot be reached from \
    here. Mend its `advertised.listeners`, or use the listener that is meant for this network.";

/// Words of librdkafka's reason, in lower case, and what they mean. The first that fits counts.
const CAUSES: [(&[&str], &str); 8] = [
    (
        &["failed to acquire sasl oauthbearer token", "no token available"],
        "No token could be had. Check the token endpoint, the client id and secret, and `https.ca.location`.",
    ),
    (
        &["certificate verify failed"],
        "The broker's certificate is not trusted, or is for another host name. Give its authority as \
         `ssl.ca.location`, and call the broker by a name in the certificate.",
    ),
    (
        &[
            "bad certificate",
            "certificate required",
            "certificate unknown",
            "unknown ca",
            "handshake failure",
        ],
        "The broker wants a client certificate that it trusts. Set `ssl.keystore.location`, or \
         `ssl.certificate.location` and `ssl.key.location`.",
    ),
    (
        &["unsupported sasl mechanism"],
        "The listener does not offer this SASL mechanism. Set `sasl.mechanism` to one that it does.",
    ),
    (
        &["not valid in current sasl state"],
        "The listener takes no SASL. Set `security.protocol` to SSL or PLAINTEXT.",
    ),
    (
        &["authentication failed", "sasl authentication error"],
        "The broker refused the login. Check the user name and password, or the token's issuer and audience.",
    ),
    (&["gssapi", "cyrus"], "Kerberos failed. Check the keytab, the principal and the service name."),
    (&["connect to ", "failed to resolve", "connection setup timed out in state connect"], ADVERTISED),
];

/// `reason` is the client library's, which gives none when a broker just hangs up.
pub async fn diagnose(cluster: &ClusterSettings, reason: Option<String>) -> String {
    let (open, closed): (Vec<_>, Vec<_>) =
        join_all(cluster.brokers().map(reach)).await.into_iter().partition(Result::is_ok);
    let Some(socket) = open.into_iter().flatten().next() else {
        let causes: Vec<_> = closed.into_iter().filter_map(Result::err).collect();
        return format!(
            "No broker can be reached. Check `brokers`, and that Kafka is up. ({})",
            causes.join("; ")
        );
    };
    let lower = reason.as_deref().unwrap_or_default().to_lowercase();
    let known = CAUSES.iter().find(|(signs, _)| signs.iter().any(|sign| lower.contains(sign)));
    let cause = match (speaks_tls(socket).await, cluster.uses_tls(), known) {
        (Some(true), false, _) => {
            "The listener speaks TLS, and kafspan plaintext. Set `security.protocol` to SSL or SASL_SSL."
        }
        (Some(false), true, _) => {
            "The listener speaks plaintext, and kafspan TLS. Use the TLS port, or set `security.protocol` to \
             PLAINTEXT or SASL_PLAINTEXT."
        }
        (.., Some((_, cause))) => cause,
        (Some(_), ..) if !cluster.uses_sasl() => {
            "The listener hangs up, as one does that wants a login. Set `security.protocol` to SASL_SSL or \
             SASL_PLAINTEXT with `sasl.mechanism`, and check that the port is Kafka's."
        }
        _ => "The port is open, but Kafka does not answer there. Check the port, and the broker's log.",
    };
    reason.map_or(cause.to_owned(), |reason| format!("{cause} ({reason})"))
}

pub async fn reach(address: &str) -> Result<TcpStream, String> {
    let connected = timeout(PATIENCE, TcpStream::connect(address)).await;
    connected.map_err(std::io::Error::from).flatten().map_err(|error| format!("{address}: {error}"))
}

/// Nothing but a handshake is sent, so the certificate does not matter. `None` is silence.
async fn speaks_tls(socket: TcpStream) -> Option<bool> {
    let context = SslContext::builder(SslMethod::tls_client()).ok()?.build();
    let mut stream = SslStream::new(Ssl::new(&context).ok()?, socket).ok()?;
    let shaken = timeout(PATIENCE, Pin::new(&mut stream).connect()).await.ok()?;
    // A refusal in TLS is TLS too.
    Some(shaken.map_or_else(|error| error.to_string().contains("alert"), |()| true))
}
