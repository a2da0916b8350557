//! No read leaves a trace in Kafka. The broker is this test's own, so that all of it can be compared.

use serde_json::json;

use crate::support::{Fixtures, Kafka, Protocol, Service, jars};

#[test]
fn groups_commits_members_and_topics_are_what_they_were() {
    let cluster = Kafka::start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    let topic = kafka.filled_topic(&[20, 20]);
    let mut groups = vec![kafka.group(&topic, &[(0, 10)])];
    let mut members = Vec::new();
    for &protocol in Protocol::all() {
        groups.push(kafka.group(&topic, &[(0, 5), (1, 15)]));
        members.push(kafka.member(groups.last().unwrap(), &topic, protocol));
    }
    let state = || {
        let table = kafka.tool(jars::CONSUMER_GROUPS, &["--describe", "--all-groups"]);
        let mut rows: Vec<_> = table.lines().map(str::to_owned).collect();
        rows.sort();
        let rebalances: Vec<_> = members.iter().map(|member| member.rebalances()).collect();
        (rows, rebalances, kafka.group_names(), kafka.topic_names())
    };
    let before = state();
    assert!(groups.iter().all(|group| before.0.iter().any(|row| row.starts_with(group))));

    let mut service = Service::start(&kafka.brokers);
    for group in &groups {
        for options in
            ["reference_group=", "from=group:", "limit=1&to=group:", "count_only=true&reference_group="]
        {
            assert!(!service.read(&topic, &format!("{options}{group}")).lines().is_empty());
        }
        service
            .stream(&format!("/v1/topics/{topic}/records?follow=true&reference_group={group}"))
            .line_with("offset");
        let job = service.post("/v1/jobs", &json!({"topic": topic, "reference_group": group})).ok();
        assert!(
            !service.get(&format!("/v1/jobs/{}/records", job["id"].as_str().unwrap())).records().is_empty()
        );
    }
    service.read(&topic, "reference_group=nobody").problem(404, "group_not_found");
    assert_eq!(service.read(&topic, "from=group:nobody&if_uncommitted=earliest").places().len(), 40);
    service.read("nothing", "").problem(404, "topic_not_found");
    assert_eq!(state(), before);

    service.signal("TERM");
    assert!(service.wait_for_exit().success());
    assert_eq!(state(), before);
}
