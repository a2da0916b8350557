//! Every route of the OpenAPI document is closed to whoever lacks its right.

use serde_json::json;

use super::{call, caller, topic_and_group};
use crate::support::{self, Service};

const RIGHTS: [&str; 5] = ["lag", "read", "commit", "consume", "reset"];
const OPEN: &str = "no token";
/// These show a caller only what is its own.
const ANY: &str = "any right";
const LAG_OR_RESET: &str = "lag or reset";

/// What a route needs, and the query or body of a valid call. A new route fails the test until it is listed.
fn needs(route: &str) -> (&'static str, &'static str) {
    match route {
        "GET /healthz" | "GET /readyz" => (OPEN, ""),
        "GET /v1/me" | "GET /v1/clusters" | "GET /v1/topics" | "GET /v1/topics/{topic}" => (ANY, ""),
        "GET /v1/jobs" | "GET /v1/jobs/{id}" | "DELETE /v1/jobs/{id}" => (ANY, ""),
        "GET /v1/topics/{topic}/records" | "GET /v1/jobs/{id}/records" => ("read", ""),
        "POST /v1/topics/{topic}/records" => ("read", " {}"),
        "POST /v1/jobs" => ("read", r#" {"topic":"{topic}"}"#),
        "POST /v1/jobs/{id}/commit" => ("commit", r#" {"group":"{group}"}"#),
        "GET /metrics"
        | "GET /v1/groups"
        | "GET /v1/groups/{group}/lag"
        | "GET /v1/groups/{group}/history"
        | "GET /v1/groups/{group}/offsets" => ("lag", ""),
        "GET /v1/groups/{group}/resets" => (LAG_OR_RESET, ""),
        "GET /v1/groups/{group}/wait" => ("lag", "?topic={topic}&timeout=1s"),
        "POST /v1/groups/{group}/reset" => ("reset", r#" {"topics":["{topic}"],"to":"earliest"}"#),
        "POST /v1/groups/{group}/consume" => {
            ("consume", r#" {"topics":["{topic}"],"from":"group:absent","if_uncommitted":"error"}"#)
        }
        _ => panic!("say which right {route} needs"),
    }
}

#[test]
fn every_route_needs_a_token_and_its_right() {
    let kafka = support::fixtures();
    let (topic, group) = topic_and_group(&kafka, "walked");
    let scope = format!("topics = '{topic}'\ngroups = ['{group}', 'absent']");
    let callers = RIGHTS.map(|right| {
        let others: Vec<_> = RIGHTS.into_iter().filter(|other| *other != right).collect();
        caller(right, &format!("may = '{right}'\n{scope}"))
            + &caller(&format!("all-but-{right}"), &format!("may = {others:?}\n{scope}"))
    });
    let service = Service::builder().brokers(&kafka.brokers).config(&callers.concat()).start();
    let job = call(&service, "all-but-commit", &format!("GET /v1/topics/{topic}/records")).job();

    let document = service.get("/openapi.json").ok();
    let mut walked = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let route = format!("{} {path}", method.to_uppercase());
            let (right, options) = needs(&route);
            let request = format!("{route}{options}")
                .replace("{topic}", &topic)
                .replace("{group}", &group)
                .replace("{id}", &job);
            assert_eq!(
                operation["security"] == json!([{}]),
                right == OPEN,
                "{route} is documented otherwise"
            );
            let path = request.split(' ').nth(1).unwrap();
            let without = service.request(&method.to_uppercase(), path).send();
            walked += 1;
            if right == OPEN {
                without.ok();
                continue;
            }
            assert!(without.header("www-authenticate").unwrap().starts_with("Bearer"));
            for answer in [without, call(&service, "wrong", &request), call(&service, "a.b.c", &request)] {
                answer.problem(401, "unauthenticated");
            }
            for token in RIGHTS
                .map(str::to_owned)
                .into_iter()
                .chain(RIGHTS.contains(&right).then(|| format!("all-but-{right}")))
            {
                if right == ANY || right.split(" or ").any(|right| token == right) {
                    let mut parts = request.splitn(3, ' ');
                    let allowed =
                        service.request(parts.next().unwrap(), parts.next().unwrap()).bearer(&token);
                    let status = allowed.body(parts.next().unwrap_or_default()).stream().answer.status;
                    assert!(![400, 401, 403].contains(&status), "{route} gave {token} a {status}");
                } else {
                    assert_eq!(call(&service, &token, &request).status, 403, "{route} let in {token}");
                }
            }
        }
    }
    assert!(walked >= 20, "only {walked} routes");
    assert_eq!(kafka.commits(&group, &topic), [Some(3)]);
}

#[test]
fn only_static_pages_are_open_beside_the_probes() {
    let service =
        Service::builder().brokers(&support::shared_brokers()).config(&caller("ci", "may = 'lag'")).start();
    for path in ["/", "/ui/main.js", "/docs/", "/openapi.json"] {
        assert_eq!(service.get(path).status, 200, "{path}");
    }
    for path in
        ["/v1/unknown", "//v1/me", "/healthz/../v1/me", "/docs/../v1/me", "/ui/../v1/me", "/ui/%2e%2e/v1/me"]
    {
        assert!([401, 404].contains(&service.get(path).status), "{path}");
    }
    assert_eq!(service.request("HEAD", "/v1/me").send().status, 401);
    for (header, status) in
        [("bearer  ci", 200), ("Basic ci", 401), ("ci", 401), ("Bearer ", 401), ("Bearer CI", 401)]
    {
        assert_eq!(
            service.request("GET", "/v1/me").header("authorization", header).send().status,
            status,
            "{header}"
        );
    }
}
