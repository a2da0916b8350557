use rdkafka::admin::TopicReplication;
use serde_json::{Value, json};
use xtask::process::Scratch;

use super::{Client, rows, table};
use crate::support::groups::{column, fields, samples};
use crate::support::{self, Fixtures, Service, eventually, eventually_some, jars, unique};

struct App {
    kafka: Fixtures,
    service: Service,
    group: String,
    topic: String,
    state: Scratch,
}

impl App {
    fn new() -> Self {
        let (kafka, service) = support::start();
        let topic = kafka.filled_topic(&[10, 10]);
        Self { kafka, service, group: unique("app"), topic, state: Scratch::new().unwrap() }
    }

    /// Returns once it has processed all, in this many topics.
    fn run(&self, protocol: &str, work: &str, topics: usize) -> (Client, Value) {
        let state = self.state.path().to_str().unwrap();
        let client = Client::start(
            "Counter.java",
            &[&self.kafka.brokers, &self.group, &self.topic, protocol, state, work],
        );
        let lag = eventually_some("the app to drain", || {
            let lag = Some(self.service.lag(&self.group, "")).filter(|it| it.status == 200)?.json();
            let commits = column(&lag, "committed");
            let has_all = commits.as_array()?.iter().filter(|commit| commit.is_i64()).count() == 2 * topics;
            (has_all && fields(&lag, ["state", "status"]) == json!(["stable", "drained"])).then_some(lag)
        });
        (client, lag)
    }

    fn stop(&self, client: Client) {
        client.stop();
        eventually("the app to leave", || self.service.lag(&self.group, "").ok()["members"] == 0);
    }

    fn assert_state_is_guarded(&self) {
        let Self { kafka, service, group, topic, .. } = self;
        let rewind = json!({"all_topics": true, "to": "earliest"});
        let plan = service.reset(group, &rewind).ok();
        assert_eq!(fields(&plan, ["blocked_by", "apply"]), json!(["streams_state", null]));
        assert!(plan["detail"].as_str().unwrap().contains("kafka-streams-application-reset"));
        let refusal = service.post(&format!("/v1/groups/{group}/reset?execute=true"), &rewind);
        assert_eq!(refusal.problem(409, "streams_state")["changelogs"].as_array().unwrap().len(), 1);
        let before = kafka.committed_list(group, topic);
        assert_eq!(kafka.commits(group, topic), [Some(10); 2]);

        let plan = service.post(&format!("/v1/groups/{group}/reset?keep_state=true"), &rewind).ok();
        let done = service.reset(group, &plan["apply"]).ok();
        assert_eq!(kafka.commits(group, topic), [Some(0); 2]);
        // With the commits' metadata gone, it is still known for what it is.
        service.reset(group, &json!({"topics": [topic], "to": "offset:5", "execute": true})).ok();
        assert_eq!(service.reset(group, &rewind).ok()["blocked_by"], "streams_state");
        service.reset(group, &json!({"offsets": done["undo"]["offsets"], "execute": true})).ok();
        assert_eq!(kafka.committed_list(group, topic), before);

        // Skipping a poison record counts nothing twice, and neither does taking that back.
        kafka.fill(topic, &[1]);
        let skip = service
            .reset(group, &json!({"topics": [format!("{topic}:0")], "shift": 1, "execute": true}))
            .ok();
        service.reset(group, &skip["undo"]).ok();
        assert_eq!(kafka.commits(group, topic), [Some(10); 2]);
    }
}

#[test]
fn an_app_on_the_streams_protocol_is_seen_as_by_kafkas_tool_and_its_state_is_guarded() {
    let app = App::new();
    let App { kafka, service, group, topic, .. } = &app;
    let (client, lag) = app.run("streams", "counts", 2);
    assert_eq!(fields(&lag, ["kind", "members", "backlog"]), json!(["streams", 1, 0]));
    assert!(column(&lag, "owner").as_array().unwrap().iter().all(Value::is_object), "{lag}");
    assert_eq!(
        fields(&service.listed(group, ""), ["kind", "state", "members"]),
        json!(["streams", "stable", 1])
    );
    assert_eq!(
        samples(&service.get("/metrics"))
            [&format!(r#"kafka_consumergroup_members{{consumergroup="{group}"}}"#)],
        1.0
    );
    let theirs = kafka.tool(jars::STREAMS_GROUPS, &["--describe", "--group", group, "--verbose"]);
    assert_eq!(
        rows(&lag, &["topic", "partition", "committed", "end", "lag"]),
        table(&theirs, &["TOPIC", "PARTITION", "CURRENT-OFFSET", "LOG-END-OFFSET", "OFFSET-LAG"])
    );
    let to_the_end = json!({"topics": [topic], "to": "latest"});
    assert_eq!(service.reset(group, &to_the_end).ok()["blocked_by"], "group_active");
    service
        .post(&format!("/v1/groups/{group}/consume"), &json!({"topics": [topic], "share": true}))
        .problem(400, "invalid_request");
    service.get(&format!("/v1/groups/{group}/wait")).ok();

    app.stop(client);
    app.assert_state_is_guarded();
    assert_eq!(service.lag(group, "max_lag=0").problem(409, "lag_exceeded")["lag"], 1);
}

#[test]
fn an_app_on_the_classic_protocol_is_guarded_too_and_a_group_with_a_like_name_is_not() {
    let plain = unique("app");
    let app = App { group: format!("{plain}-v2"), ..App::new() };
    let (client, lag) = app.run("classic", "counts", 2);
    assert_eq!(lag["kind"], "classic");
    app.stop(client);
    app.assert_state_is_guarded();

    app.kafka.commit(&plain, &app.topic, &[(0, 5)]);
    let rewind = json!({"all_topics": true, "to": "earliest"});
    assert_eq!(app.service.reset(&plain, &rewind).ok()["blocked_by"], json!(null));
    app.kafka.create_topic(&format!("{plain}-totals-changelog"), 1, TopicReplication::Fixed(1), &[]);
    assert_eq!(app.service.reset(&plain, &rewind).ok()["blocked_by"], "streams_state");
}

#[test]
fn an_app_without_state_replays_freely() {
    let app = App::new();
    app.stop(app.run("streams", "looks", 1).0);
    let done =
        app.service.reset(&app.group, &json!({"all_topics": true, "to": "earliest", "execute": true})).ok();
    assert_eq!((&done["replays"], app.kafka.commits(&app.group, &app.topic)), (&json!(20), vec![Some(0); 2]));
}
