use std::sync::LazyLock;

use proptest::prelude::*;
use prost::encoding::encode_varint;

use super::*;
use crate::decode::SchemaSource;
use crate::decode::json::Checker;
use crate::decode::wire::UNDEFINED_TYPE;
use crate::domain::seeded;

fn compile(text: &str) -> Result<Protobuf, String> {
    with_imports(text, &[])
}

fn with_imports(text: &str, imports: &[(&str, &str)]) -> Result<Protobuf, String> {
    let sources = imports
        .iter()
        .chain([&("", text)])
        .map(|&(name, text)| SchemaSource { name: name.into(), text: text.into() })
        .collect::<Vec<_>>();
    Protobuf::compile(&sources)
}

fn proto3(body: &str) -> Protobuf {
    compile(&format!("syntax = 'proto3'; {body}")).unwrap()
}

/// `framed` starts with the message indexes.
fn decode_at(schema: &Protobuf, framed: &[u8]) -> Result<String, Fault> {
    let (mut input, mut out) = (Input(framed), Vec::new());
    let message = schema.message_at(&mut input)?;
    schema.decode(message, input.0, &mut Scratch::default(), &mut out)?;
    Ok(String::from_utf8(out).unwrap())
}

fn decode(schema: &Protobuf, fields: &[&[u8]]) -> Result<String, Fault> {
    decode_at(schema, &[&[0], &fields.concat()[..]].concat())
}

fn varint(number: u8, value: i64) -> Vec<u8> {
    let mut field = vec![number << 3];
    encode_varint(value.cast_unsigned(), &mut field);
    field
}

fn delimited(number: u8, content: &[u8]) -> Vec<u8> {
    let mut field = varint(number, content.len() as i64);
    field[0] |= 2;
    [&field, content].concat()
}

#[test]
fn repeats_follow_the_rules_of_the_format() {
    let schema = proto3(
        "message M { int32 last = 1; repeated sint32 list = 2; Point merged = 3; oneof one { Point a = 4; bool b = 5; } }
        message Point { int32 x = 1; int32 y = 2; }",
    );
    let (x, y) = (varint(1, 7), varint(2, 8));
    let fields = [
        &delimited(4, &x)[..],
        &delimited(3, &x),
        &varint(2, 1),
        &varint(1, 1),
        &varint(5, 1),
        &delimited(2, &[2, 4]),
        &varint(9, 1),
        &varint(1, -2),
        &delimited(3, &y),
        &delimited(4, &y),
    ];
    let shown = r#"{"last":-2,"list":[-1,1,2],"merged":{"x":7,"y":8},"a":{"x":0,"y":8},"@unknown":"SAE="}"#;
    assert_eq!(decode(&schema, &fields).unwrap(), shown);
}

#[test]
fn zero_values_are_shown_and_unset_fields_are_not() {
    let schema = proto3(
        "enum E { NONE = 0; } message M { string s = 1; E e = 2; optional int32 o = 3; M m = 4; map<int32, E> by = 5; }",
    );
    assert_eq!(decode(&schema, &[]).unwrap(), r#"{"s":"","e":"NONE","by":{}}"#);
    let set = decode(&schema, &[&varint(2, 9), &varint(3, 0), &delimited(5, &[])]);
    assert_eq!(set.unwrap(), r#"{"s":"","e":9,"o":0,"by":{"0":"NONE"}}"#);
}

#[test]
fn reads_groups_and_extensions() {
    let schema = compile(
        "syntax = 'proto2'; message M { repeated group G = 1 { optional int32 x = 2; } extensions 9; }
        extend M { optional bool more = 9; }",
    );
    let shown = decode(&schema.unwrap(), &[&[1 << 3 | 3], &varint(2, 5), &[1 << 3 | 4], &varint(9, 1)]);
    assert_eq!(shown.unwrap(), r#"{"g":[{"x":5}],"[more]":true}"#);
}

#[test]
fn indexes_count_the_types_that_the_text_spells_out() {
    let implied = proto3("message M { map<string, bool> by = 1; message Inner { bool inner = 1; } }");
    assert_eq!(decode_at(&implied, &[4, 0, 0]).unwrap(), r#"{"inner":false}"#);
    let spelt_out = proto3(
        "message M { repeated ByEntry by = 1;
            message ByEntry { option map_entry = true; string key = 1; bool value = 2; }
            message Inner { bool inner = 1; } }",
    );
    assert_eq!(decode_at(&spelt_out, &[4, 0, 2]).unwrap(), r#"{"inner":false}"#);
    assert_eq!(decode(&spelt_out, &[&delimited(1, &delimited(1, b"k"))]).unwrap(), r#"{"by":{"k":false}}"#);
}

static WELL_KNOWN: LazyLock<Protobuf> = LazyLock::new(|| {
    let imports = ["timestamp", "duration", "struct", "any", "wrappers", "field_mask"]
        .map(|name| format!("import 'google/protobuf/{name}.proto';"));
    proto3(&format!(
        "{} import 'confluent/type/decimal.proto'; import 'confluent/meta.proto';
        message M {{ google.protobuf.Timestamp at = 1; google.protobuf.Duration took = 2;
            google.protobuf.Value json = 3; google.protobuf.Any any = 4; google.protobuf.Int64Value count = 5;
            google.protobuf.FieldMask mask = 6;
            confluent.type.Decimal total = 7 [(confluent.field_meta) = {{ params: [{{ key: 'a', value: 'b' }}] }}];
        }}",
        imports.concat()
    ))
});

#[test]
fn well_known_types_keep_their_fields_where_the_short_form_would_lose_something() {
    let any = |url: &str, value: &[u8]| [delimited(1, url.as_bytes()), delimited(2, value)].concat();
    for (number, content, shown) in [
        (1, [varint(1, 1), varint(2, 5_000_000)].concat(), r#"{"at":"1970-01-01T00:00:01.005Z"}"#),
        (1, varint(2, -1), r#"{"at":{"seconds":0,"nanos":-1}}"#),
        (1, varint(1, i64::MAX), r#"{"at":{"seconds":9223372036854775807,"nanos":0}}"#),
        (2, varint(2, -500_000_000), r#"{"took":"-0.500s"}"#),
        (3, delimited(6, &delimited(1, &varint(1, 0))), r#"{"json":[null]}"#),
        (4, any("x/M", &delimited(5, &[])), r#"{"any":{"@type":"x/M","count":0}}"#),
        (4, any("x/Other", &[1]), r#"{"any":{"@type":"x/Other","value":"AQ=="}}"#),
        (5, varint(2, 1), r#"{"count":{"value":0,"@unknown":"EAE="}}"#),
        (6, [delimited(1, b"a"), delimited(1, b"b.c")].concat(), r#"{"mask":"a,b.c"}"#),
        (7, [delimited(1, &[125]), varint(3, 1)].concat(), r#"{"total":"12.5"}"#),
    ] {
        assert_eq!(decode(&WELL_KNOWN, &[&delimited(number, &content)]).unwrap(), shown);
    }
}

#[test]
fn the_common_google_types_need_no_reference() {
    let names = "calendar_period color date datetime dayofweek decimal expr fraction interval latlng money month \
                 phone_number postal_address quaternion timeofday";
    let imports: String =
        names.split(' ').map(|name| format!("import 'google/type/{name}.proto';")).collect();
    let schema = proto3(&format!("{imports} message M {{ google.type.Money price = 1; }}"));
    let shown = decode(&schema, &[&delimited(1, &delimited(1, b"EUR"))]);
    assert_eq!(shown.unwrap(), r#"{"price":{"currency_code":"EUR","units":0,"nanos":0}}"#);
}

#[test]
fn hostile_payloads_and_schemas_fail_within_bounds() {
    let schema = proto3("message M { M next = 1; string text = 2; }");
    let deep = (0..2000).fold(Vec::new(), |inner, _| delimited(1, &inner));
    assert_eq!(decode(&schema, &[&deep]), Err("it is nested too deeply"));
    assert_eq!(decode(&schema, &[&[2 << 3 | 2], &[0xFF; 8], &[0x7F]]), Err("it ends too early"));
    assert_eq!(decode(&schema, &[&[9 << 3 | 3; 100_000]]), Err("it ends too early"));
    assert_eq!(decode(&schema, &[&delimited(2, &[0xFF])]), Err("a string is not UTF-8"));
    assert_eq!(decode_at(&schema, &[0xFE, 0xFF, 0xFF, 0xFF, 0x0F]), Err("it ends too early"));

    for level in ["message M {", "message M { // }\n", "message M { option (a) = '}';"] {
        assert_eq!(compile(&level.repeat(1000)).unwrap_err(), "it is nested more than 32 deep");
    }
    for text in [
        "message M { int32 a; }",
        "message M {",
        "}",
        "message M { int32 a = -1; }",
        "{\"type\":\"string\"}x",
    ] {
        assert!(compile(text).is_err(), "{text}");
    }
}

#[test]
fn nothing_that_does_not_shape_the_payload_matters() {
    for text in [
        "syntax = 'proto3'; message M { int32 qty = 1 [(confluent.field_meta) = { params: [{ key: ']}' ; value: \"\\d\" }] }]; }",
        "syntax = 'proto3'; import 'gone.proto'; import weak 'Cargo.toml'; option (a).b = { c < d: 1 > }; message M { int32 qty = 1; }",
        "syntax = 'proto3'; message M { required int32 qty = 01 [default = 5]; reserved 1, 'qty'; oneof none {} ;; }",
        "\u{feff}message M { int32 /* isn't */ qty = 0x1; } // it's proto2 without a label",
        "syntax = 'proto3'; message M { int32 qty = 1; Gone other = 2; } enum A { X = 1; } enum B { X = 0; Y = 0; } enum C {}",
        "syntax = 'proto3'; message M { int32 qty = 1; } service S { rpc A(Gone) returns (stream Gone) { option (x) = { y: 1 }; } }
            extend Gone { string a = 1; }",
        "edition = '2024'; import option 'x.proto'; export message M { int32 qty = 1; reserved a, b; }",
    ] {
        assert_eq!(decode(&compile(text).unwrap(), &[&varint(1, 7)]).unwrap(), r#"{"qty":7}"#, "{text}");
    }
    let twins =
        proto3("message M { int32 id = 1; int32 _id = 2; int32 message = 3; map<int32, M> id_ = 4; }");
    assert_eq!(decode(&twins, &[&varint(2, 7)]).unwrap(), r#"{"id":0,"_id":7,"message":0,"id_":{}}"#);
}

#[test]
fn a_type_that_is_not_known_fails_only_the_records_that_hold_it() {
    for (body, gap) in
        [("Gone b = 2;", "`Gone` is not defined"), ("int32 b = 2; string c = 2;", "two fields numbered 2")]
    {
        let schema = proto3(&format!("message M {{ int32 a = 1; {body} }}"));
        assert_eq!(decode(&schema, &[]).unwrap(), r#"{"a":0}"#);
        assert_eq!(
            [varint(2, 1), delimited(2, b"")].map(|field| decode(&schema, &[&field])),
            [(); 2].map(|()| Err(UNDEFINED_TYPE))
        );
        assert!(schema.gap.unwrap().contains(gap));
    }
}

#[test]
fn a_name_is_the_nearest_that_is_imported_and_else_any() {
    let imports = [
        ("far", "package a.b; message T { optional int32 hidden = 1; } message U { optional int32 u = 1; }"),
        ("near", "package a; import 'far'; message T { optional int32 seen = 1; }"),
        ("all", "import public 'near';"),
    ];
    let text =
        "package a.b; import 'all'; message M { optional T t = 1; optional U u = 2; optional .a.b.T h = 3;
        optional google.protobuf.Duration d = 4; }";
    let fields = [1, 2, 3, 4].map(|number| delimited(number, &varint(1, 1))).concat();
    let shown = decode(&with_imports(text, &imports).unwrap(), &[&fields]);
    assert_eq!(shown.unwrap(), r#"{"t":{"seen":1},"u":{"u":1},"h":{"hidden":1},"d":"1s"}"#);
    let wrapper = with_imports("import public 'all';", &imports).unwrap();
    assert_eq!(decode(&wrapper, &[&varint(1, 1)]).unwrap(), r#"{"seen":1}"#);
}

#[test]
fn the_features_of_an_edition_decide_presence_and_encoding() {
    let schema = compile(
        "edition = '2023'; option features = { message_encoding: DELIMITED }; message M { int32 set = 1;
            int32 zero = 2 [features.field_presence = IMPLICIT]; M group = 3; map<bool, M> map = 4;
            string loose = 5 [deprecated = true, features.utf8_validation = NONE]; }",
    );
    let fields = [&[3 << 3 | 3, 3 << 3 | 4][..], &delimited(4, &delimited(2, &[])), &delimited(5, b"\xFF")];
    let shown = r#"{"zero":0,"group":{"zero":0,"map":{}},"map":{"false":{"zero":0,"map":{}}},"loose":"?"}"#;
    assert_eq!(decode(&schema.unwrap(), &fields).unwrap(), shown.replace('?', "\u{FFFD}"));
}

#[test]
fn a_field_of_another_wire_type_is_an_unknown_one() {
    let schema = proto3("message M { string text = 1; }");
    assert_eq!(decode(&schema, &[&varint(1, 1)]).unwrap(), r#"{"text":"","@unknown":"CAE="}"#);
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_payload_gives_valid_json_or_a_fault(
        payload in (1..8u8, any::<i64>()).prop_map(|(number, value)| varint(number, value >> (value & 63)))
            .prop_recursive(5, 12, 3, |inner| (1..8u8, prop::collection::vec(inner, 0..3))
                .prop_map(|(number, fields)| delimited(number, &fields.concat()))),
    ) {
        if let Ok(json) = decode(&WELL_KNOWN, &[&payload]) {
            prop_assert!(Checker::default().container(json.as_bytes()).is_some(), "{json}");
        }
    }
}
