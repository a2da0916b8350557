//! Every setting, declared once. A key `max_reads` is also `--max-reads` and `KAFSPAN_MAX_READS`.

use clap::{Arg, ArgAction};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Switch,
    /// One value, with the word that stands for it in `--help`.
    One(&'static str),
    /// One value that is never shown.
    Secret,
    /// A repeated flag, an array, or text with commas.
    List(&'static str),
    /// Repeated `name=value`, or a table.
    Pairs,
}

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub default: Option<&'static str>,
    help: &'static str,
}

pub const VARIABLE_PREFIX: &str = "KAFSPAN_";

impl Key {
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    pub fn variable(&self) -> String {
        format!("{VARIABLE_PREFIX}{}", self.name.to_uppercase())
    }

    pub fn argument(&self) -> Arg {
        let default = self.default.map(|default| format!(" [default: {default}]")).unwrap_or_default();
        let help = format!("{}{default}", self.help.trim());
        let argument = Arg::new(self.name).long(self.flag()).help(help);
        match self.shape {
            Shape::Switch => {
                argument.num_args(0..=1).require_equals(true).default_missing_value("true").value_name("BOOL")
            }
            Shape::One(word) => argument.value_name(word),
            Shape::Secret => argument.value_name("SECRET").allow_hyphen_values(true),
            Shape::List(word) => argument.value_name(word).action(ArgAction::Append),
            Shape::Pairs => argument.short('X').value_name("KEY=VALUE").action(ArgAction::Append),
        }
    }
}

macro_rules! keys {
    ($group:ident: $(#[doc = $help:literal] $key:ident $name:literal $shape:expr $(, $default:literal)?;)+) => {
        $(pub const $key: &Key = &Key {
            name: $name,
            shape: { use Shape::*; $shape },
            default: [$(Some($default),)? None][0],
            help: $help,
        };)+
        pub const $group: &[&Key] = &[$($key),+];
    };
}

keys! { OF_CLUSTER:
    /// Brokers to start from
    BROKERS "brokers" List("HOST:PORT"), "localhost:9092";
    /// A Kafka client property; may be repeated
    KAFKA "kafka" Pairs;
    /// A properties file, librdkafka's or Java's
    KAFKA_CONFIG "kafka_config" One("FILE");
    /// The schema registry; commas between several nodes of it
    REGISTRY "registry" One("URL");
    /// The user for the registry's basic authentication
    REGISTRY_USERNAME "registry_username" Secret;
    /// That user's password
    REGISTRY_PASSWORD "registry_password" Secret;
    /// A bearer token for the registry
    REGISTRY_TOKEN "registry_token" Secret;
    /// PEM authorities to trust for the registry, in place of the system's
    REGISTRY_CA "registry_ca" One("FILE");
}

keys! { OF_SERVICE:
    /// A TOML file of settings, clusters and callers
    CONFIG "config" One("FILE");
    /// The key that opens `enc:` values
    KEY_FILE "key_file" One("FILE");
    /// Where to serve HTTP; port 0 picks a free one
    LISTEN "listen" One("ADDRESS"), "127.0.0.1:8080";
    /// Serve HTTPS with this PEM certificate chain
    TLS_CERT "tls_cert" One("FILE");
    /// The PEM private key of that certificate
    TLS_KEY "tls_key" One("FILE");
    /// Refuse whatever would write a commit or join a group
    READ_ONLY "read_only" Switch;
    /// Listen beyond loopback although no callers are configured
    NO_AUTH "no_auth" Switch;
    /// A foreign dashboard that may call from a browser
    ALLOW_ORIGIN "allow_origin" List("URL");
    /// A name that requests may carry in `Host`, beside loopback's
    ALLOW_HOST "allow_host" List("NAME");
    /// Accept JWTs of this issuer as callers
    OIDC_ISSUER "oidc_issuer" One("URL");
    /// The audience that a JWT must name
    OIDC_AUDIENCE "oidc_audience" List("NAME");
    /// The algorithms that a JWT may be signed with
    OIDC_ALGORITHMS "oidc_algorithms" List("NAME"), "RS256";
    /// The issuer's keys, if not where its discovery document says
    OIDC_JWKS_URL "oidc_jwks_url" One("URL");
    /// PEM authorities to trust for the issuer, in place of the system's
    OIDC_CA "oidc_ca" One("FILE");
    /// The claim that names a caller in logs
    OIDC_NAME_CLAIM "oidc_name_claim" One("CLAIM"), "sub";
    /// How often the issuer's keys are fetched again
    OIDC_REFRESH "oidc_refresh" One("DURATION"), "5m";
    /// Keep jobs and resets in this compacted topic, shared by all replicas
    STATE_TOPIC "state_topic" One("NAME");
    /// Record all groups' commits and lag, and keep them for this long
    HISTORY "history" One("DURATION");
    /// The topic, in each cluster, that holds that history
    HISTORY_TOPIC "history_topic" One("NAME"), "_kafspan_history";
    /// The time between two samples of it
    HISTORY_EVERY "history_every" One("DURATION"), "10s";
    /// Bounded streams at once
    MAX_READS "max_reads" One("COUNT"), "16";
    /// Followers and group members at once
    MAX_FOLLOWS "max_follows" One("COUNT"), "64";
    /// The largest record that a stream takes, unpacked
    MAX_RECORD_MIB "max_record_mib" One("MIB"), "32";
    /// The longest wait for a look-up, or for a read to advance
    BROKER_TIMEOUT "broker_timeout" One("DURATION"), "30s";
    /// The longest wait for a caller that has stopped reading
    CLIENT_TIMEOUT "client_timeout" One("DURATION"), "5m";
    /// After SIGTERM, how long to stay unready before the listener closes
    SHUTDOWN_DELAY "shutdown_delay" One("DURATION"), "0s";
    /// Then, how long streams get to finish
    DRAIN_TIMEOUT "drain_timeout" One("DURATION"), "20s";
    /// How long a commit may stand while a record waits, in place of what each group's rhythm gives
    STALL_AFTER "stall_after" One("DURATION");
    /// Export metrics only of groups that match
    METRICS_INCLUDE_GROUPS "metrics_include_groups" One("REGEX");
    /// Export no metrics of groups that match
    METRICS_EXCLUDE_GROUPS "metrics_exclude_groups" One("REGEX");
    /// Export metrics only of topics that match
    METRICS_INCLUDE_TOPICS "metrics_include_topics" One("REGEX");
    /// Export no metrics of topics that match
    METRICS_EXCLUDE_TOPICS "metrics_exclude_topics" One("REGEX");
    /// Records that one sweep of all groups may fetch, for time lag
    METRICS_MAX_PROBES "metrics_max_probes" One("COUNT"), "500";
    /// error, warn, info, debug or trace
    LOG_LEVEL "log_level" One("LEVEL"), "info";
}

keys! { OF_CALLER:
    /// The caller's name in logs
    NAME "name" One("NAME");
    /// The bearer token
    TOKEN "token" Secret;
    /// In place of a token: the claims that a JWT must have
    CLAIMS "claims" Pairs;
    /// The rights
    MAY "may" List("RIGHT");
    /// The topics on which they hold
    TOPICS "topics" List("PATTERN"), "*";
    /// The groups on which they hold
    GROUPS "groups" List("PATTERN"), "*";
}

keys! { OF_SCHEMA:
    /// The topics whose payloads it decodes
    SCHEMA_TOPICS "topics" List("PATTERN");
    /// The file for their keys
    SCHEMA_KEY "key" One("FILE");
    /// The file for their values
    SCHEMA_VALUE "value" One("FILE");
    /// Which of its types a payload is
    SCHEMA_MESSAGE "message" One("NAME");
    /// Further files whose types it uses
    SCHEMA_IMPORTS "imports" List("FILE");
    /// The only cluster that it is for
    SCHEMA_CLUSTER "cluster" One("NAME");
}

/// The settings that are flags, variables and top-level keys.
pub fn top_level() -> Vec<&'static Key> {
    [OF_CLUSTER, OF_SERVICE].concat()
}
