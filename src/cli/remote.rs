//! A running kafspan, as `smoke` and `health` call it. It can only ask: there is no method but GET.

use std::time::Duration;

use serde_json::Value;

use crate::domain::error::{Code, Result};

/// What a check found, or why it failed, as a phrase.
pub type Finding<T = String> = std::result::Result<T, String>;

/// Room for `/metrics` of a large cluster, or for one very large record.
const LONGEST_ANSWER: u64 = 512 << 20;

pub struct Remote {
    agent: ureq::Agent,
    url: String,
    token: Option<String>,
}

impl Remote {
    pub fn new(url: &str, token: Option<String>, timeout: Duration) -> Result<Self> {
        let is_web = |uri: ureq::http::Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        if !url.parse().is_ok_and(is_web) || url.contains(['@', '?', '#']) {
            return Err(Code::InvalidRequest
                .because("`--url` must be the service's address alone, such as `http://localhost:8080`."));
        }
        let agent = crate::outbound::agent(timeout, None)?;
        Ok(Self { agent, url: url.trim_end_matches('/').to_owned(), token })
    }

    /// The body of a whole 200 answer.
    pub fn text(&self, path: &str, query: &[(&str, &str)]) -> Finding {
        let mut request = self.agent.get(format!("{}{path}", self.url)).query_pairs(query.iter().copied());
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        // A container's HTTP_PROXY cannot reach the container's own loopback.
        if request.uri_ref().and_then(|uri| uri.host()).is_some_and(crate::auth::is_loopback) {
            request = request.config().proxy(None).build();
        }
        let no_answer = |error| format!("no whole answer from {}: {error}", self.url);
        let mut answer = request.call().map_err(no_answer)?;
        let body =
            answer.body_mut().with_config().limit(LONGEST_ANSWER).read_to_string().map_err(no_answer)?;
        if answer.status() == 200 {
            return Ok(body);
        }
        let problem: Value = serde_json::from_str(&body).unwrap_or_default();
        Err(match (problem["code"].as_str(), problem["detail"].as_str()) {
            (Some(code), Some(detail)) => format!("{code}: {detail}"),
            _ => format!("{path} answered {}", answer.status()),
        })
    }

    /// The list under `field` of a JSON answer, and the answer.
    pub fn list(&self, path: &str, query: &[(&str, &str)], field: &str) -> Finding<(Vec<Value>, Value)> {
        let mut answer: Value = serde_json::from_str(&self.text(path, query)?).unwrap_or_default();
        match answer.get_mut(field).map(Value::take) {
            Some(Value::Array(list)) => Ok((list, answer)),
            _ => Err(format!("{path} answered without `{field}`, so it is not kafspan's")),
        }
    }
}
