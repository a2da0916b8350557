//! `cargo xtask demo`

use std::io::{self, BufRead, BufReader, IsTerminal};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use pico_args::Arguments;
use xtask::kafka::{Kafka, jars};
use xtask::process::{self, Child};
use xtask::service::{self, Server};
use xtask::{install, workspace};

const MAIN_CALL: &str = "/v1/topics/orders/records?reference_group=billing";

/// What each call shows, its path, and its body if it has one.
const MORE_CALLS: &[(&str, &str, &str)] = &[
    ("What billing has not consumed yet", "/v1/topics/orders/records?from=group:billing", ""),
    (
        "What billing's bad release consumed, half an hour after it was produced",
        "/v1/topics/orders/records?reference_group=billing&from=committed:DEPLOYED&to=committed:ROLLED_BACK",
        "",
    ),
    ("The last ten minutes", "/v1/topics/orders/records?from=-10m", ""),
    ("New orders as they come", "/v1/topics/orders/records?from=latest&follow=true", ""),
    ("All groups: shipping is live, fraud-check is stuck, archive is finished", "/v1/groups", ""),
    ("How far behind billing is", "/v1/groups/billing/lag", ""),
    (
        "What shipping has consumed, and its lag, over time",
        "/v1/groups/shipping/history?from=-2m&step=10s",
        "",
    ),
    (
        "Plan to replay all that billing consumed since that release; nothing changes without \"execute\":true",
        "/v1/groups/billing/reset",
        r#"{"all_topics":true,"to":"committed:DEPLOYED"}"#,
    ),
];

pub fn run(mut arguments: Arguments) -> Result<()> {
    let keep = arguments.contains("--keep") || io::stdin().is_terminal() && io::stdout().is_terminal();
    super::no_more(arguments)?;
    install::ensure_installed([install::BUILD, install::KAFKA, install::CLIENTS].into_iter().flatten())?;
    process::run(workspace::cargo().args(["build", "--bin", "kafspan", "--example", "shop"]))?;
    let built = workspace::target_dir().join("debug");

    let kafka = Kafka::start()?;
    println!("Kafka {} is at {}.", jars::version(), kafka.brokers());
    let _shop = open_shop(Command::new(built.join("examples/shop")).arg(kafka.brokers()))?;
    let listen = if TcpListener::bind("127.0.0.1:8080").is_ok() { "127.0.0.1:8080" } else { "127.0.0.1:0" };
    let mut serve = service::command(&built.join("kafspan"));
    serve.args(["serve", "--brokers", &kafka.brokers(), "--listen", listen, "--history", "1d"]);
    let server = Server::start(&mut serve)?;
    println!("kafspan is at {}.\n", server.url(""));

    println!(
        "Every order that billing has consumed, and not one more:\n\n    curl '{}'\n",
        server.url(MAIN_CALL)
    );
    let curl =
        |path| process::output(Command::new("curl").args(["-fsS", "--noproxy", "*", &server.url(path)]));
    let records = curl(MAIN_CALL)?;
    println!(
        "{records}\n{} records: o-1 to o-30. billing stopped there, and the topic goes on.\n",
        records.lines().count()
    );

    let releases = curl("/v1/topics/releases/records")?;
    let releases =
        releases.lines().map(serde_json::from_str).collect::<Result<Vec<serde_json::Value>, _>>()?;
    let [deployed, rolled_back] = [0, 1].map(|event| releases[event]["timestamp"].to_string());
    for (purpose, path, body) in MORE_CALLS {
        let body = if body.is_empty() { String::new() } else { format!(" -d '{body}'") };
        let call = format!("curl '{}'{body}", server.url(path));
        println!(
            "{purpose}:\n    {}",
            call.replace("DEPLOYED", &deployed).replace("ROLLED_BACK", &rolled_back)
        );
    }
    println!("The dashboard and the API explorer:\n    {}\n    {}\n", server.url("/"), server.url("/docs"));
    if !keep {
        println!("There is no terminal, so the demo ends here. With --keep it stays up for these calls.");
        return Ok(());
    }
    super::until_interrupted("Ctrl-C stops everything.")
}

fn open_shop(command: &mut Command) -> Result<Child> {
    let mut shop = Child::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()))?;
    let mut greeting = String::new();
    BufReader::new(shop.inner().stdout.as_mut().expect("piped above")).read_line(&mut greeting)?;
    ensure!(!greeting.is_empty(), "the shop could not be seeded");
    print!("{greeting}");
    Ok(shop)
}
