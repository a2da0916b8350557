//! Running it for real: replicas behind a proxy, the Helm chart, and the monitoring that it ships.

mod api_server;
mod chart;
mod kubelet;
mod monitoring;
mod replicas;

use std::process::Command;

use xtask::{fetched, process, workspace};

/// `helm` in the checkout, so that the chart is `helm`.
fn helm() -> Command {
    let mut helm = fetched::helm().unwrap();
    helm.current_dir(workspace::root()).env("KUBECONFIG", "/dev/null");
    helm
}

/// What the chart renders with one of the files in `helm/ci` and these further arguments, or why it refuses.
fn render(values: &str, arguments: &[&str]) -> Result<String, String> {
    let mut template = helm();
    template.args(["template", "kafspan", "helm", "--namespace", "test"]);
    template.arg(format!("--values=helm/ci/{values}-values.yaml")).args(arguments);
    process::output(&mut template).map_err(|refusal| refusal.to_string())
}
