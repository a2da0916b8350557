//! Two replicas that share a state topic, behind nginx in round robin.

use std::thread;

use serde_json::json;

use crate::support::http::{Request, places};
use crate::support::nginx::Nginx;
use crate::support::{
    self, Answer, Service, Stream, bulk, eventually, eventually_some, shared_brokers, spans, unique,
};

struct Deployment {
    pods: [Service; 2],
    state_topic: String,
    nginx: Nginx,
}

impl Deployment {
    fn start() -> Self {
        Self::on([shared_brokers(), shared_brokers()])
    }

    fn on(brokers: [String; 2]) -> Self {
        let state_topic = unique("state");
        let pods =
            brokers.map(|brokers| pod(&brokers, &state_topic, &xtask::ports::free_address().to_string()));
        let nginx = Nginx::in_round_robin(&pods.each_ref().map(Service::address));
        Self { pods, state_topic, nginx }
    }

    /// Stops each pod in turn as Kubernetes would, and waits for its successor.
    fn restart(&mut self) {
        for old in &mut self.pods {
            old.signal("TERM");
            assert!(old.wait_for_exit().success());
            *old = pod(&shared_brokers(), &self.state_topic, old.address());
        }
    }

    fn request(&self, method: &str, path: &str) -> Request {
        Request::new(method, &self.nginx.url(path))
    }

    fn get(&self, path: &str) -> Answer {
        self.request("GET", path).send()
    }

    fn post_job(&self, topic: &str) -> String {
        let job = self.request("POST", "/v1/jobs").json(&json!({"topic": topic})).send().ok();
        format!("/v1/jobs/{}", job["id"].as_str().unwrap())
    }
}

fn pod(brokers: &str, state_topic: &str, address: &str) -> Service {
    Service::replica(brokers, state_topic, &["--listen", address, "--drain-timeout", "200ms"])
}

#[test]
fn a_job_belongs_to_no_replica() {
    let (kafka, mut deployment) = (support::fixtures(), Deployment::start());
    let topic = kafka.filled_topic(&[4, 3]);
    // An odd number of calls per round, so that the replicas swap parts.
    let jobs = [(); 4].map(|()| {
        let job = deployment.post_job(&topic);
        assert_eq!(deployment.get(&format!("{job}/records")).places(), spans(&[(0, 4), (0, 3)]));
        assert_eq!(deployment.get(&job).ok()["state"], "complete");
        job
    });
    for pod in &deployment.pods {
        pod.logged(|line| line["message"] == "stream ended");
    }

    let cancelled = deployment.post_job(&topic);
    deployment.request("DELETE", &cancelled).send().ok();
    deployment.get(&format!("{cancelled}/records")).problem(409, "cancelled");

    let one_call = deployment.get(&format!("/v1/topics/{topic}/records?limit=5")).job();
    let group = unique("group");
    deployment
        .request("POST", &format!("/v1/jobs/{one_call}/commit"))
        .json(&json!({"group": group}))
        .send()
        .ok();
    assert_eq!(kafka.commits(&group, &topic).into_iter().flatten().sum::<i64>(), 5);

    deployment.restart();
    kafka.fill(&topic, &[1, 1]);
    for job in jobs {
        assert_eq!(deployment.get(&format!("{job}/records")).places(), spans(&[(0, 4), (0, 3)]));
    }
    assert_eq!(deployment.get(&cancelled).ok()["state"], "cancelled");
}

#[test]
fn a_stream_is_cancelled_through_the_other_replica() {
    let deployment = Deployment::start();
    let job = deployment.post_job(bulk::shared_topic());
    let mut stream = deployment.pods[0].stream(&format!("{job}/records"));
    stream.line_with("offset");
    deployment.pods[1].delete(&job).ok();
    eventually("the news to arrive", || deployment.pods[0].get(&job).ok()["state"] == "cancelled");
    stream.finish().failure("cancelled");
}

#[test]
fn a_rolling_restart_loses_and_repeats_nothing() {
    let (topic, proxies) = (bulk::shared_topic(), [support::proxy(), support::proxy()]);
    let mut deployment = Deployment::on(proxies.each_ref().map(|proxy| proxy.brokers()));
    // No read can finish on either of the first two pods, however slow the restart is.
    proxies.iter().for_each(bulk::hold_after_first_fetch);
    let origin = deployment.nginx.url("");
    let open = |path: &str| Request::new("GET", &format!("{origin}{path}")).stream();

    let follow_resume = |mut stream: Stream| {
        let (mut lines, mut cuts) = (Vec::new(), 0);
        loop {
            let answer = stream.finish();
            lines.extend(answer.lines());
            if !answer.cut {
                return (lines, cuts);
            }
            let resume = answer.failure("shutting_down")["resume"].take();
            // A pod that is draining answers 503, until it has gone.
            let try_once = || Some(open(resume.as_str().unwrap())).filter(|next| next.answer.status != 503);
            (stream, cuts) = (eventually_some("a pod that takes the read", try_once), cuts + 1);
        }
    };
    thread::scope(|scope| {
        let callers = [(); 2].map(|()| {
            let mut stream = open(&format!("/v1/topics/{topic}/records"));
            stream.line_with("offset");
            scope.spawn(|| follow_resume(stream))
        });
        deployment.restart();
        for (lines, cuts) in callers.map(|caller| caller.join().unwrap()) {
            assert!(cuts > 0 && places(&lines) == bulk::all_places(), "{} lines in {cuts} cuts", lines.len());
        }
    });
}
