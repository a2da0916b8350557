//! A change of leader loses nothing if it is clean. If it is not, no read passes from the old log to the new.

use std::{iter, thread};

use rdkafka::admin::TopicReplication;
use serde_json::{Value, json};

use crate::support::{
    Answer, Api, Fixtures, Kafka, Proxy, Record, Service, Stream, Verdict, eventually, spans, unique, wire,
};

const TOPIC: &str = "ledger";
/// Both replicas have the records before this offset.
const FORK: i64 = 100;
/// Where the old log ends. The new one is longer.
const END: i64 = 6000;

#[test]
fn a_clean_election_loses_nothing_and_an_unclean_one_is_data_lost() {
    // Node 1 stays, as controller and coordinator, while the topic's two replicas come and go.
    let mut cluster = Kafka::builder().nodes(3).one_controller().start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    let (on_1, on_2_and_3) =
        (TopicReplication::Variable(&[&[1], &[1], &[1]]), TopicReplication::Variable(&[&[2, 3]]));
    kafka.create_topic("__consumer_offsets", 3, on_1, &[("cleanup.policy", "compact")]);
    kafka.create_topic(TOPIC, 1, on_2_and_3, &[("unclean.leader.election.enable", "true")]);
    write(&kafka, "old", FORK);
    let proxy = Proxy::start(&kafka.brokers).unwrap();
    let service = Service::builder().brokers(&proxy.brokers()).args(["--broker-timeout", "2m"]).start();

    clean_election(&mut cluster, &kafka, &service);
    unclean_election(&mut cluster, &kafka, &proxy, &service);
}

/// Leaves node 3 alone with the records from [`FORK`] to [`END`].
fn clean_election(cluster: &mut Kafka, kafka: &Fixtures, service: &Service) {
    let mut follower = open(service, "follow=true&from=latest-1");
    let job = post(service, json!({"topic": TOPIC}));
    let page = service.read(TOPIC, "limit=60&events=true").summary();

    cluster.node(2).stop().unwrap();
    eventually("node 3 to lead", || kafka.leaders(TOPIC) == [3]);
    // More than the buffers between the broker and a stalled caller hold.
    write(kafka, &"old".repeat(3000), END - FORK);

    (FORK..FORK + 10).for_each(|offset| assert_eq!(follower.line_with("offset")["offset"], offset));
    assert_eq!(service.get(&format!("{job}/records")).places(), spans(&[(0, FORK)]));
    assert_eq!(service.get(resume(&page)).places(), spans(&[(60, FORK)]));
    let by_hand = service.read(TOPIC, "from=offsets:0=60&leader_epochs=0=0&count_only=true").summary();
    assert_eq!(by_hand["records"], END - 60);

    // As Sarama commits: a new offset under the epoch that it began with.
    let group = unique("group");
    wire::commit(
        &mut wire::connect(&cluster.node(1).address().to_string()),
        &group,
        TOPIC,
        &[(0, FORK + 5)],
        0,
    );
    let consumed = service.read(TOPIC, &format!("reference_group={group}&value_format=none"));
    assert_eq!(consumed.places(), spans(&[(0, FORK + 5)]));
    assert_eq!(consumed.header("kafspan-notes"), Some("maybe_truncated"));
}

fn unclean_election(cluster: &mut Kafka, kafka: &Fixtures, proxy: &Proxy, service: &Service) {
    let follower = open(service, "follow=true&from=latest-1");
    let stalled = open(service, "");
    let strict = post(service, json!({"topic": TOPIC}));
    let lenient = post(service, json!({"topic": TOPIC, "on_data_loss": "skip"}));
    let page = service.read(TOPIC, "from=offset:200&limit=5&events=true").summary();
    let group = kafka.group(TOPIC, &[(0, END - 1)]);
    let join =
        || service.request("POST", &format!("/v1/groups/{group}/consume")).json(&json!({"topics": [TOPIC]}));
    let mut member = join().stream();
    member.line_with("offset");
    let commit = format!("/v1/jobs/{}/commit", member.job());
    service.post(&commit, &member.line_with("checkpoint")).ok();
    assert_eq!(kafka.commits(&group, TOPIC), [Some(END)]);

    // No new connection gets through, so the service never sees the new log while it is shorter than the old.
    proxy.judge(|api, _| if api == Api::API_VERSIONS { Verdict::Hold } else { Verdict::Pass });
    cluster.node(3).stop().unwrap();
    cluster.node(2).restart().unwrap();
    eventually("node 2 to lead", || kafka.leaders(TOPIC) == [2]);
    assert_eq!(write(kafka, "new", END)[0], (0, FORK));
    proxy.heal();

    let lost = json!([{"partition": 0, "from": FORK, "to": END}]);
    // Side by side, so that one failure hides no other.
    thread::scope(|scope| {
        scope.spawn(|| {
            let error = end_in_old_log(follower).failure("data_lost");
            assert_eq!(error["lost"], lost);
            assert_refused(service.stream(resume(&error)));
            let first = service.stream(&format!("{}&on_data_loss=skip", resume(&error))).line_with("offset");
            assert_eq!((&first["offset"], &first["value"]), (&json!(FORK), &json!("new")));
        });
        scope.spawn(|| {
            while let Some(line) = line_of_old_log(&mut member) {
                if line.get("checkpoint").is_some() {
                    service.post(&commit, &line);
                }
            }
            member.finish().failure("data_lost");
            assert_eq!(kafka.commits(&group, TOPIC), [Some(END)]);
            assert_refused(join().stream());
        });
        scope.spawn(|| drop(end_in_old_log(stalled).failure("data_lost")));
        for option in ["from=group:", "reference_group="] {
            let path = format!("/v1/topics/{TOPIC}/records?{option}{group}");
            scope.spawn(move || assert_refused(service.stream(&path)));
        }
        scope.spawn(|| assert_refused(service.stream(&format!("{strict}/records"))));
        scope.spawn(|| {
            let answer = end_in_old_log(service.stream(&format!("{lenient}/records")));
            assert_eq!(answer.places(), spans(&[(0, FORK)]));
            assert_eq!(service.get(&lenient).ok()["lost"], lost);
        });
        scope.spawn(|| {
            assert_refused(service.stream(resume(&page)));
            let by_hand = format!("/v1/topics/{TOPIC}/records?from=offsets:0=205&leader_epochs=0=1");
            assert_refused(service.stream(&by_hand));
            let (path, options) = resume(&page).split_once('?').unwrap();
            let bare: Vec<_> = options.split('&').filter(|it| !it.starts_with("leader_epochs=")).collect();
            assert_eq!(service.get(&format!("{path}?{}", bare.join("&"))).places(), spans(&[(205, 210)]));
        });
    });
}

fn write(kafka: &Fixtures, value: &str, count: i64) -> Vec<(i32, i64)> {
    kafka.produce(TOPIC, iter::repeat_n(Record::new(value), count as usize))
}

/// A read that has sent its first record.
fn open(service: &Service, options: &str) -> Stream {
    let mut stream = service.stream(&format!("/v1/topics/{TOPIC}/records?{options}"));
    stream.line_with("offset");
    stream
}

/// Returns the job's path.
fn post(service: &Service, options: Value) -> String {
    format!("/v1/jobs/{}", service.post("/v1/jobs", &options).ok()["id"].as_str().unwrap())
}

#[track_caller]
fn resume(last_line: &Value) -> &str {
    last_line["resume"].as_str().unwrap_or_else(|| panic!("no resume in {last_line}"))
}

#[track_caller]
fn line_of_old_log(stream: &mut Stream) -> Option<Value> {
    let line = stream.line()?;
    assert!(line["value"] != "new", "the logs were spliced at {line}");
    Some(line)
}

#[track_caller]
fn end_in_old_log(mut stream: Stream) -> Answer {
    while line_of_old_log(&mut stream).is_some() {}
    stream.finish()
}

/// Takes a stream, since one that is wrongly opened may never end.
#[track_caller]
fn assert_refused(stream: Stream) {
    assert_eq!(stream.answer.status, 409);
    stream.finish().problem(409, "data_lost");
}
