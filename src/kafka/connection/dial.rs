//! Making a connection: TCP, TLS, ApiVersions and SASL, in that order.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use futures_util::{StreamExt, stream::FuturesUnordered};
use kafka_protocol::messages::ApiVersionsRequest;
use kafka_protocol::protocol::VersionRange;
use tokio::net::{TcpSocket, TcpStream};

use super::sasl::Login;
use super::tls::Connector;
use super::{Connection, LastHeard, Limits};
use crate::blocking::Blocking;
use crate::kafka::error::{KafkaError, KafkaResult, Kind, Obstacle};
use crate::kafka::settings::ClientSettings;
use crate::token::Tokens;

/// An answer before the login is small. `HTTP` or a TLS alert in its place reads as a length far above this.
const LARGEST_GREETING: usize = 1 << 20;
/// A name's next address is tried beside one that is slow (RFC 8305).
const NEXT_ADDRESS_AFTER: Duration = Duration::from_millis(250);
const NAME_LOOKUPS_AT_ONCE: usize = 2;

pub struct Dialer {
    pub settings: ClientSettings,
    tls: Option<Connector>,
    login: Option<Login>,
    resolver: Blocking,
    timeout: Duration,
}

impl Dialer {
    /// Fails if a certificate or key cannot be used.
    pub fn new(settings: ClientSettings, timeout: Duration) -> Result<Self, String> {
        Ok(Self {
            tls: settings.tls.as_ref().map(Connector::new).transpose()?,
            login: settings.sasl.clone().map(Login::start),
            resolver: Blocking::new(NAME_LOOKUPS_AT_ONCE),
            timeout: settings.socket.setup_timeout.unwrap_or(timeout),
            settings,
        })
    }

    pub fn tokens(&self) -> Option<Tokens> {
        self.login.as_ref()?.tokens()
    }

    /// Every failure is of `Kind::Connect`, and names the address.
    pub async fn dial(&self, address: &str, heard: LastHeard) -> KafkaResult<Connection> {
        self.open(address, heard).await.map_err(|error| {
            let obstacle = match error.kind {
                Kind::Connect(obstacle) => obstacle,
                // Under TLS 1.3 a broker refuses a client's certificate only after the handshake.
                _ if super::tls::is_alert(&error) => Obstacle::ClientCertificate,
                _ => Obstacle::NotKafka,
            };
            KafkaError::connect(obstacle, format!("{address}: {error}"))
        })
    }

    async fn open(&self, address: &str, heard: LastHeard) -> KafkaResult<Connection> {
        let reached = tokio::time::timeout(self.timeout, async {
            let socket = self.connect(address).await?;
            Ok((self.host(address, socket.peer_addr()?).await, socket))
        });
        let reached = reached.await.map_err(io::Error::from).flatten();
        let (ref host, socket) =
            reached.map_err(|error| KafkaError::connect(Obstacle::Unreachable, error))?;
        let greeted = tokio::time::timeout(self.timeout, async {
            let client_id = &self.settings.client_id;
            let mut connection = match &self.tls {
                Some(tls) => Connection::over(tls.shake_hands(host, socket).await?, client_id, heard),
                None => Connection::over(socket, client_id, heard),
            };
            let limits = Limits { silence: self.timeout, frame_bytes: LARGEST_GREETING };
            learn_versions(&mut connection, limits).await?;
            if let Some(login) = &self.login {
                connection.usable_until = login.log_in(&connection, host, limits).await?;
            }
            Ok(connection)
        });
        greeted.await.map_err(|_| KafkaError::new(Kind::TimedOut, "the port is open, but silent"))?
    }

    /// The name that the broker has to prove.
    async fn host(&self, address: &str, peer: SocketAddr) -> String {
        let is_alias =
            self.settings.socket.has_aliases && self.settings.bootstrap.iter().any(|it| it == address);
        if is_alias && let Ok(name) = self.resolver.run(move || dns_lookup::lookup_addr(&peer.ip())).await {
            return name;
        }
        address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']).to_owned()
    }

    /// Resolves the name anew each time, since brokers on Kubernetes move.
    async fn connect(&self, address: &str) -> io::Result<TcpStream> {
        let found: Vec<SocketAddr> = match address.parse() {
            Ok(numeric) => vec![numeric],
            Err(_) => {
                let name = address.to_owned();
                self.resolver.run(move || name.to_socket_addrs().map(Vec::from_iter)).await?
            }
        };
        let only_v4 = self.settings.socket.only_v4;
        let mut untried = found.into_iter().filter(|it| only_v4.is_none_or(|v4| v4 == it.is_ipv4()));
        let mut trying = FuturesUnordered::new();
        let mut failure = io::Error::other("the name has no address of the wanted family");
        loop {
            trying.extend(untried.next().map(|address| self.connect_to(address)));
            match tokio::time::timeout(NEXT_ADDRESS_AFTER, trying.next()).await {
                Ok(Some(Ok(socket))) => return Ok(socket),
                Ok(Some(Err(error))) => failure = error,
                Ok(None) => return Err(failure),
                Err(_slow) => {}
            }
        }
    }

    async fn connect_to(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_nodelay(true)?;
        socket.set_keepalive(true)?;
        let wanted = &self.settings.socket;
        wanted.send_buffer.map_or(Ok(()), |bytes| socket.set_send_buffer_size(bytes))?;
        wanted.receive_buffer.map_or(Ok(()), |bytes| socket.set_recv_buffer_size(bytes))?;
        socket.connect(address).await
    }
}

/// Version 3 tells the broker the client's name (KIP-511). One that lacks it refuses in the form of version 0,
/// which every broker has.
async fn learn_versions(connection: &mut Connection, limits: Limits) -> KafkaResult<()> {
    let request = ApiVersionsRequest::default()
        .with_client_software_name("kafspan".into())
        .with_client_software_version(env!("CARGO_PKG_VERSION").into());
    let answer = match connection.send(&request, 3, limits)?.answer().await {
        Ok(answer) if answer.error_code == 0 => answer,
        Err(error) if error.kind != Kind::Malformed => return Err(error),
        _ => connection.send(&request, 0, limits)?.answer().await?,
    };
    KafkaError::check(answer.error_code)?;
    let ranges = answer
        .api_keys
        .iter()
        .map(|it| (it.api_key, VersionRange { min: it.min_version, max: it.max_version }));
    connection.versions = ranges.collect();
    Ok(())
}
