//! Just enough of a controller to hear an agent and give it orders.

use std::{
    fs,
    io::Cursor,
    net::{SocketAddr, TcpListener},
    os::unix::fs::FileExt,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    extract::State,
    routing::{get, post},
};
use axum_server::tls_rustls::RustlsConfig;
use rackwright::protocol::{
    Answer, BootConfig, CALL_PATH, CONFIG_FILE, Call, IMAGE_PATH, JobState, Order, PackedImage, Task,
    extents::{self, Header},
};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::until;

pub const BOOT_CODE: &[u8] = b"the image's boot code";
const IMAGE_BYTES: u64 = 1 << 20;

pub struct Controller {
    pub addr: SocketAddr,
    certificate: String,
    state: Arc<Mutex<Exchange>>,
}

#[derive(Default)]
struct Exchange {
    calls: Vec<Call>,
    order: Option<Order>,
}

impl Controller {
    pub async fn start() -> Self {
        rackwright::lab::install_crypto_provider();
        let issued = rcgen::generate_simple_self_signed(["controller".to_string()]).unwrap();
        let tls = RustlsConfig::from_der(vec![issued.cert.der().to_vec()], issued.signing_key.serialize_der());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (addr, state) = (listener.local_addr().unwrap(), Arc::default());
        let router = Router::new().route(CALL_PATH, post(answer)).route(&format!("{IMAGE_PATH}/1a"), get(image));
        let service = router.with_state(Arc::clone(&state)).into_make_service();
        tokio::spawn(axum_server::from_tcp_rustls(listener, tls.await.unwrap()).unwrap().serve(service));
        Self { addr, certificate: hex::encode(Sha256::digest(issued.cert.der())), state }
    }

    /// Makes `iso` from the ramdisk in that directory, for an agent that is to call `url`.
    pub fn write_iso(&self, ramdisk: &Path, url: &str, iso: &Path) {
        let config = BootConfig {
            url: url.into(),
            certificate: self.certificate.clone(),
            token: "token".into(),
            other_urls: Vec::new(),
            network: None,
        };
        let file =
            (cpio::NewcBuilder::new(CONFIG_FILE).mode(0o100600), Cursor::new(serde_json::to_vec(&config).unwrap()));
        let archive = cpio::write_cpio([file].into_iter(), Vec::new()).unwrap();
        let manifest: Value = serde_json::from_slice(&fs::read(ramdisk.join("ramdisk.json")).unwrap()).unwrap();
        fs::copy(ramdisk.join("agent.iso"), iso).unwrap();
        let iso = fs::File::options().write(true).open(iso).unwrap();
        iso.write_all_at(&archive, manifest["slot"]["offset"].as_u64().unwrap()).unwrap();
    }

    pub fn image() -> PackedImage {
        PackedImage { id: "1a".into(), disk_bytes: IMAGE_BYTES, data_bytes: 4096, sector_bytes: None }
    }

    pub fn calls(&self) -> usize {
        self.state.lock().unwrap().calls.len()
    }

    /// One that was made after this was asked.
    pub async fn next_call(&self) -> Call {
        let before = self.calls();
        until(|| self.calls() > before + 1).await;
        self.state.lock().unwrap().calls.last().unwrap().clone()
    }

    /// Waits for long enough that a living agent would call, and says whether none did.
    pub async fn hears_nothing(&self) -> bool {
        let before = self.calls();
        tokio::time::sleep(Duration::from_secs(2)).await;
        // One may have been on its way.
        self.calls() <= before + 1
    }

    pub fn order(&self, task: Task) {
        let order = &mut self.state.lock().unwrap().order;
        let config_drive = matches!(task, Task::Install(_)).then(|| "AAAA".repeat(2048));
        *order = Some(Order { number: order.as_ref().map_or(1, |last| last.number + 1), task, config_drive });
    }

    pub fn withdraw_order(&self) {
        self.state.lock().unwrap().order = None;
    }

    /// How far the last order has come.
    pub fn job(&self) -> Option<JobState> {
        let state = self.state.lock().unwrap();
        let job = state.calls.last()?.job.clone()?;
        (job.number == state.order.as_ref()?.number).then_some(job.state)
    }

    pub async fn outcome(&self) -> JobState {
        until(|| !matches!(self.job(), None | Some(JobState::Running { .. }))).await;
        self.job().unwrap()
    }

    pub async fn perform(&self, task: Task) -> JobState {
        self.order(task);
        self.outcome().await
    }
}

async fn answer(State(state): State<Arc<Mutex<Exchange>>>, Json(call): Json<Call>) -> Json<Answer> {
    state.lock().unwrap().calls.push(call);
    tokio::time::sleep(Duration::from_millis(50)).await;
    Json(Answer { order: state.lock().unwrap().order.clone() })
}

/// An MBR with one Linux partition, of sectors 1 to 7.
async fn image() -> Vec<u8> {
    let mut data = [0; 4096];
    data[..BOOT_CODE.len()].copy_from_slice(BOOT_CODE);
    data[446..462].copy_from_slice(&[0x80, 0, 0, 0, 0x83, 0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0]);
    data[510..512].copy_from_slice(&[0x55, 0xaa]);
    let extent = Header { offset: 0, length: 4096, payload_length: 4096, hash: extents::hash(&data) };
    [&extent.to_bytes()[..], &data, &Header::end(IMAGE_BYTES).to_bytes()].concat()
}
