//! Python's own HTTP client, which takes a body that is cut between two chunks for a whole one.

use std::process::Command;

use xtask::process;

use crate::support::bulk;
use crate::support::fixtures::PATIENCE;
use crate::support::http::ndjson;

const SCRIPT: &str = "
import sys, urllib.request
for line in urllib.request.urlopen(sys.argv[1]):
    sys.stdout.buffer.write(line)
";

#[test]
fn a_loop_over_the_lines_of_a_failed_stream_sees_the_error_and_then_raises() {
    let topic = bulk::shared_topic();
    let (_proxy, service) = bulk::service_that_loses_kafka();
    let url = service.url(&format!("/v1/topics/{topic}/records?value_format=none"));
    let mut python = Command::new("python3");
    let ran = process::capture(python.args(["-c", SCRIPT, &url]).env("no_proxy", "*"), PATIENCE).unwrap();

    let (lines, stderr) = (ndjson(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
    assert!(lines.last().is_some_and(|line| line["error"]["code"] == "kafka_timeout"), "{stderr}");
    assert!(!ran.status.success() && stderr.contains("IncompleteRead"), "{}: {stderr}", ran.status);
}
