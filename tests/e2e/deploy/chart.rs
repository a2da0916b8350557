//! The Helm chart.

use std::fs;

use rdkafka::admin::TopicReplication;
use serde_json::{Value, json};
use xtask::process::{self, Scratch};
use xtask::service::Server;

use super::api_server::ApiServer;
use super::kubelet::Kubelet;
use super::{helm, render};
use crate::support::fixtures::PATIENCE;
use crate::support::http::Request;
use crate::support::{Fixtures, Kafka, eventually, kafspan};

const TOKEN: &str = "on-call-0123456789abcdef";
const SASL: &str = "sasl.enabled.mechanisms=PLAIN
listener.name.sasl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_kafspan=\"opensesame\";";

/// A release whose Deployment has one pod running, as far as a process can stand for one.
struct Release<'a> {
    kubelet: Kubelet<'a>,
    server: Server,
    pod: Value,
    test_pod: Value,
}

impl<'a> Release<'a> {
    fn install(api: &'a ApiServer, values: &str, brokers: &str) -> Self {
        let file = format!("--values=helm/ci/{values}-values.yaml");
        process::output(helm().args(["lint", "--strict", "helm", &file])).unwrap();
        // `helm install` would only warn about a pod that breaks the standard.
        api.apply(&render(values, &["--skip-tests"]).unwrap(), &["--dry-run=server"]).unwrap();
        api.helm(&["install", values, "helm", &file]);
        let name = format!("{values}-kafspan");
        let test_pod = api.apply(&api.helm(&["get", "hooks", values]), &[]).unwrap()["spec"].take();
        let pod = api.get("deployment", &name)["spec"]["template"]["spec"].take();

        let mut kubelet = Kubelet::new(api);
        kubelet.route("kafka:9092", brokers);
        kubelet.route("0.0.0.0:8080", "127.0.0.1:0");
        kubelet.route("https://login.example.com", &format!("http://{}", xtask::ports::free_address()));
        let server = Server::start(&mut kubelet.command(&pod)).unwrap();
        kubelet.route(
            &format!("{name}:{}", api.get("service", &name)["spec"]["ports"][0]["port"]),
            &server.address,
        );

        let status = fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
        assert!(status.contains("Uid:\t") && !status.contains("Uid:\t0"), "{status}");
        let release = Self { kubelet, server, pod, test_pod };
        eventually("the pod to be ready", || release.passes("readinessProbe"));
        release
    }

    fn passes(&self, probe: &str) -> bool {
        let path = self.pod["containers"][0][probe]["httpGet"]["path"].as_str().unwrap();
        Request::new("GET", &self.server.url(path)).send().status == 200
    }

    /// What `helm test` would run: its exit code and its lines.
    fn test(&self) -> (Option<i32>, String) {
        let ran = process::capture(&mut self.kubelet.command(&self.test_pod), 3 * PATIENCE).unwrap();
        (ran.status.code(), String::from_utf8(ran.stdout).unwrap())
    }

    fn reset(&self) -> u16 {
        let reset = json!({"topics": ["orders"], "to": "earliest", "execute": true});
        Request::new("POST", &self.server.url("/v1/groups/billing/reset"))
            .bearer(TOKEN)
            .json(&reset)
            .send()
            .status
    }
}

#[test]
fn installs_and_its_pods_start_the_real_binary() {
    let mut broker = Kafka::builder().listener("SASL", "SASL_PLAINTEXT").properties(SASL).start().unwrap();
    let kafka = Fixtures::new(&broker.brokers());
    kafka.create_topic("orders", 1, TopicReplication::Fixed(1), &[]);
    kafka.fill("orders", &[5]);
    kafka.commit("billing", "orders", &[(0, 2)]);
    let api = ApiServer::start();
    let privileged = render("minimal", &["--skip-tests"]).unwrap().replace("runAsNonRoot: true", "");
    assert!(api.apply(&privileged, &["--dry-run=server"]).unwrap_err().contains("restricted"));

    let minimal = Release::install(&api, "minimal", &broker.brokers());
    assert_eq!(minimal.test().0, Some(0));
    assert_eq!(minimal.reset(), 403, "read-only until writes are enabled");
    assert_eq!(minimal.pod["terminationGracePeriodSeconds"], 5 + 20 + 15);

    for (name, data) in [
        (
            "kafspan-tokens",
            json!({"on-call": format!("{TOKEN}\n"), "prometheus": "prometheus-0123456789abcdef"}),
        ),
        ("kafka-user", json!({"username": "kafspan", "password": "opensesame"})),
        ("kafspan-key", json!({"key": process::output(kafspan().arg("keygen")).unwrap()})),
    ] {
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
        api.apply(&secret.to_string(), &[]).unwrap();
    }
    let schemas = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shop"},
        "data": {"payment.proto": "syntax = 'proto3'; message Payment { int64 cents = 1; }"},
    });
    api.apply(&schemas.to_string(), &[]).unwrap();
    let everything = Release::install(&api, "everything", &broker.listener("SASL"));
    let (code, lines) = everything.test();
    assert!(code == Some(0) && lines.contains("billing has lag 3"), "{lines}");
    assert_eq!((everything.reset(), kafka.commits("billing", "orders")), (200, vec![Some(0)]));
    assert_eq!(
        everything.pod["containers"][0]["resources"]["limits"],
        json!({"cpu": "2", "memory": "384Mi"})
    );
    for kind in ["hpa", "pdb", "ingress", "httproute", "networkpolicy", "servicemonitor", "prometheusrule"] {
        assert!(api.get(kind, "everything-kafspan")["spec"].is_object());
    }

    broker.node(1).kill();
    for release in [&minimal, &everything] {
        let (code, lines) = release.test();
        assert!(code == Some(1) && lines.contains("FAIL  kafka"), "{lines}");
        assert!(release.passes("livenessProbe"), "an outage of Kafka restarts no pod");
    }
}

#[test]
fn refuses_values_that_are_unsafe_or_misspelt() {
    for (values, change, mend) in [
        ("minimal", "noAuth=false", "set noAuth=true to choose that"),
        ("minimal", "replicas=2", "Set stateTopic"),
        ("minimal", "autoscaling.enabled=true", "Set stateTopic"),
        ("minimal", "clusters=null", "Set clusters.NAME.brokers"),
        ("minimal", "replica=2", "'replica' not allowed"),
        ("minimal", "settings.read_only=false", "'read_only' not allowed"),
        ("minimal", "maxReads=0", "/maxReads"),
        ("minimal", r"clusters.main.kafka.sasl\.password=hunter2", "does not match pattern"),
        ("minimal", r"clusters.main.kafka.bearer\.auth\.token=hunter2", "does not match pattern"),
        ("minimal", "clusters.main.registry=https://user:hunter2@registry", "does not match pattern"),
        ("minimal", "ingress.enabled=true", "Set ingress.host"),
        ("everything", "noAuth=true", "Remove one"),
        ("everything", "serviceMonitor.caller=", "Prometheus needs a token"),
        ("everything", "smoke.caller=developers", "no such caller has a token"),
    ] {
        let refusal = render(values, &["--set", change]).expect_err(change);
        assert!(refusal.contains(mend), "{refusal}");
    }
}

#[test]
fn pods_follow_their_config_and_their_slots() {
    let line = |start: &str, change: &str| {
        let pods = render("minimal", &["--show-only=templates/deployment.yaml", "--set", change]).unwrap();
        pods.lines().map(str::trim).find(|line| line.starts_with(start)).unwrap().to_owned()
    };
    let checksum = |change| line("checksum/config", change);
    assert_eq!(checksum("service.port=80"), checksum("service.port=81"));
    assert_ne!(checksum("service.port=80"), checksum("clusters.main.brokers=other:9092"));

    assert_eq!(line("memory", "maxReads=2,maxFollows=0"), "memory: 192Mi");
    assert_eq!(line("memory", "maxReads=4,maxFollows=0"), "memory: 256Mi");
    assert_eq!(line("memory", "resources.limits.memory=100Mi"), "memory: 100Mi");
}

#[test]
fn the_chart_is_for_this_version() {
    let rendered = render("minimal", &[]).unwrap();
    assert!(rendered.contains(concat!("image: \"kafspan:", env!("CARGO_PKG_VERSION"), "\"")), "{rendered}");
}

#[test]
fn the_values_in_the_docs_render() {
    let page = include_str!("../../../docs/kubernetes.md");
    let values = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let folder = Scratch::new().unwrap();
    fs::write(folder.path().join("values.yaml"), values).unwrap();
    let mut template = helm();
    template.args(["template", "kafspan", "helm", "--values"]).arg(folder.path().join("values.yaml"));
    assert!(process::output(&mut template).unwrap().contains("--state-topic=_kafspan_jobs"));
}
