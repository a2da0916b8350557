//! What every request passes first: where it comes from, and who sends it.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowHeaders, Any, CorsLayer};

use crate::auth::{Authenticator, Limits, is_loopback};
use crate::config::Settings;
use crate::domain::error::{Code, Result};

/// Guards all routes of `router`, and puts the `Caller` in the extensions of each request that is not open.
pub fn apply(router: Router, settings: &Settings) -> Result<Router> {
    let access = &settings.access;
    let own_topics = settings.state_topic.iter().chain([&settings.history.topic]).cloned().collect();
    let limits = Limits { read_only: settings.read_only, own_topics };
    let authenticator = Authenticator::new(access.callers.clone(), access.oidc.clone(), limits)?;
    let mut router = router.layer(from_fn_with_state(Arc::new(authenticator), authenticate));
    if !access.origins.is_empty() {
        router = router.layer(cors(&access.origins));
    }
    let site = Site {
        checks_host: settings.listen.ip().is_loopback() || !access.hosts.is_empty(),
        hosts: access.hosts.clone(),
        origins: access.origins.clone(),
    };
    Ok(router.layer(from_fn_with_state(Arc::new(site), refuse_foreign)))
}

fn is_probe(path: &str) -> bool {
    matches!(path, "/healthz" | "/readyz")
}

/// Whatever is not listed here needs a token, so a new route starts closed.
fn is_open(path: &str) -> bool {
    is_probe(path)
        || matches!(path, "/" | "/openapi.json" | "/docs" | "/favicon.ico")
        || path.starts_with("/docs/")
        || path.starts_with("/ui/")
}

async fn authenticate(
    State(callers): State<Arc<Authenticator>>,
    mut request: Request,
    next: Next,
) -> Response {
    if !is_open(request.uri().path()) {
        match callers.authenticate(bearer_token(request.headers())).await {
            Ok(caller) => {
                tracing::Span::current().record("caller", caller.name());
                request.extensions_mut().insert(caller);
            }
            Err(error) => return error.into_response(),
        }
    }
    next.run(request).await
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn cors(origins: &[String]) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(
            origins.iter().filter_map(|origin| HeaderValue::from_str(origin).ok()).collect::<Vec<_>>(),
        )
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(Any)
        .max_age(Duration::from_secs(600))
}

/// Keeps the pages of other sites, open in a user's browser, from using what that user can reach.
struct Site {
    checks_host: bool,
    hosts: Vec<String>,
    origins: Vec<String>,
}

async fn refuse_foreign(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    match site.check_host(&request).and_then(|()| site.check_origin(&request)) {
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    }
}

/// A header that is there but is not text counts as an empty one, which matches nothing.
fn text<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

impl Site {
    /// A foreign name that resolves to this address makes its pages look like our own.
    fn check_host(&self, request: &Request) -> Result<()> {
        let Some(host) = text(request, "host").filter(|_| self.checks_host) else { return Ok(()) };
        let name = host.parse::<Authority>().map(|host| host.host().to_lowercase()).unwrap_or_default();
        // A kubelet probes by the pod's address, which nobody knows beforehand.
        let is_address = name.starts_with('[') || name.parse::<std::net::Ipv4Addr>().is_ok();
        if is_loopback(&name) || self.hosts.contains(&name) || (is_address && is_probe(request.uri().path()))
        {
            return Ok(());
        }
        Err(Code::Forbidden.because(format!(
            "The request is for the host `{name}`. Call `localhost`, or start kafspan with `--allow-host` for that name."
        )))
    }

    fn check_origin(&self, request: &Request) -> Result<()> {
        let site = text(request, "sec-fetch-site");
        let is_welcome = match text(request, "origin") {
            Some(origin) if self.origins.iter().any(|allowed| allowed == origin) => true,
            // The browser's word holds behind a proxy too, which may rewrite `Host`.
            Some(_) if site.is_some() => site == Some("same-origin"),
            Some(origin) => (origin.split_once("://").zip(text(request, "host")))
                .is_some_and(|((_, from), host)| from.eq_ignore_ascii_case(host)),
            // An image or a frame has no `Origin`, yet would start a read. A followed link is the user's own act.
            None => {
                !matches!(site, Some("cross-site" | "same-site"))
                    || text(request, "sec-fetch-dest") == Some("document")
            }
        };
        if is_welcome {
            return Ok(());
        }
        Err(Code::Forbidden.because(
            "The request comes from a page of another origin. Start kafspan with `--allow-origin URL` to allow that page.",
        ))
    }
}
