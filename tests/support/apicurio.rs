//! A real schema registry, through its layer for Confluent's API.

use std::process::{Command, Stdio};

use xtask::process::{Child, Scratch};

use super::eventually;
use super::http::Request;

pub struct Apicurio {
    pub url: String,
    _process: Child,
    _folder: Scratch,
}

impl Apicurio {
    pub fn start() -> Self {
        let (address, folder) = (xtask::ports::free_address(), Scratch::new().unwrap());
        let mut java = Command::new("java");
        java.args(["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]);
        java.args([
            format!("-Dquarkus.http.host={}", address.ip()),
            format!("-Dquarkus.http.port={}", address.port()),
        ]);
        java.arg("-jar").arg(xtask::fetched::apicurio().unwrap()).current_dir(folder.path());
        let process = Child::spawn(java.stdout(Stdio::null())).unwrap();
        let url = format!("http://{address}/apis/ccompat/v6");
        let ask = || Request::new("GET", &format!("{url}/subjects")).try_stream();
        eventually("Apicurio", || ask().is_ok_and(|it| it.answer.status == 200));
        Self { url, _process: process, _folder: folder }
    }

    /// For what no serializer here can register. Returns the id.
    pub fn register(&self, subject: &str, body: &serde_json::Value) -> i32 {
        let request = Request::new("POST", &format!("{}/subjects/{subject}/versions", self.url));
        let answer = request
            .header("content-type", "application/vnd.schemaregistry.v1+json")
            .body(body.to_string())
            .send();
        answer.ok()["id"].as_i64().unwrap() as i32
    }
}
