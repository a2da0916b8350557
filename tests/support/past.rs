//! For tests of a group's past.

use serde_json::Value;

use super::fixtures::moment;
use super::{Answer, Api, Proxy, Service, Verdict, eventually, unique};

/// Epoch milliseconds, from a time in an answer.
#[track_caller]
pub fn millis(time: &Value) -> i64 {
    time.as_str()
        .unwrap_or_else(|| panic!("{time} is no time"))
        .parse::<jiff::Timestamp>()
        .unwrap()
        .as_millisecond()
}

/// In front of `brokers`, for a cluster that does not show `__consumer_offsets`, as some managed ones do not.
pub fn hiding_the_offsets_topic(brokers: &str) -> Proxy {
    let proxy = Proxy::start(brokers).unwrap();
    proxy.judge(|api, answer| {
        if let Some(at) = memchr::memmem::find(answer, b"__consumer_offsets").filter(|_| api == Api::METADATA)
        {
            answer[at] = b'x';
        }
        Verdict::Pass
    });
    proxy
}

/// Replicas that share a history topic of their own.
pub struct Recording {
    pub topic: String,
    pub every: &'static str,
}

impl Recording {
    pub fn every(every: &'static str) -> Self {
        Self { topic: unique("history"), every }
    }

    pub fn flags(&self) -> [&str; 6] {
        ["--history", "1d", "--history-topic", &self.topic, "--history-every", self.every]
    }

    pub fn replica(&self, brokers: &str) -> Service {
        Service::builder().brokers(brokers).args(self.flags()).start()
    }
}

impl Service {
    /// What `group` consumed of `topic` between two times.
    pub fn consumed(&self, group: &str, topic: &str, from: i64, to: i64) -> Answer {
        self.read(topic, &format!("reference_group={group}&from=committed:{from}&to=committed:{to}"))
    }

    pub fn history(&self, group: &str, options: &str) -> Answer {
        self.get(&format!("/v1/groups/{group}/history?{options}"))
    }

    /// Waits until the recorder's latest sample shows this lag, and returns a moment after that.
    pub fn sampled(&self, group: &str, lag: i64) -> i64 {
        eventually("a sample", || self.history(group, "from=-1s&step=1s").json()["points"][0]["lag"] == lag);
        moment()
    }
}
