//! `/metrics`.

use std::thread;

use crate::support::fixtures::now_ms;
use crate::support::groups::{samples, series};
use crate::support::service::Builder;
use crate::support::{self, Api, Record, Service, eventually, unique};

/// A service that sweeps only this topic, so that other tests' groups use none of its probes.
fn watching(brokers: &str, topic: &str) -> Builder {
    Service::builder().brokers(brokers).args(["--metrics-include-topics", topic])
}

#[test]
fn has_kafka_exporters_series_and_leaves_out_what_is_not_known() {
    let kafka = support::fixtures();
    let topic = kafka.topic(3);
    kafka
        .produce(&topic, (0..3).flat_map(|it| Record::numbered(it, 9)).map(|it| it.at(now_ms() - 3_600_000)));
    kafka.trim(&topic, 0, 5);
    let stem = unique("group");
    kafka.commit(&format!("{stem}\"\\\n"), &topic, &[(0, 2), (1, 9)]);
    let group = format!(r#"{stem}\"\\\n"#);
    let service = watching(&kafka.brokers, &topic).start();
    service.read(&topic, "limit=4").records();

    let page = samples(&service.get("/metrics"));
    let row = |name| [0, 1, 2].map(|partition| page.get(&series(name, &group, &topic, partition)).copied());
    assert_eq!(row("kafka_consumergroup_current_offset"), [Some(2.0), Some(9.0), None]);
    assert_eq!(row("kafka_consumergroup_lag"), [Some(7.0), Some(0.0), None]);
    assert_eq!(row("kafspan_expired_offsets"), [Some(3.0), Some(0.0), None]);
    assert!(matches!(row("kafspan_time_lag_seconds"), [Some(3600.0..3900.0), Some(0.0), None]));
    for (name, value) in [
        (format!(r#"kafka_consumergroup_lag_sum{{consumergroup="{group}",topic="{topic}"}}"#), 7),
        (format!(r#"kafka_consumergroup_current_offset_sum{{consumergroup="{group}",topic="{topic}"}}"#), 11),
        (format!(r#"kafka_consumergroup_members{{consumergroup="{group}"}}"#), 0),
        (format!(r#"kafka_topic_partitions{{topic="{topic}"}}"#), 3),
        (format!(r#"kafka_topic_partition_current_offset{{partition="0",topic="{topic}"}}"#), 9),
        (format!(r#"kafka_topic_partition_oldest_offset{{partition="0",topic="{topic}"}}"#), 5),
        (format!(r#"kafka_topic_partition_in_sync_replica{{partition="0",topic="{topic}"}}"#), 1),
        ("kafka_brokers".into(), 1),
        ("kafspan_records_total".into(), 4),
    ] {
        assert_eq!(page.get(&name), Some(&value.into()), "{name}");
    }
    assert!(page.keys().all(|name| !name.contains("topic=") || name.contains(&topic)));
}

#[test]
fn scrapes_share_a_sweep_and_never_show_an_old_one() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let topic = kafka.filled_topic(&[9]);
    let [group, excluded] = [(); 2].map(|()| kafka.group(&topic, &[(0, 2)]));
    let patterns =
        ["--metrics-include-groups", &format!("{group}|{excluded}"), "--metrics-exclude-groups", &excluded];
    let service = watching(&proxy.brokers(), &topic).args(patterns).start();
    eventually("readiness", || service.get("/readyz").status == 200);
    assert_eq!([Api::OFFSET_FETCH, Api::LIST_OFFSETS, Api::FETCH].map(|api| proxy.requests(api)), [0; 3]);

    let lag = series("kafka_consumergroup_lag", &group, &topic, 0);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(samples(&service.get("/metrics"))[&lag], 7.0));
        }
    });
    assert!(!service.get("/metrics").text().contains(&excluded));
    assert_eq!(proxy.requests(Api::OFFSET_FETCH), 1);

    proxy.refuse();
    eventually("the sweep to grow old", || samples(&service.get("/metrics"))["kafspan_sweep_up"] == 0.0);
    assert!(!samples(&service.get("/metrics")).keys().any(|name| name.starts_with("kafka_")));
}

#[test]
fn a_sweep_spends_its_probes_on_the_most_lag_and_counts_the_rest() {
    let kafka = support::fixtures();
    let topic = kafka.filled_topic(&[9, 9, 9, 9]);
    let group = kafka.group(&topic, &[(0, 7), (1, 1), (2, 8), (3, 2)]);
    let service = watching(&kafka.brokers, &topic).args(["--metrics-max-probes", "2"]).start();
    let page = samples(&service.get("/metrics"));
    let has_age =
        |partition| page.contains_key(&series("kafspan_time_lag_seconds", &group, &topic, partition));
    assert_eq!([0, 1, 2, 3].map(has_age), [false, true, false, true]);
    assert_eq!(page["kafspan_probes_skipped"], 2.0);
    assert!(service.lag(&group, "").ok()["time_lag_ms"].is_i64(), "one group's lag is always whole");
}
