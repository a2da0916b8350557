//! The dashboard's files from `ui/app`, built into the binary.

use std::path::Path;

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Only the page's own files and the API: no inline script or style, no markup made from text, and no frame
/// around the button that confirms a reset.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal,)+) => { &[$(($name, include_str!(concat!("../../ui/app/", $name))),)+] };
}

const FILES: &[(&str, &str)] = files![
    "core/api.js",
    "core/dom.js",
    "core/format.js",
    "core/json.js",
    "core/lines.js",
    "core/page.js",
    "core/read.js",
    "core/rights.js",
    "core/route.js",
    "core/trend.js",
    "icon.svg",
    "index.html",
    "main.js",
    "parts/controls.js",
    "parts/dialog.js",
    "parts/heading.js",
    "parts/icons.js",
    "parts/logbar.js",
    "parts/plot.js",
    "parts/record.js",
    "parts/states.js",
    "parts/status.js",
    "parts/table.js",
    "style/base.css",
    "style/controls.css",
    "style/figures.css",
    "style/layout.css",
    "style/tables.css",
    "views/frame.js",
    "views/group.js",
    "views/groups.js",
    "views/moves.js",
    "views/next-record.js",
    "views/partitions.js",
    "views/records.js",
    "views/reset-steps.js",
    "views/reset.js",
    "views/results.js",
    "views/sign-in.js",
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let path = if name == "index.html" { "/".to_owned() } else { format!("/ui/{name}") };
        let headers = [(header::CONTENT_TYPE, media_type(name)), (header::CONTENT_SECURITY_POLICY, POLICY)];
        router.route(&path, get((headers, text)))
    })
}

fn media_type(name: &str) -> &'static str {
    match Path::new(name).extension().and_then(|extension| extension.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
