//! Several clusters in one service.

use std::time::{Duration, Instant};

use serde_json::json;

use super::check::cluster;
use super::{plain_login, topic_and_group};
use crate::support::secure::{PASSWORD, SecureKafka};
use crate::support::{self, Service};

#[test]
fn requests_pick_a_cluster_and_one_that_is_down_does_not_affect_the_others() {
    let (open, secure) = (support::fixtures(), SecureKafka::shared());
    let (open_topic, open_group) = topic_and_group(&open, "open");
    let (topic, group) = topic_and_group(&secure.fixtures(), "app");
    let config = cluster("test", &open.brokers, "")
        + &cluster("down", &xtask::ports::free_address().to_string(), "")
        + &cluster("prod", &secure.kafka.listener("SASL_SSL"), &plain_login("app", PASSWORD));
    let service = Service::builder().config(&config).start();

    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| (service.read(&topic, "cluster=down"), Instant::now()));
        assert_eq!(service.read(&open_topic, "").places().len(), 5);
        assert_eq!(service.read(&topic, "cluster=prod").places().len(), 5);
        let done = Instant::now();
        let (answer, failed) = waiting.join().unwrap();
        answer.problem(503, "kafka_unavailable");
        assert!(done < failed + Duration::from_secs(2), "the others waited for it");
    });
    service.get("/readyz").ok();
    service.read(&topic, "cluster=test").problem(404, "topic_not_found");
    assert_eq!(
        service.read(&topic, "cluster=prd").problem(404, "cluster_not_found")["near"],
        json!(["prod"])
    );
    let row = |name, default, reachable| json!({"cluster": name, "default": default, "reachable": reachable, "registry": false});
    let rows = json!([row("down", false, false), row("prod", false, true), row("test", true, true)]);
    assert_eq!(service.get("/v1/clusters").ok()["clusters"], rows);

    let metrics = service.get("/metrics");
    for (cluster, group) in [("test", &open_group), ("prod", &group)] {
        let labels = [format!("cluster=\"{cluster}\""), format!("consumergroup=\"{group}\"")];
        assert!(
            metrics.text().lines().any(|line| labels.iter().all(|label| line.contains(label))),
            "{labels:?}"
        );
    }

    let mut reset = json!({"topics": [open_topic], "to": "earliest", "execute": true});
    service.post(&format!("/v1/groups/{open_group}/reset"), &reset).problem(400, "invalid_request");
    assert_eq!(open.commits(&open_group, &open_topic), [Some(3)]);
    reset["cluster"] = json!("test");
    assert_eq!(
        service.post(&format!("/v1/groups/{open_group}/reset"), &reset).ok()["undo"]["cluster"],
        "test"
    );
}
