//! The recorder, on a cluster that hides `__consumer_offsets`.

use rdkafka::admin::TopicReplication;
use serde_json::json;

use super::commit_in_turn;
use crate::support::fixtures::{moment, now_ms};
use crate::support::groups::{column, fields, samples};
use crate::support::past::{Recording, hiding_the_offsets_topic, millis};
use crate::support::{self, Api, Record, Service, eventually, eventually_some, jars, spans, unique};

fn known_within(service: &Service, group: &str, time: i64) -> i64 {
    let body = json!({"all_topics": true, "to": format!("committed:{time}"), "direction": "any"});
    column(&service.reset(group, &body).ok(), "known_within_ms")[0].as_i64().unwrap()
}

#[test]
fn samples_answer_where_kafka_does_not_and_outlive_their_replica() {
    let kafka = support::fixtures();
    let (proxy, recording) = (hiding_the_offsets_topic(&kafka.brokers), Recording::every("300ms"));
    let topic = kafka.filled_topic(&[20, 20]);
    let (group, too_early) = (kafka.group(&topic, &[(0, 2)]), moment());
    let first = recording.replica(&proxy.brokers());
    let from = first.sampled(&group, 18);
    commit_in_turn(&kafka, &group, &topic, [&[7, 4]]);
    let to = first.sampled(&group, 29);

    let window = first.consumed(&group, &topic, from, to);
    assert_eq!(
        (window.places(), window.header("kafspan-notes")),
        (spans(&[(2, 7), (0, 4)]), Some("uncommitted, sampled"))
    );
    let problem = first.consumed(&group, &topic, too_early, to).problem(409, "history_unavailable");
    assert!((too_early..=from).contains(&millis(&problem["known_since"])), "{problem}");
    first.consumed(&group, &topic, millis(&problem["known_since"]), to).records();

    // While none runs, a start takes the sample before and an end the one after.
    drop(first);
    let [unwatched, last] = commit_in_turn(&kafka, &group, &topic, [&[9, 5], &[12, 6]]);
    let second = recording.replica(&proxy.brokers());
    second.sampled(&group, 22);
    assert_eq!(second.consumed(&group, &topic, unwatched, unwatched).places(), spans(&[(7, 12), (4, 6)]));
    assert!(known_within(&second, &group, unwatched) > last - to);

    commit_in_turn(&kafka, &group, &topic, [&[1, 6]]);
    second.sampled(&group, 33);
    let problem = second.consumed(&group, &topic, from, moment()).problem(409, "history_jumped");
    let history = second.history(&group, &format!("from={from}&step=1h")).ok();
    assert_eq!((&history["jumps"], &history["points"][0]["lag"]), (&json!([problem["jump"]]), &json!(33)));
    assert_eq!(fields(&problem["jump"], ["partition", "before", "after"]), json!([0, 12, 1]));
    second.read(&recording.topic, "").problem(403, "forbidden");
}

#[test]
fn what_samples_cannot_tell_is_not_guessed() {
    let kafka = support::fixtures();
    let (proxy, recording) = (hiding_the_offsets_topic(&kafka.brokers), Recording::every("300ms"));
    let topic = kafka.filled_topic(&[20, 5]);
    let (group, first) = (kafka.group(&topic, &[(0, 15)]), recording.replica(&proxy.brokers()));
    first.sampled(&group, 5);
    let samples = kafka.log(&recording.topic, 0).end;
    eventually("two more samples", || kafka.log(&recording.topic, 0).end > samples + 2);
    let from = moment();
    drop(first);
    let [between, _] = commit_in_turn(&kafka, &group, &topic, [&[2], &[4]]);
    let service = recording.replica(&proxy.brokers());
    service.sampled(&group, 16);

    let position = format!("committed:{between}");
    let problem = service
        .read(&topic, &format!("reference_group={group}&from={position}"))
        .problem(409, "history_jumped");
    for (nth, start) in [(1, 4), (3, 15)] {
        let side = problem["detail"].as_str().unwrap().rsplit('`').nth(nth).unwrap();
        let read = service.read(&topic, &format!("reference_group={group}&partitions=0&from={side}"));
        assert_eq!(read.places(), spans(&[(start, 20)]));
    }
    let plan = service.reset(&group, &json!({"all_topics": true, "to": position, "direction": "any"})).ok();
    assert_eq!((column(&plan, "after"), &plan["detail"]), (json!([15]), &problem["detail"]));

    let history = service.history(&group, &format!("from={from}&step=10ms")).ok();
    let nulls = history["points"].as_array().unwrap().iter().filter(|point| point["consumed"].is_null());
    assert!(nulls.count() * 10 > history["points"].as_array().unwrap().len() * 9, "{history}");
    assert!(
        history["detail"].to_string().contains("from samples, one each 300ms") && history["partial"] == true
    );
}

#[test]
fn callers_hear_why_nothing_is_recorded() {
    let kafka = support::fixtures();
    let compacted = kafka.topic_with(8, &[("cleanup.policy", "compact")]);
    let service = Recording { topic: compacted, every: "100ms" }.replica(&kafka.brokers);
    let group = kafka.group(&kafka.filled_topic(&[5]), &[(0, 2)]);
    eventually("the cause", || {
        service.history(&group, "").ok()["detail"].to_string().contains("`cleanup.policy=delete`")
    });
}

#[test]
fn it_tells_removed_commits_and_a_topic_that_was_made_again() {
    let kafka = support::fixtures();
    let (proxy, recording) = (hiding_the_offsets_topic(&kafka.brokers), Recording::every("300ms"));
    // One partition, as whoever makes the topic by hand may give it.
    kafka.create_topic(&recording.topic, 1, TopicReplication::Fixed(1), &[("retention.ms", "3600000")]);
    let (service, topic) = (recording.replica(&proxy.brokers()), kafka.filled_topic(&[20]));
    let group = kafka.group(&topic, &[(0, 5)]);
    let then = service.sampled(&group, 15);
    kafka.delete_group(&group);
    service.consumed(&group, &topic, then, moment()).problem(409, "history_jumped");
    let restore =
        json!({"all_topics": true, "to": format!("committed:{then}"), "create": true, "execute": true});
    service.reset(&group, &restore).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(5)]);

    kafka.delete_topic(&topic);
    kafka.create_topic(&topic, 1, TopicReplication::Fixed(1), &[]);
    kafka.produce(&topic, Record::numbered(0, 30).map(|record| record.at(then - 60_000)));
    service
        .read(&topic, &format!("reference_group={group}&from=committed:{then}"))
        .problem(409, "topic_changed");
    let settings = kafka.tool(jars::CONFIGS, &["--describe", "--topic", &recording.topic]);
    assert!(settings.contains(&format!("retention.ms={}", 86_400_000 + 64 * 300)), "{settings}");
}

#[test]
fn replicas_share_one_history_and_only_one_of_them_samples() {
    let kafka = support::fixtures();
    let (recording, topic) = (Recording::every("1s"), kafka.filled_topic(&[20]));
    let group = kafka.group(&topic, &[(0, 5)]);
    let proxies = [(); 3].map(|()| hiding_the_offsets_topic(&kafka.brokers));
    let mut replicas = Vec::from(proxies.each_ref().map(|proxy| recording.replica(&proxy.brokers())));
    let from = replicas[0].sampled(&group, 15);
    let sweeps = || proxies.each_ref().map(|proxy| proxy.requests(Api::LIST_GROUPS));
    let writer = eventually_some("three samples in a row from one replica", || {
        let before = sweeps();
        eventually("three samples", || sweeps().iter().sum::<usize>() >= before.iter().sum::<usize>() + 3);
        let busy: Vec<_> = (0..3).filter(|&replica| sweeps()[replica] > before[replica]).collect();
        (busy.len() == 1).then(|| busy[0])
    });

    replicas.remove(writer);
    commit_in_turn(&kafka, &group, &topic, [&[9]]);
    let to = replicas[0].sampled(&group, 11);
    replicas[1].sampled(&group, 11);
    let histories =
        [0, 1].map(|replica| replicas[replica].history(&group, &format!("from={from}&to={to}&step=1h")).ok());
    assert_eq!(histories[0], histories[1]);
    assert_eq!(fields(&histories[0]["points"][0], ["consumed", "lag"]), json!([4, 11]));
}

#[test]
fn the_first_look_after_a_restart_knows_a_stall_that_is_older_than_all_that_it_reads() {
    let kafka = support::fixtures();
    let (recording, topic) = (Recording::every("100ms"), kafka.topic(1));
    // This group idles before a marker, which is no stall, until a record comes.
    let mut transaction = kafka.transaction();
    transaction.send(&topic, Record::numbered(0, 3));
    transaction.commit();
    let [stuck, idle] = [1, 3].map(|offset| kafka.group(&topic, &[(0, offset)]));
    let first = recording.replica(&kafka.brokers);
    let stuck_since = first.sampled(&stuck, 3);
    let wait_for_samples = |count| {
        let goal = kafka.log(&recording.topic, 0).end + count;
        for sample in 1..=count {
            eventually("a sample", || kafka.log(&recording.topic, 0).end >= goal - count + sample);
        }
    };
    wait_for_samples(20);
    let produced = moment();
    kafka.fill(&topic, &[1]);
    let idle_until = first.sampled(&idle, 2);
    wait_for_samples(130);
    drop(first);

    let (asked, second) = (now_ms(), recording.replica(&kafka.brokers));
    let [stuck, idle] = [stuck, idle].map(|group| second.lag(&group, "stall_after=5s").ok());
    assert_eq!(
        [&stuck, &idle].map(|lag| fields(lag, ["status", "cause"])),
        [(); 2].map(|()| json!(["stalled", "no_members"]))
    );
    assert!(stuck["stalled_for_ms"].as_i64() >= Some(asked - stuck_since), "{stuck}");
    let waited = idle["stalled_for_ms"].as_i64().unwrap();
    assert!((asked - idle_until..=now_ms() - produced + 1000).contains(&waited), "{idle}");
}

#[test]
fn somebody_elses_topic_is_left_as_it_is_and_the_failure_shows() {
    let kafka = support::fixtures();
    let foreign = kafka.topic_with(2, &[("retention.ms", "3600000")]);
    kafka.fill(&foreign, &[0, 3]);
    let recording = Recording { topic: foreign.clone(), every: "100ms" };
    let service = recording.replica(&kafka.brokers);
    service.logged(|line| line["error"].as_str().is_some_and(|error| error.contains("--history-topic")));
    assert_eq!(samples(&service.get("/metrics"))[r#"kafspan_recorder_up{cluster="default"}"#], 0.0);
    assert_eq!([0, 1].map(|partition| kafka.log(&foreign, partition).end), [0, 3]);
    assert!(
        kafka.tool(jars::CONFIGS, &["--describe", "--topic", &foreign]).contains("retention.ms=3600000 ")
    );

    let state = unique("state");
    for (flags, cause) in [
        (&["--history", "1d", "--history-topic", &state, "--state-topic", &state][..], "state topic too"),
        (&["--history", "1d", "--history-every", "1ms"], "from `100ms` to `1h`"),
        (&["--history", "0s"], "more than 0"),
    ] {
        assert!(Service::builder().args(flags).refusal().contains(cause));
    }
}
