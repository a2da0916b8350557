//! `/v1/groups`, a group's lag, the gates and `/metrics`.

mod gates;
mod list;
mod metrics;
mod opaque_assignments;
mod rows;

use crate::support::docs;

#[test]
fn the_page_on_lag_is_true() {
    let examples = docs::run("docs/lag.md");
    assert!(examples.output_of("billing/lag?max_lag").contains("lag_exceeded"));
    assert!(examples.output_of("/metrics").contains(r#"consumergroup="billing",topic="orders"} 30"#));
}
