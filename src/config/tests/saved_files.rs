//! The same settings, as people and their editors save them.

use super::{properties, toml};

const EXPECTED: [&str; 5] = [
    "bootstrap.servers=a:1,b:2",
    "sasl.mechanism=PLAIN",
    "sasl.password=pä=ß#1",
    "sasl.username=007",
    "security.protocol=SASL_SSL",
];

const TOML: &str = "brokers = \"a:1,b:2\"\n[kafka]\n\"security.protocol\" = \"SASL_SSL\"\n\"sasl.mechanism\" = \"PLAIN\"\n\
    \"sasl.username\" = \"007\"\n\"sasl.password\" = \"pä=ß#1\"\n";

const PROPERTIES: &str = "bootstrap.servers=a:1,b:2\nsecurity.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n\
    sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username=\"007\" password=\"pä=ß#1\";\n";

fn savings(text: &str) -> Vec<Vec<u8>> {
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let texts = [
        text.to_owned(),
        format!("\u{feff}{text}"),
        format!("# Saved in C:\\users\\me\n\n{text}\n\n"),
        text.replace('\n', "\r\n"),
        text.replace('\n', " \t\n  "),
        text.trim_end().to_owned(),
        text.replace("a:1,b:2", "a:1, b:2,"),
        text.replace("\"PLAIN", "\"plain").replace("=PLAIN", "=plain"),
    ];
    texts.into_iter().map(Vec::from).chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]).collect()
}

#[test]
fn toml_reads_the_same_however_it_was_saved() {
    let typed = [
        TOML.replace("brokers = \"a:1,b:2\"", "Brokers = ['a:1', 'b:2']"),
        TOML.replace("\n\"", "\n").replace("\" =", " ="),
    ];
    for bytes in savings(TOML).into_iter().chain(typed.map(Vec::from)) {
        assert_eq!(toml(&bytes).kafka(), EXPECTED, "{}", String::from_utf8_lossy(&bytes));
    }
    assert_eq!(toml("max-reads = '4'").settings().max_reads, 4);
}

#[test]
fn properties_read_the_same_however_they_were_saved() {
    let typed = [
        PROPERTIES.replace('\n', "\r"),
        PROPERTIES
            .replace("servers=", "servers = ")
            .replace("protocol=", "protocol: ")
            .replace("mechanism=", "mechanism "),
        PROPERTIES.replace(" username", " \\\n    username").replace(" password", " \\ \r\n\tpassword"),
        PROPERTIES.replace('"', "'").replace(';', ""),
        PROPERTIES.replace("a:1", "SASL_SSL://a\\:1").replace("ä=", "\\u00e4\\="),
        PROPERTIES.replace("security.protocol", "Security.Protocol"),
        PROPERTIES.replace(";\n", "; \\"),
        EXPECTED
            .join("\n")
            .replace("mechanism", "mechanisms")
            .replace("bootstrap.servers", "metadata.broker.list"),
    ];
    for bytes in savings(PROPERTIES).into_iter().chain(typed.map(Vec::from)) {
        assert_eq!(properties(&bytes).kafka(), EXPECTED, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_cause() {
    properties(b"sasl.password=canary\xe4").is_refused(&["UTF-8"]);
    toml(b"b\0r\0o\0").is_refused(&["UTF-8"]);
    toml("brokers = “a:1”").is_refused(&["line 1", "straight quotes"]);
    toml("key_file = \"C:\\Kafka\\key\"").is_refused(&["line 1", "backslash"]);
    toml("max_reads = 1\nmax-reads = 2").is_refused(&["line 2", "twice"]);
    properties("\nssl.ca.location=C:\\Kafka\\ca.pem").is_refused(&["line 2", "backslash"]);
    properties("sasl.password=canary\\time").is_refused(&["line 1", "backslash"]);
    properties("bootstrap.servers=a:1 # the first").is_refused(&["line 1", "host:port"]);
    properties("bootstrap.servers=").is_refused(&["empty"]);
    properties("security.protocol=").is_refused(&["security.protocol"]);
    properties("security.protocol=\"SSL\"").is_refused(&["security.protocol"]);
    properties("Kafka settings\nclient.id=a").is_refused(&["line 1", "comment"]);
    properties("client.id=a\ncanary-on-a-line-of-its-own==").is_refused(&["line 2"]);
    properties("sasl.jaas.config=PlainLoginModule required\npassword=\"canary\";")
        .is_refused(&["line 2", "`\\`"]);
    properties("sasl.jaas.config=PlainLoginModule required password=“canary one”;")
        .is_refused(&["straight quotes"]);
    properties("sasl.jaas.config=PlainLoginModule required password=\"a\"canary=\"b\";")
        .is_refused(&["number 2"]);
}

#[test]
fn what_may_not_be_meant_is_warned_of() {
    let warnings =
        properties("client.id=a\nclient.id=b\nclient.rack=\"c\"\nsasl.username=d").settings().warnings;
    let expected = ["line 2 replaces", "line 3 has quotes", "has no effect"];
    assert!(
        warnings.len() == 3 && warnings.iter().zip(expected).all(|(it, words)| it.contains(words)),
        "{warnings:?}"
    );
}
