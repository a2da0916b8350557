//! Calls about groups, and ways to look at their answers.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Answer, Service};

impl Service {
    pub fn lag(&self, group: &str, options: &str) -> Answer {
        self.get(&format!("/v1/groups/{group}/lag?{options}"))
    }

    pub fn reset(&self, group: &str, body: &Value) -> Answer {
        self.post(&format!("/v1/groups/{group}/reset"), body)
    }

    pub fn reset_csv(&self, group: &str, options: &str, csv: impl Into<Vec<u8>>) -> Answer {
        let request = self.request("POST", &format!("/v1/groups/{group}/reset?{options}"));
        request.header("content-type", "text/csv").body(csv).send()
    }

    /// The group's entry in the list of groups.
    #[track_caller]
    pub fn listed(&self, group: &str, options: &str) -> Value {
        let list = self.get(&format!("/v1/groups?{options}")).ok();
        let entry = list["groups"].as_array().unwrap().iter().find(|entry| entry["group"] == group);
        entry.unwrap_or_else(|| panic!("{group} is not in {list}")).clone()
    }
}

/// One field of every row under `partitions`, as a JSON array.
#[track_caller]
pub fn column(answer: &Value, field: &str) -> Value {
    let rows = answer["partitions"].as_array().unwrap_or_else(|| panic!("no partitions in {answer}"));
    rows.iter().map(|row| row.get(field).unwrap_or_else(|| panic!("no {field} in {row}")).clone()).collect()
}

/// Some fields of an object, as a JSON array.
#[track_caller]
pub fn fields<const N: usize>(object: &Value, names: [&str; N]) -> Value {
    names.map(|name| object.get(name).unwrap_or_else(|| panic!("no {name} in {object}")).clone()).into()
}

/// The samples of a page of metrics, each under its name and labels as they are written.
#[track_caller]
pub fn samples(answer: &Answer) -> BTreeMap<String, f64> {
    assert_eq!(answer.status, 200, "{answer:?}");
    let lines = answer.text().lines().filter(|line| !line.starts_with('#'));
    lines
        .map(|line| line.rsplit_once(' ').unwrap())
        .map(|(name, value)| (name.into(), value.parse().unwrap()))
        .collect()
}

/// The key in [`samples`] of a group's metric on one partition.
pub fn series(name: &str, group: &str, topic: &str, partition: i32) -> String {
    format!(r#"{name}{{consumergroup="{group}",partition="{partition}",topic="{topic}"}}"#)
}
