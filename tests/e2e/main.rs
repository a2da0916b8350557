//! Tests that need more than one healthy broker, or programs beside Java. Run with `cargo xtask e2e`.

#[path = "../support/mod.rs"]
mod support;

mod at_least_once;
mod chaos;
mod demo;
mod groups;
mod java_patterns;
mod nginx;
mod outages;
mod reading_docs;
mod resources;
mod undisturbed;
