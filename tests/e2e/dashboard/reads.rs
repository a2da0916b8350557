//! The records view: each range, and going on after a limit or a failure.

use super::browser::Browser;
use super::view;
use crate::support::http::{ndjson, places};
use crate::support::{self, Api, Record, Service, Verdict, bulk, eventually};

#[test]
fn each_range_and_filter_reads_its_records() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    // One a minute from 2026-03-01T13:00:00Z.
    kafka.produce(
        &topic,
        Record::numbered(0, 10).zip(0..).map(|(it, n)| it.at(1_772_370_000_000 + n * 60_000)),
    );
    let group = kafka.group(&topic, &[(0, 3)]);
    let browser = Browser::open(&view(&service, &["records"], &[]));
    let expect =
        |offsets: &[&str]| eventually(&format!("rows {offsets:?}"), || browser.texts("td.offset") == offsets);

    browser.see(".empty", "Pick a topic");
    browser.fill("Topic", &topic);
    browser.fill("Offsets per partition", "2");
    browser.click("Read");
    expect(&["8", "9"]);
    assert_eq!(browser.texts("td.time")[0], "2026-03-01 22:08:00");

    browser.click("Consumed");
    browser.fill("Group", &group);
    browser.click("Read");
    expect(&["0", "1", "2"]);

    browser.click("Unread");
    browser.fill("Filter (CEL)", "value.n % 2 == 0");
    browser.click("Read");
    expect(&["4", "6", "8"]);
    browser.reload();
    expect(&["4", "6", "8"]);

    let window = [("range", "window"), ("from", "2026-03-01T13:05:00Z"), ("to", "2026-03-01T13:07:00Z")];
    browser.go(&view(&service, &["records"], &[&window[..], &[("topic", &topic)]].concat()));
    expect(&["5", "6"]);
    browser.fill("Key is", "nobody");
    browser.click("Read");
    browser.see(".empty", "nothing in it matches");
    browser.assert_quiet();

    let newcomer = [("topic", topic.as_str()), ("range", "unread"), ("group", &support::unique("newcomer"))];
    browser.go(&view(&service, &["records"], &newcomer));
    browser.click("Count all as unread");
    browser.see("h2", "10 records");

    browser.fill("Topic", &format!("{topic}x"));
    browser.click("Read");
    browser.see(".notice.bad", &topic);
    browser.assert_only_refusals();
}

#[test]
fn a_limited_read_says_so_and_goes_on() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(2);
    let written = kafka.fill(&topic, &[130, 120]);
    let browser =
        Browser::open(&view(&service, &["records"], &[("topic", &topic), ("last", "999"), ("limit", "100")]));
    browser.see(".notice", "Stopped at the limit");
    assert_eq!(ndjson(&browser.download(&format!("{topic}.partial.ndjson"))).len(), 100);
    browser.click("Go on");
    browser.see("h2", "200 records");
    browser.click("Go on");
    browser.see(".badge", "Complete");
    assert_eq!(places(&ndjson(&browser.download(&format!("{topic}.ndjson")))), written);
    browser.assert_quiet();
}

#[test]
fn a_cancelled_or_failed_read_goes_on_with_nothing_lost_or_repeated() {
    let (topic, proxy) = (bulk::shared_topic(), support::proxy());
    // Fetches are counted below, and on a busy machine the proxy can seem distant enough for wide ones.
    let narrow = ["-X", "fetch.max.bytes=1048576"];
    let start = |more: &[&str]| Service::builder().brokers(&proxy.brokers()).args(narrow).args(more).start();
    let mut service = start(&["--broker-timeout", "5s"]);
    // Answers that were held back for an earlier part use up some of the allowance.
    let allow_some_fetches = || {
        let mut large = 0;
        proxy.judge(move |api, answer| {
            let has_records = api == Api::FETCH && answer.len() > 8000;
            large += usize::from(has_records);
            if has_records && large > 5 { Verdict::Hold } else { Verdict::Pass }
        });
    };
    allow_some_fetches();
    let everything = [("topic", topic), ("last", "99999"), ("limit", "none")];
    let browser = Browser::open(&view(&service, &["records"], &everything));
    browser.see("td.value", "aaa");
    browser.click("Cancel");
    browser.see(".notice", "Cancelled before the end");

    allow_some_fetches();
    browser.click("Go on");
    browser.see(".badge", "Failed");

    // No error line this time: the connection just breaks.
    allow_some_fetches();
    let before = browser.texts("h2");
    browser.click("Go on");
    eventually("more records", || browser.texts("h2") != before);
    service.signal("KILL");
    service.wait_for_exit();
    browser.see(".notice.bad", "No whole answer");

    proxy.heal();
    let _restarted = start(&["--listen", service.address()]);
    browser.click("Go on");
    browser.see(".badge", "Complete");
    assert_eq!(places(&ndjson(&browser.download(&format!("{topic}.ndjson")))), bulk::all_places());
    browser.assert_only_refusals();
}
