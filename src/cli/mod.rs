//! The command line.

mod check;
mod health;
mod keys;
mod remote;
mod serve;
mod smoke;

use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, Args, FromArgMatches, Parser, Subcommand};

use crate::config::Sources;
use crate::domain::error::Result;

/// Streams exactly what a Kafka consumer group has consumed, reports its lag and resets it, over HTTP
#[derive(Parser)]
#[command(name = "kafspan", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the API
    #[command(args = Sources::arguments(), after_help = SOURCES)]
    Serve(Flags),
    /// Print the settings without their secrets, connect, and explain a failure
    #[command(args = Sources::arguments(), after_help = SOURCES)]
    Check(Flags),
    /// Make a key for `enc:` values
    Keygen(keys::Keygen),
    /// Turn the secret on standard input into an `enc:` value
    #[command(args = Sources::key_arguments())]
    Encrypt(Flags),
    /// Check a running service without changing anything, and exit with 0 or 1
    Smoke(smoke::Smoke),
    /// Exit with 0 if the service on this machine is alive, and else with 1
    Health(health::Health),
}

const SOURCES: &str = "Every flag is also a variable (KAFSPAN_MAX_READS) and a key of the --config file \
    (max_reads). The flag wins, then the variable. Any value may be enc:…, ${env:NAME} or ${file:PATH}.";

pub fn run() -> ExitCode {
    // First of all. Set up by librdkafka, OpenSSL would free itself at exit, under threads that still use it.
    openssl::init();
    let outcome = match Cli::try_parse().unwrap_or_else(|error| without_stray_word(error).exit()).command {
        Command::Serve(flags) => flags.sources().and_then(|sources| serve::run(&sources)),
        Command::Check(flags) => flags.sources().and_then(|sources| check::run(&sources)),
        Command::Smoke(smoke) => smoke.run(),
        Command::Health(health) => health.run(),
        Command::Keygen(keygen) => keygen.run(),
        Command::Encrypt(flags) => flags.sources().and_then(|sources| keys::encrypt(&sources)),
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("kafspan: {error}");
        ExitCode::FAILURE
    })
}

/// A word that belongs to no flag may be half of a secret that lacked its quotes.
fn without_stray_word(error: clap::Error) -> clap::Error {
    let is_flag = error.get(ContextKind::InvalidArg).is_some_and(|word| word.to_string().starts_with('-'));
    if error.kind() != ErrorKind::UnknownArgument || is_flag {
        return error;
    }
    let message =
        "a word belongs to no flag. Quote values that hold spaces, and write properties as -X name=value\n";
    clap::Error::raw(ErrorKind::UnknownArgument, message)
}

/// Flags that `config` declares and reads.
struct Flags(ArgMatches);

impl Flags {
    fn sources(&self) -> Result<Sources> {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Sources::read(&self.0, variables.collect())
    }
}

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0 = matches.clone();
        Ok(())
    }
}

impl Args for Flags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}
