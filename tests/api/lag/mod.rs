//! `/v1/groups`, a group's lag, the gates and `/metrics`.

mod causes;
mod gates;
mod list;
mod metrics;
mod opaque_assignments;
mod rows;

use regex::Regex;
use serde_json::json;

use crate::support::{self, docs};

#[test]
fn the_page_on_lag_is_true() {
    let examples = docs::run("docs/lag.md");
    assert!(examples.output_of("billing/lag?max_lag").contains("lag_exceeded"));
    assert!(examples.output_of("/metrics").contains(r#"consumergroup="billing",topic="orders"} 30"#));
}

#[test]
fn the_calls_and_paths_for_keda_and_argo_rollouts_give_their_values() {
    let (kafka, service) = support::start();
    let group = kafka.group(&kafka.filled_topic(&[9]), &[(0, 2)]);
    let call =
        Regex::new(r#"url: "?http://kafspan[^/]*(/[^"\s]+)"?\s+(?:valueLocation: |jsonPath: "\{\$\.)(\w+)"#)
            .unwrap();
    let value = |(_, [path, field]): (_, [&str; 2])| {
        service.get(&path.replace("billing", &group).replace("{{args.group}}", &group)).ok()[field].clone()
    };
    let values: Vec<_> = call
        .captures_iter(include_str!("../../../docs/autoscaling.md"))
        .map(|it| value(it.extract()))
        .collect();
    assert!(
        values[0] == 7 && values[1].is_u64() && values[2..] == [json!(false), json!("unknown")],
        "{values:?}"
    );
}
