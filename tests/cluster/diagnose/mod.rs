//! The subcommands that read a cluster or a BMC, and those whose output is applied to one.

mod explain;
mod gather;
mod import;
mod lint;
mod probe;
#[path = "../../cli/ran.rs"]
mod ran;
mod status;

use std::io;

use serde_json::Value;
use tokio::process::Command;

use self::ran::Ran;
use crate::support::World;

impl Ran {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// As the cluster's admin, in the world's folder and with no namespace chosen. It trusts the world's authority.
fn command(world: &World, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright"));
    command
        .args(arguments)
        .current_dir(world.dir.path())
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("KUBECONFIG", world.cluster().dir.join("admin.kubeconfig"))
        .env("SSL_CERT_FILE", world.dir.path().join("ca.pem"))
        .kill_on_drop(true);
    command
}

/// In the world's namespace.
async fn run(world: &World, arguments: &[&str]) -> Ran {
    command(world, arguments).args(["-n", &world.namespace]).output().await.unwrap().into()
}

/// As after `| head` has exited.
async fn run_unread(world: &World, arguments: &[&str]) -> Ran {
    let (_, writer) = io::pipe().unwrap();
    let mut command = command(world, arguments);
    command.args(["-n", &world.namespace]).stdout(writer).stderr(std::process::Stdio::piped());
    command.spawn().unwrap().wait_with_output().await.unwrap().into()
}
