//! Real brokers and services that die under a read, as curl sees it.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use rdkafka::admin::TopicReplication;
use xtask::process::Child;

use crate::support::fixtures::PATIENCE;
use crate::support::http::{ndjson, places};
use crate::support::{self, Fixtures, KAFKA_IS_AWAY, Kafka, Service, bulk, eventually, spans};

/// Runs `fault` once curl has its first line. Returns whether curl succeeded, and what it printed.
fn curl_through(service: &Service, topic: &str, fault: impl FnOnce()) -> (bool, Vec<serde_json::Value>) {
    let url = service.url(&format!("/v1/topics/{topic}/records"));
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--max-time", "120", "--noproxy", "*", &url]);
    let mut curl = Child::spawn(curl.stdout(Stdio::piped())).unwrap();
    let mut stdout = BufReader::new(curl.inner().stdout.take().unwrap());
    let mut body = Vec::new();
    stdout.read_until(b'\n', &mut body).unwrap();
    fault();
    stdout.read_to_end(&mut body).unwrap();
    (curl.wait(PATIENCE).unwrap().success(), ndjson(&body))
}

#[test]
fn killing_the_only_broker_fails_curl_and_resume_gives_the_rest() {
    let mut cluster = Kafka::start().unwrap();
    let service = Service::builder().brokers(&cluster.brokers()).args(["--broker-timeout", "3s"]).start();
    let topic = bulk::topic(&Fixtures::new(&cluster.brokers()));

    let (succeeded, lines) = curl_through(&service, &topic, || cluster.node(1).kill());
    assert!(!succeeded);
    assert!(KAFKA_IS_AWAY.iter().any(|&code| lines.last().unwrap()["error"]["code"] == code));
    cluster.node(1).restart().unwrap();
    eventually("the topic to be back", || service.read(&topic, "limit=1").status == 200);
    bulk::assert_resumes_exactly(&service, lines);
}

#[test]
fn killing_the_service_fails_curl() {
    let service = Service::start(&support::shared_brokers());
    let (succeeded, lines) = curl_through(&service, bulk::shared_topic(), || service.signal("KILL"));
    assert!(!succeeded && lines.len() < bulk::all_places().len());
}

/// A new cluster has no coordinator until it is first asked for one.
#[test]
fn the_first_group_lookup_on_a_new_cluster_is_survived() {
    let cluster = Kafka::start().unwrap();
    let topic = Fixtures::new(&cluster.brokers()).filled_topic(&[1]);
    let service = Service::start(&cluster.brokers());
    service.read(&topic, "reference_group=billing").problem(404, "group_not_found");
}

#[test]
fn reads_follow_leaders_and_coordinators_that_move() {
    let mut cluster = Kafka::builder().nodes(3).start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    let service = Service::start(&cluster.brokers());
    kafka.create_topic("bulky", 2, TopicReplication::Variable(&[&[1, 2, 3], &[1, 3, 2]]), &[]);
    bulk::fill(&kafka, "bulky", 'a');
    // Neighbouring names hash to the three partitions of the offsets topic, so each broker has one.
    let groups = ["g0", "g1", "g2"];
    let read_to_each_commit = || {
        for group in groups {
            assert_eq!(service.read("bulky", &format!("reference_group={group}")).places(), spans(&[(0, 2)]));
        }
    };
    groups.iter().for_each(|group| kafka.commit(group, "bulky", &[(0, 2)]));
    read_to_each_commit();

    let (succeeded, lines) = curl_through(&service, "bulky", || cluster.node(1).kill());
    assert!(
        succeeded && places(&lines) == bulk::all_places(),
        "{:?}",
        lines.last().map(|line| &line["error"])
    );

    // The former coordinator answers again, but is no longer in charge.
    cluster.node(1).restart().unwrap();
    read_to_each_commit();
}
