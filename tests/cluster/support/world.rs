//! One test's cluster, namespace, controller and loopback address.

use std::{
    collections::BTreeMap,
    fs,
    net::{Ipv4Addr, SocketAddr},
    process::Command,
    sync::atomic::{AtomicU16, Ordering},
};

use k8s_openapi::api::core::v1::{Namespace, Secret};
use kube::{Api, Client, api::Patch};
use rackwright::lab::{Authority, FileServer};
use tempfile::TempDir;

use super::*;

pub struct World {
    controller: Option<Process>,
    cluster: Option<Cluster>,
    pub client: Client,
    pub namespace: String,
    /// A port that a test closes is then not taken by another test's BMC.
    pub loopback: SocketAddr,
    /// The controller trusts this one.
    pub authority: Authority,
    pub files: FileServer,
    pub dir: TempDir,
    /// Set by a test that changes more than its own namespace.
    pub spoiled: bool,
    /// For every start of the controller.
    pub flags: Vec<String>,
    /// For every start too. They replace those that it would have had.
    pub variables: BTreeMap<&'static str, String>,
    own_resolver: bool,
    /// Whether the controller is started with `--machine-api`.
    pub machine_api: bool,
}

impl World {
    /// With a running controller, and the Secret `bmc` with the lab's credentials.
    pub async fn new() -> Self {
        let mut world = Self::stopped().await;
        world.start();
        world
    }

    pub async fn stopped() -> Self {
        Self::prepare(false).await
    }

    pub(super) async fn prepare(machine_api: bool) -> Self {
        static WORLDS: AtomicU16 = AtomicU16::new(1);
        let number = WORLDS.fetch_add(1, Ordering::Relaxed);
        let cluster = Cluster::borrow(machine_api);
        let (dir, authority) = (tempfile::tempdir().unwrap(), Authority::new().unwrap());
        fs::write(dir.path().join("ca.pem"), authority.pem()).unwrap();
        for name in ["live.iso", "other.iso"] {
            fs::write(dir.path().join(name), name).unwrap();
        }
        let [high, low] = number.to_be_bytes();
        let loopback = (Ipv4Addr::new(127, 1, low, 1 + high), 0).into();
        let world = Self {
            controller: None,
            client: cluster.admin().await,
            cluster: Some(cluster),
            namespace: format!("test-{number}"),
            files: FileServer::start(loopback, dir.path()).await.unwrap(),
            loopback,
            authority,
            dir,
            spoiled: false,
            flags: Vec::new(),
            variables: BTreeMap::new(),
            own_resolver: false,
            machine_api,
        };
        world.remove_earlier_hosts().await;
        world.add_namespace(&world.namespace).await;
        world
    }

    pub async fn remove_earlier_hosts(&self) {
        Objects::new(&self.client, "metal3.io/v1alpha1", "BareMetalHost", None).remove_all().await;
    }

    pub async fn add_namespace(&self, name: &str) {
        let namespace = serde_json::from_value(json!({ "metadata": { "name": name } })).unwrap();
        Api::<Namespace>::all(self.client.clone()).create(&Default::default(), &namespace).await.unwrap();
        self.put_secret_in(name, "bmc", json!({ "username": "admin", "password": "password" })).await;
    }

    pub fn cluster(&self) -> &Cluster {
        self.cluster.as_ref().unwrap()
    }

    pub fn kubectl(&self, arguments: &[&str]) -> String {
        let (succeeded, output) =
            self.cluster().kubectl("admin", &[&["--namespace", &self.namespace], arguments].concat());
        assert!(succeeded, "kubectl {arguments:?}: {output}");
        output
    }

    /// From its next start, the controller finds no name but those of `set_dns`.
    pub fn cut_off_dns(&mut self) {
        self.prepare_resolver();
        self.own_resolver = true;
    }

    pub fn start(&mut self) {
        self.start_with("0");
    }

    pub fn start_with(&mut self, health_addr: &str) {
        assert!(self.controller.is_none());
        self.controller = Some(Process(self.command(health_addr, "controller.log").spawn().unwrap()));
    }

    /// For a controller that appends to `log` in the world's folder.
    pub fn command(&self, health_addr: &str, log: &str) -> Command {
        let log = fs::File::options().create(true).append(true).open(self.dir.path().join(log)).unwrap();
        let program = env!("CARGO_BIN_EXE_rackwright");
        let mut command =
            if self.machine_api || self.own_resolver { self.with_own_resolver(program) } else { Command::new(program) };
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command
            .args(["run", "--health-addr", health_addr])
            .args(self.machine_api.then_some("--machine-api"))
            .args(&self.flags)
            .env("KUBECONFIG", self.cluster().dir.join("controller.kubeconfig"))
            .env("SSL_CERT_FILE", self.dir.path().join("ca.pem"))
            .env("RUST_LOG", "info,rackwright=debug")
            .env("RACKWRIGHT_METRICS_ADDR", "0")
            .env_remove("SSL_CERT_DIR")
            .envs(&self.variables)
            .stderr(log);
        command
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.controller = None;
    }

    pub fn restart(&mut self) {
        self.kill();
        self.start();
    }

    /// SIGTERM.
    pub async fn stop(&mut self) {
        let mut controller = self.controller.take().unwrap();
        assert!(Command::new("bash").args(["-c", &format!("kill {}", controller.0.id())]).status().unwrap().success());
        assert!(tokio::task::spawn_blocking(move || controller.0.wait()).await.unwrap().unwrap().success());
    }

    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn controller_pid(&self) -> u32 {
        self.controller.as_ref().unwrap().0.id()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("controller.log")).unwrap_or_default()
    }

    pub fn secrets(&self) -> Api<Secret> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub async fn put_secret(&self, name: &str, data: Value) {
        self.put_secret_in(&self.namespace, name, data).await;
    }

    async fn put_secret_in(&self, namespace: &str, name: &str, data: Value) {
        let api = Api::<Secret>::namespaced(self.client.clone(), namespace);
        let secret = json!({ "metadata": { "name": name }, "stringData": data });
        if api.create(&Default::default(), &serde_json::from_value(secret.clone()).unwrap()).await.is_err() {
            api.patch(name, &Default::default(), &Patch::Merge(secret)).await.unwrap();
        }
    }

    pub async fn bmc(&self, n: u32) -> Bmc {
        self.bmc_with(n, |_| {}).await
    }

    pub async fn bmc_with(&self, n: u32, change: impl FnOnce(&mut BmcSpec)) -> Bmc {
        let mut spec = BmcSpec { listen: self.loopback, ..BmcSpec::new(vec![ServerSpec::numbered(n)]) };
        change(&mut spec);
        Bmc::start(spec).await.unwrap()
    }

    /// One that `by_name` works for.
    pub async fn named_bmc(&self, n: u32) -> Bmc {
        Bmc::start(BmcSpec::new(vec![ServerSpec::numbered(n)])).await.unwrap()
    }

    /// One BMC with the systems `1`, `2` and so on.
    pub async fn chassis(&self, numbers: impl IntoIterator<Item = u32>, behaviour: Behaviour) -> Bmc {
        let server = |(index, n): (usize, u32)| ServerSpec { id: (index + 1).to_string(), ..ServerSpec::numbered(n) };
        let servers = numbers.into_iter().enumerate().map(server).collect();
        self.bmc_with(0, |spec| (spec.servers, spec.behaviour) = (servers, behaviour)).await
    }

    /// The changes to a spec that provision it.
    pub fn live_iso(&self) -> Value {
        json!({ "online": true, "image": { "url": self.files.url("live.iso"), "format": "live-iso" } })
    }

    pub fn iso_spec(&self, bmc: &Bmc) -> Value {
        with(spec(bmc), self.live_iso())
    }

    pub fn host_in(&self, namespace: &str, name: &str) -> Host {
        Host::new(self.client.clone(), namespace, name)
    }

    pub async fn create(&self, name: &str, spec: Value) -> Host {
        self.host_in(&self.namespace, name).create(json!({ "spec": spec })).await
    }

    pub async fn available(&self, name: &str, bmc: &Bmc) -> Host {
        let host = self.create(name, spec(bmc)).await;
        host.reaches("available").await;
        host
    }

    pub async fn provisioned(&self, name: &str, bmc: &Bmc) -> Host {
        let host = self.create(name, self.iso_spec(bmc)).await;
        host.reaches("provisioned").await;
        host
    }

    /// A host as Metal3 leaves it: past `registering`, with no record. The controller must be stopped.
    pub async fn inherited(&self, name: &str, spec: Value, status: Value) -> Host {
        let object = json!({ "metadata": { "finalizers": ["baremetalhost.metal3.io"] }, "spec": spec });
        let host = self.host_in(&self.namespace, name).create(object).await;
        host.patch_status(Host::metal3_status(status)).await;
        host
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.kill();
        let log = self.log();
        if std::thread::panicking() {
            eprintln!("The controller's log:\n{log}");
            return;
        }
        assert!(!log.contains("panicked") && !log.contains("forbidden") && !log.contains("no outcome after"), "{log}");
        self.cluster.take().filter(|_| !self.spoiled).into_iter().for_each(Cluster::give_back);
    }
}
