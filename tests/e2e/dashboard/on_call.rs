//! The night's work: who is behind, on which record, and what would this reset do?

use serde_json::json;

use super::browser::{Browser, ENTER, ESCAPE, TAB, ZONE};
use super::view;
use crate::support::{self, Api, Protocol, Record, Service, Verdict, eventually, unique};

/// 2026-03-01T13:00:00Z
const ONE_PM: i64 = 1_772_370_000_000;

#[test]
fn finds_the_stuck_group_sees_its_record_previews_resets_and_undoes() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(2);
    let order = |partition, minute: i64| {
        let record = Record::new(format!(r#"{{"order":"p{partition}-m{minute}"}}"#));
        record.partition(partition).at(ONE_PM + minute * 60_000)
    };
    kafka.produce(&topic, (0..10).flat_map(|minute| [order(0, minute), order(1, minute)]));
    let team = unique("team");
    let (healthy, stuck) = (format!("{team}-a"), format!("{team}-z"));
    kafka.commit(&healthy, &topic, &[(0, 10), (1, 10)]);
    kafka.commit(&stuck, &topic, &[(0, 10), (1, 7)]);
    let member = kafka.member_with(&stuck, &topic, &[("client.id", "worker-1")]);

    let browser = Browser::open(&service.url("/"));
    browser.fill("Search groups", &team);
    browser.see("tr.trouble", "Stalled");
    browser.see("tr.trouble .caption", "Stuck");
    assert_eq!(browser.texts("td.name"), [stuck.as_str(), &healthy]);
    assert_eq!(browser.texts("td.lag"), ["3", "0"]);
    assert_eq!(browser.eval("document.activeElement.value"), team, "refreshes leave the focus alone");

    browser.click(&stuck);
    browser.see(".notice", &format!("Partition 1 of {topic} is stalled"));
    browser.see("tbody tr.trouble:first-child", "worker-1");
    assert_eq!(browser.eval("document.querySelector('.logbar').ariaLabel"), "Consumed: 7, Unread: 3");
    browser.click("Show the stuck record");
    browser.see("dialog", r#""order": "p1-m7""#);
    browser.reload();
    browser.see("dialog", r#""order": "p1-m7""#);
    browser.click("Close");

    browser.click("Reset");
    browser.see("form", "Time, UTC");
    browser.eval("document.querySelectorAll('[type=datetime-local]')[1].focus()");
    browser.press("03012026010400P");
    let local_time = "document.querySelector('[type=datetime-local]').value";
    eventually("the local field to follow", || browser.eval(local_time) == "2026-03-01T22:04");
    browser.click("Preview");
    browser.see(".notice", "The group has members");
    assert!(!browser.offers("Reset 2 partitions"));

    drop(member);
    browser.click("Preview");
    browser.see(".notice", "would replay 9 offsets");
    browser.see(".toolbar", &format!("2026-03-01 22:04:00 {ZONE} · 2026-03-01 13:04:00 UTC"));
    assert_eq!(browser.texts("td.change"), ["replays 6", "replays 3"]);
    assert_eq!(kafka.commits(&stuck, &topic), [Some(10), Some(7)]);

    browser.click("Reset 2 partitions");
    browser.see(".notice", "Reset done");
    assert_eq!(kafka.commits(&stuck, &topic), [Some(4), Some(4)]);

    browser.reload();
    browser.see(".notice", "Nothing would move");
    browser.click("Undo");
    browser.see(".notice", "Reset undone");
    assert_eq!(kafka.commits(&stuck, &topic), [Some(10), Some(7)]);
    browser.assert_quiet();
}

#[test]
fn names_the_producer_that_holds_a_group_up_and_asks_before_a_streams_app_counts_twice() {
    let (kafka, service) = support::start();
    let (topic, producer) = (kafka.filled_topic(&[10]), unique("tx"));
    let group = kafka.group(&topic, &[(0, 10)]);
    kafka.create_topic(
        &format!("{group}-totals-changelog"),
        1,
        rdkafka::admin::TopicReplication::Fixed(1),
        &[],
    );
    let mut open = kafka.transaction_named(&producer);
    open.send(&topic, [Record::new("held")]);
    let browser = Browser::open(&view(&service, &["groups", &group], &[]));
    browser.see(".notice", &producer);
    browser.assert_quiet();
    drop(browser);

    let browser = Browser::open(&view(
        &service,
        &["groups", &group, "reset"],
        &[("topics", &topic), ("target", "earliest")],
    ));
    browser.see(".notice", "would count records twice");
    browser.click("Replay all the same");
    browser.click("Reset 1 partition");
    browser.see(".notice", "Reset done");
    assert_eq!(kafka.commits(&group, &topic), [Some(0)]);
}

#[test]
fn confirming_does_what_was_previewed_or_nothing() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[10]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let to_the_end = [("topics", topic.as_str()), ("target", "latest")];
    let browser = Browser::open(&view(&service, &["groups", &group, "reset"], &to_the_end));
    browser.see(".notice", "would skip 8 unread offsets");

    kafka.commit(&group, &topic, &[(0, 3)]);
    browser.click("Reset 1 partition");
    browser.see(".notice", "Offsets changed");
    assert_eq!(kafka.commits(&group, &topic), [Some(3)]);

    browser.click("Preview");
    browser.see(".notice", "would skip 7 unread offsets");
    kafka.fill(&topic, &[5]);
    browser.click("Reset 1 partition");
    browser.see(".notice", "Reset done");
    assert_eq!(kafka.commits(&group, &topic), [Some(10)], "the end as previewed, not as it is now");

    browser.click("The start");
    browser.click("Preview");
    browser.see(".notice", "would replay 10 offsets");
    browser.click("The end");
    eventually("an edit to withdraw the plan", || !browser.offers("Reset 1 partition"));
    browser.assert_only_refusals();
}

#[test]
fn a_time_that_would_skip_records_needs_a_choice() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(2);
    let at = |partition, minute: i64| Record::new("x").partition(partition).at(ONE_PM + minute * 60_000);
    kafka.produce(&topic, (0..10).flat_map(|minute| [at(0, minute), at(1, minute)]));
    let group = kafka.group(&topic, &[(0, 9), (1, 1)]);
    let choice = [("topics", topic.as_str()), ("target", "time"), ("time", "2026-03-01T13:05:00Z")];
    let browser = Browser::open(&view(&service, &["groups", &group, "reset"], &choice));
    browser.see(".notice", "It would skip 4 unread offsets");
    assert!(!browser.offers("Reset 2 partitions"));

    browser.click("Only rewind");
    browser.see(".notice", "would replay 4 offsets");
    browser
        .eval("document.querySelector('.notice button').dispatchEvent(new MouseEvent('click', {detail: 2}))");
    browser.eval("new Promise(requestAnimationFrame)");
    assert!(browser.offers("Reset 1 partition"), "the second half of a double click confirms nothing");
    browser.click("Reset 1 partition");
    browser.see(".notice", "Reset done");
    assert_eq!(kafka.commits(&group, &topic), [Some(5), Some(1)]);
    browser.assert_quiet();
}

#[test]
fn a_poisoned_record_is_skipped_by_keyboard_alone() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5, 5]);
    let group = kafka.group(&topic, &[(0, 5), (1, 2)]);
    let browser = Browser::open(&view(&service, &["groups"], &[("search", &group)]));
    let enter = |label: &str| {
        browser.see("a, button", label);
        eventually(&format!("Tab to reach {label}"), || {
            browser.press(TAB);
            browser.eval("document.activeElement.textContent") == label
        });
        browser.press(ENTER);
    };
    enter(&group);
    enter("Next record");
    browser.see("dialog", r#""n": 2"#);
    browser.press(ESCAPE);
    eventually("the dialog to close", || browser.texts("dialog").is_empty());
    enter("Next record");
    enter("Preview skipping it");
    enter("Reset 1 partition");
    browser.see(".notice", "Reset done");
    assert_eq!(kafka.commits(&group, &topic), [Some(5), Some(3)]);
    browser.assert_quiet();
}

#[test]
fn the_refresh_pauses_while_the_tab_is_hidden_and_marks_old_figures() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = support::Service::start(&proxy.brokers());
    let topic = kafka.filled_topic(&[5]);
    let group = kafka.group(&topic, &[(0, 1)]);
    let _member = kafka.member(&group, &topic, Protocol::Classic);
    let browser = Browser::open(&view(&service, &["groups", &group], &[]));
    browser.see("td.lag", "4");

    browser.command("window/minimize", json!({}));
    eventually("the tab to be hidden", || browser.eval("document.hidden") == true);
    let asked_in_two_periods =
        "new Promise((done) => { const from = performance.now(); setTimeout(() => done(
        performance.getEntriesByType('resource').filter((it) => it.startTime > from).length), 10500) })";
    assert_eq!(browser.eval(asked_in_two_periods), 0);

    kafka.fill(&topic, &[3]);
    browser.command("window/maximize", json!({}));
    browser.see("td.lag", "7");

    proxy.refuse();
    browser.see(".notice", "Not refreshed since");
    assert_eq!((browser.texts("td.lag"), browser.texts(".live").len()), (vec!["7".into()], 0));
    proxy.heal();
    browser.see(".live", "Live");
    browser.assert_only_refusals();
}

#[test]
fn a_list_that_a_broker_left_groups_out_of_says_so() {
    let proxy = support::proxy();
    let service = Service::start(&proxy.brokers());
    proxy.judge(|api, _| if api == Api::LIST_GROUPS { Verdict::Cut } else { Verdict::Pass });
    Browser::open(&service.url("/")).see(".notice", "Groups may be missing");
}
