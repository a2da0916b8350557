//! Each fault is over, and the cluster whole again, when its function returns. So at most one broker is ever
//! missing, which no read may fail of.

use std::fs;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use xtask::kafka::Node;
use xtask::process::Scratch;

use super::world::{FEED, PARTITIONS, TOPICS, World};
use crate::support::{Kafka, jars};

type Inject = fn(&World, &mut Kafka, &mut Rng);

pub const FAULTS: &[(&str, Inject)] = &[
    ("kill a broker", |world, cluster, random| {
        let node = cluster.node(random.i32(1..=3));
        node.kill();
        do_without(world, node, Node::restart);
    }),
    ("stop a broker", |world, cluster, random| {
        let node = cluster.node(random.i32(1..=3));
        node.stop().unwrap();
        do_without(world, node, Node::restart);
    }),
    ("freeze a broker", |world, cluster, random| {
        let node = cluster.node(random.i32(1..=3));
        node.freeze().unwrap();
        do_without(world, node, Node::thaw);
    }),
    ("move leaders", |world, cluster, random| move_leaders(world, cluster, random, &TOPICS)),
    ("move coordinators", |world, cluster, random| {
        move_leaders(world, cluster, random, &["__consumer_offsets"])
    }),
    ("trim a log", |world, _, random| {
        for partition in 0..PARTITIONS {
            let keep = random.i64(0..200);
            world.kafka.trim(FEED, partition, (world.witness.end(FEED, partition) - keep).max(0));
        }
    }),
    ("cut the connections to Kafka", |world, _, _| world.proxy.cut()),
    ("kill kafspan", |world, _, _| world.restart_service("KILL")),
    ("stop kafspan", |world, _, _| world.restart_service("TERM")),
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
    world.wait_until("every replica to be in sync", || {
        let metadata = world.kafka.admin().inner().fetch_metadata(None, Duration::from_secs(5));
        metadata.is_ok_and(|metadata| {
            metadata
                .topics()
                .iter()
                .flat_map(|topic| topic.partitions())
                .all(|partition| partition.isr().len() == 3)
        })
    });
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
