//! The examples on reading and consuming, in shell and in Python.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::{self, Fixtures, Kafka, Service, Shop, eventually};

#[test]
fn the_readme() {
    let examples = support::docs::run("README.md");
    assert!(examples.output_of("/reset").contains(r#""executed":false"#));
}

#[test]
fn the_page_on_reading() {
    let examples = support::docs::run("docs/reading.md");
    let counts = examples.output_of("unread.ndjson");
    assert!(counts.contains("30 consumed.ndjson") && counts.contains("30 unread.ndjson"), "{counts}");
    assert!(examples.output_of("count_only").contains(r#""records":30"#));
    assert_eq!(examples.output_of("paged.ndjson").trim(), "30");
    assert_eq!(examples.output_of("/v1/jobs"), "30\n{\"state\":\"complete\",\"records\":30}\ncancelled\n");
}

#[test]
fn the_page_on_consuming() {
    let examples = support::docs::run("docs/consuming.md");
    assert_eq!(examples.output_of("processed.txt").trim(), "30");
    assert_eq!(examples.output_of("follow=true").lines().count(), 3);
    assert_eq!(examples.output_of("/consume"), "60 records, then cancelled\n0\n");
}

fn python(example: &str, service: &Service) -> (Child, impl Iterator<Item = String> + use<>) {
    let script = xtask::workspace::root().join("docs/examples").join(example);
    let mut command = Command::new("timeout");
    command.args(["60", "python3"]).arg(script).arg(service.url("")).env("no_proxy", "*");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    (child, lines)
}

#[test]
fn the_python_examples() {
    let broker = Kafka::start().unwrap();
    let kafka = Fixtures::new(&broker.brokers());
    let _shop = Shop::open(&kafka);
    let service = Service::start(&broker.brokers());

    let (mut pager, keys) = python("page.py", &service);
    assert_eq!(keys.count(), 30);
    assert!(pager.wait().unwrap().success());
    assert_eq!(kafka.commits("reports", "orders"), kafka.commits("billing", "orders"));

    let (mut follower, mut followed) = python("follow.py", &service);
    let (mut member, mut consumed) = python("member.py", &service);
    assert_eq!((followed.by_ref().take(3).count(), consumed.by_ref().take(60).count()), (3, 60));
    kafka.produce("orders", [Shop::order(61)]);
    assert_eq!((followed.next().unwrap().as_str(), consumed.next().unwrap().as_str()), ("o-61", "o-61"));
    eventually("the member to acknowledge", || {
        kafka.commits("printers", "orders").into_iter().flatten().sum::<i64>() == 61
    });

    for job in service.get("/v1/jobs").ok()["jobs"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|job| job["state"] == json!("running"))
    {
        service.delete(&format!("/v1/jobs/{}", job["id"].as_str().unwrap())).ok();
    }
    assert_eq!((follower.wait().unwrap().code(), member.wait().unwrap().code()), (Some(1), Some(1)));
}
