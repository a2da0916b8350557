//! One file for each suite.

pub mod consume;
mod groups;
mod options;
mod past;
mod read;
mod recorder;
mod records;
mod routes;
mod secure;
mod shapes;
mod soak;
mod startup;

use crate::Bench;

pub struct Suite {
    pub name: &'static str,
    /// Whether it runs when no suite is named.
    pub by_default: bool,
    pub run: fn(&Bench),
}

pub const SUITES: &[Suite] = &[
    Suite { name: "read", by_default: true, run: read::run },
    Suite { name: "secure", by_default: true, run: secure::run },
    Suite { name: "lag", by_default: true, run: groups::lag },
    Suite { name: "reset", by_default: true, run: groups::reset },
    Suite { name: "past", by_default: true, run: past::run },
    Suite { name: "recorder", by_default: true, run: recorder::run },
    Suite { name: "consume", by_default: true, run: consume::run },
    Suite { name: "search", by_default: true, run: records::search },
    Suite { name: "decode", by_default: true, run: records::decode },
    Suite { name: "shapes", by_default: false, run: shapes::run },
    Suite { name: "options", by_default: false, run: options::run },
    Suite { name: "routes", by_default: false, run: routes::run },
    Suite { name: "soak", by_default: false, run: soak::run },
    Suite { name: "startup", by_default: false, run: startup::run },
];
