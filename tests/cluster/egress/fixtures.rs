//! A real proxy, a server that redirects, and a folder that changes as a mounted ConfigMap does.

use std::{
    fs,
    net::{SocketAddr, TcpListener, TcpStream},
    os::unix::fs::symlink,
    path::PathBuf,
    process::Command,
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect},
};
use rackwright::lab::Certificate;
use tokio::task::JoinSet;

use crate::support::*;

pub const PASSWORD: &str = "s3cr3t-pr0xy";

pub struct Tinyproxy {
    pub address: SocketAddr,
    log: PathBuf,
    _process: Process,
}

impl Tinyproxy {
    /// It wants a password, and refuses every HOST:PORT but the `allowed`.
    pub async fn start(world: &World, allowed: &[String], more_settings: &str) -> Self {
        let (address, file) = (world.free_address(), |name: &str| world.dir.path().join(name));
        let rule = |authority: &String| format!("^(http://)?{}(/|$)\n", authority.replace('.', "\\."));
        fs::write(file("filter"), allowed.iter().map(rule).collect::<String>()).unwrap();
        let settings = format!(
            "Listen {}\nPort {}\nLogLevel Connect\nBasicAuth me {PASSWORD}\n\
             Filter {:?}\nFilterType ere\nFilterURLs On\nFilterDefaultDeny Yes\n{more_settings}\n",
            address.ip(),
            address.port(),
            file("filter"),
        );
        fs::write(file("tinyproxy.conf"), settings).unwrap();
        let log = file("tinyproxy.log");
        let mut command = Command::new(server_program("tinyproxy"));
        command.args(["-d", "-c"]).arg(file("tinyproxy.conf")).stdout(fs::File::create(&log).unwrap());
        let process = Process(command.spawn().unwrap());
        eventually("the proxy listening", async || TcpStream::connect(address).is_ok()).await;
        Self { address, log, _process: process }
    }

    pub fn url(&self, password: &str) -> String {
        format!("http://me:{password}@{}", self.address)
    }

    pub fn saw(&self, words: &str) -> bool {
        fs::read_to_string(&self.log).unwrap().contains(words)
    }
}

/// Sends every request on to one URL, unless it bears a proxy's password.
pub struct Signpost {
    pub address: SocketAddr,
    _task: JoinSet<std::io::Result<()>>,
}

impl Signpost {
    pub fn start(world: &World, tls: Option<Certificate>, target: String) -> Self {
        let answer = move |headers: HeaderMap| {
            std::future::ready(match headers.get("proxy-authorization") {
                Some(_) => StatusCode::BAD_REQUEST.into_response(),
                None => Redirect::temporary(&target).into_response(),
            })
        };
        let service = Router::new().fallback(answer).into_make_service();
        let (listener, mut task) = (TcpListener::bind(world.loopback).unwrap(), JoinSet::new());
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        match tls {
            Some(tls) => task.spawn(axum_server::from_tcp_rustls(listener, tls.config()).unwrap().serve(service)),
            None => task.spawn(axum_server::from_tcp(listener).unwrap().serve(service)),
        };
        Self { address, _task: task }
    }
}

/// Writes the key `ca.crt` as the kubelet does: into a new hidden folder, to which one link is then swapped.
pub fn mount(world: &World, name: &str, contents: &str) -> String {
    let (folder, version) = (world.dir.path().join(name), format!("..{}", fastrand::u64(..)));
    fs::create_dir_all(folder.join(&version)).unwrap();
    fs::write(folder.join(&version).join("ca.crt"), contents).unwrap();
    symlink(&version, folder.join("..data_tmp")).unwrap();
    fs::rename(folder.join("..data_tmp"), folder.join("..data")).unwrap();
    if !folder.join("ca.crt").exists() {
        symlink("..data/ca.crt", folder.join("ca.crt")).unwrap();
    }
    folder.to_str().unwrap().into()
}
