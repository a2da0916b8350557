use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::Caller;
use crate::domain::error::{Code, Result};
use crate::domain::topic::TopicSummary;
use crate::http::App;
use crate::http::extract::{ClusterChoice, Name, Query};
use crate::http::openapi::{KAFKA, failing};
use crate::service::topics::TopicDetail;

pub fn routes() -> Routes {
    Routes::new()
        .routes(failing(routes!(list_topics), &[KAFKA]))
        .routes(failing(routes!(describe_topic), &[KAFKA, &[Code::TopicNotFound]]))
}

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({"topics": [{"topic": "orders", "partitions": 6}]})))]
struct TopicList {
    topics: Vec<TopicSummary>,
}

/// List the topics
#[utoipa::path(
    get, path = "/v1/topics", tag = "topics", params(ClusterChoice),
    responses((status = 200, description = "The topics that the caller may use, by name", body = TopicList)),
)]
async fn list_topics(
    service: App,
    caller: Caller,
    Query(choice): Query<ClusterChoice>,
) -> Result<Json<TopicList>> {
    Ok(Json(TopicList { topics: service.topics(&caller, choice.cluster.as_deref()).await? }))
}

/// Show a topic's partitions and groups
#[utoipa::path(
    get, path = "/v1/topics/{topic}", tag = "topics",
    params(("topic" = String, Path, example = "orders"), ClusterChoice),
    responses((status = 200, description = "The topic", body = TopicDetail)),
)]
async fn describe_topic(
    service: App,
    caller: Caller,
    Name(topic): Name,
    Query(choice): Query<ClusterChoice>,
) -> Result<Json<TopicDetail>> {
    service.topic(&caller, choice.cluster.as_deref(), &topic).await.map(Json)
}
