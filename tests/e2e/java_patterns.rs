//! Java's date patterns, with Java itself as the oracle.

use std::fs;
use std::process::Command;

use serde_json::json;
use xtask::process::{self, Scratch};

use crate::support::{self, fixtures::PATIENCE};

const ZONES: [&str; 4] = ["UTC", "Europe/Berlin", "America/St_Johns", "Asia/Kolkata"];
const PATTERNS: [&str; 26] = [
    "yyyy/MM/dd",
    "yyyy/MM/dd XXX",
    "yyyy/MM/dd HH:mm:ss",
    "yyyy/MM/dd HH:mm:ss XXX",
    "yyyy/MM/dd HH:mm:ss.SSS",
    "yyyy/MM/dd HH:mm:ss.SSS XXX",
    "yy/MM/dd HH:mm:ss",
    "yyyy-MM-dd",
    "yyyy-MM-dd HH:mm:ss",
    "yyyy-MM-dd HH:mm:ss XXX",
    "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    "MM/dd/yyyy",
    "MM-dd-yyyy",
    "MM/dd/yyyy HH:mm:ss",
    "MM-dd-yyyy HH:mm:ss",
    "yyyyMMdd",
    "yyyyMMddHHmmss",
    "yyyyMMddHHmmssSSS",
    "MM/dd/yy",
    "MM-dd-yy",
    "dd/MM/yyyy",
    "dd-MM-yyyy",
    "M/d/uuuu h:mm:ss a",
    "EEE, dd MMM yyyy HH:mm:ss Z",
    "EEEE d MMMM yyyy 'at' H 'o''clock' X",
    "yyyy-MM-dd HH:mm:ss.SSSSSS VV",
];

/// Prints pattern, zone, a seeded random time in that form, and the instant that Java reads back from it.
const ORACLE: &str = r#"
var random = new Random(7);
for (String pattern : patterns) for (String zone : zones) for (int round = 0; round < 3; round++) {
    var format = java.time.format.DateTimeFormatter.ofPattern(pattern, Locale.ENGLISH);
    var instant = java.time.Instant.ofEpochMilli(random.nextLong(946857600000L, 4102272000000L));
    String text = format.format(instant.atZone(java.time.ZoneId.of(zone)));
    var read = format.parse(text);
    var time = Optional.ofNullable(read.query(java.time.temporal.TemporalQueries.localTime()));
    var place = Optional.ofNullable(read.query(java.time.temporal.TemporalQueries.zone()));
    var local = java.time.LocalDate.from(read).atTime(time.orElse(java.time.LocalTime.MIDNIGHT));
    System.out.println(String.join("|", pattern, zone, text, local.atZone(place.orElse(java.time.ZoneId.of(zone))).toInstant().toString()));
}
/exit
"#;

#[test]
fn each_pattern_reads_as_java_reads_it() {
    let list = |name: &str, items: &[&str]| format!("var {name} = List.of(\"{}\");\n", items.join("\", \""));
    let scratch = Scratch::new().unwrap();
    let script = scratch.path().join("oracle.jsh");
    fs::write(&script, list("patterns", &PATTERNS) + &list("zones", &ZONES) + ORACLE).unwrap();
    let mut jshell = Command::new("jshell");
    let printed = process::capture(
        jshell.args(["--execution", "local", "-J-XX:TieredStopAtLevel=1"]).arg(script),
        PATIENCE,
    )
    .unwrap();
    let cases = String::from_utf8_lossy(&printed.stdout);
    assert_eq!(cases.lines().count(), PATTERNS.len() * ZONES.len() * 3, "{printed:?}");

    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    let group = kafka.group(&topic, &[(0, 0)]);
    for case in cases.lines() {
        let [pattern, zone, text, instant] = case.split('|').collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let plan = service.reset(
            &group,
            &json!({"topics": [topic], "to": text, "time_format": pattern, "time_zone": zone}),
        );
        let ours = plan.ok()["resolved_time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        assert_eq!(ours, instant.parse().unwrap(), "{case}");
    }
}
