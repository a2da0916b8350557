//! Tests that need more than one healthy broker, or programs beside Java. Run with `cargo xtask e2e`.

#[path = "../support/mod.rs"]
mod support;

mod at_least_once;
mod chaos;
mod confluent;
mod damaged_offsets;
mod dashboard;
mod demo;
mod deploy;
mod differential;
mod elections;
mod groups;
mod huge_records;
mod java_patterns;
mod kinds;
mod long_outage;
mod nginx;
mod old_formats;
#[cfg(all(feature = "kerberos", feature = "msk-iam"))]
mod optional_logins;
mod outages;
mod past;
mod python_urllib;
mod quotas;
mod racks;
mod reading_docs;
mod resources;
mod stalls;
mod tiered_storage;
mod undisturbed;

fn is_root() -> bool {
    xtask::process::output(std::process::Command::new("id").arg("-u")).unwrap().trim() == "0"
}
mod memcheck;
mod schemathesis;
