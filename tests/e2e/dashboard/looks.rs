//! Every view fits a desk and a phone, in both themes. The pictures stay in `target/xtask/screenshots`.

use std::fs;

use serde_json::json;

use super::browser::Browser;
use super::view;
use crate::support::{Fixtures, Kafka, Service, Shop, eventually};

/// Each view's name, its address, and a selector that matches once it has loaded.
const VIEWS: &[(&str, &str, &str)] = &[
    ("groups", "groups", "td.name"),
    ("no-match", "groups?search=nothing", ".empty h2"),
    ("group", "groups/billing", ".logbar"),
    ("next-record", "groups/fraud-check?topic=orders&partition=0&offset=4", "dialog .record"),
    ("misspelt", "groups/biling", ".notice"),
    ("records", "records?topic=orders&range=unread&group=billing", "td.value"),
    ("window", "records?range=window&from=2026-03-01T13:00:00Z", ".empty h2"),
    ("reset", "groups/billing/reset?topics=orders+refunds&target=earliest", ".logbar"),
    ("skip", "groups/billing/reset?topics=orders&target=time&time=2100-01-01T00:00:00Z", ".logbar"),
];

#[test]
fn every_view_fits_in_both_themes() {
    let broker = Kafka::start().unwrap();
    let _shop = Shop::open(&Fixtures::new(&broker.brokers()));
    let service = Service::start(&broker.brokers());
    let pictures = xtask::workspace::cache("screenshots");
    fs::create_dir_all(&pictures).unwrap();
    let browser = Browser::open(&view(&service, &["records"], &[]));
    let background = || browser.eval("getComputedStyle(document.documentElement).backgroundColor");

    for (name, address, loaded) in VIEWS {
        browser.go("about:blank");
        browser.go(&service.url(&format!("/#/{address}")));
        eventually(name, || !browser.texts(loaded).is_empty());
        for (device, width) in [("desk", 1280), ("phone", 360)] {
            let screen =
                json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 400});
            browser.devtools("Emulation.setDeviceMetricsOverride", screen);
            assert!(
                browser.eval("document.documentElement.scrollWidth").as_u64() <= Some(width),
                "{name} overflows"
            );
            let [light, dark] = ["light", "dark"].map(|theme| {
                let features = json!({"features": [{"name": "prefers-color-scheme", "value": theme}]});
                browser.devtools("Emulation.setEmulatedMedia", features);
                browser.screenshot(&pictures.join(format!("{device}-{theme}-{name}.png")));
                background()
            });
            assert_ne!(light, dark);
        }
    }

    let of_the_system = background();
    browser.click("Switch between light and dark");
    browser.reload();
    assert_ne!(background(), of_the_system);
    browser.assert_only_refusals();
}
