use super::*;
use crate::domain::record::Header;
use crate::encode::{Content, Origin};

const ORDER: &str = r#"{"id": 9007199254740993, "big":18446744073709551615, "total":12.5, "n\u0061me":"M\u00fcller",
"items":[{"sku":"a]","qty":2,"price":3},{"sku":"b","qty":7,"price":1.5}], "tags":{"x":1,"y":[2]}, "note":null}"#;

fn run(filter: &mut Filter, value: &str) -> Result<bool> {
    let header = |name, value| Header { name, value };
    let headers = [header(b"trace", Some(b"a")), header(b"trace", Some(b"b")), header(b"\xFF", None)];
    let record = Record { topic: "orders", partition: 2, offset: 5, headers: &headers, ..Record::default() };
    let value = value.replace('\n', "");
    let value = Field { content: Content::Json(value.as_bytes()), origin: Origin::Plain };
    filter.matches(&record, Field::stored(Some(b"o-17")), value, Extras::default())
}

fn refusal(source: &str) -> Error {
    let error = Filter::new(source).err().unwrap_or_else(|| panic!("{source:.80} was taken"));
    assert_eq!(error.code, Code::InvalidFilter);
    error
}

#[test]
fn sees_every_part_of_the_record_that_it_names() {
    for source in [
        "key == 'o-17' && topic == 'orders' && partition == 2 && offset == 5 && timestamp == null",
        "headers.trace == 'b' && headers['trace'] == 'b' && !has(headers.other)",
        "key == b'o-17' && b'o' < key && key in [b'x', b'o-17'] && headers.trace == b'b' && key != b'o'",
        "key == bytes('o-17') && b'b' in [headers.trace] && key in [b'z', 'o-17'] && key in [b'o-17', 'z']",
        "type(key) != bytes && type(b'o') == bytes",
        "key_type == null && value_type == null && window_start == null && window_end == null",
        "size(headers) == 2 && 'trace' in headers && headers['/w=='] == null",
        "value.id == 9007199254740993 && value.id != 9007199254740992 && value.id > 9007199254740992",
        "value.big == 18446744073709551615u && value.total > 12 && value.total * 2 == 25",
        "value.name == 'Müller' && value.name.lowerAscii().startsWith('m') && value.name.matches('^M.l+er$')",
        "value.items.exists(item, item.qty * item.price > 10) && !value.items.all(item, item.sku == 'b')",
        "value.items.filter(item, item.qty > 2)[0].sku == 'b' && value.items[1].price == 1.5",
        "value.items.map(item, item.qty) == [2, 7] && value.items.exists_one(value, value.qty == 2)",
        "size(value.items) == 2 && value.tags.size() == 2 && size(value) == 7 && size(value.name) > 5",
        "value.tags == {'x': 1, 'y': [2]} && 'x' in value.tags && value.tags.all(name, value.tags[name] != 0)",
        "has(value.note) && value.note == null && !has(value.tags.z) && has(value.tags)",
        "value.?missing.orValue(3) == 3 && value.?tags.y.orValue([]) == [2]",
        "(offset > 1 ? value.tags : value).x == 1 && [value.tags][0].y[0] == 2 && type(value.items) == list",
        "value.missing == 1 || timestamp('2026-03-01T14:05:00Z') + duration('1h') > timestamp(0)",
    ] {
        let mut filter = Filter::new(source).unwrap_or_else(|error| panic!("{source}: {error}"));
        assert_eq!(run(&mut filter, ORDER), Ok(true), "{source}: {}", filter.first_error);
    }
}

#[test]
fn reads_only_the_variables_that_it_names() {
    let filter = Filter::new("[1].all(value, value > 0) && key != ''").unwrap();
    assert!(filter.reads(Side::Key) && !filter.reads(Side::Value));
}

#[test]
fn a_failure_is_no_match_and_is_reported_if_nothing_else_happened() {
    let mut filter = Filter::new("value.totl > 1").unwrap();
    assert_eq!(filter.never_worked(), None);
    assert_eq!(run(&mut filter, ORDER), Ok(false));
    assert!(
        filter.never_worked().unwrap().detail.contains("offset 5 of partition 2: there is no field `totl`")
    );
    assert_eq!(run(&mut filter, r#"{"totl":0}"#), Ok(false));
    assert_eq!((filter.errors(), filter.never_worked()), (1, None));
}

#[test]
fn a_refusal_points_at_the_place() {
    for (source, line, column, cause) in [
        ("value.total > > 1", 1, 15, "`> 1`"),
        ("value.a = 1", 1, 9, "`= 1`"),
        ("key == 'é' &&\n  vaule.a == 1", 2, 3, "Did you mean `value`?"),
        ("'éé' == paid", 1, 9, "text needs quotes"),
        ("key.startswith('a')", 1, 15, "Did you mean `startsWith`"),
        ("key.matches('(')", 1, 13, "unclosed group"),
        ("key.matches(value.pattern)", 1, 18, "a pattern in quotes"),
        ("", 1, 1, "its end"),
    ] {
        let error = refusal(source);
        assert!(error.detail.contains(cause), "{error}");
        assert_eq!((&error.facts["line"], &error.facts["column"]), (&line.into(), &column.into()), "{error}");
    }
    assert!(refusal("1 + 1").detail.contains("true or false"));
}

#[test]
fn scripts_and_deep_or_costly_expressions_are_refused_up_front() {
    let ten = "[0,1,2,3,4,5,6,7,8,9]";
    for source in [
        "while (true) {}".to_owned(),
        "require('fs').readFileSync('x')".to_owned(),
        "return value.total > 1;".to_owned(),
        format!("{}true{}", "(".repeat(2000), ")".repeat(2000)),
        "[".repeat(4000),
        "{1:".repeat(1300),
        "true?".repeat(800),
        format!("value{} == 1", ".a".repeat(2000)),
        format!("1{} == 1", "+1".repeat(2000)),
        format!("key == '{}'", "a".repeat(4096)),
        format!("{}true{}", format!("{ten}.all(a, ").repeat(9), ")".repeat(9)),
        format!("['aaaaaaaa']{} == []", ".map(a, a+a+a+a+a+a+a+a)".repeat(12)),
        format!("[1]{} == []", ".map(a, [a,a,a,a,a,a,a,a])".repeat(12)),
        "key.matches('(\\\\w{100}){100}')".to_owned(),
    ] {
        refusal(&source);
    }
}

#[test]
fn a_long_list_of_alternatives_is_not_deep() {
    let alternatives: Vec<_> = (0..200).map(|offset| format!("offset == {}", 204 - offset)).collect();
    assert_eq!(run(&mut Filter::new(&alternatives.join(" || ")).unwrap(), ORDER), Ok(true));
}

#[test]
fn too_much_work_on_a_record_is_an_error_and_not_a_miss() {
    let numbers = format!("{:?}", (0..5000).collect::<Vec<_>>());
    assert_eq!(run(&mut Filter::new("value.exists(a, a == 4999)").unwrap(), &numbers), Ok(true));
    for source in ["value.exists(a, value.exists(b, a + b < 0)) || true", "size(value.map(a, value)) > 0"] {
        let error = run(&mut Filter::new(source).unwrap(), &numbers).unwrap_err();
        assert!(error.detail.contains("costs too much at offset 5"), "{error}");
    }
}
