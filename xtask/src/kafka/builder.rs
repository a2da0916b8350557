//! Lays out and formats a cluster.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::node::Node;
use super::{Kafka, jars};
use crate::ports::free_address;
use crate::process::{self, Scratch};

const CLUSTER_ID: &str = "a2Fmc3Bhbi1zY3JhdGNoIQ";

pub struct Builder {
    nodes: usize,
    one_controller: bool,
    release: String,
    class_path: Vec<PathBuf>,
    listeners: Vec<(String, String)>,
    astray: Vec<String>,
    properties: String,
    system_properties: Vec<String>,
    format_arguments: Vec<String>,
    jvm: &'static [&'static str],
    data: Option<PathBuf>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            nodes: 1,
            one_controller: false,
            release: jars::version(),
            class_path: Vec::new(),
            listeners: vec![("PLAINTEXT".into(), "PLAINTEXT".into())],
            astray: Vec::new(),
            properties: String::new(),
            system_properties: Vec::new(),
            format_arguments: Vec::new(),
            jvm: jars::LIGHT_JVM,
            data: None,
        }
    }
}

impl Builder {
    /// With three or more, any one node may fail. With two, only the second.
    pub fn nodes(mut self, count: usize) -> Self {
        self.nodes = count;
        self
    }

    /// Makes the first node the only controller, so that all the others may fail at once.
    pub fn one_controller(mut self) -> Self {
        self.one_controller = true;
        self
    }

    /// Runs this release of Kafka, whichever is under test.
    pub fn release(mut self, version: &str) -> Self {
        self.release = version.into();
        self
    }

    /// Another jar, or folder of classes, for each node.
    pub fn class_path(mut self, entry: &Path) -> Self {
        self.class_path.push(entry.into());
        self
    }

    /// Another listener on a free port of each node. [`Kafka::listener`] gives its addresses.
    pub fn listener(mut self, name: &str, protocol: &str) -> Self {
        self.listeners.push((name.into(), protocol.into()));
        self
    }

    /// A plaintext listener that advertises a port where nothing listens.
    pub fn astray_listener(mut self, name: &str) -> Self {
        self.astray.push(name.into());
        self.listener(name, "PLAINTEXT")
    }

    /// A property of each node's JVM.
    pub fn system_property(mut self, name: &str, value: &str) -> Self {
        self.system_properties.push(format!("-D{name}={value}"));
        self
    }

    /// Lines for each node's `server.properties`. They override the defaults. `{id}` is the node's.
    pub fn properties(mut self, lines: &str) -> Self {
        self.properties += &format!("{lines}\n");
        self
    }

    /// More arguments for `kafka-storage format`, such as `--add-scram`.
    pub fn format_arguments(mut self, arguments: &[&str]) -> Self {
        self.format_arguments.extend(arguments.iter().map(|&argument| argument.into()));
        self
    }

    /// Runs the JVM for throughput, and not for a quick start.
    pub fn for_speed(mut self) -> Self {
        self.jvm = &["-Xms1g", "-Xmx1g"];
        self
    }

    /// Keeps the logs in this folder, where a later cluster of the same size finds them.
    pub fn data(mut self, folder: &Path) -> Self {
        self.data = Some(folder.into());
        self
    }

    /// Returns once every node serves requests and knows the others.
    pub fn start(self) -> Result<Kafka> {
        let scratch = Scratch::new()?;
        let class_path = [&[jars::of(&self.release)?][..], &self.class_path].concat();
        let controllers = if self.nodes < 3 || self.one_controller { 1 } else { 3 };
        let voters: Vec<_> = (0..controllers).map(|_| free_address()).collect();
        let mut nodes = Vec::new();
        for id in 1..=self.nodes {
            let listeners: Vec<_> =
                self.listeners.iter().map(|(name, _)| (name.clone(), free_address())).collect();
            let data = self.data.as_deref().unwrap_or(scratch.path()).join(format!("data-{id}"));
            let config = scratch.path().join(format!("{id}.properties"));
            fs::write(&config, self.server_properties(id, &voters, &listeners, &data))?;
            if !data.join("meta.properties").exists() {
                let mut format = jars::java_on(&class_path, jars::LIGHT_JVM, "kafka.tools.StorageTool")?;
                format.args(["format", "--cluster-id", CLUSTER_ID, "--config"]).arg(&config);
                process::output(format.args(&self.format_arguments))?;
            }
            let jvm = self.jvm.iter().map(|&option| option.into()).chain(self.system_properties.clone());
            nodes.push(Node::new(config, listeners, jvm.collect(), class_path.clone()));
        }
        nodes.iter_mut().try_for_each(Node::launch)?;
        let addresses: Vec<_> = nodes.iter().map(Node::address).collect();
        nodes.iter_mut().try_for_each(|node| node.wait_until_it_lists(&addresses))?;
        Ok(Kafka { nodes, _scratch: scratch })
    }

    fn server_properties(
        &self,
        id: usize,
        voters: &[SocketAddr],
        listeners: &[(String, SocketAddr)],
        data: &Path,
    ) -> String {
        fn list(items: impl Iterator<Item = String>) -> String {
            items.collect::<Vec<_>>().join(",")
        }
        let bound = list(listeners.iter().map(|(name, address)| format!("{name}://{address}")));
        let advertised = list(listeners.iter().map(|(name, address)| {
            format!("{name}://{}", if self.astray.contains(name) { free_address() } else { *address })
        }));
        let protocols = list(self.listeners.iter().map(|(name, protocol)| format!("{name}:{protocol}")));
        let quorum = list(voters.iter().zip(1..).map(|(address, id)| format!("{id}@{address}")));
        let (roles, controller) = match voters.get(id - 1) {
            Some(address) => ("broker,controller", format!(",CONTROLLER://{address}")),
            None => ("broker", String::new()),
        };
        format!(
            "{defaults}
node.id={id}
process.roles={roles}
controller.quorum.voters={quorum}
listeners={bound}{controller}
advertised.listeners={advertised}
listener.security.protocol.map=CONTROLLER:PLAINTEXT,{protocols}
log.dirs={data}
offsets.topic.replication.factor={replicas}
transaction.state.log.replication.factor={replicas}
{overrides}",
            defaults = include_str!("server.properties"),
            data = data.display(),
            replicas = self.nodes.min(3),
            overrides = self.properties.replace("{id}", &id.to_string()),
        )
    }
}
