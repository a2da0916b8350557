//! What refuses a reset before anything is written.

use std::thread;

use serde_json::{Value, json};

use super::{NOON, stamped, stamped_topic};
use crate::support::groups::{column, fields};
use crate::support::{self, Api, Protocol, Service, eventually, unique};

#[test]
fn a_time_that_would_skip_unread_records_needs_a_direction() {
    let (kafka, service) = support::start();
    let topic = stamped_topic(&kafka, &[&[-3, -2, -1, 0, 1], &[-1, 0, 1]]);
    let group = kafka.group(&topic, &[(0, 1), (1, 3)]);
    let reset = |direction: Value, execute: bool| {
        service.reset(
            &group,
            &json!({"topics": [topic], "to": NOON, "direction": direction, "execute": execute}),
        )
    };
    let plan = reset(json!(null), false).ok();
    assert_eq!(fields(&plan, ["blocked_by", "apply", "skips", "replays"]), json!(["would_skip", null, 2, 2]));
    assert_eq!(reset(json!(null), true).problem(409, "would_skip")["skips"], 2);
    for (direction, after) in [("back", [1, 1]), ("forward", [3, 3]), ("any", [3, 1])] {
        assert_eq!(column(&reset(json!(direction), false).ok(), "after"), json!(after));
    }
    assert_eq!(kafka.commits(&group, &topic), [Some(1), Some(3)]);
    reset(json!("back"), true).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(1), Some(1)]);
}

#[test]
fn passing_a_marker_or_expired_offsets_skips_nothing() {
    let (kafka, service) = support::start();
    let topic = stamped_topic(&kafka, &[&[], &[1, 2, 3]]);
    kafka.trim(&topic, 1, 3);
    let mut transaction = kafka.transaction();
    transaction.send(&topic, stamped(0, &[1, 2, 3]));
    transaction.commit();
    let group = kafka.group(&topic, &[(0, 3), (1, 1)]);
    service.reset(&group, &json!({"topics": [topic], "to": "+1h", "execute": true})).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(4), Some(3)]);
}

#[test]
fn any_slip_is_refused_with_nothing_written_or_created() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 9]);
    let (group, typo) = (kafka.group(&topic, &[(0, 5)]), format!("{topic}x"));
    let entry =
        |partition: i32, offset: i64| json!({"topic": topic, "partition": partition, "offset": offset});
    for (mut body, status, code) in [
        (json!({"topics": [topic], "to": -1}), 400, "invalid_time"),
        (json!({"topics": [topic], "to": "-2"}), 400, "invalid_time"),
        (json!({"topics": [topic], "to": "03/04/2026"}), 400, "invalid_time"),
        (json!({"topics": [topic], "to": "23/03/01", "time_format": "yyyy/MM/dd"}), 400, "invalid_time"),
        (json!({"topics": [topic], "to": 4}), 400, "invalid_position"),
        (json!({"topics": [topic]}), 400, "invalid_request"),
        (json!({"topics": vec![&topic; 10_001], "to": "earliest"}), 400, "invalid_request"),
        (json!({"topics": [], "to": "earliest"}), 400, "invalid_request"),
        (json!({"topics": [topic], "all_topics": true, "to": "earliest"}), 400, "invalid_request"),
        (json!({"topics": [topic], "to": "earliest", "shift": 1}), 400, "invalid_request"),
        (json!({"topics": [topic], "to": "earliest", "dry_run": true}), 400, "invalid_request"),
        (json!({"topics": [format!("{topic}:")], "to": "earliest"}), 400, "invalid_request"),
        (json!({"offsets": []}), 400, "invalid_request"),
        (json!({"offsets": [entry(0, -1)]}), 400, "invalid_request"),
        (json!({"offsets": [entry(0, 1), entry(0, 2)]}), 400, "invalid_request"),
        (json!({"offsets": [{"topic": topic, "partition": 0}]}), 400, "invalid_request"),
        (json!({"topics": [topic, typo], "to": "earliest"}), 404, "topic_not_found"),
        (json!({"offsets": [entry(0, 1), entry(2, 1)]}), 404, "partition_not_found"),
        (json!({"topics": [topic], "shift": -1}), 409, "uncommitted"),
        (json!({"offsets": [entry(0, 1)], "expect": [entry(0, 5), entry(1, 0)]}), 409, "offsets_changed"),
    ] {
        body["execute"] = json!(true);
        service.reset(&group, &body).problem(status, code);
    }
    let stranger = format!("{group}x");
    let refused = service.reset(&stranger, &json!({"topics": [topic], "to": "earliest", "execute": true}));
    assert_eq!(refused.problem(404, "group_not_found")["near"][0], group);
    assert_eq!(kafka.commits(&group, &topic), [Some(5), None]);
    assert!(!kafka.group_names().contains(&stranger) && !kafka.topic_names().contains(&typo));
}

#[test]
fn a_live_member_blocks_a_reset_or_is_waited_for() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = kafka.filled_topic(&[9]);
    for &protocol in Protocol::all() {
        let group = kafka.group(&topic, &[(0, 5)]);
        let member = kafka.member(&group, &topic, protocol);
        let reset = |wait: &str, execute: bool| {
            service.reset(
                &group,
                &json!({"topics": [topic], "shift": -2, "wait_for_empty": wait, "execute": execute}),
            )
        };
        assert_eq!(reset("1h", false).ok()["blocked_by"], "group_active");
        reset("0s", true).problem(409, "group_active");
        reset("300ms", true).problem(409, "group_active");

        let asked = proxy.requests(Api::OFFSET_FETCH);
        let done = thread::scope(|scope| {
            let waiting = scope.spawn(|| reset("1m", true).ok());
            eventually("the first look at the group", || proxy.requests(Api::OFFSET_FETCH) > asked);
            member.commit(&topic, &[(0, 8)]);
            drop(member);
            waiting.join().unwrap()
        });
        assert_eq!((column(&done, "before"), kafka.commits(&group, &topic)), (json!([8]), vec![Some(6)]));
    }
}

#[test]
fn a_read_only_service_only_plans() {
    let kafka = support::fixtures();
    let service = Service::builder().brokers(&kafka.brokers).args(["--read-only"]).start();
    let topic = kafka.filled_topic(&[9]);
    let group = kafka.group(&topic, &[(0, 5)]);
    let plan = service.reset(&group, &json!({"topics": [topic], "to": "earliest"})).ok();
    service.reset(&group, &plan["apply"]).problem(403, "forbidden");
    assert_eq!(kafka.commits(&group, &topic), [Some(5)]);
}

#[test]
fn rights_hold_for_every_way_of_naming_a_topic_or_group() {
    let kafka = support::fixtures();
    let (topic, secret_topic) = (kafka.filled_topic(&[9]), kafka.filled_topic(&[9]));
    let (group, secret_group) = (kafka.group(&topic, &[(0, 5)]), kafka.group(&topic, &[(0, 1)]));
    kafka.commit(&group, &secret_topic, &[(0, 5)]);
    let token = unique("a-token-that-is-long-enough");
    let callers = format!(
        "[[callers]]\nname = 'ops'\ntoken = '{token}'\nmay = ['lag', 'reset']\ntopics = ['{topic}']\ngroups = ['{group}']"
    );
    let service = Service::builder().brokers(&kafka.brokers).config(&callers).start();
    let post = || service.request("POST", &format!("/v1/groups/{group}/reset?execute=true")).bearer(&token);

    let secret = json!([{"topic": secret_topic, "partition": 0, "offset": 5}]);
    for body in [
        json!({"topics": [format!("{secret_topic}:0")], "to": "earliest"}),
        json!({"topics": [topic], "to": format!("group:{secret_group}")}),
        json!({"topics": [topic], "to": "earliest", "expect": secret}),
        json!({"offsets": secret}),
    ] {
        post().json(&body).send().problem(403, "forbidden");
    }
    post()
        .header("content-type", "text/csv")
        .body(format!("{secret_topic},0,1"))
        .send()
        .problem(403, "forbidden");
    let all = post().json(&json!({"all_topics": true, "to": "earliest"})).send().problem(403, "forbidden");
    assert!(!all.to_string().contains(&secret_topic));
    assert_eq!([&topic, &secret_topic].map(|topic| kafka.commits(&group, topic)), [[Some(5)]; 2]);

    let own = |route: &str| format!("/v1/groups/{group}/{route}");
    for path in ["/v1/groups".into(), "/metrics".into(), own("lag"), own("offsets"), own("wait?timeout=0s")] {
        let answer = service.request("GET", &path).bearer(&token).send();
        let shows = |name: &String| answer.text().contains(name);
        assert!(
            (shows(&group) || shows(&topic)) && !shows(&secret_group) && !shows(&secret_topic),
            "{answer:?}"
        );
    }
}

#[test]
fn with_several_clusters_a_write_names_one_and_the_ready_bodies_do_too() {
    let kafka = support::fixtures();
    let clusters = ["east", "west"].map(|name| format!("[clusters.{name}]\nbrokers = '{}'\n", kafka.brokers));
    let service = Service::builder().config(&clusters.concat()).start();
    let topic = kafka.filled_topic(&[9]);
    let group = kafka.group(&topic, &[(0, 5)]);
    service
        .reset(&group, &json!({"topics": [topic], "to": "earliest", "execute": true}))
        .problem(400, "invalid_request");
    let plan = service.reset(&group, &json!({"topics": [topic], "to": "earliest", "cluster": "west"})).ok();
    assert_eq!(service.reset(&group, &plan["apply"]).ok()["undo"]["cluster"], "west");
    assert!(service.get("/metrics").text().contains(r#"kafka_brokers{cluster="west"} 1"#));
}
