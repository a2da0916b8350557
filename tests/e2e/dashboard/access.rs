//! Tokens, rights and clusters.

use super::browser::{Browser, ENTER};
use super::view;
use crate::support::{self, Kafka, Service, eventually, shared_brokers};

#[test]
fn asks_for_a_token_and_hides_what_the_caller_may_not_do() {
    let kafka = support::fixtures();
    let topic = kafka.filled_topic(&[3]);
    let (own, foreign) = (kafka.group(&topic, &[(0, 1)]), kafka.group(&topic, &[(0, 1)]));
    let caller = |name: &str, rest: &str| {
        format!("[[callers]]\nname = '{name}'\ntoken = '{name}-0123456789abcdef'\n{rest}\n")
    };
    let config = [
        caller("watcher", "may = ['lag']"),
        caller("reader", "may = ['read']"),
        caller("owner", &format!("may = ['lag', 'read', 'reset']\ngroups = ['{own}']")),
    ];
    let service = Service::builder().brokers(&shared_brokers()).config(&config.concat()).start();
    let browser = Browser::open(&view(&service, &["groups", &own], &[]));
    let sign_in = |name: &str| browser.fill("Token", &format!("{name}-0123456789abcdef{ENTER}"));
    let offered = || ["Records", "Next record", "Reset"].map(|label| browser.offers(label));

    sign_in("stranger");
    browser.see(".notice", "That token was refused");
    sign_in("watcher");
    browser.see("td.lag", "2");
    assert_eq!(offered(), [false; 3]);
    let command = browser.copied_command();
    assert!(command.contains("Bearer $KAFSPAN_TOKEN") && !command.contains("0123456789abcdef"), "{command}");
    browser.go(&view(&service, &["groups", &own, "reset"], &[]));
    browser.see(".empty", "needs the “reset” right");

    browser.click("Sign out");
    sign_in("owner");
    browser.click(&own);
    browser.see("td.lag", "2");
    assert_eq!(offered(), [true; 3]);
    browser.click("Groups");
    browser.see("td.name", &own);
    assert_eq!(browser.texts("td.name").len(), 1, "{foreign} is not the owner's");

    browser.click("Sign out");
    sign_in("reader");
    browser.click("kafspan");
    browser.see("h1", "Records");
    assert!(!browser.offers("Groups"));
    browser.assert_only_refusals();
}

#[test]
fn a_read_only_service_previews_and_offers_no_confirmation() {
    let kafka = support::fixtures();
    let topic = kafka.filled_topic(&[3]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let service = Service::builder().brokers(&shared_brokers()).args(["--read-only"]).start();
    let choice = [("topics", topic.as_str()), ("target", "earliest")];
    let browser = Browser::open(&view(&service, &["groups", &group, "reset"], &choice));
    browser.see("td.change", "replays 2");
    browser.see(".notice", "read-only");
    assert!(!browser.offers("Reset 1 partition"));
    browser.assert_quiet();
}

#[test]
fn the_cluster_switch_holds_for_every_call() {
    let (kafka, other) = (support::fixtures(), Kafka::start().unwrap());
    let topic = kafka.filled_topic(&[3]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let config =
        format!("[clusters.a]\nbrokers = '{}'\n[clusters.b]\nbrokers = '{}'", other.brokers(), kafka.brokers);
    let service = Service::builder().config(&config).start();
    let browser = Browser::open(&service.url("/"));
    browser.see(".empty", "No consumer groups");

    browser.eval("document.querySelector('select').focus()");
    browser.press("b");
    browser.fill("Search groups", &group);
    browser.click(&group);
    browser.click("Next record");
    browser.click("Records from here");
    eventually("the unread record", || browser.texts("td.offset") == ["2"]);
    browser.eval("history.back()");
    browser.click("Preview skipping it");
    browser.click("Reset 1 partition");
    browser.see(".notice", "Reset done");
    assert_eq!(kafka.commits(&group, &topic), [Some(3)]);
    browser.assert_quiet();
}
