//! `kafspan check`: the settings as they were understood, and whether they connect.

mod diagnosis;

use futures_util::future::join_all;

use self::diagnosis::{diagnose, reach};
use crate::auth::{Credential, Issuer, OidcSettings};
use crate::config::{ClusterSettings, Settings, Sources};
use crate::domain::error::{Code, Result};
use crate::kafka::Cluster;
use crate::registry::{Registry, RegistryConfig};
use crate::telemetry::logs;

/// What was found, or why it failed and how to mend that.
type Outcome = Result<String, String>;

pub fn run(sources: &Sources) -> Result<()> {
    let settings = Settings::new(sources)?;
    if settings.log_level >= tracing::Level::DEBUG {
        logs::init(settings.log_level);
    }
    for (name, value) in sources.shown()? {
        println!("{name} = {value}");
    }
    print_tables(&settings);

    println!();
    for warning in &settings.warnings {
        println!("warning: {warning}");
    }
    let runtime =
        tokio::runtime::Runtime::new().map_err(|error| Code::Internal.because(error.to_string()))?;
    let mut outcomes =
        runtime.block_on(join_all(settings.clusters.iter().map(|cluster| async {
            (format!("cluster {}", cluster.name), connect(cluster, &settings).await)
        })));
    for cluster in &settings.clusters {
        let _for_its_tokens = runtime.enter();
        let ask = |registry| (format!("registry of {}", cluster.name), ask_registry(registry, &settings));
        outcomes.extend(cluster.registry.as_ref().map(ask));
    }
    // A name look-up that hangs is not waited for.
    runtime.shutdown_background();
    outcomes.extend(settings.access.oidc.as_ref().map(|oidc| ("issuer".to_owned(), ask_issuer(oidc))));
    for (subject, outcome) in &outcomes {
        match outcome {
            Ok(found) => println!("ok: {subject}: {found}"),
            Err(cause) => println!("FAILED: {subject}: {cause}"),
        }
    }
    match outcomes.iter().filter(|(_, outcome)| outcome.is_err()).count() {
        0 => Ok(()),
        failed => {
            Err(Code::KafkaUnavailable.because(format!("{failed} of {} connections failed.", outcomes.len())))
        }
    }
}

fn print_tables(settings: &Settings) {
    for cluster in &settings.clusters {
        println!("\ncluster {}", cluster.name);
        for (name, value) in &cluster.shown {
            println!("  {name} = {value}");
        }
        if let Some(registry) = &cluster.registry {
            let certificate = registry.identity.as_ref().map(|_| "with a certificate");
            let parts: Vec<_> =
                [&*registry.url].into_iter().chain(registry.auth.manner()).chain(certificate).collect();
            println!("  registry = {}", parts.join(", "));
        }
        for file in &cluster.schemas {
            println!(
                "  a schema file for the {}s of {}",
                file.side.name(),
                file.topics.as_slice().join(", ")
            );
        }
    }
    for caller in &settings.access.callers {
        println!("\ncaller {}", caller.name);
        if let Credential::Claims(claims) = &caller.credential {
            claims.iter().for_each(|(name, value)| println!("  claim {name} = {value}"));
        }
        let rights: Vec<_> = caller.grant.may.iter().map(|right| right.name()).collect();
        let [topics, groups] =
            [&caller.grant.topics, &caller.grant.groups].map(|it| it.as_slice().join(", "));
        println!("  may = {}\n  topics = {topics}\n  groups = {groups}", rights.join(", "));
    }
}

async fn connect(cluster: &ClusterSettings, settings: &Settings) -> Outcome {
    let kafka = Cluster::new(&cluster.name, cluster.client.clone(), settings.cluster_limits())
        .map_err(|error| error.detail)?;
    let Ok(brokers) = kafka.brokers().await else {
        return Err(diagnose(&cluster.client, kafka.connect_failure()).await);
    };
    let reached = join_all(brokers.iter().map(|broker| reach(&broker.address))).await;
    if let Some(cause) = reached.into_iter().find_map(Result::err) {
        return Err(format!("{} ({cause})", diagnosis::ADVERTISED));
    }
    let topics = kafka.topics().await.map_err(|error| error.detail)?;
    Ok(format!("{} brokers answer, and {} topics are visible.", brokers.len(), topics.len()))
}

fn ask_registry(config: &RegistryConfig, settings: &Settings) -> Outcome {
    Registry::check(config.clone(), settings.broker_timeout).map_err(|error| error.detail)?;
    Ok("it answers.".to_owned())
}

fn ask_issuer(oidc: &OidcSettings) -> Outcome {
    match Issuer::new(oidc).map_err(|error| error.detail)?.count_keys()? {
        0 => Err("It has no key for signatures. Check `oidc_issuer` and `oidc_jwks_url`.".to_owned()),
        keys => Ok(format!("it has {keys} keys.")),
    }
}
