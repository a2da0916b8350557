//! Requests generated from the OpenAPI document get only answers that the document describes.

use std::time::Duration;

use xtask::process;

use crate::support::{Fixtures, Kafka, Service, Shop};

#[test]
fn no_generated_request_gets_an_undocumented_answer() {
    // Its own broker, since the requests reset whatever group they hit upon.
    let broker = Kafka::start().unwrap();
    let kafka = Fixtures::new(&broker.brokers());
    let _shop = Shop::open(&kafka);
    // Streams without an end are answered with a 429, or else they would never be.
    let service =
        Service::builder().brokers(&broker.brokers()).args(["--max-follows", "0", "--history", "1d"]).start();

    let mut python = xtask::python::interpreter().unwrap();
    let (scratch, settings) =
        (process::Scratch::new().unwrap(), xtask::python::sources().join("schemathesis.toml"));
    python.current_dir(scratch.path()).env("no_proxy", "*");
    python
        .args(["-m", "schemathesis.cli", "--config-file"])
        .arg(settings)
        .args(["run", &service.url("/openapi.json")]);
    let run = process::capture(&mut python, Duration::from_secs(600)).unwrap();
    let report = String::from_utf8_lossy(&run.stdout) + String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success() && report.contains(" passed"), "{report}");
    assert!(!service.log().contains("panicked"));
}
