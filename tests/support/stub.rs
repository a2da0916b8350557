//! A small JSON server on loopback, for the stand-ins of services that kafspan calls.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use openssl::ssl::{SslAcceptor, SslMethod};
use serde_json::Value;

use super::secure::Identity;

pub struct Call<'a> {
    /// Without the query.
    pub path: &'a str,
    pub authorization: Option<&'a str>,
    /// Null unless it is JSON.
    pub body: Value,
}

pub struct Stub {
    pub url: String,
    listener: TcpListener,
    tls: Option<SslAcceptor>,
}

impl Stub {
    /// With an identity it speaks HTTPS.
    pub fn bind(identity: Option<&Identity>) -> Self {
        let tls = identity.map(|identity| {
            let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
            tls.set_certificate(&identity.certificate).unwrap();
            tls.set_private_key(&identity.key).unwrap();
            tls.build()
        });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url =
            format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        Self { url, listener, tls }
    }

    /// Answers each call with a status and a body, until the tests end.
    pub fn serve(self, answer: impl Fn(Call) -> (u16, Value) + Clone + Send + 'static) {
        thread::spawn(move || {
            for socket in self.listener.incoming().flatten() {
                let (answer, tls) = (answer.clone(), self.tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => exchange(tls.accept(socket).ok()?, answer),
                    None => exchange(socket, answer),
                });
            }
        });
    }
}

fn exchange(socket: impl Read + Write, answer: impl Fn(Call) -> (u16, Value)) -> Option<()> {
    let mut socket = BufReader::new(socket);
    let head: Vec<_> =
        (&mut socket).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(it, _)| it.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    };
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    socket.read_exact(&mut body).ok()?;
    let (status, body) = answer(Call {
        path: head.first()?.split([' ', '?']).nth(1)?,
        authorization: header("authorization"),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    });
    let body = body.to_string();
    let head = format!("HTTP/1.1 {status} -\r\ncontent-type: application/json\r\nconnection: close\r\n");
    socket.get_mut().write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes()).ok()
}
