//! The shape of the source: imports point one way, and each risky dependency has one home.

use std::fs;
use std::path::Path;

use regex::Regex;

/// The top-level modules that each of these may use, beside itself. Its `tests.rs` may use any.
const MAY_USE: &[(&str, &[&str])] = &[
    ("domain", &[]),
    ("encode", &["domain"]),
    ("decode", &["domain", "encode", "varint"]),
    ("filter", &["domain", "decode", "encode"]),
    ("registry", &["domain", "decode", "encode", "outbound", "token"]),
    ("kafka", &["blocking", "domain", "token", "varint"]),
    ("token", &["outbound"]),
    (
        "service",
        &[
            "domain",
            "kafka",
            "registry",
            "decode",
            "filter",
            "encode",
            "auth",
            "config",
            "telemetry",
            "blocking",
        ],
    ),
];

/// Each file under `src/`, with its code less comments.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut pending = vec![root.clone()];
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            files.push((path.strip_prefix(&root).unwrap().display().to_string(), code.join("\n")));
        }
    }
    assert!(files.iter().any(|(name, _)| name == "lib.rs"));
    files
}

#[track_caller]
fn assert_absent(pattern: &str, applies_to: impl Fn(&str) -> bool) {
    let pattern = Regex::new(pattern).unwrap();
    for (name, code) in sources().iter().filter(|(name, _)| applies_to(name)) {
        assert_eq!(pattern.find(code).map(|found| found.as_str()), None, "in src/{name}");
    }
}

#[test]
fn imports_point_one_way() {
    // `crate::{…}` would hide its modules from this test, so it counts as a module that nobody may use.
    let import = Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    for (name, code) in sources().into_iter().filter(|(name, _)| !name.ends_with("/tests.rs")) {
        let layer = name.split(['/', '.']).next().unwrap();
        let Some((_, allowed)) = MAY_USE.iter().find(|(known, _)| *known == layer) else { continue };
        for (_, [used]) in import.captures_iter(&code).map(|found| found.extract()) {
            assert!(used == layer || allowed.contains(&used), "src/{name} uses crate::{used}");
        }
    }
}

#[test]
fn unsafe_code_has_two_small_homes() {
    let homes = ["allocator.rs", "kafka/librdkafka/unwrapped.rs"];
    assert_absent(r"\bunsafe(_code\b|\s*(\{|\(|fn|impl|extern|trait))", |name| !homes.contains(&name));
}

#[test]
fn only_the_kafka_layer_knows_the_client_libraries() {
    assert_absent(r"\brdkafka(_sys)?::", |name| !name.starts_with("kafka/librdkafka/"));
    assert_absent(r"\bkafka_protocol::", |name| !name.starts_with("kafka/"));
}

#[test]
fn only_the_http_layer_knows_the_web_framework() {
    assert_absent(r"\b(axum|hyper|tower_http)::", |name| !name.starts_with("http/"));
}

#[test]
fn the_domain_has_no_io_async_or_clock() {
    let impure =
        r"\b(tokio::|async fn|std::(fs|net|env|thread|process)\b|(Instant|SystemTime|Timestamp|Zoned)::now)";
    assert_absent(impure, |name| name.starts_with("domain/"));
}
