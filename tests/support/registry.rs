//! A stand-in for a schema registry: as much of Confluent's API as serializers and kafspan use, and faults.

use std::sync::{Arc, Mutex, MutexGuard};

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
    /// A schema's id is its place, from 1.
    schemas: Vec<Value>,
    requests: Vec<String>,
    authorization: Option<String>,
    /// A status, and for how many more requests.
    fault: Option<(u16, usize)>,
}

impl Registry {
    pub fn start() -> Self {
        Self::start_with(None)
    }

    /// With an identity it speaks HTTPS.
    pub fn start_with(identity: Option<&Identity>) -> Self {
        let stub = Stub::bind(identity);
        let registry = Self { url: stub.url.clone(), state: Arc::default() };
        let state = registry.state.clone();
        stub.serve(move |call| state.lock().unwrap().answer(call));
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
        self.state().register(subject, body)["id"].as_i64().unwrap() as i32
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

impl State {
    fn answer(&mut self, Call { path, authorization, body }: Call) -> (u16, Value) {
        self.requests.push(path.into());
        let error = |status, code: u16| (status, json!({"error_code": code, "message": "no"}));
        if let Some((status, left @ 1..)) = &mut self.fault {
            *left -= 1;
            return error(*status, *status);
        }
        if self.authorization.as_deref().is_some_and(|wanted| Some(wanted) != authorization) {
            return error(401, 401);
        }
        let decoded =
            |segment: &str| form_urlencoded::parse(segment.as_bytes()).map(|it| it.0).collect::<String>();
        let segments: Vec<String> = path.split('/').skip(1).map(decoded).collect();
        let find =
            |wanted: &dyn Fn(&Value) -> bool| self.schemas.iter().find(|schema| wanted(schema)).cloned();
        let found = match segments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["schemas", "ids", id] => find(&|schema| schema["id"].as_i64() == id.parse().ok()),
            ["schemas", "guids", guid] => find(&|schema| schema["guid"] == guid),
            ["subjects", subject, "versions", version] => find(&|schema| {
                schema["subject"] == subject && schema["version"].as_i64() == version.parse().ok()
            }),
            ["subjects", subject] | ["subjects", subject, "versions"] => Some(self.register(subject, body)),
            _ => return error(404, 404),
        };
        found.map_or(error(404, 40403), |schema| (200, schema))
    }

    fn register(&mut self, subject: &str, mut body: Value) -> Value {
        let versions: Vec<_> = self.schemas.iter().filter(|schema| schema["subject"] == subject).collect();
        if let Some(&known) = versions.iter().find(|schema| schema["schema"] == body["schema"]) {
            return known.clone();
        }
        let id = self.schemas.len() as i32 + 1;
        (body["subject"], body["version"]) = (subject.into(), (versions.len() + 1).into());
        (body["id"], body["guid"]) = (id.into(), guid_of(id).to_string().into());
        self.schemas.push(body.clone());
        body
    }
}
