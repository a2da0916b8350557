//! A job: one read with its frozen ranges, how far it got, and how to go on from there.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::error::Error;
use super::place::Note;
use super::position::{Position, PositionText, pairs_text};
use super::range::{Lost, Range};
use super::read_options::ReadOptions;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    #[default]
    Ready,
    Running,
    Complete,
    /// Stopped by `limit`, with more to read.
    Limited,
    Failed,
    Cancelled,
}

impl std::fmt::Display for JobState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(examples(json!({
    "id": "5f0c6a1e9b7d4c32a8e1f4b6d2c97a03", "name": null, "state": "ready", "created": "2026-03-01T14:05:00Z",
    "cluster": "default", "topic": "orders", "topic_id": "Qk3vXh0aRk2m1lYb6sJ8wA",
    "from_time": null, "to_time": null,
    "partitions": [{"partition": 0, "from": 0, "to": 10, "position": 0, "note": null}],
    "records": 0, "scanned": 0, "filter_errors": 0, "lost": [], "resume": null, "resume_body": null, "error": null
})))]
pub struct Job {
    pub id: String,
    pub name: Option<String>,
    pub state: JobState,
    pub created: String,
    pub cluster: String,
    /// For a group member, its topics, joined by commas.
    pub topic: Arc<str>,
    pub topic_id: Arc<str>,
    /// Only for a group member.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The instant that `from` named, if it was a time.
    pub from_time: Option<String>,
    pub to_time: Option<String>,
    pub partitions: Vec<Range>,
    /// Records that matched.
    pub records: u64,
    /// Records that were looked at.
    pub scanned: u64,
    /// Records on which the filter failed, or that a search dropped undecoded.
    pub filter_errors: u64,
    pub lost: Vec<Lost>,
    /// The relative URL that reads exactly what follows the last line sent.
    pub resume: Option<String>,
    /// The same as a body for `POST /v1/topics/{topic}/records`.
    #[schema(value_type = Option<Object>)]
    pub resume_body: Option<Map<String, Value>>,
    pub error: Option<Error>,
}

impl Job {
    /// Forgets an earlier stream of the job. What was already lost when it was planned stays listed.
    pub fn rewind(&mut self) {
        let planned = &self.partitions;
        self.lost.retain(|lost| {
            planned.iter().any(|range| {
                range.partition == lost.partition
                    && (lost.to <= range.from || range.note == Some(Note::Truncated))
            })
        });
        self.partitions.iter_mut().for_each(|range| range.position = range.from);
        (self.records, self.scanned, self.filter_errors) = (0, 0, 0);
        (self.resume, self.resume_body, self.error) = (None, None, None);
    }

    /// Sets `resume` and `resume_body` from the positions reached. They hold numbers only, so they need no job.
    pub fn offer_resume(&mut self, options: &ReadOptions) {
        let follows = options.follows();
        let mut open: Vec<_> =
            self.partitions.iter().filter(|range| follows || range.cursor().is_owed()).collect();
        // When nothing is left, an empty range says so.
        if open.is_empty() {
            open.extend(self.partitions.first());
        }
        let offsets = |offset: fn(&Range) -> Option<i64>| {
            let offsets = open.iter().filter_map(|range| Some((range.partition, offset(range)?)));
            PositionText(Position::Offsets(offsets.collect()).to_string())
        };
        let epochs = pairs_text(open.iter().filter_map(|range| Some((range.partition, range.leader_epoch?))));
        let rest = ReadOptions {
            topic: None,
            name: None,
            reference_group: options.bounding_group().filter(|_| follows).map(str::to_owned),
            from: Some(offsets(|range| Some(range.position))),
            to: (!follows).then(|| offsets(|range| range.to)),
            time_format: None,
            time_zone: None,
            if_uncommitted: None,
            // A trailed group may have lost its commits by now, which is no typo.
            if_end_uncommitted: (follows && options.bounding_group().is_some())
                .then(|| options.if_end_uncommitted.unwrap_or_default()),
            partitions: None,
            // After a failure the limit still counts what was sent; after a full page, it is the next page's.
            limit: options.limit.map(|limit| if self.records < limit { limit - self.records } else { limit }),
            partitioner: None,
            topic_id: Some(self.topic_id.to_string()),
            resumed: Some(true),
            leader_epochs: Some(epochs).filter(|epochs| !epochs.is_empty()),
            known_partitions: options.known_partitions.map(|known| {
                self.partitions.iter().map(|range| range.partition as u32 + 1).fold(known, u32::max)
            }),
            ..options.clone()
        };
        let body = rest.to_body();
        let mut query = form_urlencoded::Serializer::new(String::new());
        for (name, value) in &body {
            query.append_pair(name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        // These need no escape in a query, and a wide topic's URL is a third shorter without.
        let query = query.finish().replace("%3A", ":").replace("%2C", ",").replace("%3D", "=");
        self.resume = Some(format!("/v1/topics/{}/records?{query}", self.topic));
        self.resume_body = Some(body);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resume_holds_the_unfinished_partitions_and_what_is_left_of_the_limit() {
        let range = |partition, position| Range {
            partition,
            to: Some(10),
            position,
            leader_epoch: (partition == 1).then_some(3),
            ..Range::default()
        };
        let partitions = vec![range(0, 10), range(1, 4), range(2, 0)];
        let mut job =
            Job { topic: "orders".into(), topic_id: "id".into(), partitions, records: 14, ..Job::default() };
        let asked = r#"{"reference_group":"billing","from":"-15m","limit":20,"contains":"a&b"}"#;
        job.offer_resume(&serde_json::from_str(asked).unwrap());
        assert_eq!(
            job.resume.unwrap(),
            "/v1/topics/orders/records?contains=a%26b&from=offsets:1=4,2=0&leader_epochs=1=3&limit=6&resumed=true\
             &to=offsets:1=10,2=10&topic_id=id"
        );
    }
}
