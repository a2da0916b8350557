//! A batch of a few kilobytes may hold a record of any size.

use serde_json::json;

use crate::support::fixtures::now_ms;
use crate::support::groups::{fields, samples, series};
use crate::support::http::places;
use crate::support::{self, Record, Service};

const RECORD_MIB: usize = 128;

#[test]
fn a_record_above_the_limit_is_refused_and_has_a_time_lag_without_being_unpacked() {
    let kafka = support::fixtures();
    let topic = kafka.filled_topic(&[1]);
    let huge = Record::new(vec![b'x'; RECORD_MIB << 20]).at(now_ms() - 3_600_000);
    kafka.producer(&[("compression.type", "zstd")]).send(&topic, [huge]);
    kafka.fill(&topic, &[1]);
    let group = kafka.group(&topic, &[(0, 1)]);
    let builder = || Service::builder().brokers(&kafka.brokers).args(["--metrics-include-topics", &topic]);
    let service = builder().start();
    let assert_small = |after: &str| {
        let peak = service.usage().peak_mib;
        assert!(peak < RECORD_MIB as f64, "{peak} MiB after {after}");
    };

    let lag = service.lag(&group, "").ok();
    assert!(matches!(lag["time_lag_ms"].as_i64(), Some(3_600_000..3_900_000)), "{lag}");
    assert!(
        samples(&service.get("/metrics"))[&series("kafspan_time_lag_seconds", &group, &topic, 0)] >= 3600.0
    );
    assert_small("lag");

    let answer = service.read(&topic, "");
    assert_small("a read");
    let error = answer.failure("too_large");
    assert_eq!(fields(&error, ["partition", "offset"]), json!([0, 1]));
    assert!(error["detail"].as_str().unwrap().contains("--max-record-mib"), "{error}");
    assert_eq!(places(&answer.lines()), [(0, 0)]);
    assert_eq!(service.read(&topic, "from=offset:2").places(), [(0, 2)]);

    let roomy = builder().args(["--max-record-mib", "200"]).start();
    assert_eq!(roomy.read(&topic, "value_format=none").places(), [(0, 0), (0, 1), (0, 2)]);
}
