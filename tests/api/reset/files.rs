//! Bodies as editors, Windows and spreadsheets save them.

use serde_json::json;

use crate::support;
use crate::support::groups::column;

/// As UTF-8 with and without a byte order mark, and as Windows PowerShell's `>` writes it.
fn encodings(text: &str) -> [Vec<u8>; 3] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [text.into(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into()]
}

#[test]
fn a_saved_file_gives_the_same_plan() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 9]);
    let group = kafka.group(&topic, &[(0, 3), (1, 7)]);
    let export = service.get(&format!("/v1/groups/{group}/offsets")).ok();
    kafka.commit(&group, &topic, &[(0, 9), (1, 9)]);
    let plan = service.reset(&group, &export).ok();
    assert_eq!(column(&plan, "after"), json!([3, 7]));

    let sheet =
        format!("Offsets für März;;\n;;\nOffset;Partition;Topic\n\"7\";1;{topic}\n\n3;0;{topic}\n;;\n");
    for csv in [format!("{topic},0,3\n{topic},1,7\n\n"), sheet].iter().flat_map(|text| encodings(text)) {
        assert_eq!(service.reset_csv(&group, "", csv).ok(), plan);
    }
    for body in encodings(&format!("{export:#}\n")) {
        assert_eq!(
            service.request("POST", &format!("/v1/groups/{group}/reset")).body(body).send().ok(),
            plan
        );
    }
    assert_eq!(kafka.commits(&group, &topic), [Some(9), Some(9)]);
}

#[test]
fn a_doubtful_file_is_refused_with_its_cause() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9]);
    let group = kafka.group(&topic, &[(0, 5)]);
    let row = format!("{topic},0,3\n");
    for (answer, cause) in [
        (service.reset_csv(&group, "execute=true", format!("{row}\n{topic},0,4\n")), "lines 1 and 3"),
        (service.reset_csv(&group, "execute=true&to=earliest", &*row), "one target"),
        (service.reset_csv(&group, "exekute=true", &*row), "`execute`?"),
        (
            service.request("POST", &format!("/v1/groups/{group}/reset?execute=true")).body(&*row).send(),
            "text/csv",
        ),
    ] {
        assert!(
            answer.problem(400, "invalid_request")["detail"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
    }
    assert_eq!(kafka.commits(&group, &topic), [Some(5)]);
}
