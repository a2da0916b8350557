//! Each fault is over, and the cluster whole again, when its function returns. So at most one broker is ever
//! missing, which no read may fail of. Only an outage takes all of them from kafspan.

use std::fs;
use std::time::Duration;

use fastrand::Rng;
use rdkafka::metadata::Metadata;
use serde_json::json;
use xtask::kafka::Node;
use xtask::process::Scratch;

use super::world::{FEED, PARTITIONS, TOPICS, World};
use super::{link, truncation};
use crate::support::{Fixtures, Kafka, Proxy, jars};

type Inject = fn(&World, &mut Kafka, &mut Rng);

/// Each fault's name, and how many of it a deck holds after the first. Those that take long come less often.
pub const FAULTS: &[(&str, usize, Inject)] = &[
    ("kill a broker", 1, |world, cluster, random| {
        let node = cluster.node(random.i32(1..=3));
        node.kill();
        do_without(world, node, Node::restart);
    }),
    ("stop a broker", 1, |world, cluster, random| {
        let node = cluster.node(random.i32(1..=3));
        node.stop().unwrap();
        do_without(world, node, Node::restart);
    }),
    ("freeze a broker", 2, |world, cluster, random| {
        let node = cluster.node(random.i32(1..=3));
        node.freeze().unwrap();
        do_without(world, node, Node::thaw);
    }),
    ("move leaders", 2, |world, cluster, random| move_leaders(world, cluster, random, &TOPICS)),
    ("move coordinators", 2, |world, cluster, random| {
        move_leaders(world, cluster, random, &["__consumer_offsets"])
    }),
    ("trim a log", 4, |world, _, random| {
        for partition in 0..PARTITIONS {
            let keep = random.i64(0..200);
            world.kafka.trim(FEED, partition, (world.witness.end(FEED, partition) - keep).max(0));
        }
    }),
    ("cut the connections to Kafka", 4, |world, _, _| world.proxy.cut()),
    ("kill kafspan", 3, |world, _, _| world.restart_service("KILL")),
    ("stop kafspan", 3, |world, _, _| world.restart_service("TERM")),
    ("refuse all connections to Kafka", 1, |world, _, _| link::outage(world, Proxy::refuse)),
    ("hold all answers of Kafka", 1, |world, _, _| link::outage(world, Proxy::freeze)),
    ("truncate a log", 1, |world, cluster, _| truncation::elect_uncleanly(world, cluster)),
    ("throttle kafspan", 1, |world, cluster, _| link::throttle(world, cluster.node(1).address())),
    ("thin the link to Kafka", 1, |world, _, _| link::thin(world)),
];

/// Brings the node back only after reads have worked without it.
fn do_without<E: std::fmt::Debug>(
    world: &World,
    node: &mut Node,
    bring_back: fn(&mut Node) -> Result<(), E>,
) {
    world.await_fresh_reads();
    world.await_fresh_reads();
    bring_back(node).unwrap();
    await_all_in_sync(world);
}

pub fn await_all_in_sync(world: &World) {
    world.wait_until("every replica to be in sync", || {
        metadata(&world.kafka, None).is_some_and(|metadata| {
            let mut partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
            partitions.all(|partition| partition.isr().len() == partition.replicas().len())
        })
    });
}

pub fn metadata(kafka: &Fixtures, topic: Option<&str>) -> Option<Metadata> {
    kafka.admin().inner().fetch_metadata(topic, Duration::from_secs(5)).ok()
}

/// Reorders each partition's replicas, and has the new first one elected.
fn move_leaders(world: &World, cluster: &mut Kafka, random: &mut Rng, topics: &[&str]) {
    let mut partitions = Vec::new();
    for topic in topics {
        for (partition, leader) in world.kafka.leaders(topic).into_iter().enumerate() {
            let next = leader + random.i32(0..2);
            let replicas = [0, 1, 2].map(|step| (next + step) % 3 + 1);
            partitions.push(json!({"topic": topic, "partition": partition, "replicas": replicas}));
        }
    }
    let folder = Scratch::new().unwrap();
    let plan = folder.path().join("plan.json");
    fs::write(&plan, json!({"version": 1, "partitions": partitions}).to_string()).unwrap();
    let reassign = ["--execute", "--reassignment-json-file", plan.to_str().unwrap()];
    cluster.tool(jars::REASSIGN_PARTITIONS, &reassign).unwrap();
    let elect = ["--election-type", "preferred", "--all-topic-partitions"];
    world.wait_until("the election", || cluster.tool(jars::LEADER_ELECTION, &elect).is_ok());
}
