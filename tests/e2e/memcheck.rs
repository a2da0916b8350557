//! The calls into C (librdkafka, the codecs), under valgrind.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use xtask::{process, workspace};

use crate::support::service::{BINARY, Builder};
use crate::support::{self, Protocol, Record, eventually, unique};

const EXAMPLE: &str = "system_allocator";
/// rdkafka 0.40 takes a handle on each new client's main queue, and neither frees it nor hands it out: 216 bytes.
const KNOWN_LEAK: &str = "{
    main queue
    Memcheck:Leak
    fun:calloc
    fun:rd_kafka_queue_new0
    fun:*rdkafka*Client*new_context_arc*
}
";

#[test]
fn valgrind_finds_no_bad_access_and_no_leak() {
    let kafka = support::fixtures();
    process::output(workspace::cargo().args(["build", "--example", EXAMPLE])).unwrap();
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--error-exitcode=99", "--fair-sched=yes", "--leak-check=full"]);
    valgrind.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]);
    let folder = process::Scratch::new().unwrap();
    std::fs::write(folder.path().join("known"), KNOWN_LEAK).unwrap();
    valgrind.arg(format!("--suppressions={}", folder.path().join("known").display()));
    valgrind.arg(Path::new(BINARY).with_file_name("examples").join(EXAMPLE));
    let mut service =
        Builder::of(valgrind).brokers(&kafka.brokers).args(["--state-topic", &unique("state")]).start();
    eventually("the first contact", || service.get("/readyz").status == 200);

    let topic = kafka.topic(2);
    let record =
        |number: i32| Record::new("{\"n\":1}".repeat(50)).key("k").header("h", "v").partition(number % 2);
    for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
        kafka.producer(&[("compression.type", codec)]).send(&topic, (0..20).map(record));
    }
    let mut aborted = kafka.transaction();
    aborted.send(&topic, (0..2).map(record));
    aborted.abort();
    let group = kafka.group(&topic, &[(0, 5), (1, 5)]);

    service.get("/v1/topics").ok();
    assert_eq!(service.read(&topic, "from=2020-01-01").records().len(), 100);
    let page = service.read(&topic, "limit=3");
    service.post(&format!("/v1/jobs/{}/commit", page.job()), &json!({"group": unique("pager")})).ok();
    service.read(&unique("missing"), "").problem(404, "topic_not_found");
    assert!(service.get(&format!("/v1/groups/{group}/lag")).ok()["time_lag_ms"].is_number());
    let row = |partition, offset| json!({"topic": topic, "partition": partition, "offset": offset, "metadata": "m"});
    let removal = json!({"topic": topic, "partition": 1, "offset": null});
    service
        .post(
            &format!("/v1/groups/{group}/reset"),
            &json!({"offsets": [row(0, 1), removal], "execute": true}),
        )
        .ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(1), None]);

    for protocol in Protocol::all() {
        let options =
            json!({"topics": [topic], "protocol": format!("{protocol:?}").to_lowercase(), "max_batch": 10});
        let group = unique("member");
        let mut stream =
            service.request("POST", &format!("/v1/groups/{group}/consume")).json(&options).stream();
        let checkpoint = stream.line_with("checkpoint");
        service.post(&format!("/v1/jobs/{}/commit", stream.job()), &checkpoint).ok();
        assert_eq!(service.get(&format!("/v1/groups/{group}/lag")).ok()["members"], 1);
    }

    service.signal("TERM");
    let status = service.wait_for_exit();
    eventually("valgrind's verdict", || service.log().contains("ERROR SUMMARY"));
    let findings: Vec<_> =
        service.log().lines().filter(|line| line.starts_with("==")).map(str::to_owned).collect();
    assert!(status.success(), "{}", findings.join("\n"));
}
