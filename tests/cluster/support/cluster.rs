//! API servers from `hack/cluster`. Starting one takes seconds, so a test borrows one and gives it back.

use std::{
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    sync::{Arc, Mutex, Once},
};

use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

static IDLE: Mutex<Vec<Cluster>> = Mutex::new(Vec::new());

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// One of the programs of `hack/tools servers`.
pub fn server_program(name: &str) -> PathBuf {
    let path = root().join("target/tools/bin").join(name);
    assert!(path.exists(), "{name} is missing: run hack/test, or hack/tools servers");
    path
}

pub struct Cluster {
    /// Ends with its standard input, so also when this process does.
    script: Child,
    output: Arc<Mutex<BufReader<ChildStdout>>>,
    pub dir: PathBuf,
    machine_api: bool,
}

impl Cluster {
    /// With `config/machine-api` and its CRDs, or else with `config/default` alone.
    pub fn borrow(machine_api: bool) -> Self {
        let idle = IDLE.lock().unwrap().extract_if(.., |cluster| cluster.machine_api == machine_api).next();
        idle.unwrap_or_else(|| Self::start(machine_api))
    }

    pub fn give_back(self) {
        IDLE.lock().unwrap().push(self);
    }

    fn start(machine_api: bool) -> Self {
        static TOOLS: Once = Once::new();
        TOOLS.call_once(|| {
            assert!(Command::new(root().join("hack/tools")).arg("kubernetes").status().unwrap().success())
        });
        let dir = tempfile::Builder::new().prefix("cluster-").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
        let mut command = Command::new(root().join("hack/cluster"));
        command.args(machine_api.then_some("--machine-api"));
        let mut script = command.arg(&dir).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = Arc::new(Mutex::new(BufReader::new(script.stdout.take().unwrap())));
        await_ready(&output);
        Self { script, output, dir, machine_api }
    }

    /// `kill -9`. Returns once another serves the same data on the same port.
    pub async fn restart_api_server(&self) {
        self.script.stdin.as_ref().unwrap().write_all(b"restart\n").unwrap();
        let output = self.output.clone();
        tokio::task::spawn_blocking(move || await_ready(&output)).await.unwrap();
    }

    pub async fn admin(&self) -> Client {
        Client::try_from(self.admin_config().await).unwrap()
    }

    pub async fn admin_config(&self) -> Config {
        rackwright::lab::install_crypto_provider();
        let kubeconfig = Kubeconfig::read_from(self.dir.join("admin.kubeconfig")).unwrap();
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap()
    }

    /// Returns whether it succeeded, and all that it printed.
    pub fn kubectl(&self, user: &str, arguments: &[&str]) -> (bool, String) {
        let output = Command::new(root().join("target/tools/bin/kubectl"))
            .env("KUBECONFIG", self.dir.join(format!("{user}.kubeconfig")))
            .env("KUBECACHEDIR", self.dir.join("cache"))
            .current_dir(root())
            .args(arguments)
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }
}

fn await_ready(output: &Mutex<BufReader<ChildStdout>>) {
    let mut line = String::new();
    output.lock().unwrap().read_line(&mut line).unwrap();
    assert_eq!(line, "ready\n", "hack/cluster failed");
}

impl Drop for Cluster {
    fn drop(&mut self) {
        drop(self.script.stdin.take());
        let _ = self.script.wait();
    }
}

/// Gets SIGKILL when dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
