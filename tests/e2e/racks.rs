//! `client.rack`: records come from the replica nearby, which saves money across zones.

use rdkafka::admin::TopicReplication;

use crate::support::{Fixtures, Kafka, Proxy, Service, bulk, eventually};

#[test]
fn a_read_takes_its_records_from_the_replica_in_its_rack_and_does_without_it() {
    let selector = "org.apache.kafka.common.replica.RackAwareReplicaSelector";
    let properties = format!("broker.rack=zone-{{id}}\nreplica.selector.class={selector}");
    let mut cluster = Kafka::builder().nodes(2).properties(&properties).start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    kafka.create_topic("bulky", 2, TopicReplication::Variable(&[&[1, 2], &[1, 2]]), &[]);
    bulk::fill(&kafka, "bulky", 'a');
    let proxy = Proxy::start(&cluster.brokers()).unwrap();
    let service = Service::builder().brokers(&proxy.brokers()).args(["-X", "client.rack=zone-2"]).start();
    let assert_whole = || assert!(service.read("bulky", "value_format=none").places() == bulk::all_places());

    assert_whole();
    let [leader, follower] = proxy.bytes_from_each_broker()[..] else { panic!("there are two brokers") };
    assert!(leader < 1 << 20 && follower > 40 << 20, "{leader} and {follower} bytes");

    cluster.node(2).kill();
    eventually("the port to close", || std::net::TcpStream::connect(cluster.node(2).address()).is_err());
    assert_whole();
}
