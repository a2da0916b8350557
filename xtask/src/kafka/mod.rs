//! A throwaway Apache Kafka on free loopback ports.

mod builder;
pub mod jars;
mod node;
pub mod wire;

use anyhow::Result;

pub use self::builder::Builder;
pub use self::node::Node;
use crate::process::Scratch;

/// Tells the `api` and `e2e` suites where their shared broker is.
pub const BROKERS_VARIABLE: &str = "TEST_KAFKA_BROKERS";

/// A running cluster. Dropping it kills the nodes and removes their data.
pub struct Kafka {
    nodes: Vec<Node>,
    _scratch: Scratch,
}

impl Kafka {
    /// One node with the default settings.
    pub fn start() -> Result<Self> {
        Self::builder().start()
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The plaintext addresses of all nodes, as `bootstrap.servers` takes them.
    pub fn brokers(&self) -> String {
        self.listener("PLAINTEXT")
    }

    /// The same for a listener that was added with [`Builder::listener`].
    pub fn listener(&self, name: &str) -> String {
        let listeners = self.nodes.iter().flat_map(|node| &node.listeners);
        let named = listeners.filter(|(known, _)| known == name).map(|(_, address)| address.to_string());
        named.collect::<Vec<_>>().join(",")
    }

    /// The node with this broker id, counted from 1.
    pub fn node(&mut self, id: i32) -> &mut Node {
        &mut self.nodes[id as usize - 1]
    }

    /// Runs one of Kafka's own tools, such as [`jars::CONSUMER_GROUPS`], and returns what it prints.
    pub fn tool(&self, class: &str, arguments: &[&str]) -> Result<String> {
        jars::tool(&self.brokers(), class, arguments)
    }
}
