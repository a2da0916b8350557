//! Apache Kafka's own jars, fetched by Maven once, and the programs in them.

use std::env;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::{install, process, workspace};

/// Picks the release of Kafka to run.
pub const VERSION_VARIABLE: &str = "TEST_KAFKA_VERSION";
const DEFAULT_VERSION: &str = "4.4.0";

pub const CONSUMER_GROUPS: &str = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand";
pub const SHARE_GROUPS: &str = "org.apache.kafka.tools.consumer.group.ShareGroupCommand";
pub const STREAMS_GROUPS: &str = "org.apache.kafka.tools.streams.StreamsGroupCommand";
pub const TRANSACTIONS: &str = "org.apache.kafka.tools.TransactionsCommand";
pub const CONSOLE_CONSUMER: &str = "org.apache.kafka.tools.consumer.ConsoleConsumer";
pub const ACLS: &str = "org.apache.kafka.tools.AclCommand";
pub const CONFIGS: &str = "org.apache.kafka.tools.ConfigCommand";
pub const LEADER_ELECTION: &str = "org.apache.kafka.tools.LeaderElectionCommand";
pub const REASSIGN_PARTITIONS: &str = "org.apache.kafka.tools.reassign.ReassignPartitionsCommand";
pub const TOPICS: &str = "org.apache.kafka.tools.TopicCommand";
pub const GET_OFFSETS: &str = "org.apache.kafka.tools.GetOffsetShell";

/// Starts fast and stays small, at some cost in throughput.
pub(super) const LIGHT_JVM: &[&str] =
    &["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"];

pub fn version() -> String {
    env::var(VERSION_VARIABLE).unwrap_or_else(|_| DEFAULT_VERSION.into())
}

/// Whether the release under test is older than this one.
pub fn is_before(major: u32, minor: u32) -> bool {
    version().split('.').map(|number| number.parse().unwrap_or(0)).lt([major, minor])
}

/// The command that runs a tool's main class, with these options for the JVM.
///
/// Tools are of the default release whatever the broker's, since their names and flags differ between releases.
pub fn java(options: &[&str], class: &str) -> Result<Command> {
    java_on(&[of(DEFAULT_VERSION)?], options, class)
}

/// The command that runs a class or source file with Kafka Streams, less RocksDB.
pub fn java_with_streams(class: &str) -> Result<Command> {
    java_on(&with_streams()?, LIGHT_JVM, class)
}

pub fn with_streams() -> Result<[PathBuf; 2]> {
    Ok([of(DEFAULT_VERSION)?, extra("kafka-streams", DEFAULT_VERSION, None)?])
}

/// On a class path of your own.
pub(super) fn java_on(class_path: &[PathBuf], options: &[&str], class: &str) -> Result<Command> {
    let mut command = Command::new("java");
    command.args(options).arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
    command.arg("-cp").arg(env::join_paths(class_path)?).arg(class);
    Ok(command)
}

/// Runs one of Kafka's command-line tools against `brokers`, and returns what it prints.
pub fn tool(brokers: &str, class: &str, arguments: &[&str]) -> Result<String> {
    process::output(java(LIGHT_JVM, class)?.args(["--bootstrap-server", brokers]).args(arguments))
}

/// All jars of a release, as one entry of a class path.
pub fn of(version: &str) -> Result<PathBuf> {
    Ok(fetch(version)?.join("*"))
}

/// The jar with the tests of one of Kafka's modules, such as `kafka-storage`.
pub fn tests_of(module: &str, version: &str) -> Result<PathBuf> {
    extra(module, version, Some("test"))
}

fn extra(module: &str, version: &str, classifier: Option<&str>) -> Result<PathBuf> {
    let folder = fetch(version)?.with_file_name("extras");
    let [in_name, in_coordinates] =
        ['-', ':'].map(|mark| classifier.map(|it| format!("{mark}{it}")).unwrap_or_default());
    let jar = folder.join(format!("{module}-{version}{in_name}.jar"));
    let lock = File::create(folder.with_file_name("lock"))?;
    lock.lock()?;
    if !jar.exists() {
        process::output(Command::new("mvn").current_dir(workspace::target_dir()).args([
            "--quiet",
            "--batch-mode",
            "dependency:copy",
            &format!("-Dartifact=org.apache.kafka:{module}:{version}:jar{in_coordinates}"),
            &format!("-DoutputDirectory={}", folder.display()),
        ]))?;
    }
    Ok(jar)
}

fn fetch(version: &str) -> Result<PathBuf> {
    let folder = workspace::cache(&format!("kafka-{version}"));
    let jars = folder.join("jars");
    fs::create_dir_all(&folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    if !jars.exists() {
        install::ensure_installed(install::KAFKA)?;
        eprintln!("Fetching Apache Kafka {version} with Maven");
        fs::write(folder.join("pom.xml"), include_str!("pom.xml"))?;
        process::output(
            Command::new("mvn")
                .current_dir(&folder)
                .args([
                    "--quiet",
                    "--batch-mode",
                    "dependency:copy-dependencies",
                    &format!("-Dkafka={version}"),
                ])
                // Kafka 3 brings a second logger, which would silence ours.
                .args([
                    "-DincludeScope=runtime",
                    "-DexcludeArtifactIds=slf4j-reload4j",
                    "-DoutputDirectory=partial",
                ]),
        )?;
        fs::rename(folder.join("partial"), &jars)?;
    }
    Ok(jars)
}
