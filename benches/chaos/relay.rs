//! Passes TCP connections on, as a Service does.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use tokio::{
    io,
    net::{TcpListener, TcpStream},
};
use tokio_util::sync::CancellationToken;

pub struct Relay {
    pub addr: SocketAddr,
    routes: Arc<Mutex<Routes>>,
}

#[derive(Default)]
struct Routes {
    backends: Vec<SocketAddr>,
    cut: CancellationToken,
}

impl Relay {
    pub async fn start(addr: SocketAddr) -> Self {
        let listener = TcpListener::bind(addr).await.unwrap();
        let relay = Self { addr: listener.local_addr().unwrap(), routes: Arc::default() };
        let routes = relay.routes.clone();
        tokio::spawn(async move {
            loop {
                let Ok((client, _)) = listener.accept().await else { continue };
                let routes = routes.lock().unwrap();
                if let Some(&backend) = fastrand::choice(&routes.backends) {
                    tokio::spawn(routes.cut.clone().run_until_cancelled_owned(pass_on(client, backend)));
                }
            }
        });
        relay
    }

    /// For new connections. With none, they are closed at once.
    pub fn lead_to(&self, backends: Vec<SocketAddr>) {
        self.routes.lock().unwrap().backends = backends;
    }

    /// Ends all connections, and leads nowhere.
    pub fn cut(&self) {
        std::mem::take(&mut *self.routes.lock().unwrap()).cut.cancel();
    }
}

async fn pass_on(mut client: TcpStream, backend: SocketAddr) -> io::Result<()> {
    let mut server = TcpStream::connect(backend).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
