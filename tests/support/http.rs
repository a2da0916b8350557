//! Calling the service: whole answers, streams line by line, a bare socket, and curl.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpStream;
use std::process::{Command, Output};
use std::time::Duration;

use serde_json::Value;
use ureq::http::{self, HeaderMap};
use ureq::{Agent, BodyReader};
use xtask::process;

use super::Service;

/// Longer than any wait of the service's own with default settings.
const SILENCE: Duration = Duration::from_secs(90);

/// `path?name=value&…`, percent-encoded.
pub fn query(path: &str, parameters: &[(&str, &str)]) -> String {
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish())
}

impl Service {
    pub fn get(&self, path: &str) -> Answer {
        self.request("GET", path).send()
    }

    pub fn post(&self, path: &str, body: &Value) -> Answer {
        self.request("POST", path).json(body).send()
    }

    pub fn delete(&self, path: &str) -> Answer {
        self.request("DELETE", path).send()
    }

    /// A `GET` whose body is left unread.
    pub fn stream(&self, path: &str) -> Stream {
        self.request("GET", path).stream()
    }

    /// Reads a topic with these query options.
    pub fn read(&self, topic: &str, options: &str) -> Answer {
        self.get(&format!("/v1/topics/{topic}/records?{options}"))
    }

    pub fn request(&self, method: &str, path: &str) -> Request {
        Request::new(method, &self.url(path))
    }

    /// Sends exactly these bytes, for requests that no proper client would make.
    pub fn raw(&self, request: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.address()).unwrap();
        socket.set_read_timeout(Some(SILENCE)).unwrap();
        socket.write_all(request.as_bytes()).unwrap();
        socket
    }

    pub fn curl(&self, path: &str, options: &[&str]) -> Output {
        curl(&self.url(path), options)
    }
}

/// Runs the real curl, whatever its exit status.
pub fn curl(url: &str, options: &[&str]) -> Output {
    let mut command = Command::new("curl");
    command.args(["--disable", "--silent", "--show-error", "--globoff", "--noproxy", "*"]);
    process::capture(command.args(options).arg(url), SILENCE).unwrap()
}

pub struct Request {
    head: http::request::Builder,
    body: Option<Vec<u8>>,
}

impl Request {
    pub fn new(method: &str, url: &str) -> Self {
        Self { head: http::Request::builder().method(method).uri(url), body: None }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { head: self.head.header(name, value), ..self }
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn json(self, body: &Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    pub fn send(self) -> Answer {
        self.stream().finish()
    }

    /// Returns once the status and headers have come.
    pub fn stream(self) -> Stream {
        self.try_stream().expect("an answer from kafspan")
    }

    /// The same for a service that may be gone.
    pub fn try_stream(self) -> Result<Stream, ureq::Error> {
        let config = Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let agent = config.timeout_per_read(Some(SILENCE)).build().new_agent();
        let response = match self.body {
            Some(body) => agent.run(self.head.body(body).expect("a valid URL: see `query`")),
            None => agent.run(self.head.body(()).expect("a valid URL: see `query`")),
        };
        let (head, body) = response?.into_parts();
        let answer =
            Answer { status: head.status.as_u16(), headers: head.headers, body: Vec::new(), cut: false };
        Ok(Stream { answer, reader: Some(BufReader::new(body.into_reader())) })
    }
}

/// An answer in progress. Not reading it makes a stalled client, and dropping it hangs up.
pub struct Stream {
    /// What has been read so far.
    pub answer: Answer,
    reader: Option<BufReader<BodyReader<'static>>>,
}

impl Stream {
    /// The next NDJSON line, or `None` once the body has ended or was cut.
    pub fn line(&mut self) -> Option<Value> {
        let start = self.answer.body.len();
        self.advance();
        self.answer.body[start..].strip_suffix(b"\n").map(parse)
    }

    /// Skips to the next line that has this field, such as `offset` or `checkpoint`.
    #[track_caller]
    pub fn line_with(&mut self, field: &str) -> Value {
        let found = std::iter::from_fn(|| self.line()).find(|line| line.get(field).is_some());
        found.unwrap_or_else(|| panic!("the stream ended with no `{field}` line: {:?}", self.answer))
    }

    /// The id in `Kafspan-Job`.
    pub fn job(&self) -> String {
        self.answer.job()
    }

    /// Reads to the end. The answer includes the lines already taken.
    pub fn finish(mut self) -> Answer {
        while self.reader.is_some() {
            self.advance();
        }
        self.answer
    }

    fn advance(&mut self) {
        let Some(reader) = &mut self.reader else { return };
        match reader.read_until(b'\n', &mut self.answer.body) {
            Ok(0) => self.reader = None,
            Ok(_) => {}
            Err(error) => {
                let broken = [ErrorKind::UnexpectedEof, ErrorKind::ConnectionReset].contains(&error.kind());
                assert!(broken, "{error}, after {:?}", self.answer);
                self.answer.cut = true;
                self.reader = None;
            }
        }
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// The connection closed before the body's end.
    pub cut: bool,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The id in `Kafspan-Job`.
    #[track_caller]
    pub fn job(&self) -> String {
        self.header("kafspan-job").unwrap_or_else(|| panic!("no job in {self:?}")).to_owned()
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    /// The JSON body, whatever the status.
    pub fn json(&self) -> Value {
        parse(&self.body)
    }

    /// The JSON body of a whole 2xx answer.
    #[track_caller]
    pub fn ok(&self) -> Value {
        self.assert_whole();
        self.json()
    }

    /// The body of a problem answer with this status and code.
    #[track_caller]
    pub fn problem(&self, status: u16, code: &str) -> Value {
        assert_eq!(
            (self.status, self.header("content-type")),
            (status, Some("application/problem+json")),
            "{self:?}"
        );
        let problem = self.json();
        assert_eq!(problem["code"], code, "{self:?}");
        problem
    }

    /// Every complete NDJSON line, whether or not the body was cut.
    pub fn lines(&self) -> Vec<Value> {
        ndjson(&self.body)
    }

    /// The record lines of a whole 2xx answer.
    #[track_caller]
    pub fn records(&self) -> Vec<Value> {
        self.assert_whole();
        self.lines().into_iter().filter(|line| line.get("offset").is_some()).collect()
    }

    /// The partition and offset of each record of a whole 2xx answer, sorted.
    #[track_caller]
    pub fn places(&self) -> Vec<(i32, i64)> {
        places(&self.records())
    }

    /// The `summary` that ends a whole 2xx answer.
    #[track_caller]
    pub fn summary(&self) -> Value {
        self.assert_whole();
        self.last_line("summary")
    }

    /// The `error` that ends a stream, after checking its code and that the transfer was then aborted.
    #[track_caller]
    pub fn failure(&self, code: &str) -> Value {
        self.failure_among(&[code])
    }

    /// The same where the code depends on timing.
    #[track_caller]
    pub fn failure_among(&self, codes: &[&str]) -> Value {
        let error = self.last_line("error");
        assert!(
            self.status == 200 && self.cut && codes.iter().any(|&code| error["code"] == code),
            "{self:?}"
        );
        error
    }

    #[track_caller]
    fn last_line(&self, field: &str) -> Value {
        let last = self
            .body
            .trim_ascii_end()
            .rsplit(|&byte| byte == b'\n')
            .next()
            .map(serde_json::from_slice::<Value>);
        let found = last.and_then(Result::ok).and_then(|line| line.get(field).cloned());
        found.unwrap_or_else(|| panic!("no `{field}` line ends {self:?}"))
    }

    #[track_caller]
    fn assert_whole(&self) {
        assert!((200..300).contains(&self.status) && !self.cut, "expected a whole success, got {self:?}");
    }
}

impl std::fmt::Debug for Answer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let tail = String::from_utf8_lossy(&self.body[self.body.len().saturating_sub(1500)..]);
        write!(formatter, "a{} {} that ends in: {tail}", if self.cut { " cut" } else { "" }, self.status)
    }
}

/// Checks the fields that `expected` has, at any depth, and lets `actual` have more.
#[track_caller]
pub fn assert_fields(actual: &Value, expected: &Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(actual), Value::Object(expected)) => expected
                .iter()
                .all(|(name, expected)| actual.get(name).is_some_and(|actual| has(actual, expected))),
            (Value::Array(actual), Value::Array(expected)) => {
                actual.len() == expected.len()
                    && actual.iter().zip(expected).all(|(actual, expected)| has(actual, expected))
            }
            _ => actual == expected,
        }
    }
    assert!(has(actual, expected), "expected at least {expected}\n          but got {actual}");
}

/// Parses every line that has its newline.
pub fn ndjson(body: &[u8]) -> Vec<Value> {
    body.split_inclusive(|&byte| byte == b'\n')
        .filter_map(|line| line.strip_suffix(b"\n"))
        .map(parse)
        .collect()
}

/// The partition and offset of each record among `lines`, sorted, after checking each partition's order.
#[track_caller]
pub fn places(lines: &[Value]) -> Vec<(i32, i64)> {
    let place = |line: &Value| Some((line["partition"].as_i64()? as i32, line["offset"].as_i64()?));
    let mut places: Vec<_> = lines.iter().filter_map(place).collect();
    places.sort_by_key(|&(partition, _)| partition);
    assert!(places.is_sorted_by(|one, next| one < next), "a partition's records repeat or are out of order");
    places
}

fn parse(json: &[u8]) -> Value {
    serde_json::from_slice(json)
        .unwrap_or_else(|error| panic!("{error} in {}", String::from_utf8_lossy(json)))
}
