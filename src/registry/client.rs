//! Calls to a registry's nodes: what each status means, and how long to keep trying.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde::de::{DeserializeOwned, IgnoredAny};
use ureq::Agent;
use ureq::http::Uri;

use super::RegistryConfig;
use super::login::Login;
use crate::domain::duration::DurationText;
use crate::domain::error::{Code, Result};
use crate::outbound;
use crate::token::NoToken;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_ANSWER: u64 = 32 << 20;

/// The registry's word on one thing.
pub enum Reply<T> {
    Found(T),
    Missing,
    /// It answers other calls, and not this one. The reason ends a sentence.
    Refused(String),
}

/// Why there is no such word. Each ends a sentence about the registry.
enum Failure {
    Outage(String),
    ServerError(u16),
    RateLimit,
    /// Trying again would not help with these two.
    Refusal(String),
    WrongAddress(String),
}

struct Answer {
    status: u16,
    /// `None` if it is too long.
    body: Option<Vec<u8>>,
}

pub struct Client {
    agent: Agent,
    nodes: Vec<Node>,
    /// The one that answered last.
    current: AtomicUsize,
    /// By a `Retry-After`, which holds for all look-ups.
    not_before: Mutex<Instant>,
    login: Login,
    timeout: Duration,
    /// Without them, each node is tried once.
    pub has_retries: bool,
}

struct Node {
    url: String,
    /// Safe to show, since it has no password.
    host: String,
}

impl Client {
    /// `timeout` is for one call, with all its attempts.
    pub fn new(config: RegistryConfig, timeout: Duration) -> Result<Self> {
        let nodes: Vec<_> =
            config.url.split(',').map(Node::parse).collect::<Option<_>>().ok_or_else(|| {
                Code::InvalidRequest.because(
                    "The registry's address is not an HTTP URL. Write it like `https://registry:8081`.",
                )
            })?;
        Ok(Self {
            // A silent node leaves time for each of the others.
            agent: outbound::agent_as(
                timeout / nodes.len() as u32,
                config.ca_pem.as_deref(),
                config.identity.as_ref(),
            )?,
            nodes,
            current: AtomicUsize::new(0),
            not_before: Mutex::new(Instant::now()),
            login: Login::new(config.auth, config.headers)?,
            timeout,
            has_retries: true,
        })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Reply<T>> {
        self.persist(|node, deadline| {
            let no_registry = || Failure::WrongAddress("does not answer like a registry. Check its URL, with the path".into());
            let Answer { status, body } = match self.call(node, path, deadline)? {
                Answer { status: 401, .. } if self.login.renew(deadline) => self.call(node, path, deadline)?,
                answer => answer,
            };
            let Some(body) = body else { return Ok(Reply::Refused(format!("it has over {} MiB", LONGEST_ANSWER >> 20))) };
            // Any server says 404 to a wrong path, and a gateway 403 to wrong credentials. Neither is about this schema.
            let lists_subjects = || {
                let Answer { status, body } = self.call(node, "/subjects", deadline)?;
                Ok(status == 200 && serde_json::from_slice::<Vec<IgnoredAny>>(&body.unwrap_or_default()).is_ok())
            };
            match status {
                200 => serde_json::from_slice(&body).map(Reply::Found).map_err(|_| no_registry()),
                404 if error_code(&body).is_some_and(|code| code / 100 == 404) || lists_subjects()? => Ok(Reply::Missing),
                403 if !matches!(self.call(node, "/schemas/types", deadline)?.status, 401 | 403) => {
                    Ok(Reply::Refused("the registry refuses it to kafspan's account, with status 403. Grant it Read on the subject".into()))
                }
                401 | 403 => Err(Failure::Refusal(format!("refuses kafspan's credentials with status {status}. Correct them in the settings"))),
                400.. if status != 404 && error_code(&body).is_some() => Ok(Reply::Refused(format!("the registry answers status {status} for it"))),
                300..400 => Err(Failure::WrongAddress(format!("redirects with status {status}. Give the URL that it leads to"))),
                _ => Err(no_registry()),
            }
        })
    }

    /// For a route that a registry may well lack.
    pub fn get_if_known<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.persist(|node, deadline| {
            let Answer { status, body } = match self.call(node, path, deadline) {
                // Some gateways say so of any route that they do not know.
                Err(Failure::ServerError(500)) => return Ok(None),
                answer => answer?,
            };
            Ok(body.filter(|_| status == 200).and_then(|body| serde_json::from_slice(&body).ok()))
        })
    }

    fn persist<T>(&self, attempt: impl Fn(&Node, Instant) -> Result<T, Failure>) -> Result<T> {
        let (deadline, mut pause, mut hopeless) = (Instant::now() + self.timeout, FIRST_PAUSE, 0);
        let (first, mut last) = (self.current.load(Ordering::Relaxed), (&self.nodes[0], Failure::RateLimit));
        for tried in 0.. {
            let (index, is_next_round) =
                ((first + tried) % self.nodes.len(), tried > 0 && tried % self.nodes.len() == 0);
            let start = (Instant::now() + if is_next_round { pause } else { Duration::ZERO })
                .max(*self.not_before.lock().unwrap());
            if start >= deadline || hopeless == self.nodes.len() || (is_next_round && !self.has_retries) {
                break;
            }
            std::thread::sleep(start.saturating_duration_since(Instant::now()));
            pause = if is_next_round { LONGEST_PAUSE.min(2 * pause) } else { pause };
            match attempt(&self.nodes[index], deadline) {
                Ok(reply) => {
                    self.current.store(index, Ordering::Relaxed);
                    return Ok(reply);
                }
                Err(failure) => {
                    hopeless = if matches!(failure, Failure::Refusal(_) | Failure::WrongAddress(_)) {
                        hopeless + 1
                    } else {
                        0
                    };
                    last = (&self.nodes[index], failure);
                }
            }
        }
        let (cause, words) = match last.1 {
            Failure::Outage(words) => ("outage", words),
            Failure::ServerError(status) => {
                ("outage", format!("answers with status {status}. Try again once it is well"))
            }
            Failure::Refusal(words) => ("refusal", words),
            Failure::WrongAddress(words) => ("wrong_address", words),
            Failure::RateLimit => {
                let wait =
                    self.not_before.lock().unwrap().saturating_duration_since(Instant::now()).as_secs() + 1;
                let wait = DurationText(Duration::from_secs(wait));
                (
                    "rate_limit",
                    format!(
                        "limits kafspan's rate for longer than --broker-timeout. Go on with `resume` in {wait}"
                    ),
                )
            }
        };
        let detail = format!(
            "The schema registry at {} {words}. To read the records undecoded, ask for `key_format=base64` and \
             `value_format=base64`.",
            last.0.host
        );
        Err(Code::RegistryUnavailable.because(detail).with("cause", cause))
    }

    /// Fails unless the node itself has something to say.
    fn call(&self, node: &Node, path: &str, deadline: Instant) -> Result<Answer, Failure> {
        let patience =
            deadline.saturating_duration_since(Instant::now()).min(self.timeout / self.nodes.len() as u32);
        let mut request =
            self.agent.get(format!("{}{path}", node.url)).config().timeout_global(Some(patience)).build();
        request = request.header("accept", "application/vnd.schemaregistry.v1+json, application/json");
        let no_token = |NoToken { cause, is_outage }| match is_outage {
            true => Failure::Outage(format!(
                "cannot be asked without a token: {cause}. Check that the issuer is up"
            )),
            false => Failure::Refusal(format!(
                "cannot be asked without a token: {cause}. Check the `bearer.auth.…` settings"
            )),
        };
        for (name, value) in self.login.headers().map_err(no_token)? {
            request = request.header(name, value);
        }
        let silent = |error: ureq::Error| {
            let words =
                format!("gives no answer ({error}). Check that it is up, and its URL and certificates");
            if outbound::is_refused_handshake(&error) {
                Failure::Refusal(words)
            } else {
                Failure::Outage(words)
            }
        };
        let mut answer = request.call().map_err(silent)?;
        let status = answer.status().as_u16();
        if let Some(wait) = answer.headers().get("retry-after").and_then(|it| retry_after(it.to_str().ok()?))
        {
            *self.not_before.lock().unwrap() = Instant::now() + wait;
        }
        match (status, answer.body_mut().with_config().limit(LONGEST_ANSWER).read_to_vec()) {
            (429, _) => Err(Failure::RateLimit),
            (408 | 500 | 502.., _) => Err(Failure::ServerError(status)),
            (_, Err(ureq::Error::BodyExceedsLimit(_))) => Ok(Answer { status, body: None }),
            (_, body) => Ok(Answer { status, body: Some(body.map_err(silent)?) }),
        }
    }
}

impl Node {
    fn parse(url: &str) -> Option<Self> {
        let url = url.trim().trim_end_matches('/');
        let uri: Uri = url.parse().ok()?;
        let host = uri.authority()?.as_str().rsplit('@').next()?.to_owned();
        (matches!(uri.scheme_str()?, "http" | "https") && uri.query().is_none())
            .then(|| Self { url: url.to_owned(), host })
    }
}

/// In seconds or as a date (RFC 9110). No word of a server's is to stop all look-ups for long.
fn retry_after(header: &str) -> Option<Duration> {
    const LONGEST: Duration = Duration::from_secs(300);
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok();
    let seconds = header.trim().parse().ok().map(Duration::from_secs);
    Some(seconds.or_else(|| until()?.duration_since(jiff::Timestamp::now()).try_into().ok())?.min(LONGEST))
}

/// A registry refines a status with two more digits, such as 40403 for a schema that it lacks.
fn error_code(body: &[u8]) -> Option<u64> {
    serde_json::from_slice::<serde_json::Value>(body).ok()?["error_code"].as_u64()
}
