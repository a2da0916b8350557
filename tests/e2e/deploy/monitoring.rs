//! The chart's alert rules and Grafana dashboard, under promtool.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::{Value, json};
use xtask::fetched;
use xtask::process::{self, Scratch};

use super::render;
use crate::support::past::Recording;
use crate::support::{self, Protocol, Service};

const GRAFANA: &str = include_str!("../../../helm/files/grafana.json");
const SCRAPED: &str = r#"namespace="test",job="kafspan""#;

/// The `spec` of the rendered PrometheusRule, which is a rules file.
fn rules() -> String {
    let rendered = render("everything", &["--show-only=templates/prometheusrule.yaml"]).unwrap();
    rendered.split_once("\nspec:\n").unwrap().1.to_owned()
}

fn promtool_test(tests: &str) {
    let folder = Scratch::new().unwrap();
    fs::write(folder.path().join("rules.yaml"), rules()).unwrap();
    fs::write(folder.path().join("tests.yaml"), tests).unwrap();
    for arguments in [["check", "rules", "rules.yaml"], ["test", "rules", "tests.yaml"]] {
        let printed =
            process::output(fetched::promtool().unwrap().args(arguments).current_dir(folder.path()));
        assert!(printed.unwrap().contains("SUCCESS"));
    }
}

/// Each panel's title and query, with every variable at "All".
fn panels() -> Vec<(String, String)> {
    let dashboard: Value = serde_json::from_str(GRAFANA).unwrap();
    let variable = Regex::new(r"\$[a-z]+").unwrap();
    let query = |panel: &Value| {
        let written = panel["targets"][0]["expr"].as_str().unwrap().replace("$__rate_interval", "5m");
        (panel["title"].as_str().unwrap().to_owned(), variable.replace_all(&written, ".*").into_owned())
    };
    dashboard["panels"].as_array().unwrap().iter().map(query).collect()
}

#[test]
fn each_alert_fires_when_it_should_and_only_then() {
    let tests = include_str!("alerts.yaml");
    for (_, [alert]) in Regex::new(r"- alert: (\w+)").unwrap().captures_iter(&rules()).map(|it| it.extract())
    {
        assert!(tests.contains(&format!("alertname: {alert}\n")), "{alert} has no test");
    }
    promtool_test(tests);
}

#[test]
fn every_query_names_series_that_the_service_has_and_a_second_replica_doubles_no_lag() {
    let kafka = support::fixtures();
    let topic = kafka.topic_with(2, &[("retention.ms", "86400000")]);
    let flags = ["--stall-after", "1ms", "--metrics-include-topics", &topic];
    let service =
        Service::builder().brokers(&kafka.brokers).args(flags).args(Recording::every("1h").flags()).start();
    kafka.fill(&topic, &[10, 10]);
    let group = kafka.group(&topic, &[(0, 1), (1, 8)]);
    kafka.trim(&topic, 0, 4);
    let _member = kafka.member(&group, &topic, Protocol::Classic);
    service.read(&topic, "").records();
    service.get("/v1/jobs/none").problem(404, "job_not_found");
    service.lag(&group, "").ok();
    let page = service.get("/metrics");
    let is_ours = |line: &&str| match line.contains("topic=") {
        true => line.contains(&topic),
        false => !line.starts_with('#') && (!line.contains("consumergroup=") || line.contains(&group)),
    };
    let samples: Vec<_> =
        page.text().lines().filter(is_ours).map(|line| line.rsplit_once(' ').unwrap()).collect();

    let name = Regex::new(r"\bkaf(ka|span)_\w+").unwrap();
    let names = |text: &str| name.find_iter(text).map(|it| it.as_str().to_owned()).collect::<BTreeSet<_>>();
    let served: BTreeSet<_> = samples.iter().flat_map(|(series, _)| names(series)).collect();
    let mut asked = names(&(rules() + GRAFANA));
    // It takes a broker with ACLs, and the test of those has it.
    asked.remove("kafspan_retention_unknown");
    assert!(asked.len() > 8 && asked.is_subset(&served), "{:?}", asked.difference(&served));

    // The same page, as Prometheus would store it from two pods.
    let scraped = |pod, (series, value): &(&str, &str)| {
        let (name, labels) = series.split_once('{').unwrap_or((series, "}"));
        json!({"series": format!(r#"{name}{{{SCRAPED},pod="{pod}",{labels}"#), "values": format!("{value}+0x10")})
    };
    let input: Vec<_> =
        samples.iter().flat_map(|sample| ["a", "b"].map(|pod| scraped(pod, sample))).collect();
    let check = |(title, query): (String, String)| {
        let (expr, value) = match title.as_str() {
            "Lag" | "Lag by group" => (format!("sum({query})"), 9 + 2),
            "Backlog" => (format!("sum({query})"), 6 + 2),
            "Why records wait" => (format!("sum({query})"), 2),
            "Expired unread" => (query, 3),
            "Members" => (format!("sum({query})"), 1),
            "Replicas that reach Kafka" => (query, 2),
            _ => (format!("group({query})"), 1),
        };
        json!({"expr": expr, "eval_time": "10m", "exp_samples": [{"labels": "{}", "value": value}]})
    };
    let checks: Vec<_> = panels().into_iter().map(check).collect();
    promtool_test(
        &json!({"tests": [{"interval": "1m", "input_series": input, "promql_expr_test": checks}]})
            .to_string(),
    );
}
