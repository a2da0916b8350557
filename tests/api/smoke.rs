//! `kafspan smoke` and `kafspan health`

use std::process::Command;

use xtask::process;

use crate::support::fixtures::PATIENCE;
use crate::support::{self, Record, Service, eventually, kafspan, shared_brokers, unique};

/// The exit code, and the first two words of each line.
fn run(command: &mut Command) -> (i32, Vec<String>, String) {
    let ran = process::capture(command, PATIENCE).unwrap();
    let stdout = String::from_utf8(ran.stdout).unwrap();
    let verdicts = stdout.lines().map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" "));
    (ran.status.code().unwrap(), verdicts.collect(), stdout.clone() + str::from_utf8(&ran.stderr).unwrap())
}

fn smoke(service: &Service) -> Command {
    eventually("the service to be ready", || service.get("/readyz").status == 200);
    let mut command = kafspan();
    command.args(["smoke", "--url", &service.url("/")]);
    command
}

#[test]
fn passes_with_one_line_per_check_and_changes_nothing() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    kafka.produce(&topic, [Record::new("private"), Record::new("private")]);
    let group = unique("a/b c+%41?");
    kafka.commit(&group, &topic, &[(0, 1)]);

    let (code, verdicts, printed) = run(smoke(&service).args(["--topic", &topic, "--group", &group]));
    assert_eq!(
        verdicts,
        ["ok health", "ok ready", "ok caller", "ok kafka", "ok read", "ok lag"],
        "{printed}"
    );
    assert_eq!((code, kafka.commits(&group, &topic)), (0, vec![Some(1)]));
    assert!(!printed.contains("private"));

    let (typo, nobody) = (format!("{topic}x"), unique("nobody"));
    let (code, verdicts, printed) = run(smoke(&service).args(["--topic", &typo, "--group", &nobody]));
    assert_eq!((code, &verdicts[4..]), (1, &["FAIL read".to_owned(), "FAIL lag".to_owned()][..]));
    assert!(printed.contains("topic_not_found") && printed.contains("group_not_found"), "{printed}");
    assert!(!kafka.topic_names().contains(&typo) && !kafka.group_names().contains(&nobody));
}

#[test]
fn fails_without_kafka_while_the_health_check_passes() {
    let proxy = support::proxy();
    let service = Service::start(&proxy.brokers());
    assert_eq!(run(&mut smoke(&service)).0, 0);
    proxy.refuse();
    let (code, verdicts, printed) = run(&mut smoke(&service));
    assert_eq!((code, verdicts.last().unwrap().as_str()), (1, "FAIL kafka"), "{printed}");

    let listen = service.address().replace("127.0.0.1", "0.0.0.0");
    let dead_proxy = format!("http://{}", xtask::ports::free_address());
    assert_eq!(run(kafspan().arg("health").env("KAFSPAN_LISTEN", listen).env("HTTP_PROXY", dead_proxy)).0, 0);
}

#[test]
fn both_fail_when_the_service_hangs() {
    let service = Service::start(&shared_brokers());
    let mut smoke = smoke(&service);
    service.signal("STOP");
    let (code, verdicts, _) = run(smoke.args(["--timeout", "200ms"]));
    assert_eq!((code, verdicts), (1, vec!["FAIL health".to_owned()]));
    assert_eq!(run(kafspan().args(["health", "--url", &service.url("")])).0, 1);
}

#[test]
fn brings_a_token_and_never_shows_it() {
    let token = "canary-0123456789abcdef";
    let config = format!("[[callers]]\nname = 'ci'\ntoken = '{token}'\nmay = ['lag']");
    let service = Service::builder().brokers(&shared_brokers()).config(&config).start();
    assert_eq!(run(smoke(&service).env("KAFSPAN_TOKEN", token)).0, 0);

    let (code, verdicts, printed) = run(smoke(&service).env("KAFSPAN_TOKEN", "canary-wrong"));
    assert_eq!((code, verdicts.last().unwrap().as_str()), (1, "FAIL caller"));
    let help = run(kafspan().args(["smoke", "--help"]).env("KAFSPAN_TOKEN", token)).2;
    let (code, _, refusal) =
        run(kafspan().args(["smoke", "--url", &format!("http://ci:{token}@{}", service.address())]));
    assert_eq!(code, 1);
    assert!([printed, help, refusal].iter().all(|text| !text.contains("canary")));
}

#[test]
fn the_examples_of_deploying_work() {
    let examples = support::docs::run("docs/kubernetes.md");
    assert_eq!(examples.output_of("xargs").trim(), "60");
    assert!(examples.output_of("--group billing").contains("billing has lag"));
}
