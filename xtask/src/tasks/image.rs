//! `cargo xtask image`: builds the Dockerfile with buildah, and reads a topic through the image.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use pico_args::Arguments;
use serde_json::{Value, json};
use xtask::install::{self, Tool};
use xtask::kafka::{Kafka, jars};
use xtask::service::Server;
use xtask::{process, workspace};

const BUILDAH: Tool = Tool::plain("buildah", "buildah --version");
const MMDEBSTRAP: Tool = Tool::plain("mmdebstrap", "mmdebstrap --version");
const IMAGE: &str = "localhost/kafspan";
const BINARY: &str = "/usr/local/bin/kafspan";
const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";
const RECORDS: usize = 100;

pub fn run(mut arguments: Arguments) -> Result<()> {
    let pull = arguments.contains("--pull");
    super::no_more(arguments)?;
    install::ensure_installed([install::KAFKA, install::CLIENTS, &[BUILDAH]].into_iter().flatten())?;

    let mut build = buildah(&["build", "--format", "docker", "--tag", IMAGE]);
    if !pull {
        make_stand_ins()?;
        build.args(["--pull-never", "--build-arg=BUILD_IMAGE=localhost/build"]);
        build.arg("--build-arg=RUN_IMAGE=localhost/run");
    }
    process::run(build.arg(workspace::root()))?;

    check_settings()?;
    let container = text(&["from", "--pull-never", IMAGE])?;
    let outcome = check_a_read(&container);
    text(&["rm", &container])?;
    outcome
}

/// Needs no container engine, and keeps its images under `target/`.
fn buildah(arguments: &[&str]) -> Command {
    let store = workspace::cache("image");
    let mut command = Command::new("buildah");
    command.arg("--root").arg(store.join("root")).arg("--runroot").arg(store.join("run"));
    command.env("BUILDAH_ISOLATION", "chroot").args(["--storage-driver", "vfs"]).args(arguments);
    command
}

fn text(arguments: &[&str]) -> Result<String> {
    Ok(process::output(&mut buildah(arguments))?.trim().to_owned())
}

/// Base images from Debian's packages and the local Rust, so that no image registry is needed.
fn make_stand_ins() -> Result<()> {
    let sysroot = process::output(Command::new("rustc").args(["--print", "sysroot"]))?;
    let [bin, lib] = ["bin", "lib"].map(|folder| format!("{}/{folder}", sysroot.trim()));
    let rust = [(bin.as_str(), "/usr/local/bin"), (&lib, "/usr/local/lib")];
    stand_in("localhost/build", "minbase", "ca-certificates,g++,make,pkg-config,libssl-dev", &rust)?;
    // Like distroless: these libraries, and no shell.
    stand_in("localhost/run", "extract", "libc6,libssl3,libstdc++6", &[])
}

fn stand_in(name: &str, variant: &str, packages: &str, copies: &[(&str, &str)]) -> Result<()> {
    if text(&["inspect", "--type", "image", name]).is_ok() {
        return Ok(());
    }
    install::ensure_installed([&MMDEBSTRAP])?;
    let archive = workspace::cache("image").join("base.tar");
    fs::create_dir_all(workspace::cache("image"))?;
    let options = [format!("--variant={variant}"), format!("--include={packages}")];
    process::run(Command::new("mmdebstrap").args(options).arg("bookworm").arg(&archive))?;

    let container = text(&["from", "scratch"])?;
    process::output(buildah(&["add", &container]).args([&archive, Path::new("/")]))?;
    fs::remove_file(archive)?;
    // With this machine's certificates, cargo trusts whatever it trusts here.
    for (from, to) in copies.iter().chain([&(CERTIFICATES, CERTIFICATES)]) {
        text(&["copy", &container, from, to])?;
    }
    text(&["commit", "--rm", &container, name]).map(drop)
}

/// What `buildah run` does not exercise.
fn check_settings() -> Result<()> {
    let image: Value = serde_json::from_str(&text(&["inspect", "--type", "image", IMAGE])?)?;
    let config = &image["Docker"]["config"];
    for (setting, expected) in [
        ("/User", json!("65532:65532")),
        ("/Entrypoint", json!([BINARY])),
        ("/Cmd", json!(["serve"])),
        ("/Healthcheck/Test", json!(["CMD", BINARY, "health"])),
        ("/Labels/org.opencontainers.image.title", json!("kafspan")),
    ] {
        ensure!(config.pointer(setting) == Some(&expected), "{setting} is not {expected} in {config}");
    }
    Ok(())
}

fn check_a_read(container: &str) -> Result<()> {
    let kafka = Kafka::start()?;
    kafka.tool(jars::TOPICS, &["--create", "--topic", "orders"])?;
    let records = ["--topic", "orders", "--max-messages", &RECORDS.to_string()];
    kafka.tool("org.apache.kafka.tools.VerifiableProducer", &records)?;

    // The container shares this machine's network.
    let listen = format!("--env=KAFSPAN_LISTEN={}", xtask::ports::free_address());
    let inside =
        |arguments: &[&str]| buildah(&[&["run", &listen, container, "--", BINARY], arguments].concat());
    let server = Server::start(&mut inside(&["serve", "--brokers", &kafka.brokers()]))?;

    let url = server.url("/v1/topics/orders/records");
    let read = process::output(Command::new("curl").args(["-fsS", "--noproxy", "*", &url]))?;
    ensure!(read.lines().count() == RECORDS, "expected {RECORDS} records, got:\n{read}");
    process::run(&mut inside(&["health"]))?;
    process::run(&mut inside(&["smoke", "--url", &server.url(""), "--topic", "orders"]))?;
    println!("{IMAGE} served all {RECORDS} records.");
    Ok(())
}
