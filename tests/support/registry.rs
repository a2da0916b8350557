//! A stand-in for a schema registry: as much of Confluent's API as serializers and kafspan use, and faults.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Service;
use super::secure::Identity;
use super::service::Builder;
use super::stub::{Call, Stub};

pub struct Registry {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    schemas: Vec<Value>,
    requests: Vec<String>,
    authorization: Option<String>,
    /// A status, and for how many more requests.
    fault: Option<(u16, usize)>,
    limited_until: Option<Instant>,
    delay: Duration,
    /// By path.
    refused: HashMap<String, u16>,
    /// By topic, the subject of its values.
    associations: HashMap<String, String>,
    insists_on_subjects: bool,
    last_headers: Vec<String>,
}

impl Registry {
    pub fn start() -> Self {
        Self::start_with(None)
    }

    /// With an identity it speaks HTTPS.
    pub fn start_with(identity: Option<&Identity>) -> Self {
        Self::on(Stub::bind(identity))
    }

    pub fn start_asking_for_a_certificate(identity: &Identity, authority: &str) -> Self {
        Self::on(Stub::bind_for(Some(identity), Some(authority)))
    }

    fn on(stub: Stub) -> Self {
        let registry = Self { url: stub.url.clone(), state: Arc::default() };
        let state = registry.state.clone();
        stub.serve(move |call| {
            let delay = state.lock().unwrap().delay;
            std::thread::sleep(delay);
            state.lock().unwrap().answer(call)
        });
        registry
    }

    /// A service that uses this registry and the shared broker.
    pub fn service(&self) -> Builder {
        service_with(&self.url)
    }

    /// Registers `schema` and returns its id. Each of `references` is a subject, and is imported by that name.
    pub fn add(&self, subject: &str, kind: &str, schema: impl ToString, references: &[&str]) -> i32 {
        let references = references.iter().map(|name| json!({"name": name, "subject": name, "version": 1}));
        let mut body = json!({"schema": schema.to_string(), "references": Value::from_iter(references)});
        // A real registry leaves out the default.
        if kind != "AVRO" {
            body["schemaType"] = kind.into();
        }
        self.add_body(subject, body)
    }

    pub fn add_body(&self, subject: &str, body: Value) -> i32 {
        self.state().register(subject, body)["id"].as_i64().unwrap() as i32
    }

    pub fn associate(&self, topic: &str, subject: &str) {
        self.state().associations.insert(topic.into(), subject.into());
    }

    /// Knows an id only under its own subject, or when asked without one.
    pub fn insist_on_subjects(&self) {
        self.state().insists_on_subjects = true;
    }

    pub fn refuse(&self, path: &str, status: u16) {
        self.state().refused.insert(path.into(), status);
    }

    /// Answers 429, with `Retry-After`, for this long.
    pub fn limit(&self, time: Duration) {
        self.state().limited_until = Some(Instant::now() + time);
    }

    pub fn delay(&self, each_answer: Duration) {
        self.state().delay = each_answer;
    }

    pub fn last_header(&self, name: &str) -> String {
        super::stub::header(&self.state().last_headers, name).unwrap_or_default().to_owned()
    }

    pub fn require(&self, authorization: &str) {
        self.state().authorization = Some(authorization.into());
    }

    /// Answers the next `count` requests with `status`.
    pub fn fail(&self, status: u16, count: usize) {
        self.state().fault = Some((status, count));
    }

    /// The path of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.state().requests.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// A service on the shared broker, with this registry.
pub fn service_with(url: &str) -> Builder {
    Service::builder().brokers(&super::shared_brokers()).args(["--registry", url])
}

/// A payload behind the prefix that names schema `id`.
pub fn framed(id: i32, payload: impl AsRef<[u8]>) -> Vec<u8> {
    [&[0][..], &id.to_be_bytes(), payload.as_ref()].concat()
}

pub fn guid_of(id: i32) -> uuid::Uuid {
    uuid::Uuid::from_u128(0xABCD << 64 | id as u128)
}

/// `:.team:orders` is `:.team:` and `orders`.
fn context_of(subject: &str) -> (&str, &str) {
    subject.split_at(if subject.starts_with(":.") { subject[1..].find(':').unwrap() + 2 } else { 0 })
}

impl State {
    fn answer(&mut self, call: Call) -> (u16, Value) {
        self.requests.push(call.path.into());
        self.last_headers = call.headers.into();
        let error = |status, code: u16| (status, json!({"error_code": code, "message": "no"}));
        if let Some((status, left @ 1..)) = &mut self.fault {
            *left -= 1;
            return error(*status, *status);
        }
        if let Some(left) = self.limited_until.and_then(|until| until.checked_duration_since(Instant::now()))
        {
            return (429, json!({"error_code": 429, "retry_after": (left.as_secs() + 1).to_string()}));
        }
        if self.authorization.as_deref().is_some_and(|wanted| Some(wanted) != call.header("authorization")) {
            return error(401, 401);
        }
        if let Some(&status) = self.refused.get(call.path) {
            return error(status, status * 100 + 1);
        }
        let decoded =
            |segment: &str| form_urlencoded::parse(segment.as_bytes()).map(|it| it.0).collect::<String>();
        let segments: Vec<String> = call.path.split('/').skip(1).map(decoded).collect();
        let option =
            |name| form_urlencoded::parse(call.query.as_bytes()).find(|it| it.0 == name).map(|it| it.1);
        let find =
            |wanted: &dyn Fn(&Value) -> bool| self.schemas.iter().find(|schema| wanted(schema)).cloned();
        let found = match segments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["schemas", "ids", id] => self.by_id(id.parse().unwrap(), option("subject").as_deref()),
            ["schemas", "guids", guid] => find(&|schema| schema["guid"] == guid),
            ["schemas", "types"] => Some(json!(["AVRO", "PROTOBUF", "JSON"])),
            ["associations", "resources", _, topic] => {
                let subject = self
                    .associations
                    .get(topic)
                    .filter(|_| option("associationType").as_deref() == Some("value"));
                Some(subject.into_iter().map(|subject| json!({"subject": subject})).collect())
            }
            ["subjects", subject, "versions", version] => find(&|schema| {
                schema["subject"] == subject && schema["version"].as_i64() == version.parse().ok()
            }),
            ["subjects", subject] | ["subjects", subject, "versions"] => {
                Some(self.register(subject, call.body))
            }
            _ => return error(404, 404),
        };
        found.map_or(error(404, 40403), |schema| (200, schema))
    }

    /// As Confluent's does: under that subject, then under its name in any context, then anywhere in the default one.
    fn by_id(&self, id: i64, asked: Option<&str>) -> Option<Value> {
        let subject = |schema: &Value| schema["subject"].as_str().unwrap().to_owned();
        let with =
            |fits: &dyn Fn(&str) -> bool| self.schemas.iter().find(|it| it["id"] == id && fits(&subject(it)));
        let may_fall_back =
            asked.is_none_or(|asked| !self.insists_on_subjects && context_of(asked).0.is_empty());
        let found = with(&|subject| Some(subject) == asked)
            .or_else(|| with(&|subject| Some(context_of(subject).1) == asked))
            .or_else(|| with(&|subject| may_fall_back && context_of(subject).0.is_empty()));
        let mut found = found?.clone();
        found.as_object_mut().unwrap().retain(|name, _| asked.is_some() || name != "subject");
        Some(found)
    }

    /// Each context counts its ids from 1.
    fn register(&mut self, subject: &str, mut body: Value) -> Value {
        let versions: Vec<_> = self.schemas.iter().filter(|schema| schema["subject"] == subject).collect();
        if let Some(&known) = versions.iter().find(|schema| schema["schema"] == body["schema"]) {
            return known.clone();
        }
        let is_beside =
            |schema: &&Value| context_of(schema["subject"].as_str().unwrap()).0 == context_of(subject).0;
        (body["subject"], body["version"]) = (subject.into(), (versions.len() + 1).into());
        body["id"] = (self.schemas.iter().filter(is_beside).count() + 1).into();
        body["guid"] = guid_of(self.schemas.len() as i32 + 1).to_string().into();
        self.schemas.push(body.clone());
        body
    }
}
