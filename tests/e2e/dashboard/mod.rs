//! The dashboard in headless Chromium, against the real service and broker.

mod access;
mod browser;
mod looks;
mod on_call;
mod reads;
mod scale;
mod text;

use crate::support::Service;

/// The address of a view: `view(&service, &["groups", name], &[])`.
fn view(service: &Service, path: &[&str], parameters: &[(&str, &str)]) -> String {
    let segment = |name: &&str| {
        percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC).to_string()
    };
    let path = path.iter().map(segment).collect::<Vec<_>>().join("/");
    service.url(&crate::support::query(&format!("/#/{path}"), parameters))
}
