//! `limit`, `resume`, `events` and `count_only`.

use serde_json::{Value, json};

use crate::support::http::places;
use crate::support::{self, Answer, assert_fields, spans};

#[test]
fn events_frame_the_records() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[4, 6]);
    let answer = service.read(&topic, "from=offset:1&events=true");

    let rows = json!([{"partition": 0, "from": 1, "to": 4}, {"partition": 1, "from": 1, "to": 6}]);
    assert_fields(
        &answer.lines()[0],
        &json!({"plan": {"id": answer.job(), "topic": topic, "partitions": rows}}),
    );
    assert_eq!(answer.places(), spans(&[(1, 4), (1, 6)]));
    assert_fields(
        &answer.summary(),
        &json!({"complete": true, "records": 8, "scanned": 8, "lost": [], "resume": null}),
    );
}

#[test]
fn a_plain_body_holds_nothing_but_records() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[4]);
    assert_eq!(service.read(&topic, "limit=3").lines().len(), 3);
    let empty = service.read(&topic, "from=latest");
    assert_eq!((empty.places(), empty.text()), (vec![], ""));
}

#[test]
fn count_only_is_one_summary_line() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[4, 6]);
    let mut transaction = kafka.transaction();
    transaction.send(&topic, support::Record::numbered(0, 5));
    transaction.abort();

    let answer = service.read(&topic, "count_only=true");
    assert_eq!((answer.lines().len(), &answer.summary()["records"]), (1, &json!(10)));
}

#[test]
fn pages_hold_every_record_once_and_keep_their_options_and_end() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[7, 0, 12, 3]);
    let group = kafka.group(&topic, &[(0, 7), (2, 10), (3, 3)]);
    let path = format!("/v1/topics/{topic}/records");
    let first =
        format!("{path}?reference_group={group}&limit=3&events=true&value_format=text&key_format=none");
    let firsts = [service.get(&first), service.get(&first)];
    // Neither may move the end, and no page may need the service that made the first.
    kafka.fill(&topic, &[5, 5, 5, 5]);
    kafka.commit(&group, &topic, &[(0, 12), (1, 5)]);
    let service = support::Service::start(&kafka.brokers);

    let by_url = |summary: &Value| service.get(summary["resume"].as_str().unwrap());
    let by_body = |summary: &Value| service.post(&path, &summary["resume_body"]);
    for (mut page, next) in firsts.into_iter().zip([&by_url as &dyn Fn(&Value) -> Answer, &by_body]) {
        let mut records = page.records();
        while page.summary()["complete"] == false {
            assert_eq!(page.records().len(), 3);
            page = next(&page.summary());
            records.extend(page.records());
        }
        assert_eq!(page.summary()["resume"], Value::Null);
        assert_eq!(places(&records), spans(&[(0, 7), (0, 0), (0, 10), (0, 3)]));
        assert!(records.iter().all(|record| record["value"].is_string() && record.get("key").is_none()));
    }
}

#[test]
fn a_limit_that_takes_the_last_record_is_complete() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[3, 2]);
    for limit in [5, 6] {
        let summary = service.read(&topic, &format!("limit={limit}&events=true")).summary();
        assert_eq!((&summary["records"], &summary["complete"]), (&json!(5), &json!(true)));
    }
}

#[test]
fn a_limited_job_keeps_its_resume() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5]);
    let first = service.read(&topic, "limit=2");
    let job = service.get(&format!("/v1/jobs/{}", first.job())).ok();
    assert_fields(&job, &json!({"state": "limited", "records": 2, "partitions": [{"position": 2}]}));
    assert_eq!(service.get(job["resume"].as_str().unwrap()).places(), spans(&[(2, 4)]));
}

/// Whoever pages through a read may have stored these. They must work in every later release.
#[test]
fn a_stored_resume_still_opens() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5, 5]);
    let url = "from=offsets:0=3,1=4&to=offsets:0=5,1=5&limit=10&events=true&isolation=read_committed";
    assert_eq!(service.read(&topic, url).places(), spans(&[(3, 5), (4, 5)]));
    let body = json!({"from": "offsets:0=3,1=4", "to": "offsets:0=5,1=5", "limit": 10, "events": true});
    assert_eq!(
        service.post(&format!("/v1/topics/{topic}/records"), &body).places(),
        spans(&[(3, 5), (4, 5)])
    );
}
