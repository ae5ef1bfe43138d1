//! An address whose connections go where the test says: a Service, or the network to the API server.

use std::net::SocketAddr;

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
};

pub struct Switch {
    pub address: SocketAddr,
    target: watch::Sender<Option<SocketAddr>>,
    _accepting: JoinSet<()>,
}

impl Switch {
    pub async fn on(listen: SocketAddr) -> Self {
        let (listener, (target, targets)) = (TcpListener::bind(listen).await.unwrap(), watch::channel(None));
        let address = listener.local_addr().unwrap();
        let accept = async move {
            while let Ok((caller, _)) = listener.accept().await {
                tokio::spawn(connect(caller, targets.clone()));
            }
        };
        Self { address, target, _accepting: JoinSet::from_iter([accept]) }
    }

    /// Cuts the connections that are open.
    pub fn lead_to(&self, target: impl Into<Option<SocketAddr>>) {
        self.target.send_replace(target.into());
    }
}

async fn connect(mut caller: TcpStream, mut targets: watch::Receiver<Option<SocketAddr>>) {
    let Some(target) = *targets.borrow_and_update() else { return };
    let Ok(mut callee) = TcpStream::connect(target).await else { return };
    tokio::select! {
        _ = copy_bidirectional(&mut caller, &mut callee) => {}
        _ = targets.changed() => {}
    }
}
