//! An id stands for a schema only within a context.

use serde_json::{Value, json};

use super::{column, topic_of};
use crate::consume::join;
use crate::support::registry::{Registry, framed, service_with};
use crate::support::{self, Record, unique};

fn record_of(name: &str, field: &str, kind: &str) -> Value {
    json!({"type": "record", "name": name, "fields": [{"name": field, "type": kind}]})
}

#[test]
fn each_topic_and_side_gets_the_schema_of_its_own_context() {
    let (kafka, registry) = (support::fixtures(), Registry::start());
    let id_1 = || Record::new(framed(1, [84])).key(framed(1, [84]));
    let topics = [(); 3].map(|()| topic_of(&kafka, [id_1()]));
    let [teams, associated, stray] = &topics;
    assert_eq!(registry.add("logins-value", "AVRO", record_of("Login", "user_id", "long"), &[]), 1);
    assert_eq!(
        registry.add(&format!(":.team:{teams}-value"), "AVRO", record_of("Payment", "cents", "long"), &[]),
        1
    );
    assert_eq!(registry.add(":.other:refunds", "AVRO", record_of("Refund", "back", "long"), &[]), 1);
    registry.associate(associated, ":.other:refunds");

    let service = registry.service().start();
    let expected = [json!({"cents": 42}), json!({"back": 42}), json!({"user_id": 42})];
    for (topic, value) in [teams, associated, stray].into_iter().zip(&expected) {
        let record = &service.read(topic, "").records()[0];
        assert_eq!((&record["value"], &record["key"]), (value, &expected[2]));
    }
    // One stream of several topics.
    let mut member = join(&service, &unique("group"), json!({"topics": topics}));
    for _ in &topics {
        let record = member.line_with("offset");
        assert_eq!(
            record["value"],
            expected[topics.iter().position(|topic| record["topic"] == *topic).unwrap()]
        );
    }
}

#[test]
fn a_reference_is_to_the_context_of_the_schema_that_has_it() {
    let (kafka, registry) = (support::fixtures(), Registry::start());
    let topic = kafka.topic(1);
    registry.add("part", "AVRO", record_of("Part", "wrong", "long"), &[]);
    registry.add(":.shared:unit", "AVRO", record_of("Unit", "wrong", "long"), &[]);
    registry.add(":.team:unit", "AVRO", record_of("Unit", "wrong", "long"), &[]);
    registry.add(":.lib:unit", "AVRO", record_of("Unit", "right", "long"), &[]);
    registry.add(":.lib:inner", "AVRO", record_of("Inner", "unit", "Unit"), &["unit"]);
    registry.add(":.team:part", "AVRO", record_of("Part", "inner", "Inner"), &[":.lib:inner"]);
    let id =
        registry.add(&format!(":.team:{topic}-value"), "AVRO", record_of("Whole", "part", "Part"), &["part"]);
    kafka.produce(&topic, [Record::new(framed(id, [2]))]);
    let records = registry.service().start().read(&topic, "").records();
    assert_eq!(column(&records, "value"), json!([{"part": {"inner": {"unit": {"right": 1}}}}]));
}

#[test]
fn a_registry_that_takes_the_subject_as_a_condition_still_gives_its_schemas() {
    let registry = Registry::start();
    registry.insist_on_subjects();
    let id = registry.add("shop.Order", "AVRO", record_of("Order", "id", "long"), &[]);
    let topic = topic_of(&support::fixtures(), [Record::new(framed(id, [2]))]);
    assert_eq!(service_with(&registry.url).start().read(&topic, "").records()[0]["value"], json!({"id": 1}));
}
