//! Services that speak Kafka's protocol lack some of its requests and versions. Each costs only what needs it.

use serde_json::json;

use crate::support::{self, Api, Protocol, Proxy, Record, Service, Verdict, spans};

const OFFSET_FOR_LEADER_EPOCH: Api = Api(23);
const OFFSET_DELETE: Api = Api(47);
const CONSUMER_GROUP_DESCRIBE: Api = Api(69);

/// The broker seems to have each of these requests up to that version, or not at all.
fn limited_to(limits: &'static [(Api, Option<i16>)]) -> Proxy {
    let proxy = support::proxy();
    proxy.judge(|api, answer| {
        if api == Api::API_VERSIONS {
            // After the length, the id, the error and a count: a key, two versions and no tags for each request.
            let count = usize::from(answer[10]) - 1;
            for entry in answer[11..].chunks_mut(7).take(count) {
                match limits.iter().find(|(api, _)| entry[..2] == api.0.to_be_bytes()) {
                    Some((_, Some(highest))) => entry[4..6].copy_from_slice(&highest.to_be_bytes()),
                    Some((_, None)) => entry[0] = 0x7f,
                    None => {}
                }
            }
        }
        Verdict::Pass
    });
    proxy
}

#[test]
fn old_versions_without_topic_ids_epochs_or_batching_serve_reads_lag_and_resets() {
    let proxy = limited_to(&[
        (Api::METADATA, Some(5)),
        (Api::FETCH, Some(6)),
        (Api::LIST_OFFSETS, Some(2)),
        (Api::FIND_COORDINATOR, Some(1)),
        (Api::OFFSET_FETCH, Some(3)),
        (Api::OFFSET_COMMIT, Some(3)),
        (Api::LIST_GROUPS, Some(1)),
        (OFFSET_FOR_LEADER_EPOCH, None),
        (OFFSET_DELETE, None),
        (CONSUMER_GROUP_DESCRIBE, None),
    ]);
    let (kafka, service) = (support::fixtures(), Service::start(&proxy.brokers()));
    let topic = kafka.topic(1);
    kafka.produce(&topic, (0..9).map(|second| Record::new("x").at(1_700_000_000_000 + second * 1000)));
    kafka.trim(&topic, 0, 1);
    let (stopped, live) = (kafka.group(&topic, &[(0, 4)]), kafka.group(&topic, &[(0, 6)]));
    let _member = kafka.member(&live, &topic, Protocol::Classic);

    let page = service.read(&topic, &format!("reference_group={stopped}&limit=2&events=true"));
    assert_eq!(page.places(), spans(&[(1, 3)]));
    assert_eq!(service.get(page.summary()["resume"].as_str().unwrap()).places(), spans(&[(3, 4)]));
    assert_eq!(service.read(&topic, "from=1700000007&to=now").places(), spans(&[(7, 9)]));
    for (group, state, lag) in [(&stopped, "empty", 5), (&live, "stable", 3)] {
        let listed = service.listed(group, "");
        assert_eq!((&listed["state"], &listed["lag"]), (&json!(state), &json!(lag)), "{listed}");
        assert!(service.lag(group, "").ok()["time_lag_ms"].is_i64());
    }

    let reset = |offset| {
        service.reset(
            &stopped,
            &json!({"offsets": [{"topic": topic, "partition": 0, "offset": offset}], "execute": true}),
        )
    };
    reset(json!(2)).ok();
    let refusal = reset(json!(null));
    assert!(
        refusal.status >= 500 && refusal.text().contains("lacks the request OffsetDelete"),
        "{refusal:?}"
    );
    assert_eq!(kafka.commits(&stopped, &topic), [Some(2)]);
}

#[test]
fn a_broker_that_refuses_a_new_api_versions_is_asked_with_the_first() {
    let proxy = support::proxy();
    proxy.judge(|api, answer| {
        // Only a connection's first request has the id 0.
        if api == Api::API_VERSIONS && answer[4..8] == [0; 4] {
            // UNSUPPORTED_VERSION, and that it has versions 0 to 2.
            *answer = vec![0, 0, 0, 16, 0, 0, 0, 0, 0, 35, 0, 0, 0, 1, 0, 18, 0, 0, 0, 2];
        }
        Verdict::Pass
    });
    let topic = support::fixtures().filled_topic(&[3]);
    assert_eq!(Service::start(&proxy.brokers()).read(&topic, "").places(), spans(&[(0, 3)]));
}
