//! A group's past: `committed:TIME`, the recorder, `/history` and `/resets`.

mod history;
mod reads;
mod recorder;
mod replays;
mod resets;

use crate::support::fixtures::moment;
use crate::support::{Fixtures, docs};

/// Commits each list of offsets in turn, for partitions 0, 1 and so on. Returns a moment after each.
fn commit_in_turn<const N: usize>(
    kafka: &Fixtures,
    group: &str,
    topic: &str,
    steps: [&[i64]; N],
) -> [i64; N] {
    steps.map(|offsets| {
        kafka.commit(group, topic, &Vec::from_iter((0..).zip(offsets.iter().copied())));
        moment()
    })
}

#[test]
fn the_manual_works() {
    let examples = docs::run_with("docs/past.md", |_, service| service.args(["--history", "1d"]));
    assert_eq!(
        examples.output_of("from=committed:$deployed").trim(),
        "o-19 o-20 o-21 o-22 o-23 o-24 o-25 o-26"
    );
    assert!(examples.output_of("not_replayed").contains(r#""not_replayed": 12"#));
    assert!(examples.output_of("/history").contains(r#""jumps":[{"#));
    assert!(examples.output_of("/resets").contains(r#""executed":true"#));
}
