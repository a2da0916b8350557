//! A real kube-apiserver with its etcd, on loopback. No controller or kubelet runs, so no pod does.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use xtask::fetched;
use xtask::ports::free_address;
use xtask::process::{self, Child, Scratch};

use crate::support::{eventually, unique};

/// The chart's custom resources. Their stand-ins accept any content.
const CUSTOM_KINDS: [(&str, &str); 3] = [
    ("monitoring.coreos.com", "ServiceMonitor"),
    ("monitoring.coreos.com", "PrometheusRule"),
    ("gateway.networking.k8s.io", "HTTPRoute"),
];

pub struct ApiServer {
    _processes: [Child; 2],
    folder: Scratch,
}

impl ApiServer {
    /// Its namespace `test` enforces the `restricted` Pod Security Standard.
    pub fn start() -> Self {
        let folder = Scratch::new().unwrap();
        let (client, peer, address, token) =
            (free_address(), free_address(), free_address(), unique("token"));
        let key = openssl::rsa::Rsa::generate(2048).unwrap().private_key_to_pem().unwrap();
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {
                "server": format!("https://{address}"), "certificate-authority": "apiserver.crt"}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "test"}}],
        });
        fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        fs::write(folder.path().join("tokens"), format!("{token},admin,1,system:masters\n")).unwrap();
        fs::write(folder.path().join("accounts.key"), key).unwrap();

        let launch = |mut command: Command, arguments: String| {
            command.args(arguments.split_whitespace()).current_dir(folder.path());
            Child::spawn(command.stdout(Stdio::null()).stderr(Stdio::null())).unwrap()
        };
        let etcd = format!(
            "--data-dir etcd --listen-peer-urls http://{peer}
             --listen-client-urls http://{client} --advertise-client-urls http://{client}"
        );
        let api_server = format!(
            "--etcd-servers http://{client} --cert-dir . --secure-port {} --bind-address 127.0.0.1
             --advertise-address 127.0.0.1 --endpoint-reconciler-type none --token-auth-file tokens
             --authorization-mode RBAC --service-account-issuer test --service-account-key-file accounts.key
             --service-account-signing-key-file accounts.key",
            address.port()
        );
        let programs = [(fetched::etcd().unwrap(), etcd), (fetched::kube_apiserver().unwrap(), api_server)];
        let server =
            Self { _processes: programs.map(|(command, arguments)| launch(command, arguments)), folder };
        eventually("kube-apiserver", || {
            process::output(server.kubectl().args(["get", "--raw", "/readyz"])).is_ok()
        });

        let labels = json!({
            "pod-security.kubernetes.io/enforce": "restricted",
            "pod-security.kubernetes.io/warn": "restricted",
        });
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "test", "labels": labels}});
        let mut objects = vec![namespace];
        objects.extend(CUSTOM_KINDS.map(stand_in));
        server
            .apply(&json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(), &[])
            .unwrap();
        process::output(server.kubectl().args(["wait", "--for=condition=Established", "crd", "--all"]))
            .unwrap();
        server
    }

    /// Sends manifests, refusing unknown fields and whatever draws a warning. Returns the server's objects.
    pub fn apply(&self, manifests: &str, arguments: &[&str]) -> Result<Value, String> {
        let file = self.folder.path().join(unique("manifests"));
        fs::write(&file, manifests).unwrap();
        let mut apply = self.kubectl();
        apply.args(["apply", "--validate=strict", "--warnings-as-errors", "--output=json"]).args(arguments);
        let objects =
            process::output(apply.arg("--filename").arg(file)).map_err(|error| error.to_string())?;
        Ok(serde_json::from_str(&objects).unwrap())
    }

    pub fn get(&self, kind: &str, name: &str) -> Value {
        let object = process::output(self.kubectl().args(["get", kind, name, "--output=json"]));
        serde_json::from_str(&object.unwrap()).unwrap()
    }

    pub fn helm(&self, arguments: &[&str]) -> String {
        let mut helm = super::helm();
        helm.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.folder.path());
        process::output(helm.args(arguments)).unwrap()
    }

    fn kubectl(&self) -> Command {
        let mut kubectl = fetched::kubectl().unwrap();
        kubectl.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.folder.path());
        kubectl
    }

    fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }
}

fn stand_in((group, kind): (&str, &str)) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}
