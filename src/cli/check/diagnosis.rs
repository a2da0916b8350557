//! Why a cluster does not answer, in terms of what to change.

use std::pin::Pin;
use std::time::Duration;

use futures_util::future::join_all;
use openssl::ssl::{Ssl, SslContext, SslMethod};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_openssl::SslStream;

use crate::kafka::{ClientSettings, KafkaError, Kind, Obstacle};

const PATIENCE: Duration = Duration::from_secs(3);

pub const ADVERTISED: &str = "The cluster answers, but a broker advertises an address that cannot be reached from \
    here. Mend its `advertised.listeners`, or use the listener that is meant for this network.";

fn mend(obstacle: Obstacle) -> Option<&'static str> {
    Some(match obstacle {
        Obstacle::Token => {
            "No token could be had. Check the token endpoint, the client id and secret, and `https.ca.location`."
        }
        Obstacle::UntrustedCertificate => {
            "The broker's certificate is not trusted, or is for another host name. Give its authority as \
             `ssl.ca.location`, and call the broker by a name in the certificate."
        }
        Obstacle::ClientCertificate => {
            "The broker wants a client certificate that it trusts, or other versions or suites of TLS. Set \
             `ssl.keystore.location`, or `ssl.certificate.location` and `ssl.key.location`."
        }
        Obstacle::Mechanism => {
            "The listener does not offer this SASL mechanism. Set `sasl.mechanism` to one that it does."
        }
        Obstacle::NoSasl => "The listener takes no SASL. Set `security.protocol` to SSL or PLAINTEXT.",
        Obstacle::Login => {
            "The broker refused the login. Check the user name and password, or the token's issuer and audience."
        }
        Obstacle::Kerberos => "Kerberos failed. Check the keytab, the principal and the service name.",
        Obstacle::Unreachable | Obstacle::NotKafka => return None,
    })
}

/// `failure` is why no connection could be made. There is none when a broker takes one and hangs up later.
pub async fn diagnose(cluster: &ClientSettings, failure: Option<KafkaError>) -> String {
    let reached = join_all(cluster.bootstrap.iter().map(|address| reach(address))).await;
    let (open, closed): (Vec<_>, Vec<_>) = reached.into_iter().partition(Result::is_ok);
    let Some(socket) = open.into_iter().flatten().next() else {
        let causes: Vec<_> = closed.into_iter().filter_map(Result::err).collect();
        return format!(
            "No broker can be reached. Check `brokers`, and that Kafka is up. ({})",
            causes.join("; ")
        );
    };
    let known = failure
        .as_ref()
        .and_then(|it| if let Kind::Connect(obstacle) = it.kind { mend(obstacle) } else { None });
    let cause = match (speaks_tls(socket).await, cluster.tls.is_some(), known) {
        (Some(true), false, _) => {
            "The listener speaks TLS, and kafspan plaintext. Set `security.protocol` to SSL or SASL_SSL."
        }
        (Some(false), true, _) => {
            "The listener speaks plaintext, and kafspan TLS. Use the TLS port, or set `security.protocol` to \
             PLAINTEXT or SASL_PLAINTEXT."
        }
        (.., Some(cause)) => cause,
        (Some(_), ..) if cluster.sasl.is_none() => {
            "The listener hangs up, as one does that wants a login. Set `security.protocol` to SASL_SSL or \
             SASL_PLAINTEXT with `sasl.mechanism`, and check that the port is Kafka's."
        }
        _ => "The port is open, but Kafka does not answer there. Check the port, and the broker's log.",
    };
    failure.map_or(cause.to_owned(), |failure| format!("{cause} ({failure})"))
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
