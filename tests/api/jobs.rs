//! `/v1/jobs`

use serde_json::{Value, json};

use crate::support::{self, Api, Service, assert_fields, bulk, eventually_some, spans};

fn post(service: &Service, body: &Value) -> (String, Value) {
    let answer = service.post("/v1/jobs", body);
    assert_eq!(answer.status, 201, "{answer:?}");
    let job = answer.json();
    (format!("/v1/jobs/{}", job["id"].as_str().unwrap()), job)
}

fn once_ended(service: &Service, path: &str) -> Value {
    // Another replica shows it as ready while it runs.
    let has_ended = |job: &Value| job["state"] != "running" && job["state"] != "ready";
    eventually_some("the job to end", || Some(service.get(path).ok()).filter(has_ended))
}

#[test]
fn a_posted_job_freezes_its_range_and_can_be_read_again() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = kafka.filled_topic(&[6, 6]);
    let group = kafka.group(&topic, &[(0, 4)]);
    let (path, job) = post(&service, &json!({"topic": topic, "name": "audit", "reference_group": group}));

    let expected = json!({"name": "audit", "state": "ready", "topic": topic, "records": 0, "lost": [], "resume": null,
        "error": null, "partitions": [
            {"partition": 0, "from": 0, "to": 4, "position": 0, "note": null},
            {"partition": 1, "from": 0, "to": 0, "position": 0, "note": "uncommitted"}]});
    assert_fields(&job, &expected);
    assert_eq!(proxy.requests(Api::FETCH), 0);

    kafka.commit(&group, &topic, &[(0, 6), (1, 6)]);
    for _ in 0..2 {
        assert_eq!(service.get(&format!("{path}/records")).places(), spans(&[(0, 4)]));
        let expected =
            json!({"state": "complete", "records": 4, "partitions": [{"position": 4}, {"position": 0}]});
        assert_fields(&service.get(&path).ok(), &expected);
    }
}

#[test]
fn the_list_has_posted_jobs_and_one_call_reads() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[1]);
    let (_, posted) = post(&service, &json!({"topic": topic}));
    let read = service.read(&topic, "").job();
    let list = service.get("/v1/jobs").ok();
    let mut jobs: Vec<_> =
        list["jobs"].as_array().unwrap().iter().map(|job| (&job["state"], &job["id"])).collect();
    jobs.sort_by_key(|(state, _)| state.as_str());
    assert_eq!(jobs, [(&json!("complete"), &json!(read)), (&json!("ready"), &posted["id"])]);
}

#[test]
fn one_stream_at_a_time_until_it_is_cancelled() {
    let service = Service::start(&support::shared_brokers());
    let (path, _) = post(&service, &json!({"topic": bulk::shared_topic()}));
    let records = format!("{path}/records");
    let mut stream = service.stream(&records);
    stream.line_with("offset");
    assert_eq!(service.get(&path).ok()["state"], "running");
    service.get(&records).problem(409, "job_running");

    assert!((200..300).contains(&service.delete(&path).status));
    let answer = stream.finish();
    answer.failure("cancelled");
    bulk::assert_resumes_exactly(&service, answer.lines());
    service.get(&records).problem(409, "cancelled");
    assert_eq!(service.get(&path).ok()["state"], "cancelled");
}

#[test]
fn a_job_cancelled_before_it_ran_never_does() {
    let (kafka, service) = support::start();
    let (path, _) = post(&service, &json!({"topic": kafka.filled_topic(&[1])}));
    for _ in 0..2 {
        assert!((200..300).contains(&service.delete(&path).status));
    }
    service.get(&format!("{path}/records")).problem(409, "cancelled");
}

#[test]
fn after_a_hang_up_the_job_has_no_resume_and_can_be_read_anew() {
    let service = Service::start(&support::shared_brokers());
    let (path, _) = post(&service, &json!({"topic": bulk::shared_topic()}));
    service.stream(&format!("{path}/records")).line_with("offset");

    let job = once_ended(&service, &path);
    assert_eq!((&job["state"], &job["resume"]), (&json!("failed"), &Value::Null));
    assert!(service.get(&format!("{path}/records")).places() == bulk::all_places());
}

#[test]
fn a_job_whose_records_have_expired_says_so() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[8]);
    let (strict, _) = post(&service, &json!({"topic": topic}));
    let (lenient, _) = post(&service, &json!({"topic": topic, "on_data_loss": "skip"}));
    kafka.trim(&topic, 0, 5);

    service.get(&format!("{strict}/records")).problem(409, "data_lost");
    for _ in 0..2 {
        assert_eq!(service.get(&format!("{lenient}/records")).places(), spans(&[(5, 8)]));
        assert_eq!(service.get(&lenient).ok()["lost"], json!([{"partition": 0, "from": 0, "to": 5}]));
    }
}

#[test]
fn an_unknown_job_is_not_found() {
    let service = Service::start(&support::shared_brokers());
    service.get("/v1/jobs/none").problem(404, "job_not_found");
    service.get("/v1/jobs/none/records").problem(404, "job_not_found");
    service.delete("/v1/jobs/none").problem(404, "job_not_found");
}
