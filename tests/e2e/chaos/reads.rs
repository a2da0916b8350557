//! A read, resumed as often as it takes, must be what the witness saw.

use std::ops::Range;
use std::sync::atomic::Ordering;

use fastrand::Rng;
use serde_json::Value;

use super::world::{BYSTANDER, BYSTANDERS_COMMITS, Call, FEED, LEDGER, PARTITIONS, World};
use crate::support::KAFKA_IS_AWAY;

pub const EXACT: &str = "read: exact";
pub const AWAY: &str = "read: Kafka is away";

/// One partition's share of a read.
#[derive(Debug)]
struct Share {
    range: Range<i64>,
    received: Vec<(i64, String)>,
}

impl Share {
    fn position(&self) -> i64 {
        self.received.last().map_or(self.range.start, |(offset, _)| offset + 1)
    }
}

enum Next {
    Done,
    Lost,
    Call(String),
}

struct Read<'a> {
    world: &'a World,
    topic: &'static str,
    /// Empty until the first plan has come.
    shares: Vec<Share>,
}

pub fn read(world: &World, random: &mut Rng) {
    let number = world.reads_begun.fetch_add(1, Ordering::SeqCst) + 1;
    let (topic, to_commit) = [(LEDGER, true), (LEDGER, false), (FEED, false)][random.usize(..3)];
    let bound = if to_commit { format!("&reference_group={BYSTANDER}") } else { String::new() };
    let limit = if random.u8(..4) == 0 { "&limit=500" } else { "" };
    let known_ends: Vec<_> = (0..PARTITIONS).map(|partition| world.witness.end(topic, partition)).collect();

    let mut read = Read { world, topic, shares: Vec::new() };
    let mut next =
        Next::Call(format!("/v1/topics/{topic}/records?events=true&from=latest-1000{bound}{limit}"));
    while let Next::Call(path) = next {
        if world.is_over() {
            return;
        }
        let hang_up_after = (random.u8(..5) == 0).then(|| random.usize(..1000));
        next = read.attempt(path, hang_up_after);
    }

    let whole = matches!(next, Next::Done);
    for (share, partition) in read.shares.iter().zip(0..) {
        if to_commit {
            assert_eq!(share.range.end, BYSTANDERS_COMMITS[partition as usize]);
        } else {
            assert!(
                share.range.end >= known_ends[partition as usize],
                "{topic} ends too early: {:?}",
                share.range
            );
        }
        let range = share.range.start..if whole { share.range.end } else { share.position() };
        let expected = world.witness.records(topic, partition, range.clone());
        assert!(share.received == expected, "{topic} {partition} {range:?}: got {:?}", share.received);
    }
    world.count(if whole { EXACT } else { "read: exact until data_lost" });
    world.latest_read_ended.fetch_max(number, Ordering::SeqCst);
}

impl Read<'_> {
    fn attempt(&mut self, path: String, hang_up_after: Option<usize>) -> Next {
        let mut call = self.world.call("GET", &path, None);
        let Some(mut stream) = call.stream.take() else { return Next::Call(path) };
        if stream.answer.status != 200 {
            let problem = stream.finish().json();
            if self.is_outage(&call, &problem) {
                return Next::Call(path);
            }
            if problem["code"] != "shutting_down" {
                return self.lost(&problem);
            }
            call.assert_restarted("shutting_down");
            return Next::Call(path);
        }
        for (count, line) in std::iter::from_fn(|| stream.line()).enumerate() {
            self.take(&line);
            if hang_up_after == Some(count) {
                self.world.count("read: hung up");
                return Next::Call(self.rest().unwrap_or(path));
            }
        }

        let answer = stream.finish();
        let ending = answer.lines().pop().unwrap_or_default();
        let resume = match (ending.get("summary"), ending.get("error")) {
            (Some(summary), _) if summary["complete"] == true => return Next::Done,
            (Some(summary), _) => &summary["resume"],
            (_, Some(error)) if answer.cut && self.is_outage(&call, error) => &error["resume"],
            (_, Some(error)) if answer.cut && error["code"] != "shutting_down" => return self.lost(error),
            (_, error) => {
                assert!(answer.cut, "a read without a summary looks whole: {answer:?}");
                call.assert_restarted(&format!("{answer:?}"));
                let Some(error) = error else {
                    self.world.count("read: cut");
                    return Next::Call(self.rest().unwrap_or(path));
                };
                &error["resume"]
            }
        };
        self.world.count("read: resumed");
        Next::Call(resume.as_str().unwrap().into())
    }

    fn take(&mut self, line: &Value) {
        let number = |row: &Value, field: &str| row[field].as_i64().unwrap();
        if let Some(partitions) = line["plan"]["partitions"].as_array().filter(|_| self.shares.is_empty()) {
            let share = |row| Share { range: number(row, "from")..number(row, "to"), received: Vec::new() };
            self.shares = partitions.iter().map(share).collect();
            assert_eq!(self.shares.len(), PARTITIONS as usize);
        } else if let Some(key) = line["key"].as_str() {
            self.world.records_read.fetch_add(1, Ordering::SeqCst);
            self.shares[number(line, "partition") as usize]
                .received
                .push((number(line, "offset"), key.into()));
        }
    }

    /// What a caller has to work out alone when its connection has broken.
    fn rest(&self) -> Option<String> {
        let offsets = |of: fn(&Share) -> i64| {
            let pairs =
                self.shares.iter().enumerate().map(|(partition, share)| format!("{partition}={}", of(share)));
            pairs.collect::<Vec<_>>().join(",")
        };
        let (from, to) = (offsets(Share::position), offsets(|share| share.range.end));
        let path =
            format!("/v1/topics/{}/records?events=true&from=offsets:{from}&to=offsets:{to}", self.topic);
        (!self.shares.is_empty()).then_some(path)
    }

    /// Whether the error says that Kafka is away.
    fn is_outage(&self, call: &Call, error: &Value) -> bool {
        let away = KAFKA_IS_AWAY.iter().any(|&code| error["code"] == code);
        if away {
            call.assert_outage(error);
            self.world.count(AWAY);
        }
        away
    }

    /// The only other failure that Kafka's faults excuse is a log trimmed past the read.
    fn lost(&self, error: &Value) -> Next {
        assert_eq!(error["code"], "data_lost", "a read of {} failed: {error}", self.topic);
        let overtaken = |(share, partition): (&Share, i32)| {
            share.position() < share.range.end.min(self.world.kafka.log(self.topic, partition).start)
        };
        assert!(
            self.topic == FEED && (self.shares.is_empty() || self.shares.iter().zip(0..).any(overtaken)),
            "{error}"
        );
        Next::Lost
    }
}
