//! What users wrote stays text, in the page and in a copied command; and numbers keep their digits.

use std::process::Command;

use xtask::process::{self, Scratch};

use super::browser::Browser;
use super::view;
use crate::support::http::{ndjson, places};
use crate::support::{self, Record, unique};

const MARKUP: &str = r#"<img class=planted src=x><b class="planted">&amp;</b>"#;
const QUOTES: &str =
    r#"it's "$(touch planted)" `touch planted` '; touch planted; ' \ !x {a,b} [1-2] %41+/?#"#;

/// Runs a copied command, checks that it did nothing else, and returns what it printed.
fn run(command: &str) -> Vec<u8> {
    let folder = Scratch::new().unwrap();
    let mut shell = Command::new("sh");
    let printed =
        process::output(shell.args(["-c", command]).env("no_proxy", "*").current_dir(folder.path()));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{command}");
    printed.unwrap().into_bytes()
}

#[test]
fn markup_and_quotes_stay_text() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    let text = format!("{MARKUP}{QUOTES}");
    let json = serde_json::json!({MARKUP: MARKUP}).to_string();
    kafka.produce(
        &topic,
        [Record::new("first"), Record::new(&text).key(&text).header(MARKUP, MARKUP), Record::new(json)],
    );
    let group = unique(&text);
    kafka.commit(&group, &topic, &[(0, 1)]);
    let _member = kafka.member_with(&group, &topic, &[("client.id", MARKUP)]);

    let browser = Browser::open(&view(&service, &["groups"], &[("search", &group)]));
    let assert_inert = || assert_eq!(browser.texts(".planted").len(), 0);
    browser.see("td.name", &group);
    assert_inert();

    browser.click(&group);
    browser.see("td.owner", MARKUP);
    assert_eq!(browser.texts("h1"), [group.as_str()]);
    let lag: serde_json::Value = serde_json::from_slice(&run(&browser.copied_command())).unwrap();
    assert_eq!((&lag["group"], &lag["lag"]), (&group.as_str().into(), &2.into()));
    browser.click("Next record");
    browser.see("dialog", &format!("{MARKUP}: {MARKUP}"));
    assert_inert();

    browser.click("Records from here");
    browser.see("h2", "2 records");
    browser.see("td.key", &text);
    browser.see("td.value", &text);
    browser.click("Show partition 0, offset 2");
    browser.see("dialog .name", "<img class=planted");
    assert_inert();
    browser.click("Close");
    browser.fill("Key is", &text);
    browser.fill("Value contains", QUOTES);
    browser.click("Read");
    browser.see("h2", "1 record");
    assert_eq!(places(&ndjson(&run(&browser.copied_command()))), [(0, 1)]);

    browser.go(&view(&service, &["groups", &group, "reset"], &[("topics", &topic), ("target", "earliest")]));
    browser.see("td.change", "replays 1");
    let plan: serde_json::Value = serde_json::from_slice(&run(&browser.copied_command())).unwrap();
    assert_eq!((&plan["group"], &plan["executed"]), (&group.as_str().into(), &false.into()));
    assert_inert();
    browser.assert_quiet();

    // A link that somebody sent: its text reaches the error message, and the command's body.
    browser.go(&view(&service, &["groups", &group, "reset"], &[("topics", &topic), ("target", &text)]));
    browser.see(".notice.bad", "Invalid");
    assert_inert();
    assert!(
        String::from_utf8(run(&format!("{} || true", browser.copied_command())))
            .unwrap()
            .contains("invalid_")
    );
    browser.assert_only_refusals();
}

#[test]
fn numbers_keep_their_digits() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    let value =
        r#"{"9":9007199254740993,"1":-9223372036854775808,"price":1.10,"huge":1e400,"none":null,"list":[]}"#;
    kafka.produce(&topic, [Record::new(value)]);
    let group = kafka.group(&topic, &[(0, i64::MAX)]);

    let browser = Browser::open(&view(&service, &["records"], &[("topic", &topic)]));
    browser.see("td.value", value);
    assert_eq!(browser.download(&format!("{topic}.ndjson")), service.read(&topic, "").body);
    browser.click("Show partition 0, offset 0");
    browser.see("dialog", "Value");
    assert_eq!(browser.texts("dialog pre").last().unwrap().replace([' ', '\n'], ""), value);

    browser.go(&view(&service, &["groups", &group], &[]));
    browser.see(".caption", "commit 9223372036854775807 · past the end");
    browser.click("Reset");
    browser.click("The start");
    browser.click("Preview");
    browser.see("td.before", "9223372036854775807");
    // `apply` expects that very commit, so a rounded one would be refused.
    browser.click("Reset 1 partition");
    browser.see(".notice", "Reset done");
    assert_eq!(kafka.commits(&group, &topic), [Some(0)]);
    browser.assert_quiet();
}

#[test]
fn the_policy_allows_only_the_page_s_own_files() {
    let (_, service) = support::start();
    let page = service.get("/");
    let policy = page.header("content-security-policy").unwrap();
    assert!(
        policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"),
        "{policy}"
    );
    assert!(!["unsafe", "*", "http", "data:"].iter().any(|loose| policy.contains(loose)), "{policy}");

    let browser = Browser::open(&service.url("/"));
    browser.see("h1", "Consumer groups");
    browser.assert_quiet();
    let markup_from_text =
        "(() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } })()";
    assert_eq!(browser.eval(markup_from_text), "TypeError");
}

#[test]
fn the_example_in_the_docs_works() {
    let (_, service) = support::start();
    let examples = support::docs::run_against("docs/dashboard.md", &[("localhost:8080", service.address())]);
    assert!(examples.output_of("curl -I").contains("default-src 'none'"));
}
