//! Whether this process may change anything. The Kubernetes client and the BMC clients ask before each write, so that
//! no module has to remember a dry run or another operator.

use std::sync::LazyLock;

use tokio::sync::watch;

static OPEN: LazyLock<watch::Sender<bool>> = LazyLock::new(|| watch::Sender::new(true));

#[derive(Debug, thiserror::Error)]
#[error("nothing is written in a dry run, or while Metal3 holds its Lease")]
pub struct Closed;

pub fn is_open() -> bool {
    *OPEN.borrow()
}

pub fn open() {
    OPEN.send_replace(true);
}

pub fn close() {
    OPEN.send_replace(false);
}

pub async fn opened() {
    let _ = OPEN.subscribe().wait_for(|open| *open).await;
}
