use axum::Json;
use axum::http::{StatusCode, Version, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::records::{PLANNING, Records, STREAMING};
use crate::auth::Caller;
use crate::domain::commit::Committed;
use crate::domain::error::{Code, Result};
use crate::domain::job::Job;
use crate::domain::read_options::ReadOptions;
use crate::http::App;
use crate::http::extract::{Name, NoOptions, Options, Query};
use crate::http::openapi::{BODY, KAFKA, failing};
use crate::http::stream::require_detectable_cut;
use crate::service::stream::LineStream;

pub fn routes() -> Routes {
    use Code::*;
    let streaming = &[JobNotFound, JobRunning, Cancelled, DataLost, TopicChanged];
    let committing =
        &[JobNotFound, JobIncomplete, GroupActive, OffsetsChanged, TopicChanged, StaleCheckpoint];
    Routes::new()
        .routes(failing(routes!(post_job), &[KAFKA, PLANNING, BODY]))
        .routes(failing(routes!(list_jobs), &[KAFKA]))
        .routes(failing(routes!(show_job, cancel_job), &[KAFKA, &[JobNotFound]]))
        .routes(failing(routes!(read_job), &[KAFKA, STREAMING, streaming]))
        .routes(failing(routes!(commit_job), &[KAFKA, BODY, committing]))
}

#[derive(Serialize, ToSchema)]
struct JobList {
    jobs: Vec<Job>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct JobStreamOptions {
    /// Add `plan`, `progress` and `summary` lines. By default, as the job was posted.
    events: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"group": "analytics"})))]
struct Acknowledgement {
    /// For a finished read: the group to commit to, which is created if need be.
    group: Option<String>,
    /// For a member: the text of a `checkpoint` line. It covers all earlier ones.
    checkpoint: Option<String>,
    /// If given, it must be the job's own.
    cluster: Option<String>,
}

/// Freeze a read
///
/// Takes a read's options, and `topic`. Nothing is read until the job's records are fetched.
#[utoipa::path(
    post, path = "/v1/jobs", tag = "jobs", request_body = ReadOptions,
    responses((status = 201, description = "The job, ready", body = Job)),
)]
async fn post_job(
    service: App,
    caller: Caller,
    Options(options): Options<ReadOptions>,
) -> Result<impl IntoResponse> {
    let job = service.post_job(&caller, options).await?;
    Ok((StatusCode::CREATED, [(header::LOCATION, format!("/v1/jobs/{}", job.id))], Json(job)))
}

/// List your jobs
#[utoipa::path(
    get, path = "/v1/jobs", tag = "jobs",
    responses((status = 200, description = "The caller's jobs, by name and then by age", body = JobList)),
)]
async fn list_jobs(service: App, caller: Caller, _: Query<NoOptions>) -> Result<Json<JobList>> {
    Ok(Json(JobList { jobs: service.jobs.list(&caller).await? }))
}

/// Show a job's state and progress
#[utoipa::path(
    get, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses((status = 200, description = "The job", body = Job)),
)]
async fn show_job(service: App, caller: Caller, Name(id): Name, _: Query<NoOptions>) -> Result<Json<Job>> {
    Ok(Json(service.jobs.find(&caller, &id).await?.job))
}

/// Cancel a job
///
/// Its stream ends in `cancelled`. A member first sends a last checkpoint, and waits up to 10 s for it.
#[utoipa::path(
    delete, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses((status = 200, description = "The job, cancelled", body = Job)),
)]
async fn cancel_job(service: App, caller: Caller, Name(id): Name, _: Query<NoOptions>) -> Result<Json<Job>> {
    service.jobs.cancel(&caller, &id).await.map(Json)
}

/// Stream a job's frozen range
///
/// Repeatable, but one stream at a time.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/records", tag = "jobs", params(("id" = String, Path), JobStreamOptions),
    responses(Records),
)]
async fn read_job(
    service: App,
    caller: Caller,
    version: Version,
    Name(id): Name,
    Query(JobStreamOptions { events }): Query<JobStreamOptions>,
) -> Result<LineStream> {
    let admit = |options: &mut ReadOptions| {
        options.events = events.or(options.events);
        require_detectable_cut(version, options)
    };
    service.read_job(&caller, &id, admit).await
}

/// Acknowledge processed records
///
/// With `group`, commits where a `complete` or `limited` read got to. With `checkpoint`, commits a member's
/// records up to there. Both may be repeated.
#[utoipa::path(
    post, path = "/v1/jobs/{id}/commit", tag = "jobs", params(("id" = String, Path)), request_body = Acknowledgement,
    responses((status = 200, description = "Kafka has the commits", body = Committed)),
)]
async fn commit_job(
    service: App,
    caller: Caller,
    Name(id): Name,
    Options(Acknowledgement { group, checkpoint, cluster }): Options<Acknowledgement>,
) -> Result<Json<Committed>> {
    match (group, checkpoint) {
        (Some(group), None) => service.commit_job(&caller, &id, group, cluster.as_deref()).await.map(Json),
        (None, Some(checkpoint)) => service.commit_checkpoint(&caller, &id, checkpoint).await.map(Json),
        _ => Err(Code::InvalidRequest
            .because("Give either `group`, for a finished read, or a member's `checkpoint`.")),
    }
}
