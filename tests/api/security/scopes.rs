//! A caller's topics and groups hold for every way of naming one.

use serde_json::json;

use super::{call, caller, topic_and_group};
use crate::support::{self, Fixtures, Service, unique};

const ALL: &str = "may = ['lag', 'read', 'commit', 'consume', 'reset']";

/// The caller `mine` has the first topic and group. Each group has a commit on both topics.
struct Shop {
    kafka: Fixtures,
    service: Service,
    topics: [String; 2],
    groups: [String; 2],
}

impl Shop {
    fn open() -> Self {
        let kafka = support::fixtures();
        let stem = unique("shop");
        let [(topic, group), (other_topic, other_group)] =
            ["a", "b"].map(|side| topic_and_group(&kafka, &format!("{stem}-{side}")));
        kafka.commit(&group, &other_topic, &[(0, 3)]);
        kafka.commit(&other_group, &topic, &[(0, 3)]);
        let mine = caller("mine", &format!("{ALL}\ntopics = ['{stem}-a*']\ngroups = ['{stem}-a*']"));
        let service =
            Service::builder().brokers(&kafka.brokers).config(&(mine + &caller("admin", ALL))).start();
        Self { kafka, service, topics: [topic, other_topic], groups: [group, other_group] }
    }

    /// `TOPIC` and `GROUP` are the caller's, and `FOREIGN_TOPIC` and `FOREIGN_GROUP` are not.
    fn named(&self, request: &str) -> String {
        let request =
            request.replace("FOREIGN_TOPIC", &self.topics[1]).replace("FOREIGN_GROUP", &self.groups[1]);
        request.replace("TOPIC", &self.topics[0]).replace("GROUP", &self.groups[0])
    }

    fn call(&self, request: &str) -> support::Answer {
        call(&self.service, "mine", &self.named(request))
    }

    fn commits(&self) -> Vec<Option<i64>> {
        self.groups
            .iter()
            .flat_map(|group| self.topics.iter().flat_map(|topic| self.kafka.commits(group, topic)))
            .collect()
    }

    #[track_caller]
    fn assert_hides_foreign_names(&self, text: &str) {
        assert!(!text.contains(&self.topics[1]) && !text.contains(&self.groups[1]), "{text}");
    }
}

#[test]
fn a_foreign_name_is_forbidden_whether_or_not_it_exists() {
    let shop = Shop::open();
    let job = shop.call("GET /v1/topics/TOPIC/records").job();
    for request in [
        "GET /v1/topics/FOREIGN_TOPIC",
        "GET /v1/topics/FOREIGN_TOPIC/records",
        "GET /v1/topics/TOPIC/records?reference_group=FOREIGN_GROUP",
        "GET /v1/topics/TOPIC/records?reference_group=FOREIGN_GROUP&follow=true",
        "GET /v1/topics/TOPIC/records?from=group:FOREIGN_GROUP",
        "GET /v1/topics/TOPIC/records?to=group:FOREIGN_GROUP&if_end_uncommitted=latest",
        r#"POST /v1/topics/TOPIC/records {"reference_group":"FOREIGN_GROUP"}"#,
        r#"POST /v1/jobs {"topic":"FOREIGN_TOPIC"}"#,
        r#"POST /v1/jobs {"topic":"TOPIC","to":"group:FOREIGN_GROUP"}"#,
        &format!(r#"POST /v1/jobs/{job}/commit {{"group":"FOREIGN_GROUP"}}"#),
        "GET /v1/groups/FOREIGN_GROUP/lag",
        "GET /v1/groups/FOREIGN_GROUP/offsets",
        "GET /v1/groups/FOREIGN_GROUP/history",
        "GET /v1/groups/FOREIGN_GROUP/resets",
        "GET /v1/topics/TOPIC/records?reference_group=FOREIGN_GROUP&from=committed:-1m",
        "GET /v1/groups/FOREIGN_GROUP/wait?topic=TOPIC&timeout=1s",
        "GET /v1/groups/GROUP/lag?topic=FOREIGN_TOPIC",
        "GET /v1/groups/GROUP/wait?topic=FOREIGN_TOPIC&timeout=1s",
        r#"POST /v1/groups/FOREIGN_GROUP/reset {"topics":["TOPIC"],"to":"earliest","execute":true}"#,
        r#"POST /v1/groups/GROUP/reset {"topics":["TOPIC","FOREIGN_TOPIC:0"],"to":"earliest","execute":true}"#,
        r#"POST /v1/groups/GROUP/reset {"topics":["TOPIC"],"to":"group:FOREIGN_GROUP"}"#,
        r#"POST /v1/groups/GROUP/reset {"offsets":[{"topic":"FOREIGN_TOPIC","partition":0,"offset":null}],"execute":true}"#,
        r#"POST /v1/groups/GROUP/reset {"topics":["TOPIC"],"to":"earliest","expect":[{"topic":"FOREIGN_TOPIC","partition":0,"offset":1}]}"#,
        r#"POST /v1/groups/FOREIGN_GROUP/consume {"topics":["TOPIC"]}"#,
        r#"POST /v1/groups/GROUP/consume {"topics":["TOPIC","FOREIGN_TOPIC"]}"#,
        r#"POST /v1/groups/GROUP/consume {"topics":["TOPIC"],"from":"group:FOREIGN_GROUP"}"#,
    ] {
        for request in [request, &request.replace("FOREIGN_", "absent-")] {
            let answer = shop.call(request);
            assert_eq!((answer.status, &answer.json()["code"]), (403, &json!("forbidden")), "{request}");
        }
    }
    let csv = |rows| {
        let request =
            shop.service.request("POST", &shop.named("/v1/groups/GROUP/reset?execute=true")).bearer("mine");
        request.header("content-type", "text/csv").body(shop.named(rows)).send()
    };
    csv("TOPIC,0,1\nFOREIGN_TOPIC,0,1\n").problem(403, "forbidden");
    csv("FOREIGN_GROUP,TOPIC,0,1\nGROUP,TOPIC,0,3\n");
    assert_eq!(shop.commits(), [Some(3); 4]);
}

#[test]
fn a_gate_does_not_pass_on_the_part_of_a_group_that_the_caller_sees() {
    let shop = Shop::open();
    shop.kafka.commit(&shop.groups[0], &shop.topics[0], &[(0, 5)]);
    for gate in ["lag?max_lag=0", "lag?max_time_lag=1d", "wait?timeout=1s"] {
        let answer = shop.call(&format!("GET /v1/groups/GROUP/{gate}"));
        assert!(answer.problem(403, "forbidden")["detail"].as_str().unwrap().contains("`topic`"));
        shop.assert_hides_foreign_names(answer.text());
        shop.call(&format!("GET /v1/groups/GROUP/{gate}&topic=TOPIC")).ok();
    }
    assert_eq!(shop.call("GET /v1/groups/GROUP/lag").ok()["partial"], true);
    assert_eq!(shop.call("GET /v1/groups").ok()["groups"][0]["partial"], true);
}

#[test]
fn all_topics_never_moves_or_names_a_foreign_one() {
    let shop = Shop::open();
    let answer =
        shop.call(r#"POST /v1/groups/GROUP/reset {"all_topics":true,"to":"earliest","execute":true}"#);
    answer.problem(403, "forbidden");
    shop.assert_hides_foreign_names(answer.text());
    assert_eq!(shop.commits(), [Some(3); 4]);
}

#[test]
fn a_groups_past_leaves_out_a_foreign_topic_and_says_so() {
    let shop = Shop::open();
    let reset =
        shop.named(r#"POST /v1/groups/GROUP/reset {"all_topics":true,"to":"earliest","execute":true}"#);
    call(&shop.service, "admin", &reset).ok();
    let [history, resets] =
        ["history", "resets"].map(|route| shop.call(&format!("GET /v1/groups/GROUP/{route}")));
    for answer in [&history, &resets] {
        assert_eq!(answer.ok()["partial"], true);
        shop.assert_hides_foreign_names(answer.text());
    }
    assert_eq!((history.ok()["jumps"].as_array().unwrap().len(), &resets.ok()["resets"]), (1, &json!([])));
    // The caller needs no right to `__consumer_offsets`.
    assert_eq!(
        shop.call("GET /v1/topics/TOPIC/records?reference_group=GROUP&from=committed:-1h").places().len(),
        5
    );
}

#[test]
fn lists_hints_and_metrics_show_only_the_callers_own() {
    let shop = Shop::open();
    // What an earlier sweep found for another caller must not show either.
    for path in ["/metrics", "/v1/groups"] {
        assert!(call(&shop.service, "admin", &format!("GET {path}")).text().contains(&shop.groups[1]));
    }
    for (path, own) in [
        ("/v1/topics", "TOPIC"),
        ("/v1/topics/TOPIC", "GROUP"),
        ("/v1/groups", "GROUP"),
        ("/v1/groups?max_age=1m", "GROUP"),
        ("/v1/groups/GROUP/lag", "TOPIC"),
        ("/v1/groups/GROUP/lag?max_lag=0", "GROUP"),
        ("/v1/groups/GROUP/offsets", "TOPIC"),
        ("/metrics", "GROUP"),
        ("/v1/topics/TOPICx/records", "`TOPIC`"),
        ("/v1/topics/TOPIC/records?reference_group=GROUPx", "`GROUP`"),
        ("/v1/groups/GROUPx/lag", "`GROUP`"),
    ] {
        let answer = shop.call(&format!("GET {path}"));
        assert!(answer.text().contains(&shop.named(own)), "{path}: {answer:?}");
        shop.assert_hides_foreign_names(answer.text());
    }
    assert_eq!(shop.call("GET /v1/groups?max_age=1m").ok()["groups"][0]["lag"], 2);
}

#[test]
fn a_job_is_its_callers_alone() {
    let shop = Shop::open();
    let job = call(&shop.service, "admin", &shop.named("GET /v1/topics/TOPIC/records")).job();
    assert_eq!(shop.call("GET /v1/jobs").ok()["jobs"], json!([]));
    for request in [
        "GET /v1/jobs/ID",
        "GET /v1/jobs/ID/records",
        "DELETE /v1/jobs/ID",
        r#"POST /v1/jobs/ID/commit {"group":"GROUP"}"#,
    ] {
        shop.call(&request.replace("ID", &job)).problem(404, "job_not_found");
    }
    let me = shop.call("GET /v1/me").ok();
    assert_eq!((&me["name"], me["topics"].as_array().unwrap().len()), (&json!("mine"), 1));
}

#[test]
fn internal_topics_and_the_state_topic_are_granted_only_by_name() {
    let kafka = support::fixtures();
    let (topic, _) = topic_and_group(&kafka, "plain");
    let state = unique("state");
    let exact = caller("exact", &format!("may = 'read'\ntopics = ['__consumer_offsets', '{state}']"));
    let config = exact + &caller("wide", "may = 'read'\ntopics = ['*', '__*']");
    let service =
        Service::builder().brokers(&kafka.brokers).config(&config).args(["--state-topic", &state]).start();
    call(&service, "wide", &format!("POST /v1/jobs {}", json!({"topic": topic}))).ok();
    for reserved in ["__consumer_offsets", &state] {
        let read = format!("GET /v1/topics/{reserved}/records?limit=1");
        call(&service, "wide", &read).problem(403, "forbidden");
        assert!(!call(&service, "wide", "GET /v1/topics").text().contains(reserved));
        assert_eq!(call(&service, "exact", &read).records().len(), 1);
    }
}
