//! One member by itself.

use serde_json::json;

use super::{acknowledge, join, next_checkpoint, next_records, span};
use crate::support::{self, Fixtures, Protocol, Record, Service, eventually, eventually_some, unique};

/// By Kafka's own tool.
fn is_empty(kafka: &Fixtures, group: &str) -> bool {
    let class = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand";
    kafka.tool(class, &["--describe", "--state", "--group", group]).contains(" Empty ")
}

#[test]
fn only_an_acknowledged_checkpoint_commits() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[10]), unique("analytics"));
    let mut stream = join(&service, &group, json!({"topics": [topic], "max_batch": 4}));
    let job = stream.job();
    assert_eq!(stream.line().unwrap(), json!({"assigned": [{"topic": topic, "partition": 0}]}));
    let mut checkpoints = Vec::new();
    for batch in [0..4, 4..8, 8..10] {
        assert_eq!(next_records(&mut stream, batch.clone().count()), span(0, batch));
        checkpoints.push(stream.line().unwrap()["checkpoint"].clone());
    }
    assert_eq!(kafka.commits(&group, &topic), [None]);
    acknowledge(&service, &job, &checkpoints[1]).ok();
    acknowledge(&service, &job, &checkpoints[0]).ok();
    acknowledge(&service, &job, &json!("made-up")).problem(400, "invalid_request");
    assert_eq!(kafka.commits(&group, &topic), [Some(8)]);

    drop(stream);
    eventually("the stream to end", || service.get(&format!("/v1/jobs/{job}")).ok()["state"] == "failed");
    acknowledge(&service, &job, &checkpoints[2]).problem(409, "stale_checkpoint");
    assert_eq!(next_records(&mut join(&service, &group, json!({"topics": [topic]})), 2), span(0, 8..10));
}

#[test]
fn delete_and_sigterm_commit_the_last_acknowledgement_and_empty_the_group_at_once() {
    let protocols = Protocol::all().iter().map(|protocol| format!("{protocol:?}").to_lowercase());
    for (protocol, code) in
        protocols.flat_map(|protocol| [(protocol.clone(), "cancelled"), (protocol, "shutting_down")])
    {
        let (kafka, service) = support::start();
        let (topic, group) = (kafka.filled_topic(&[3]), unique("analytics"));
        let mut stream = join(&service, &group, json!({"topics": [topic], "protocol": protocol}));
        let job = stream.job();
        next_records(&mut stream, 3);
        next_checkpoint(&mut stream);
        match code {
            "cancelled" => drop(service.delete(&format!("/v1/jobs/{job}")).ok()),
            _ => service.signal("TERM"),
        }
        acknowledge(&service, &job, &next_checkpoint(&mut stream)).ok();
        stream.finish().failure(code);
        assert!(is_empty(&kafka, &group), "{protocol}, {code}");
        assert_eq!(kafka.commits(&group, &topic), [Some(3)]);
    }
}

#[test]
fn max_unacked_pauses_the_stream_and_ack_timeout_releases_its_partitions() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[20]), unique("analytics"));
    let mut stream =
        join(&service, &group, json!({"topics": [topic], "max_unacked": 5, "ack_timeout": "3s"}));
    assert_eq!(next_records(&mut stream, 5), span(0, 0..5));
    acknowledge(&service, &stream.job(), &next_checkpoint(&mut stream)).ok();
    let answer = stream.finish();
    answer.failure("ack_timeout");
    assert_eq!(super::delivered(&answer.lines()), span(0, 0..10));
    assert_eq!(kafka.commits(&group, &topic), [Some(5)]);
    assert!(is_empty(&kafka, &group));
}

#[test]
fn a_caller_slower_than_the_poll_limit_keeps_its_partitions() {
    let kafka = support::fixtures();
    let service = Service::builder()
        .brokers(&support::shared_brokers())
        .args(["-X", "max.poll.interval.ms=6000"])
        .start();
    let (topic, group) = (kafka.filled_topic(&[4]), unique("analytics"));
    let mut stream = join(&service, &group, json!({"topics": [topic], "max_unacked": 2, "events": true}));
    next_records(&mut stream, 2);
    let checkpoint = next_checkpoint(&mut stream);
    // One such line a second is the clock.
    (0..9).for_each(|_| assert!(stream.line().unwrap().get("progress").is_some()));
    assert_eq!(acknowledge(&service, &stream.job(), &checkpoint).ok()["stale"], json!([]));
    assert_eq!(next_records(&mut stream, 2), span(0, 2..4));
    assert!(stream.answer.lines().iter().all(|line| line.get("revoked").is_none()));
}

#[test]
fn a_member_starts_at_its_commit_then_its_fallback_unless_from_is_given() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5, 5]);
    let first = |options: serde_json::Value, count| {
        let mut options = options;
        options["topics"] = json!([topic]);
        next_records(&mut join(&service, &kafka.group(&topic, &[(0, 3)]), options), count)
    };
    assert_eq!(first(json!({}), 7), [span(0, 3..5), span(1, 0..5)].concat());
    assert_eq!(first(json!({"from": "offset:4"}), 2), [(0, 4), (1, 4)]);

    let group = kafka.group(&topic, &[(0, 3)]);
    let refused = json!({"topics": [topic], "if_uncommitted": "error"});
    service.post(&format!("/v1/groups/{group}/consume"), &refused).problem(409, "uncommitted");
    let mut stream = join(&service, &group, json!({"topics": [topic], "if_uncommitted": "latest"}));
    kafka.fill(&topic, &[0, 1]);
    assert_eq!(next_records(&mut stream, 3), [(0, 3), (0, 4), (1, 5)]);
}

#[test]
fn a_commit_that_retention_has_passed_is_data_lost_unless_skipped() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[10]);
    let group = kafka.group(&topic, &[(0, 2)]);
    kafka.trim(&topic, 0, 8);
    service
        .post(&format!("/v1/groups/{group}/consume"), &json!({"topics": [topic]}))
        .problem(409, "data_lost");
    let mut stream = join(&service, &group, json!({"topics": [topic], "on_data_loss": "skip"}));
    assert_eq!(next_records(&mut stream, 2), span(0, 8..10));
    let job = format!("/v1/jobs/{}", stream.job());
    eventually("the loss to show", || {
        service.get(&job).ok()["lost"] == json!([{"topic": topic, "partition": 0, "from": 2, "to": 8}])
    });
}

#[test]
fn what_a_member_of_several_topics_skipped_is_listed_by_topic() {
    let (kafka, service) = support::start();
    let (topics, group) = ([6, 8].map(|start| (kafka.filled_topic(&[10]), start)), unique("analytics"));
    for (topic, start) in &topics {
        kafka.commit(&group, topic, &[(0, 2)]);
        kafka.trim(topic, 0, *start);
    }
    let options = json!({"topics": [topics[0].0, topics[1].0], "on_data_loss": "skip"});
    let mut stream = join(&service, &group, options);
    next_records(&mut stream, 6);
    let job = format!("/v1/jobs/{}", stream.job());
    let mut lost = eventually_some("both losses to show", || {
        service.get(&job).ok()["lost"].as_array().filter(|lost| lost.len() == 2).cloned()
    });
    lost.sort_by_key(|range| range["to"].as_i64());
    assert_eq!(lost, topics.map(|(topic, to)| json!({"topic": topic, "partition": 0, "from": 2, "to": to})));
}

#[test]
fn checkpoints_cover_several_topics_dropped_records_and_markers() {
    let (kafka, service) = support::start();
    let (plain, transactional, group) = (kafka.topic(1), kafka.topic(1), unique("analytics"));
    kafka.produce(&plain, ["keep", "drop", "drop"].map(Record::new));
    let mut transaction = kafka.transaction();
    transaction.send(&transactional, [Record::new("keep")]);
    transaction.commit();
    let mut stream = join(&service, &group, json!({"topics": [plain, transactional], "contains": "keep"}));
    while (kafka.commits(&group, &plain), kafka.commits(&group, &transactional))
        != (vec![Some(3)], vec![Some(2)])
    {
        acknowledge(&service, &stream.job(), &next_checkpoint(&mut stream)).ok();
    }
    assert_eq!(super::delivered(&stream.answer.lines()), [(0, 0), (0, 0)]);
}

#[test]
fn bad_requests_join_no_group() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.topic(1), unique("analytics"));
    let refusal = |options| service.post(&format!("/v1/groups/{group}/consume"), &options);
    refusal(json!({})).problem(400, "invalid_request");
    refusal(json!({"topics": [topic], "max_batch": 0})).problem(400, "invalid_request");
    refusal(json!({"topics": [topic], "from": "soon"})).problem(400, "invalid_position");
    refusal(json!({"topics": [topic], "from": format!("group:{}", unique("typo"))}))
        .problem(404, "group_not_found");
    refusal(json!({"topics": [topic, "^.*"]})).problem(404, "topic_not_found");
    assert!(!kafka.group_names().contains(&group));
}
