//! The registry's HTTP API.

use std::collections::VecDeque;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::IgnoredAny;
use ureq::Agent;
use ureq::http::{HeaderValue, Uri};

use super::{RegistryAuth, RegistryConfig};
use crate::decode::SchemaKind;
use crate::domain::error::{Code, Result};
use crate::encode::SchemaId;
use crate::outbound;

const TIMEOUT: Duration = Duration::from_secs(3);
/// The wait before each attempt.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(500)];
const LONGEST_ANSWER: u64 = 32 << 20;

#[derive(Deserialize)]
pub struct Registered {
    pub schema: String,
    #[serde(rename = "schemaType")]
    pub kind: Option<SchemaKind>,
    pub references: Option<VecDeque<Reference>>,
}

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub struct Reference {
    pub name: String,
    pub subject: String,
    pub version: i32,
}

pub struct Client {
    agent: Agent,
    nodes: Vec<Node>,
    authorization: Option<HeaderValue>,
}

struct Node {
    url: String,
    /// Safe to show, since it has no password.
    host: String,
}

impl Client {
    pub fn new(config: RegistryConfig) -> Result<Self> {
        let nodes = config.url.split(',').map(Node::parse).collect::<Option<_>>().ok_or_else(|| {
            Code::InvalidRequest
                .because("The registry's address is not an HTTP URL. Write it like `https://registry:8081`.")
        })?;
        let agent = outbound::agent(TIMEOUT, config.ca_pem.as_deref())?;
        Ok(Self { agent, nodes, authorization: authorization(&config.auth)? })
    }

    pub fn by_id(&self, id: SchemaId) -> Result<Option<Registered>> {
        self.schema(&match id {
            SchemaId::Number(id) => format!("/schemas/ids/{id}"),
            SchemaId::Guid(guid) => format!("/schemas/guids/{guid}"),
        })
    }

    /// Old records still need a version that has since been soft-deleted.
    pub fn by_reference(&self, Reference { subject, version, .. }: &Reference) -> Result<Option<Registered>> {
        let subject =
            form_urlencoded::byte_serialize(subject.as_bytes()).collect::<String>().replace('+', "%20");
        self.schema(&format!("/subjects/{subject}/versions/{version}?deleted=true"))
    }

    fn schema(&self, path: &str) -> Result<Option<Registered>> {
        let mut failure = String::new();
        let pauses = PAUSES.iter().cycle().take(PAUSES.len().max(self.nodes.len()));
        for (pause, node) in pauses.zip(self.nodes.iter().cycle()) {
            std::thread::sleep(*pause);
            match self.attempt(node, path) {
                Ok(schema) => return Ok(schema),
                Err(cause) => failure = format!("The schema registry at {} {cause}", node.host),
            }
        }
        Err(Code::RegistryUnavailable.because(format!(
            "{failure}. To read the records undecoded, ask for `key_format=base64` and `value_format=base64`."
        )))
    }

    fn attempt(&self, node: &Node, path: &str) -> Result<Option<Registered>, String> {
        const WRONG_ADDRESS: &str = "does not answer like a registry. Check its URL, with the path";
        match self.get(node, path)? {
            (200, body) => serde_json::from_slice(&body).map(Some).map_err(|_| WRONG_ADDRESS.into()),
            // Any server says 404 to a wrong path, and that must not pass for an unknown schema.
            (404, body) if names_what_is_missing(&body) || self.lists_subjects(node)? => Ok(None),
            (404, _) => Err(WRONG_ADDRESS.into()),
            (status @ (401 | 403), _) => Err(format!(
                "refuses kafspan's credentials with status {status}. Correct them in the settings"
            )),
            (status, _) => Err(format!("answers with status {status}. Try again once it is well")),
        }
    }

    fn lists_subjects(&self, node: &Node) -> Result<bool, String> {
        let (status, body) = self.get(node, "/subjects")?;
        Ok(status == 200 && serde_json::from_slice::<Vec<IgnoredAny>>(&body).is_ok())
    }

    fn get(&self, node: &Node, path: &str) -> Result<(u16, Vec<u8>), String> {
        let mut request = self.agent.get(format!("{}{path}", node.url));
        request = request.header("accept", "application/vnd.schemaregistry.v1+json, application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let answer = request.call().and_then(|mut answer| {
            Ok((
                answer.status().as_u16(),
                answer.body_mut().with_config().limit(LONGEST_ANSWER).read_to_vec()?,
            ))
        });
        answer.map_err(|error| format!("gives no answer ({error}). Check that it is up, and its URL and CA"))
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

fn authorization(auth: &RegistryAuth) -> Result<Option<HeaderValue>> {
    let text = match auth {
        RegistryAuth::None => return Ok(None),
        RegistryAuth::Basic { username, password } => {
            format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{}", password.expose_secret())))
        }
        RegistryAuth::Bearer(token) => format!("Bearer {}", token.expose_secret()),
    };
    let mut header = HeaderValue::try_from(text).map_err(|_| {
        Code::InvalidRequest
            .because("The registry's token has a line break or a control character. Remove it.")
    })?;
    header.set_sensitive(true);
    Ok(Some(header))
}

/// A registry refines 404 with two more digits, such as 40403 for a schema.
fn names_what_is_missing(body: &[u8]) -> bool {
    let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    body["error_code"].as_u64().is_some_and(|code| code / 100 == 404)
}
