//! Telling a stall from a slow rhythm, and among very many groups, with the default threshold.

use std::sync::atomic::{AtomicI64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::groups::samples;
use crate::support::{self, Fixtures, Kafka, Record, Service, wire};

#[test]
fn a_job_that_commits_seldom_is_steady_once_its_rhythm_has_been_seen() {
    const BETWEEN_COMMITS: Duration = Duration::from_secs(38);
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[1]);
    let (group, mut producer) = (kafka.group(&topic, &[(0, 0)]), kafka.producer(&[]));
    let (mut commits, mut last_commit, mut seen) = (0, Instant::now() - BETWEEN_COMMITS, Vec::new());
    while commits < 3 {
        let (_, offset) = producer.send(&topic, [Record::new("x")])[0];
        let status = service.lag(&group, "").ok()["status"].as_str().unwrap().to_owned();
        seen.push((commits, status));
        if last_commit.elapsed() >= BETWEEN_COMMITS {
            kafka.commit(&group, &topic, &[(0, offset)]);
            (commits, last_commit) = (commits + 1, Instant::now());
        }
        // The pace of the traffic.
        thread::sleep(Duration::from_millis(500));
    }
    seen.dedup();
    assert!(seen.contains(&(1, "stalled".into())), "{seen:?}");
    assert_eq!(seen.iter().filter(|(commits, _)| *commits == 2).collect::<Vec<_>>(), [&(2, "steady".into())]);
}

#[test]
fn among_ten_thousand_moving_groups_the_stuck_one_is_stalled_within_a_minute_and_no_other() {
    const GROUPS: usize = 10_000;
    const TOPICS: usize = 20;
    const END: i64 = 5000;
    let cluster =
        Kafka::builder().for_speed().properties("group.coordinator.append.linger.ms=0").start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    let topics = [(); TOPICS].map(|()| kafka.filled_topic(&[END as usize; 2]));
    kafka.commit("stuck", &topics[0], &[(0, END - 1), (1, END)]);
    let rounds = AtomicI64::new(0);
    // No two groups stand at the same place, and none where one has stood before, so no probe serves twice.
    let move_all = || {
        let round = rounds.fetch_add(1, Ordering::Relaxed);
        thread::scope(|scope| {
            for (first, topic) in topics.iter().enumerate() {
                let mut socket = wire::connect(&kafka.brokers);
                scope.spawn(move || {
                    for (group, place) in (first..GROUPS).step_by(TOPICS).zip(0..) {
                        let offset = place + round * (GROUPS / TOPICS) as i64;
                        wire::commit(
                            &mut socket,
                            &format!("moving-{group}"),
                            topic,
                            &[(0, offset), (1, offset)],
                            -1,
                        );
                    }
                });
            }
        });
    };
    move_all();

    let (service, began) = (Service::start(&kafka.brokers), Instant::now());
    let found_after = loop {
        let asked = began.elapsed();
        let page = samples(&service.get("/metrics"));
        let statuses: Vec<_> = page.keys().filter(|name| name.starts_with("kafspan_group_status")).collect();
        assert_eq!(statuses.len(), GROUPS + 1);
        let of_stuck = |status: &str| {
            format!(r#"kafspan_group_status{{consumergroup="stuck",kind="simple",status="{status}"}}"#)
        };
        let stalled: Vec<_> = statuses.into_iter().filter(|name| name.contains("stalled")).collect();
        if !stalled.is_empty() {
            assert_eq!(stalled, [&of_stuck("stalled")]);
            break asked;
        }
        assert!(page.contains_key(&of_stuck("unknown")) && page["kafspan_probes_skipped"] > 500.0);
        assert!(asked < Duration::from_secs(60), "no stall was found");
        move_all();
        // Prometheus's pace.
        thread::sleep((asked + Duration::from_secs(11)).saturating_sub(began.elapsed()));
    };
    assert!(found_after < Duration::from_secs(60), "{found_after:?}");
}
