//! The ACLs of docs/security.md suffice, and a missing one is named.

use serde_json::json;

use super::{call, logged_in_as, topic_and_group};
use crate::support::past::Recording;
use crate::support::secure::SecureKafka;
use crate::support::{Answer, eventually, unique};

#[track_caller]
fn assert_denied(answer: &Answer, acl: &str) {
    let problem = answer.problem(403, "kafka_denied");
    assert!(problem["detail"].as_str().unwrap().contains(acl), "{acl} is not in {problem}");
}

#[test]
fn each_route_works_with_its_acls_and_names_the_one_that_is_missing() {
    let secure = SecureKafka::shared();
    let kafka = secure.fixtures();
    let (topic, group) = topic_and_group(&kafka, "guarded");
    let service = logged_in_as("nobody");
    let send = |request: &str| call(&service, "", request);
    let grant = |operation, kind, name: &str, probe: &str| {
        secure.allow(&["nobody"], operation, &[kind, name]);
        eventually("the ACL to hold", || send(probe).status == 200);
    };
    let describe = format!("GET /v1/topics/{topic}");
    let read = format!("GET /v1/topics/{topic}/records");
    let consumed = format!("{read}?reference_group={group}");
    let lag = format!("GET /v1/groups/{group}/lag");
    let reset = |execute| {
        format!(
            "POST /v1/groups/{group}/reset {}",
            json!({"topics": [topic], "to": "offset:1", "execute": execute})
        )
    };
    let consume = format!("POST /v1/groups/{group}/consume {}", json!({"topics": [topic]}));

    assert_eq!(send("GET /v1/topics").ok()["topics"], json!([]));
    assert_eq!(send("GET /v1/groups").ok()["groups"], json!([]));
    assert_denied(&send(&describe), &format!("Describe on topic `{topic}`"));
    assert_denied(&send(&read), &format!("on topic `{topic}`"));
    assert_denied(&send(&lag), &format!("Describe on group `{group}`"));

    grant("Describe", "--topic", &topic, &describe);
    assert_denied(&send(&read), &format!("Read on topic `{topic}`"));
    assert_denied(&send(&consumed), &format!("Describe on group `{group}`"));

    grant("Describe", "--group", &group, &lag);
    let without_records = send(&lag).ok();
    assert_eq!((&without_records["lag"], &without_records["time_lag_ms"]), (&json!(2), &json!(null)));
    send(&format!("GET /v1/groups/{group}/offsets")).ok();
    send(&reset(false)).ok();

    grant("Read", "--topic", &topic, &read);
    assert_eq!(send(&consumed).places().len(), 3);
    let blind = format!(r#"kafspan_retention_unknown{{topic="{topic}"}} 1"#);
    assert!(send("GET /metrics").text().contains(&blind));
    assert!(send(&lag).ok()["time_lag_ms"].is_number());
    assert_eq!(send("GET /v1/groups").ok()["groups"][0]["group"], group);
    assert!(send("GET /metrics").text().contains(&group));
    assert_denied(&send(&reset(true)), &format!("Read on group `{group}`"));
    assert_denied(&send(&consume), &format!("Read on group `{group}`"));
    let job = send(&read).job();
    let commit = |group: &str| format!("POST /v1/jobs/{job}/commit {}", json!({"group": group}));
    assert_denied(&send(&commit(&group)), &format!("Read on group `{group}`"));
    assert_eq!(kafka.commits(&group, &topic), [Some(3)]);

    grant("Read", "--group", &group, &reset(true));
    assert_eq!(kafka.commits(&group, &topic), [Some(1)]);
    send(&commit(&group)).ok();
    send(&format!("GET /v1/groups/{group}/wait?topic={topic}&timeout=10s")).ok();
    send(&reset(true)).ok();
    let mut member = service
        .request("POST", &format!("/v1/groups/{group}/consume"))
        .json(&json!({"topics": [topic]}))
        .stream();
    assert_eq!(member.line_with("offset")["offset"], 1);
    let checkpoint = member.line_with("checkpoint");
    service.post(&format!("/v1/jobs/{}/commit", member.job()), &checkpoint).ok();
}

#[test]
fn the_state_topic_works_with_its_acls() {
    let secure = SecureKafka::shared();
    let (topic, _) = topic_and_group(&secure.fixtures(), "app");
    let state = unique("state");
    secure.allow(&["app"], "Create", &["--operation", "Read", "--operation", "Write", "--topic", &state]);
    let login = super::plain_login("app", crate::support::secure::PASSWORD);
    let [one, other] =
        [(); 2].map(|()| super::connecting("SASL_SSL", &login).args(["--state-topic", &state]).start());
    let job = one.post("/v1/jobs", &json!({"topic": topic})).ok();
    assert_eq!(other.get(&format!("/v1/jobs/{}/records", job["id"].as_str().unwrap())).places().len(), 5);
}

#[test]
fn a_groups_past_takes_the_offsets_topic_or_a_history_topic() {
    let secure = SecureKafka::shared();
    let (topic, group) = topic_and_group(&secure.fixtures(), "app");
    let (login, recording) =
        (super::plain_login("app", crate::support::secure::PASSWORD), Recording::every("300ms"));
    secure.allow(
        &["app"],
        "Create",
        &["--operation", "Read", "--operation", "Write", "--topic", &recording.topic],
    );
    let (plain, recorder) =
        (logged_in_as("app"), super::connecting("SASL_SSL", &login).args(recording.flags()).start());
    let options = format!("reference_group={group}&from=committed:{}", recorder.sampled(&group, 2));

    let problem = plain.read(&topic, &options).problem(409, "history_unavailable");
    assert!(problem["detail"].as_str().unwrap().contains("Read on topic `__consumer_offsets`"), "{problem}");
    assert_eq!(recorder.read(&topic, &options).places(), [(0, 3), (0, 4)]);
    secure.allow(&["app"], "Read", &["--topic", "__consumer_offsets"]);
    eventually("the ACL to hold", || plain.read(&topic, &options).status == 200);
    plain.read("__consumer_offsets", "").problem(403, "forbidden");
}
