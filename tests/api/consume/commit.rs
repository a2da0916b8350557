use serde_json::json;

use crate::support::{self, Answer, Protocol, Service, unique};

fn commit(service: &Service, job: &str, group: &str) -> Answer {
    service.post(&format!("/v1/jobs/{job}/commit"), &json!({"group": group}))
}

#[test]
fn paging_through_what_another_group_processed_gives_each_record_once() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[20, 7, 3]);
    let (billing, analytics) = (kafka.group(&topic, &[(0, 15), (1, 7)]), unique("analytics"));
    let page = format!("from=group:{analytics}&if_uncommitted=earliest&reference_group={billing}&limit=6");
    // A page that was read but never committed, as after a crash, comes again.
    assert_eq!(service.read(&topic, &page).records().len(), 6);
    let mut seen = Vec::new();
    loop {
        let answer = service.read(&topic, &page);
        commit(&service, &answer.job(), &analytics).ok();
        if answer.places().is_empty() {
            break;
        }
        seen.extend(answer.places());
    }
    seen.sort();
    assert_eq!(seen, [super::span(0, 0..15), super::span(1, 0..7)].concat());
    assert_eq!(kafka.commits(&analytics, &topic), [Some(15), Some(7), Some(0)]);
    assert_eq!(kafka.commits(&billing, &topic), [Some(15), Some(7), None]);
}

#[test]
fn a_commit_may_be_repeated_and_never_moves_back_or_over_a_gap() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[20]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let job = |range: &str| service.read(&topic, range).job();
    let (early, middle, late) =
        (job("to=offset:5"), job("from=offset:5&to=offset:10"), job("from=offset:10"));

    commit(&service, &middle, &group).problem(409, "offsets_changed");
    assert_eq!(kafka.commits(&group, &topic), [Some(2)]);
    for (job, expected) in [(&early, 5), (&early, 5), (&middle, 10), (&early, 10), (&late, 20)] {
        assert_eq!(commit(&service, job, &group).ok()["offsets"][0]["offset"], expected);
        assert_eq!(kafka.commits(&group, &topic), [Some(expected)]);
    }
}

#[test]
fn refusals_commit_nothing() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5]);
    let (billing, fresh) = (kafka.group(&topic, &[(0, 3)]), unique("fresh"));
    let posted = service.post("/v1/jobs", &json!({"topic": topic})).json();
    commit(&service, posted["id"].as_str().unwrap(), &fresh).problem(409, "job_incomplete");
    commit(&service, &service.read(&topic, "count_only=true").job(), &fresh).problem(409, "job_incomplete");
    for bound in [format!("reference_group={billing}"), format!("to=group:{billing}")] {
        commit(&service, &service.read(&topic, &bound).job(), &billing).problem(400, "invalid_request");
    }
    let whole = service.read(&topic, "").job();
    for &protocol in Protocol::all() {
        let live = unique("live");
        let _member = kafka.member(&live, &topic, protocol);
        commit(&service, &whole, &live).problem(409, "group_active");
        assert_eq!(kafka.commits(&live, &topic), [None]);
    }
    assert!(!kafka.group_names().contains(&fresh));

    kafka.delete_topic(&topic);
    commit(&service, &whole, &fresh).problem(409, "topic_changed");
}

#[test]
fn a_read_only_service_neither_commits_nor_joins() {
    let kafka = support::fixtures();
    let service = Service::builder().brokers(&support::shared_brokers()).args(["--read-only"]).start();
    let (topic, group) = (kafka.filled_topic(&[5]), unique("analytics"));
    commit(&service, &service.read(&topic, "").job(), &group).problem(403, "forbidden");
    service
        .post(&format!("/v1/groups/{group}/consume"), &json!({"topics": [topic]}))
        .problem(403, "forbidden");
    assert!(!kafka.group_names().contains(&group));
}
