//! `kafspan smoke`: checks a running service from outside, one line per check.

use std::time::Duration;

use serde_json::Value;

use super::remote::{Finding, Remote};
use crate::domain::error::{Code, Result};

#[derive(clap::Args)]
pub struct Smoke {
    /// The service's address
    #[arg(long, default_value = "http://127.0.0.1:8080")]
    url: String,
    /// Also read one record of this topic
    #[arg(long)]
    topic: Option<String>,
    /// Also ask for this group's lag
    #[arg(long)]
    group: Option<String>,
    /// The cluster that has them. Without it, every cluster's brokers are checked
    #[arg(long)]
    cluster: Option<String>,
    /// A caller's bearer token. Prefer the variable, which other users cannot see
    #[arg(long, env = "KAFSPAN_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    token: Option<String>,
    /// The longest wait for one check
    #[arg(long, value_name = "DURATION", default_value = "40s", value_parser = crate::domain::duration::parse_duration)]
    timeout: Duration,
}

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    /// Prints the line, and tells whether the check passed.
    fn add(&mut self, check: &str, finding: Finding) -> bool {
        let passed = finding.is_ok();
        self.failures += usize::from(!passed);
        let text = finding.unwrap_or_else(|cause| cause).replace(char::is_control, " ");
        println!("{:<4}  {check:<6}  {text}", if passed { "ok" } else { "FAIL" });
        passed
    }
}

impl Smoke {
    pub fn run(self) -> Result<()> {
        let token = self.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        let remote = Remote::new(&self.url, token.map(str::to_owned), self.timeout)?;
        let mut report = Report::default();
        self.check(&remote, &mut report);
        match report.failures {
            0 => Ok(()),
            failures => Err(Code::Internal.because(format!("{failures} of the checks failed."))),
        }
    }

    /// Stops early only where every later check would fail for the same cause.
    fn check(&self, remote: &Remote, report: &mut Report) {
        if !report.add("health", remote.text("/healthz", &[]).map(|_| "the service answers".into())) {
            return;
        }
        report.add("ready", remote.text("/readyz", &[]).map(|_| "it takes requests".into()));
        if !report.add("caller", caller(remote)) {
            return;
        }
        // Readiness lasts through an outage of Kafka, so each cluster is asked afresh.
        match self.clusters(remote) {
            Ok(clusters) => clusters.iter().for_each(|name| _ = report.add("kafka", topics(remote, name))),
            Err(cause) => _ = report.add("kafka", Err(cause)),
        }
        let cluster = Vec::from_iter(self.cluster.as_deref().map(|name| ("cluster", name)));
        if let Some(topic) = &self.topic {
            report.add("read", read(remote, &cluster, topic));
        }
        if let Some(group) = &self.group {
            report.add("lag", lag(remote, &cluster, group));
        }
    }

    fn clusters(&self, remote: &Remote) -> Finding<Vec<String>> {
        if let Some(name) = &self.cluster {
            return Ok(vec![name.clone()]);
        }
        let (clusters, _) = remote.list("/v1/clusters", &[], "clusters")?;
        Ok(clusters.iter().map(|cluster| text(&cluster["cluster"]).to_owned()).collect())
    }
}

fn caller(remote: &Remote) -> Finding {
    let (rights, me) = remote.list("/v1/me", &[], "may")?;
    let rights: Vec<_> = rights.iter().map(text).collect();
    Ok(format!("{} may: {}", text(&me["name"]), rights.join(", ")))
}

fn topics(remote: &Remote, cluster: &str) -> Finding {
    let listed = remote.list("/v1/topics", &[("cluster", cluster)], "topics");
    let (topics, _) = listed.map_err(|cause| format!("cluster {cluster}: {cause}"))?;
    Ok(format!("cluster {cluster} answers; topics: {}", topics.len()))
}

/// Only counts leave this function: a record has no place in a pipeline's log.
fn read(remote: &Remote, cluster: &[(&str, &str)], topic: &str) -> Finding {
    let query = [cluster, &[("limit", "1"), ("events", "true")]].concat();
    let body = remote.text(&format!("/v1/topics/{}/records", segment(topic)), &query)?;
    let last: Value = serde_json::from_str(body.lines().last().unwrap_or_default()).unwrap_or_default();
    match last["summary"]["records"].as_u64() {
        Some(0) => Ok(format!("{topic} is empty")),
        Some(_) => Ok(format!("read a record of {topic}")),
        None => Err(format!("the read of {topic} ended without its summary")),
    }
}

fn lag(remote: &Remote, cluster: &[(&str, &str)], group: &str) -> Finding {
    let (rows, total) = remote.list(&format!("/v1/groups/{}/lag", segment(group)), cluster, "partitions")?;
    if let Some(row) = rows.iter().find(|row| !row["error"].is_null()) {
        let cause = text(&row["error"]["detail"]);
        return Err(format!(
            "partition {} of {} cannot be asked: {cause}",
            row["partition"],
            text(&row["topic"])
        ));
    }
    Ok(format!("{group} has lag {}; partitions: {}", total["lag"], rows.len()))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn segment(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC).to_string()
}
