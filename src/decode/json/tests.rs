use proptest::prelude::*;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::*;
use crate::domain::seeded;

pub fn any_json() -> impl Strategy<Value = Value> {
    let text = || "[a-z\"\\\\\n{}:, é😀\u{1}]{0,12}|[a-z\\\\]{60,140}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-4000..4000).prop_map(|quarters| Value::from(f64::from(quarters) / 4.0)),
        prop::sample::select(vec![1e20, -2.5e-9]).prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

/// serde_json's verdict, less its limit on the size of numbers, which RFC 8259 does not have.
fn is_container(bytes: &[u8]) -> bool {
    let is_valid = match serde_json::from_slice::<Value>(bytes) {
        Err(error) if error.to_string().starts_with("number out of range") => {
            str::from_utf8(bytes).is_ok() && serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
        }
        parsed => parsed.is_ok(),
    };
    is_valid && matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..])
}

/// The best instruction set of this machine, and the one that every machine of its kind has.
fn checkers() -> [Checker; 2] {
    [Level::new(), Level::baseline()].map(|level| Checker { level, ..Checker::default() })
}

fn assert_agrees(checker: &mut Checker, bytes: &[u8]) {
    let shown = checker.container(bytes);
    assert_eq!(shown.is_some(), is_container(bytes), "{}", bytes.escape_ascii());
    if let Some(shown) = shown {
        assert!(shown.iter().all(|byte| *byte >= b' '), "{}", bytes.escape_ascii());
        let parse = |json| serde_json::from_slice::<Value>(json).ok();
        assert_eq!(parse(shown), parse(bytes));
    }
}

/// Every sequence of `length` pieces, placed so that the seam between two blocks falls all over them.
fn assert_agrees_on_all(pieces: &[&str], length: u32, (open, close): (&str, &str)) {
    let mut checker = Checker::default();
    for number in 0..pieces.len().pow(length) {
        let middle: String =
            (0..length).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]).collect();
        let padding = " ".repeat(54 + number % 11);
        assert_agrees(&mut checker, format!("[{padding}{open}{middle}{close}]").as_bytes());
    }
}

#[test]
fn agrees_with_serde_json_on_every_short_sequence_of_tokens() {
    let tokens = ["{", "}", "[", "]", ",", ":", "\"a\"", "1", " "];
    assert_agrees_on_all(&tokens, 5, ("", ""));
    assert_agrees_on_all(&tokens, 4, ("{\"k\":", "}"));
}

#[test]
fn agrees_with_serde_json_on_every_short_number_and_word() {
    assert_agrees_on_all(&["0", "1", "-", "+", ".", "e", " ", ","], 5, ("", ""));
    assert_agrees_on_all(&["true", "null", "fals", "e", "1", "\n", ",", "\u{c}"], 4, ("", ""));
}

#[test]
fn agrees_with_serde_json_on_every_short_string() {
    let pieces = ["\\", "\"", "n", "x", "\\u", "00e9", "\\ud83d", "\\uDE00", "\t", "é", ","];
    assert_agrees_on_all(&pieces, 4, ("\"", "\""));
}

#[test]
fn refuses_a_second_value_and_bytes_that_are_not_utf8() {
    for text in
        [&b"{},{}"[..], b"[] []", b"[]]", b"[[]", b"{]", b"[\"\xFF\"]", b"[\"]", b"[\"\xED\xA0\x80\"]", b""]
    {
        assert_eq!(Checker::default().container(text), None, "{}", text.escape_ascii());
    }
}

#[test]
fn keeps_digits_and_drops_only_layout() {
    let mut checker = Checker::default();
    let spread = "\u{feff} {\r\n\t\"a b\": [1.10, 1e999, 123456789012345678901234567890]\n}\n";
    let one_line = br#"{"a b":[1.10,1e999,123456789012345678901234567890]}"#;
    assert_eq!(checker.container(spread.as_bytes()).unwrap(), one_line);
    assert_eq!(checker.container(b"{\"a\": 1}\n").unwrap(), b"{\"a\": 1}");
}

#[test]
fn stops_at_the_depth_that_readers_take() {
    let nested = |depth| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth)).into_bytes();
    let mut checker = Checker::default();
    assert!(checker.container(&nested(MAX_DEPTH)).is_some());
    assert!(checker.value(&nested(MAX_DEPTH + 1)).unwrap_err().contains("levels"));
    assert!(checker.container(&nested(100_000)).is_none());
}

#[test]
fn takes_scalars_only_when_asked() {
    let mut checker = Checker::default();
    for scalar in ["1e999", "null", "\"a\"", "true"] {
        assert_eq!(checker.value(format!(" {scalar}\n").as_bytes()).unwrap(), scalar.as_bytes());
        assert!(checker.container(scalar.as_bytes()).is_none());
    }
    for wrong in ["", "01", "nul", "\"\\ud800\"", "1 2"] {
        assert!(checker.value(wrong.as_bytes()).is_err(), "{wrong}");
    }
}

fn rebuilt(json: &[u8]) -> Value {
    let text = |json: &[u8]| String::from_utf8(unescape(&json[1..json.len() - 1]).into()).unwrap();
    match json[0] {
        b'[' => Children::of(json).map(rebuilt).collect(),
        b'{' => Children::of(json)
            .collect::<Vec<_>>()
            .chunks(2)
            .map(|pair| (text(pair[0]), rebuilt(pair[1])))
            .collect(),
        b'"' => text(json).into(),
        _ => serde_json::from_slice(json).unwrap(),
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn agrees_with_serde_json_on_damaged_documents(
        value in any_json(),
        pretty: bool,
        damage in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(&b"{}[]\",:\\ \n0-.eu\xC3\x00"[..]), 0..3), 8),
    ) {
        let whole = if pretty { format!("[{value:#}]") } else { format!("[{value}]") }.into_bytes();
        for mut checker in checkers() {
            assert_agrees(&mut checker, &whole);
            for (place, byte, kind) in &damage {
                let (mut damaged, at) = (whole.clone(), place.index(whole.len()));
                match kind {
                    0 => damaged[at] = *byte,
                    1 => damaged.insert(at, *byte),
                    _ => _ = damaged.remove(at),
                }
                assert_agrees(&mut checker, &damaged);
            }
        }
    }

    #[test]
    fn walking_finds_what_parsing_finds(value in any_json()) {
        prop_assert_eq!(rebuilt(value.to_string().as_bytes()), value);
    }
}
