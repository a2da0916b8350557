use proptest::prelude::*;

use super::{Written, flags, toml};
use crate::config::Keys;
use crate::config::value::Value;

/// Made by the first release. Every later one must open it.
const KEY: &str = "AGE-SECRET-KEY-1JE04G35LE3ZTSWP428XHTY6EU4AGLHMKAVJJEZWLQ45GN2A793SSWGVSDQ";
const SEALED: &str = "enc:YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBuNnhDTTVvbzdkYU1pQy8vWU03KzJIN2JRZSsyNzJD\
    ckZHSkROcWFzaTNvCi8vakhSWG4rMm5uK0xpUlY5bnNLQXUxWjJDcHVRc0NHUlhaei8zMDdpSTQKLT4geV06Pi1n\
    cmVhc2UgW3MgOnhON0MKSENnTEhVK3E1WTJNQ3Rnb1JmdnEKLS0tIGxSalFZR3BVV3UrRi9wb0hESU4veUxRVE8w\
    VjJzRVBGaVBqT05Zb1JLVGsKVlQKTo4A+XSsvB0oSfsLYUuWHI1YeH1jCOcGmruVtXGaniU/p4HYAmJf";

fn client_id(value: &str) -> Written {
    flags(&["-X", &format!("client.id={value}")])
}

fn with_key(written: Written, key: &str) -> Written {
    written.file("key", key).flags(&["--key-file", "<DIR>/key"])
}

#[test]
fn a_stored_value_still_opens_also_after_a_new_key_was_put_first() {
    for key in [KEY.to_owned(), format!("{}\r\n{KEY}\r\n", Keys::generate())] {
        assert_eq!(with_key(client_id(SEALED), &key).kafka()[1], "client.id=pass wörd");
    }
}

#[test]
fn a_value_that_does_not_open_says_why() {
    client_id(SEALED).is_refused(&["--key-file"]);
    with_key(client_id(SEALED), &Keys::generate()).is_refused(&["another key"]);
    with_key(client_id(&SEALED[..SEALED.len() - 4]), KEY).is_refused(&["cut short"]);
    with_key(client_id("enc:canary"), KEY).is_refused(&["`client.id`"]);
    with_key(client_id(SEALED), "AGE-SECRET-KEY-1CANARY").is_refused(&["kafspan keygen"]);
    client_id("${env:ABSENT}").is_refused(&["`ABSENT`", "not set"]);
    client_id("${file:/absent}").is_refused(&["/absent"]);
    client_id("${env:canary").is_refused(&["never closes"]);
    client_id("${CANARY}").is_refused(&["${env:NAME}"]);
}

#[test]
fn references_come_from_variables_and_files() {
    for (reference, text) in [
        ("a-${env:PART}-${env:PART}", "a-b-b"),
        ("${env:NESTED}", "${env:PART}"),
        ("${env:SEALED}", "pass wörd"),
        ("${file:<DIR>/secret}", "one=two "),
        ("${dir:<DIR>:secret}", "one=two "),
        ("${file:<DIR>/secret:one}", "two"),
        ("pa$$word${", "pa$$word${"),
    ] {
        let written = with_key(client_id(reference), KEY).file("secret", "\u{feff}one=two \r\n");
        let written =
            written.variable("PART", "b").variable("NESTED", "${env:PART}").variable("SEALED", SEALED);
        assert_eq!(written.kafka()[1], format!("client.id={text}"));
    }
    assert_eq!(toml("max_reads = '${env:READS}'").variable("READS", "7").settings().max_reads, 7);
}

#[test]
fn what_is_shown_hides_secrets_and_whatever_came_by_reference() {
    let written = client_id("${env:ID}").variable("ID", "canary").flags(&[
        "-X",
        "ssl.key.password=canary",
        "-X",
        "debug=all",
    ]);
    let settings = written.settings();
    assert_eq!(settings.clusters[0].shown["debug"], "all");
    assert!(!format!("{settings:?}").contains("canary"));
}

proptest! {
    #![proptest_config(crate::domain::seeded(16))]

    #[test]
    fn any_text_survives_encryption(secret in "[^\0]{1,40}") {
        let written = flags(&[]).file("key", KEY);
        let keys = Keys::read(&Value::new(&written.placed("<DIR>/key"), String::new())).unwrap();
        let kafka = with_key(flags(&["-X", &format!("ssl.key.password={}", keys.encrypt(&secret).unwrap())]), KEY).kafka();
        prop_assert_eq!(&kafka[1], &format!("ssl.key.password={secret}"));
    }
}
