//! Where a reset goes, and the way back.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::json;

use super::{NOON, stamped, stamped_topic};
use crate::support::groups::{column, fields};
use crate::support::{self, Protocol, eventually, unique};

#[test]
fn a_plan_changes_nothing_and_apply_and_undo_are_ready_to_post() {
    let (kafka, service) = support::start();
    let topic = stamped_topic(&kafka, &[&[-2, -1, 0, 1, 2], &[-2, -1], &[1]]);
    let (group, mut commits) = (unique("group"), TopicPartitionList::new());
    commits.add_partition_offset(&topic, 0, Offset::Offset(5)).unwrap();
    commits.add_partition_offset(&topic, 1, Offset::Offset(2)).unwrap();
    commits.find_partition(&topic, 0).unwrap().set_metadata("stream time");
    kafka.commit_list(&group, &commits);
    let metadata = || kafka.committed_list(&group, &topic).elements()[0].metadata().to_owned();

    let body = json!({
        "topics": [topic], "to": "26/03/01 15:05:00", "time_format": "yy/MM/dd HH:mm:ss",
        "time_zone": "Europe/Berlin", "name": "replay\nafter 41",
    });
    let plan = service.reset(&group, &body).ok();
    assert_eq!(
        fields(&plan, ["executed", "blocked_by", "resolved_time", "replays", "skips", "undo"]),
        json!([false, null, "2026-03-01T14:05:00Z", 3, 0, null])
    );
    assert_eq!(column(&plan, "note"), json!([null, "no_later_record", null]));
    assert_eq!(kafka.commits(&group, &topic), [Some(5), Some(2), None]);

    let done = service.reset(&group, &plan["apply"]).ok();
    assert_eq!(fields(&done, ["executed", "apply"]), json!([true, null]));
    assert_eq!((kafka.commits(&group, &topic), metadata()), (vec![Some(2), Some(2), Some(0)], "".into()));
    service.reset(&group, &plan["apply"]).problem(409, "offsets_changed");

    let logged = service.logged(|line| line["message"] == "reset executed");
    assert_eq!(
        fields(&logged, ["caller", "group", "name", "undo"]),
        json!(["anonymous", group, body["name"], done["undo"]])
    );
    service.reset(&group, &logged["undo"]).ok();
    assert_eq!(
        (kafka.commits(&group, &topic), metadata()),
        (vec![Some(5), Some(2), None], "stream time".into())
    );
}

#[test]
fn a_consumer_then_receives_what_a_read_from_that_time_streams() {
    let (kafka, service) = support::start();
    let topic = stamped_topic(&kafka, &[&[-5, 7, -3, 2], &[-2, -1], &[-9, -8, 0, 1], &[]]);
    kafka.trim(&topic, 2, 1);
    let [mut aborted, mut committed] = [(); 2].map(|()| kafka.transaction());
    aborted.send(&topic, stamped(3, &[-1, 1]));
    committed.send(&topic, stamped(3, &[-1, 2]));
    aborted.abort();
    committed.commit();
    let streamed = service.read(&topic, &format!("from=time:{NOON}")).places();
    assert_eq!(streamed.len(), 7);

    for protocol in Protocol::all() {
        let group = unique("group");
        service
            .reset(&group, &json!({"topics": [topic], "to": NOON / 1000, "create": true, "execute": true}))
            .ok();
        let protocol = format!("{protocol:?}").to_lowercase();
        let properties = [
            ("group.id", &*group),
            ("group.protocol", &protocol),
            ("auto.offset.reset", "error"),
            ("enable.partition.eof", "true"),
        ];
        let consumer: BaseConsumer = kafka.client(&properties).create().unwrap();
        consumer.subscribe(&[&topic]).unwrap();
        let (mut received, mut ends) = (Vec::new(), 0);
        eventually("the end of every partition", || {
            match consumer.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => received.push((message.partition(), message.offset())),
                Some(Err(KafkaError::PartitionEOF(_))) => ends += 1,
                Some(Err(error)) => panic!("{error}"),
                None => {}
            }
            ends == 4
        });
        received.sort();
        assert_eq!(received, streamed);
    }
}

#[test]
fn a_time_is_found_beyond_a_trimmed_first_segment() {
    let (kafka, service) = support::start();
    let topic = kafka.topic_with(1, &[("segment.ms", "60000")]);
    // A batch stamped over a minute after a segment's first one begins the next segment.
    for batch in [&[-9, 5, -8][..], &[-7], &[100], &[200]] {
        kafka.produce(&topic, stamped(0, batch));
    }
    kafka.trim(&topic, 0, 2);
    let group = kafka.group(&topic, &[(0, 6)]);
    assert_eq!(
        column(&service.reset(&group, &json!({"topics": [topic], "to": NOON})).ok(), "after"),
        json!([4])
    );
}

#[test]
fn copying_leaves_alone_what_the_source_has_not_committed() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 9, 9]);
    let (source, group) = (kafka.group(&topic, &[(0, 4), (2, 50)]), kafka.group(&topic, &[(0, 1), (1, 1)]));
    let to = format!("group:{source}");
    let done = service.reset(&group, &json!({"topics": [topic], "to": to, "execute": true})).ok();
    assert_eq!(column(&done, "note"), json!([null, "uncommitted", "clamped"]));
    assert_eq!(kafka.commits(&group, &topic), [Some(4), Some(1), Some(9)]);

    let renamed = unique("group");
    let plan = service.reset(&renamed, &json!({"all_topics": true, "to": to, "create": true})).ok();
    let done = service.reset(&renamed, &plan["apply"]).ok();
    assert_eq!(kafka.commits(&renamed, &topic), [Some(4), None, Some(9)]);
    let undone = service.reset(&renamed, &done["undo"]).ok();
    assert_eq!(
        (kafka.commits(&renamed, &topic), &undone["undo"]["offsets"][0]["offset"]),
        (vec![None; 3], &json!(4))
    );

    let typo = service.reset(&group, &json!({"topics": [topic], "to": format!("{to}x")}));
    assert_eq!(typo.problem(404, "group_not_found")["near"][0], source);
}

#[test]
fn offsets_by_partition_leave_the_others_out() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 9]);
    let group = kafka.group(&topic, &[(0, 1), (1, 1)]);
    let reset = |to: &str| service.reset(&group, &json!({"topics": [topic], "to": to}));
    assert_eq!(column(&reset("offsets:1=7").ok(), "after"), json!([7]));
    assert_eq!(column(&reset("latest-2").ok(), "after"), json!([7, 7]));
    reset("offsets:2=7").problem(404, "partition_not_found");
}
