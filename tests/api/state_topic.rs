//! Two replicas that share their jobs through a state topic.

use serde_json::{Value, json};

use crate::consume::{acknowledge, join, next_checkpoint, next_records};
use crate::support::{self, Record, Service, unique};

fn replica(state_topic: &str) -> Service {
    Service::builder().brokers(&support::shared_brokers()).args(["--state-topic", state_topic]).start()
}

#[test]
fn a_job_is_at_once_read_committed_and_cancelled_through_another_replica_and_survives_both() {
    let (kafka, state) = (support::fixtures(), unique("state"));
    let (first, second) = (replica(&state), replica(&state));
    let (topic, group) = (kafka.topic(1), unique("analytics"));
    kafka.produce(&topic, [Record::new("payload-canary"), Record::new("other")]);
    let id = first.post("/v1/jobs", &json!({"topic": topic, "name": "audit"})).json()["id"].clone();
    let job = format!("/v1/jobs/{}", id.as_str().unwrap());
    kafka.fill(&topic, &[1]);

    assert_eq!(second.get(&format!("{job}/records")).places(), [(0, 0), (0, 1)]);
    assert_eq!(first.get(&job).ok()["state"], "complete");
    first.post(&format!("{job}/commit"), &json!({"group": group})).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(2)]);
    let one_call = first.read(&topic, "limit=1").job();
    assert_eq!(second.get(&format!("/v1/jobs/{one_call}")).ok()["state"], "limited");
    second.delete(&job).ok();
    first.get(&format!("{job}/records")).problem(409, "cancelled");

    let before = first.get("/v1/jobs").ok();
    drop((first, second));
    assert_eq!(replica(&state).get("/v1/jobs").ok(), before);

    let outsider = Service::start(&support::shared_brokers());
    let stored = outsider.read(&state, "");
    assert!(!stored.text().contains("payload-canary"));
    let is_a_freed_turn =
        |record: &Value| record["value"].is_null() && record["key"].to_string().contains("/claim/");
    assert!(stored.records().iter().all(|record| record["value"]["version"] == 1 || is_a_freed_turn(record)));
    let settings = kafka.tool("org.apache.kafka.tools.TopicCommand", &["--describe", "--topic", &state]);
    assert!(settings.contains("cleanup.policy=compact"), "{settings}");
}

#[test]
fn a_member_is_acknowledged_and_stopped_through_another_replica() {
    let (kafka, state) = (support::fixtures(), unique("state"));
    let (home, other) = (replica(&state), replica(&state));
    let (topic, group) = (kafka.filled_topic(&[3]), unique("analytics"));
    let mut stream = join(&home, &group, json!({"topics": [topic]}));
    let job = stream.job();
    next_records(&mut stream, 3);
    acknowledge(&other, &job, &next_checkpoint(&mut stream)).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(3)]);
    acknowledge(&other, &job, &json!("made-up")).problem(400, "invalid_request");

    kafka.fill(&topic, &[1]);
    next_records(&mut stream, 1);
    next_checkpoint(&mut stream);
    other.delete(&format!("/v1/jobs/{job}")).ok();
    let last = next_checkpoint(&mut stream);
    acknowledge(&other, &job, &last).ok();
    stream.finish().failure("cancelled");
    assert_eq!(kafka.commits(&group, &topic), [Some(4)]);
    acknowledge(&other, &job, &last).problem(409, "stale_checkpoint");
}

#[test]
fn an_expired_job_is_deleted_from_the_topic() {
    let (kafka, state) = (support::fixtures(), unique("state"));
    let (service, outsider) = (replica(&state), Service::start(&support::shared_brokers()));
    service.post("/v1/jobs", &json!({"topic": kafka.topic(1)}));
    let mut stored = outsider.read(&state, "").records().remove(0);
    stored["value"]["entry"]["job"]["touched"] = json!(support::fixtures::now_ms() - 25 * 60 * 60 * 1000);
    kafka.produce(&state, [Record::new(stored["value"].to_string()).key(stored["key"].as_str().unwrap())]);

    assert_eq!(service.get("/v1/jobs").ok(), json!({"jobs": []}));
    support::eventually("a tombstone", || {
        outsider.read(&state, "from=latest-1").records()[0]["value"].is_null()
    });
}

#[test]
fn a_topic_that_holds_other_records_is_never_written_to() {
    let kafka = support::fixtures();
    let orders = kafka.filled_topic(&[3]);
    let refusal =
        replica(&orders).post("/v1/jobs", &json!({"topic": kafka.topic(1)})).problem(500, "internal");
    assert!(refusal["detail"].as_str().unwrap().contains("--state-topic"));
    assert_eq!(kafka.log(&orders, 0), 0..3);
}

#[test]
fn of_two_replicas_that_reset_a_group_with_the_same_expect_one_succeeds() {
    let (kafka, state) = (support::fixtures(), unique("state"));
    let (replicas, topic) = ([replica(&state), replica(&state)], kafka.filled_topic(&[200]));
    let (group, mut committed) = (kafka.group(&topic, &[(0, 0)]), 0);
    let entry = |offset: i64| json!([{"topic": topic, "partition": 0, "offset": offset}]);
    for _ in 0..60 {
        let reset = |step: i64| {
            let request =
                json!({"offsets": entry(committed + step), "expect": entry(committed), "execute": true});
            replicas[step as usize - 1].reset(&group, &request).status
        };
        let statuses = std::thread::scope(|scope| {
            [1, 2].map(|step| scope.spawn(move || reset(step))).map(|it| it.join().unwrap())
        });
        assert!(matches!(statuses, [200, 409] | [409, 200]), "{statuses:?}");
        committed += if statuses[0] == 200 { 1 } else { 2 };
    }
    assert_eq!(kafka.commits(&group, &topic), [Some(committed)]);
}

#[test]
fn the_turn_of_a_replica_that_has_crashed_runs_out_and_holds_up_no_other_group() {
    let (kafka, state) = (support::fixtures(), unique("state"));
    let (service, topic) = (replica(&state), kafka.filled_topic(&[9]));
    let [held, free] = [(); 2].map(|()| kafka.group(&topic, &[(0, 5)]));
    let rewind =
        |group: &str| service.reset(group, &json!({"topics": [topic], "shift": -1, "execute": true})).ok();
    rewind(&held);
    let leave_claim = |ticket: &str, group: &str, until: i64| {
        let claim =
            json!({"version": 1, "entry": {"claim": {"cluster": "default", "group": group, "until": until}}});
        kafka.produce(
            &state,
            [Record::new(claim.to_string()).key(format!("kafspan/claim/{ticket}")).partition(0)],
        );
    };
    let until = support::fixtures::now_ms() + 3000;
    leave_claim("a", &held, until);
    leave_claim("b", "another", until + 3_600_000);
    rewind(&free);
    rewind(&held);
    assert!(support::fixtures::now_ms() >= until);
    assert_eq!(kafka.commits(&held, &topic), [Some(3)]);
}
