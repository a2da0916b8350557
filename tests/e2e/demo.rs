//! `cargo xtask demo`

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use regex::Regex;
use xtask::process::{self, Child};
use xtask::workspace;

use crate::support::fixtures::PATIENCE;
use crate::support::{eventually, http};

fn demo(options: &[&str]) -> Command {
    let mut command = workspace::cargo();
    command.args(["xtask", "demo"]).args(options).stdin(Stdio::null());
    command
}

/// Whether Kafka or kafspan, at the addresses that the demo printed, still listens.
fn anything_listens(printed: &str) -> bool {
    let address = Regex::new(r"is at (?:http://)?([\d.]+:\d+)").unwrap();
    let addresses: Vec<_> = address.captures_iter(printed).map(|found| found[1].to_owned()).collect();
    assert_eq!(addresses.len(), 2, "{printed}");
    addresses.iter().any(|address| TcpStream::connect(address).is_ok())
}

fn kept_demo() -> (Child, String) {
    let mut demo = Child::spawn(demo(&["--keep"]).stdout(Stdio::piped())).unwrap();
    let lines =
        BufReader::new(demo.inner().stdout.as_mut().unwrap()).lines().map(|line| line.unwrap() + "\n");
    let printed = lines.take_while(|line| !line.contains("Ctrl-C")).collect();
    (demo, printed)
}

/// One test, since demos that start together would both find port 8080 free.
#[test]
fn it_shows_the_main_call_suggests_calls_that_work_and_leaves_nothing_running() {
    let printed = process::output(&mut demo(&[])).unwrap();
    let records: String =
        printed.lines().filter(|line| line.starts_with('{')).map(|line| format!("{line}\n")).collect();
    let mut orders: Vec<u32> = http::ndjson(records.as_bytes())
        .iter()
        .map(|record| record["key"].as_str().unwrap()[2..].parse().unwrap())
        .collect();
    orders.sort_unstable();
    assert_eq!(orders, (1..=30).collect::<Vec<_>>());
    assert!(!anything_listens(&printed));

    let (mut demo, printed) = kept_demo();
    let calls: Vec<_> = printed.lines().filter_map(|line| line.strip_prefix("    curl ")).collect();
    assert!(calls.len() > 3);
    for call in calls {
        // A follower never ends, so one new order is enough.
        let script = format!("curl --fail --silent --no-buffer --noproxy '*' {call} | head -n 1");
        let first_line = process::output(Command::new("sh").args(["-c", &script])).unwrap();
        assert!(first_line.starts_with('{'), "{call}");
    }
    demo.signal("TERM").unwrap();
    assert!(demo.wait(PATIENCE).unwrap().success());
    assert!(!anything_listens(&printed));

    let (demo, printed) = kept_demo();
    demo.signal("KILL").unwrap();
    eventually("the guards to clean up", || !anything_listens(&printed));
}
