//! A kubelet's part, without a container: turns a pod's spec into a command for the real binary.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use base64::Engine;
use serde_json::Value;
use xtask::process::Scratch;

use super::api_server::ApiServer;
use crate::support::service::BINARY;

pub struct Kubelet<'a> {
    api: &'a ApiServer,
    /// Stands for the container's `/`.
    root: Scratch,
    /// Addresses in the cluster, and what stands for each here.
    addresses: Vec<(String, String)>,
}

impl<'a> Kubelet<'a> {
    pub fn new(api: &'a ApiServer) -> Self {
        let root = Scratch::new().unwrap();
        // The checkout may lie where the pod's user cannot go.
        fs::copy(BINARY, root.path().join("kafspan")).unwrap();
        let addresses = vec![("/etc/kafspan".into(), format!("{}/etc/kafspan", root.path().display()))];
        Self { api, root, addresses }
    }

    pub fn route(&mut self, in_cluster: &str, here: &str) {
        self.addresses.push((in_cluster.into(), here.into()));
    }

    /// The pod's one container, with its volumes in place and only its own variables. Under root it runs as
    /// the pod's user; any other user stays who they are.
    pub fn command(&self, pod: &Value) -> Command {
        let container = &pod["containers"][0];
        let id = |name: &str| {
            pod["securityContext"][name].as_u64().map(|id| id as u32).filter(|_| crate::is_root())
        };
        for mount in list(&container["volumeMounts"]) {
            let volume = list(&pod["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            self.mount(volume, &self.localize(text(&mount["mountPath"])), id("fsGroup"));
        }

        let mut command = Command::new(self.root.path().join("kafspan"));
        command.env_clear().current_dir(self.root.path());
        command.args(list(&container["args"]).iter().map(|argument| self.localize(text(argument))));
        for variable in list(&container["env"]) {
            let source = &variable["valueFrom"]["secretKeyRef"];
            let secret = self.api.get("secret", text(&source["name"]));
            command.env(text(&variable["name"]), decode(&secret["data"][text(&source["key"])]));
        }
        if let (Some(user), Some(group)) = (id("runAsUser"), id("runAsGroup")) {
            command.uid(user).gid(group);
        }
        command
    }

    fn mount(&self, volume: &Value, folder: &str, group: Option<u32>) {
        let is_secret = volume["secret"].is_object();
        let (kind, name) = if is_secret { ("secret", "secretName") } else { ("configMap", "name") };
        let source = &volume[kind];
        fs::create_dir_all(folder).unwrap();
        for (key, value) in self.api.get(kind, text(&source[name]))["data"].as_object().unwrap() {
            let file = format!("{folder}/{key}");
            fs::write(&file, if is_secret { decode(value) } else { self.localize(text(value)) }).unwrap();
            let mode = source["defaultMode"].as_u64().unwrap() as u32;
            fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
            chown(&file, None, group).unwrap();
        }
    }

    fn localize(&self, text: &str) -> String {
        self.addresses.iter().fold(text.to_owned(), |text, (there, here)| text.replace(there, here))
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn decode(value: &Value) -> String {
    String::from_utf8(base64::engine::general_purpose::STANDARD.decode(text(value)).unwrap()).unwrap()
}
