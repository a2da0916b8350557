//! The harness does what the other tests take for granted.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::support::{self, Api, Fixtures, Protocol, Record, jars};

#[test]
fn fixtures_show_in_kafkas_own_tool() {
    let kafka = support::fixtures();
    let topic = kafka.filled_topic(&[5, 0]);
    let mut transaction = kafka.transaction();
    assert_eq!(transaction.send(&topic, Record::numbered(1, 2)), [(1, 0), (1, 1)]);
    transaction.abort();
    kafka.trim(&topic, 0, 2);
    assert_eq!([kafka.log(&topic, 0), kafka.log(&topic, 1)], [2..5, 0..3]);

    let group = kafka.group(&topic, &[(0, 3)]);
    for &protocol in Protocol::all() {
        assert_eq!(kafka.member(&group, &topic, protocol).partitions(), [0, 1]);
    }
    assert_eq!(kafka.commits(&group, &topic), [Some(3), None]);
    let table = kafka.tool(jars::CONSUMER_GROUPS, &["--describe", "--group", &group]);
    let row = table.lines().find(|line| line.starts_with(&group)).unwrap();
    assert_eq!(row.split_whitespace().collect::<Vec<_>>()[2..6], ["0", "3", "5", "2"]);
}

#[test]
fn clients_stay_behind_the_proxy() {
    let proxy = support::proxy();
    let kafka = Fixtures::new(&proxy.brokers());
    let topic = kafka.filled_topic(&[1]);
    kafka.group(&topic, &[(0, 1)]);
    assert!(proxy.requests(Api::PRODUCE) > 0 && proxy.requests(Api::OFFSET_COMMIT) > 0);

    let client: BaseConsumer = kafka.client(&[]).create().unwrap();
    proxy.freeze();
    assert!(client.fetch_watermarks(&topic, 0, Duration::from_millis(300)).is_err());
    proxy.heal();
    assert_eq!(kafka.log(&topic, 0), 0..1);
}
