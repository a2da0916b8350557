use serde_json::Value;

use super::{next_records, span};
use crate::support::{self, Record, Service, Stream};

fn follow(service: &Service, topic: &str, options: &str) -> Stream {
    service.stream(&format!("/v1/topics/{topic}/records?follow=true&{options}"))
}

/// Fails on any record before the next `progress` line, which comes once a second.
fn expect_quiet(stream: &mut Stream) -> Value {
    let line = stream.line().expect("a quiet stream stays open");
    assert!(line.get("progress").is_some(), "{line}");
    line
}

#[test]
fn a_follower_gets_old_records_new_ones_and_new_partitions() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5]);
    let mut stream = follow(&service, &topic, "from=latest-2");
    assert_eq!(next_records(&mut stream, 2), span(0, 3..5));
    kafka.fill(&topic, &[1]);
    assert_eq!(next_records(&mut stream, 1), [(0, 5)]);
    kafka.grow_topic(&topic, 2);
    kafka.fill(&topic, &[0, 2]);
    assert_eq!(next_records(&mut stream, 2), span(1, 0..2));
}

#[test]
fn a_quiet_stream_outlasts_the_broker_timeout_and_skips_aborted_records() {
    let kafka = support::fixtures();
    let service =
        Service::builder().brokers(&support::shared_brokers()).args(["--broker-timeout", "2s"]).start();
    let topic = kafka.topic(1);
    let mut stream = follow(&service, &topic, "events=true");
    stream.line_with("plan");
    let mut aborted = kafka.transaction();
    aborted.send(&topic, [Record::new("never")]);
    (0..3).for_each(|_| drop(expect_quiet(&mut stream)));
    aborted.abort();
    kafka.produce(&topic, [Record::new("kept")]);
    assert_eq!(stream.line_with("offset")["value"], "kept");
}

#[test]
fn trailing_a_group_shows_a_record_only_once_the_group_has_committed_it() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[10, 10]);
    let group = kafka.group(&topic, &[(0, 3)]);
    let mut stream = follow(&service, &topic, &format!("reference_group={group}&events=true"));
    assert_eq!(next_records(&mut stream, 3), span(0, 0..3));
    expect_quiet(&mut stream);
    kafka.commit(&group, &topic, &[(0, 5), (1, 1)]);
    assert_eq!(next_records(&mut stream, 3), [(0, 3), (0, 4), (1, 0)]);
    assert_eq!(expect_quiet(&mut stream)["progress"]["records"], 6);
    assert_eq!(kafka.commits(&group, &topic), [Some(5), Some(1)]);
}

#[test]
fn a_follower_resumes_after_shutdown_with_the_partitions_added_meanwhile() {
    let (kafka, mut service) = support::start();
    let topic = kafka.filled_topic(&[2]);
    let mut stream = follow(&service, &topic, "");
    next_records(&mut stream, 2);
    service.signal("TERM");
    let error = stream.finish().failure("shutting_down");
    assert!(service.wait_for_exit().success());

    kafka.grow_topic(&topic, 2);
    kafka.fill(&topic, &[1, 1]);
    let successor = Service::start(&support::shared_brokers());
    assert_eq!(next_records(&mut successor.stream(error["resume"].as_str().unwrap()), 2), [(0, 2), (1, 0)]);
}

#[test]
fn a_follower_ends_at_its_limit_when_cancelled_and_when_its_topic_goes() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[3]);
    assert_eq!(follow(&service, &topic, "limit=2").finish().places(), span(0, 0..2));
    service.read(&topic, "follow=true&to=latest").problem(400, "invalid_request");

    let (cancelled, orphaned) = (follow(&service, &topic, ""), follow(&service, &topic, ""));
    service.delete(&format!("/v1/jobs/{}", cancelled.job())).ok();
    cancelled.finish().failure("cancelled");
    kafka.delete_topic(&topic);
    orphaned.finish().failure("topic_changed");
}

#[test]
fn followers_have_places_of_their_own_which_a_hang_up_frees() {
    let kafka = support::fixtures();
    let limits = ["--max-reads", "1", "--max-follows", "1"];
    let service = Service::builder().brokers(&support::shared_brokers()).args(limits).start();
    let topic = kafka.filled_topic(&[1]);
    let first = follow(&service, &topic, "");
    service.read(&topic, "follow=true").problem(429, "too_many_reads");
    assert_eq!(service.read(&topic, "").places(), [(0, 0)]);
    drop(first);
    support::eventually("the place to be free", || follow(&service, &topic, "").answer.status == 200);
}
