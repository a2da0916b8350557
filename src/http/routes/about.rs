//! What a client needs to know before its first call.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::auth::{Caller, Grant, Right};
use crate::http::App;
use crate::http::extract::{NoOptions, Query};
use crate::http::openapi::failing;

pub fn routes() -> Routes {
    Routes::new().routes(failing(routes!(me), &[])).routes(failing(routes!(list_clusters), &[]))
}

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({
    "name": "ci", "may": ["lag", "read"], "topics": ["orders*"], "groups": ["billing"], "read_only": false,
    "grants": [{"may": ["lag", "read"], "topics": ["orders*"], "groups": ["billing"]}]
})))]
struct Me {
    name: String,
    /// The rights that the caller has anywhere.
    may: Vec<Right>,
    /// The topics on which it has some right. `*` stands for any text.
    topics: Vec<String>,
    /// The same for groups.
    groups: Vec<String>,
    /// Whether the service refuses every write, whatever the rights.
    read_only: bool,
    /// Which rights hold where. A token has one grant, and a JWT one for each set of claims that it meets.
    grants: Vec<Grant>,
}

/// Show the caller's rights
#[utoipa::path(get, path = "/v1/me", tag = "service", responses((status = 200, description = "The caller", body = Me)))]
async fn me(caller: Caller, _: Query<NoOptions>) -> Json<Me> {
    let grants = caller.grants();
    Json(Me {
        name: caller.name().to_owned(),
        may: Right::ALL.into_iter().filter(|right| caller.may(*right)).collect(),
        topics: distinct(grants.iter().flat_map(|grant| grant.topics.as_slice())),
        groups: distinct(grants.iter().flat_map(|grant| grant.groups.as_slice())),
        read_only: caller.is_read_only(),
        grants: grants.to_vec(),
    })
}

fn distinct<'a>(patterns: impl Iterator<Item = &'a String>) -> Vec<String> {
    patterns.collect::<std::collections::BTreeSet<_>>().into_iter().cloned().collect()
}

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({"clusters": [{"cluster": "prod", "default": true, "reachable": true, "registry": false}]})))]
struct ClusterList {
    clusters: Vec<ClusterRow>,
}

#[derive(Serialize, ToSchema)]
struct ClusterRow {
    cluster: String,
    /// Whether reads without `cluster` go here.
    default: bool,
    /// Whether it answered when it was last asked.
    reachable: bool,
    /// Whether it has a schema registry.
    registry: bool,
}

/// List the clusters
///
/// Does not wait for any of them.
#[utoipa::path(
    get, path = "/v1/clusters", tag = "service",
    responses((status = 200, description = "The configured clusters, by name", body = ClusterList)),
)]
async fn list_clusters(service: App, _: Caller, _: Query<NoOptions>) -> Json<ClusterList> {
    let configured = service.clusters().zip(&service.settings.clusters).enumerate();
    let mut clusters: Vec<_> = configured
        .map(|(index, (cluster, settings))| ClusterRow {
            cluster: cluster.name().to_owned(),
            default: index == 0,
            reachable: cluster.is_reachable(),
            registry: settings.registry.is_some(),
        })
        .collect();
    clusters.sort_by(|one, other| one.cluster.cmp(&other.cluster));
    Json(ClusterList { clusters })
}
