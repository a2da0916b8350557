//! nginx as a reverse proxy in front of one or more services.

use std::fs;
use std::net::TcpStream;
use std::process::Command;

use xtask::process::{Child, Scratch};

use super::eventually;

pub struct Nginx {
    /// `host:port`
    pub address: String,
    _process: Child,
    _folder: Scratch,
}

impl Nginx {
    /// Set up as docs/kubernetes.md advises.
    pub fn in_round_robin(services: &[&str]) -> Self {
        let advised = "proxy_http_version 1.1; proxy_buffering off; client_max_body_size 16m;";
        Self::start(services, advised)
    }

    /// `services` are addresses, and `directives` go into the `location`.
    pub fn start(services: &[&str], directives: &str) -> Self {
        let (folder, address) = (Scratch::new().unwrap(), xtask::ports::free_address().to_string());
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"));
        let servers = services.iter().map(|service| format!("server {service} max_fails=0;"));
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; error_log error.log; events {{}}
            http {{
                access_log off; {} upstream kafspan {{ {} }}
                server {{
                    listen {address};
                    location / {{ proxy_pass http://kafspan; proxy_set_header Host $http_host; {directives} }}
                }}
            }}",
            temporary.concat(),
            servers.collect::<String>(),
        );
        fs::write(folder.path().join("nginx.conf"), config).unwrap();
        let mut nginx = Command::new("nginx");
        nginx.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        let process = Child::spawn(nginx.args(["-c", "nginx.conf", "-p"]).arg(folder.path())).unwrap();
        eventually("nginx to listen", || TcpStream::connect(&address).is_ok());
        Self { address, _process: process, _folder: folder }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}
