//! Runs the examples of a page, as a reader would who pastes them one after another into a terminal.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use xtask::process::{self, Scratch};

use super::service::{BINARY, Builder};
use super::{Fixtures, Kafka, Service, Shop};

const SEPARATOR: &str = "\u{1e}";

/// What each block printed.
#[derive(Debug)]
pub struct Examples(Vec<(String, String)>);

impl Examples {
    /// The output of the first block whose text contains `fragment`.
    #[track_caller]
    pub fn output_of(&self, fragment: &str) -> &str {
        let found = self.0.iter().find(|(script, _)| script.contains(fragment));
        &found.unwrap_or_else(|| panic!("no example contains {fragment:?}")).1
    }
}

/// Runs a page such as `docs/lag.md` against a new broker with the [`Shop`] and a default service.
pub fn run(page: &str) -> Examples {
    run_with(page, |_, service| service)
}

/// The same, after `prepare` has added to the shop or to the service's settings.
pub fn run_with(page: &str, prepare: impl FnOnce(&Fixtures, Builder) -> Builder) -> Examples {
    let kafka = Kafka::start().unwrap();
    let fixtures = Fixtures::new(&kafka.brokers());
    let _shop = Shop::open(&fixtures);
    let service = prepare(&fixtures, Service::builder().brokers(&kafka.brokers())).start();
    run_against(page, &[("localhost:8080", service.address()), ("localhost:9092", &kafka.brokers())])
}

/// Runs every `sh` block in one bash, in an empty folder, after making these replacements in its text.
///
/// Any command that fails, an HTTP error in curl included, fails the test. A block fenced as `sh fails` must
/// fail.
pub fn run_against(page: &str, replacements: &[(&str, &str)]) -> Examples {
    let text = fs::read_to_string(xtask::workspace::root().join(page)).unwrap();
    let blocks = blocks(&text);
    assert!(!blocks.is_empty(), "{page} has no sh block");
    let mut script = String::from("set -euo pipefail\n");
    for Block { text, fails } in &blocks {
        let text = replacements.iter().fold(text.clone(), |text, (from, to)| text.replace(from, to));
        script += &if *fails {
            format!("set +e; (set -e\n{text})\nfailed=$?; set -e; test $failed != 0\n")
        } else {
            text
        };
        script += &format!("printf '{SEPARATOR}'\n");
    }

    let folder = Scratch::new().unwrap();
    fs::write(folder.path().join(".curlrc"), "silent\nshow-error\nfail-with-body\nnoproxy = *\n").unwrap();
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-c", &script]).current_dir(folder.path()).env("CURL_HOME", folder.path()).env("PATH", path);
    let ran = process::capture(&mut bash, Duration::from_secs(120)).unwrap();

    let stdout = String::from_utf8_lossy(&ran.stdout);
    let outputs: Vec<_> = stdout.split(SEPARATOR).map(str::to_owned).collect();
    if let Some(Block { text, fails }) = blocks.get(outputs.len() - 1) {
        let verdict = if *fails { "was meant to fail" } else { "failed" };
        let (stdout, stderr) = (outputs.last().unwrap(), String::from_utf8_lossy(&ran.stderr));
        panic!("this example in {page} {verdict}:\n{text}\n{stdout}\n{stderr}");
    }
    Examples(blocks.into_iter().map(|block| block.text).zip(outputs).collect())
}

struct Block {
    text: String,
    fails: bool,
}

fn blocks(page: &str) -> Vec<Block> {
    let mut lines = page.lines();
    let mut blocks = Vec::new();
    while let Some(fence) = lines.by_ref().find_map(|line| line.trim().strip_prefix("```")) {
        let text =
            lines.by_ref().take_while(|line| line.trim() != "```").map(|line| format!("{line}\n")).collect();
        if matches!(fence, "sh" | "sh fails") {
            blocks.push(Block { text, fails: fence == "sh fails" });
        }
    }
    blocks
}
