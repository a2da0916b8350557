//! A small JSON server on loopback, for the stand-ins of services that kafspan calls.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use openssl::ssl::{HandshakeError, SslAcceptor, SslMethod, SslVerifyMode};
use serde_json::Value;

use super::secure::Identity;

pub struct Call<'a> {
    /// Without the query.
    pub path: &'a str,
    pub query: &'a str,
    /// Each as its line.
    pub headers: &'a [String],
    /// Null unless it is JSON.
    pub body: Value,
}

impl<'a> Call<'a> {
    pub fn header(&self, name: &str) -> Option<&'a str> {
        header(self.headers, name)
    }
}

pub fn header<'a>(lines: &'a [String], name: &str) -> Option<&'a str> {
    let mut headers = lines.iter().filter_map(|line| line.split_once(": "));
    headers.find(|(it, _)| it.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

pub struct Stub {
    pub url: String,
    listener: TcpListener,
    tls: Option<SslAcceptor>,
}

impl Stub {
    /// With an identity it speaks HTTPS.
    pub fn bind(identity: Option<&Identity>) -> Self {
        Self::bind_for(identity, None)
    }

    /// With the file of an authority, it serves only clients that have a certificate of that.
    pub fn bind_for(identity: Option<&Identity>, clients: Option<&str>) -> Self {
        let tls = identity.map(|identity| {
            let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
            tls.set_certificate(&identity.certificate).unwrap();
            tls.set_private_key(&identity.key).unwrap();
            if let Some(authority) = clients {
                tls.set_ca_file(authority).unwrap();
                tls.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
            }
            tls.build()
        });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url =
            format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        Self { url, listener, tls }
    }

    /// Answers each call with a status and a body, until the tests end. A body's `retry_after` is sent as that header too.
    pub fn serve(self, answer: impl Fn(Call) -> (u16, Value) + Clone + Send + 'static) {
        thread::spawn(move || {
            for socket in self.listener.incoming().flatten() {
                let (answer, tls) = (answer.clone(), self.tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => exchange(tls.accept(socket).map_err(linger).ok()?, answer),
                    None => exchange(socket, answer),
                });
            }
        });
    }
}

/// Closing with a request unread would reset the connection, and the client might never see the alert.
fn linger(refused: HandshakeError<TcpStream>) {
    if let HandshakeError::Failure(mut handshake) = refused {
        let _ = std::io::copy(handshake.get_mut(), &mut std::io::sink());
    }
}

fn exchange(socket: impl Read + Write, answer: impl Fn(Call) -> (u16, Value)) -> Option<()> {
    let mut socket = BufReader::new(socket);
    let head: Vec<_> =
        (&mut socket).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut body = vec![0; header(&head, "content-length").map_or(0, |length| length.parse().unwrap())];
    socket.read_exact(&mut body).ok()?;
    let target = head.first()?.split(' ').nth(1)?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let (status, body) =
        answer(Call { path, query, headers: &head, body: serde_json::from_slice(&body).unwrap_or_default() });
    let wait =
        body["retry_after"].as_str().map(|wait| format!("retry-after: {wait}\r\n")).unwrap_or_default();
    let body = body.to_string();
    let head =
        format!("HTTP/1.1 {status} -\r\ncontent-type: application/json\r\nconnection: close\r\n{wait}");
    socket.get_mut().write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes()).ok()
}
