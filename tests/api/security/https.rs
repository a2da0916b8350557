//! HTTPS on the listener.

use std::io::Read;

use crate::support::http::{curl, ndjson};
use crate::support::secure::Pki;
use crate::support::{self, Api, Service, Verdict};

fn serving(pki: &Pki, brokers: &str) -> support::service::Builder {
    pki.issue("server");
    Service::builder().brokers(brokers).args([
        "--tls-cert",
        &pki.path("server.crt"),
        "--tls-key",
        &pki.path("server.key"),
    ])
}

#[test]
fn a_whole_read_succeeds_and_a_cut_one_fails() {
    let (pki, kafka, proxy) = (Pki::new(), support::fixtures(), support::proxy());
    let service = serving(&pki, &proxy.brokers()).args(["--broker-timeout", "3s"]).start();
    let url = format!("https://{}/v1/topics/{}/records", service.address(), kafka.filled_topic(&[2000]));
    let trusting = ["--cacert", &pki.path("ca.pem")];

    let whole = curl(&url, &trusting);
    assert_eq!((whole.status.success(), ndjson(&whole.stdout).len()), (true, 2000));
    assert!(!curl(&url.replace("https", "http"), &[]).status.success());

    proxy.judge(|api, _| if api == Api::FETCH { Verdict::Hold } else { Verdict::Pass });
    let cut = curl(&format!("{url}?events=true"), &trusting);
    assert!(!cut.status.success() && ndjson(&cut.stdout).last().unwrap()["error"].is_object(), "{cut:?}");
}

#[test]
fn a_handshake_that_never_comes_holds_up_nobody_and_is_ended() {
    let pki = Pki::new();
    let service = serving(&pki, &support::shared_brokers()).args(["--client-timeout", "2s"]).start();
    let mut silent = service.raw("");
    assert!(
        curl(&format!("https://{}/healthz", service.address()), &["--cacert", &pki.path("ca.pem")])
            .status
            .success()
    );
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_key_that_does_not_fit_stops_the_start() {
    let pki = Pki::new();
    pki.issue("one");
    pki.issue("other");
    let with_key = |key| {
        Service::builder().args(["--tls-cert", &pki.path("one.crt"), "--tls-key", &pki.path(key)]).refusal()
    };
    assert!(with_key("other.key").contains("is not the key of"));
    assert!(with_key("one.locked").contains("unencrypted"));
}
