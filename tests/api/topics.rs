//! `/v1/topics`

use serde_json::json;

use crate::support::{self, assert_fields, jars, spans};

#[test]
fn the_list_is_sorted_and_counts_partitions() {
    let (kafka, service) = support::start();
    let made = [(kafka.topic(3), 3), (kafka.topic(1), 1)];
    let list = service.get("/v1/topics").ok();
    let rows = list["topics"].as_array().unwrap();
    assert!(rows.is_sorted_by_key(|row| row["topic"].as_str()));
    for (topic, partitions) in made {
        assert_eq!(rows.iter().find(|row| row["topic"] == topic).unwrap()["partitions"], partitions);
    }
}

#[test]
fn a_topic_shows_its_id_bounds_and_groups() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5, 0]);
    kafka.trim(&topic, 0, 2);
    let group = kafka.group(&topic, &[(0, 3)]);
    kafka.group(&kafka.topic(1), &[(0, 0)]);

    let shown = service.get(&format!("/v1/topics/{topic}")).ok();
    let rows = json!([{"partition": 0, "start": 2, "end": 5}, {"partition": 1, "start": 0, "end": 0}]);
    assert_fields(&shown, &json!({"topic": topic, "partitions": rows, "groups": [group]}));
    let kafkas = kafka.tool(jars::TOPICS, &["--describe", "--topic", &topic]);
    assert!(
        kafkas.contains(&format!("TopicId: {}\t", shown["topic_id"].as_str().unwrap())),
        "{shown} {kafkas}"
    );
}

#[test]
fn new_partitions_are_read_at_once() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[2]);
    assert_eq!(service.read(&topic, "").places(), spans(&[(0, 2)]));
    kafka.grow_topic(&topic, 2);
    kafka.fill(&topic, &[0, 3]);
    assert_eq!(service.read(&topic, "").places(), spans(&[(0, 2), (0, 3)]));
}

#[test]
fn a_misspelt_topic_is_not_found_and_not_created() {
    let kafka = support::fixtures();
    let service = support::Service::builder()
        .brokers(&kafka.brokers)
        .args(["-X", "allow.auto.create.topics=true"])
        .start();
    let topic = kafka.filled_topic(&[1]);
    let group = kafka.group(&topic, &[(0, 1)]);
    let misspelt = topic.replacen("topic", "topci", 1);
    for answer in [
        service.get(&format!("/v1/topics/{misspelt}")),
        service.read(&misspelt, ""),
        service.read(&misspelt, &format!("reference_group={group}")),
        service.read(&misspelt, "follow=true"),
        service.post(&format!("/v1/topics/{misspelt}/records"), &json!({})),
        service.post("/v1/jobs", &json!({"topic": misspelt})),
        service.get(&format!("/v1/groups/{group}/lag?topic={misspelt}")),
        service.get(&format!("/v1/groups/{group}/wait?topic={misspelt}&timeout=1s")),
        service.post(
            &format!("/v1/groups/{group}/reset"),
            &json!({"topics": [misspelt], "to": "earliest", "execute": true}),
        ),
        service.post(&format!("/v1/groups/{group}/consume"), &json!({"topics": [misspelt]})),
    ] {
        answer.problem(404, "topic_not_found");
        assert!(answer.text().contains(&topic), "no near name in {answer:?}");
    }
    assert!(!kafka.topic_names().contains(&misspelt));
}

#[test]
fn a_name_that_kafka_cannot_hold_is_refused() {
    let service = support::Service::start(&support::shared_brokers());
    for name in ["a%20b", "a%00b", "%5E.*", "%FF", &"x".repeat(300)] {
        let answer = service.read(name, "");
        assert!(
            [400, 404].contains(&answer.status) && answer.json()["code"].is_string(),
            "{name}: {answer:?}"
        );
    }
}
