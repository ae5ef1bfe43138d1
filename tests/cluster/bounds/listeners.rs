use std::net::SocketAddr;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use super::*;

const REQUEST: &[u8] = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n";

/// The start of the answer, which is empty if the connection was closed.
async fn exchange(address: SocketAddr, request: &[u8]) -> (String, TcpStream) {
    let (mut stream, mut start) = (TcpStream::connect(address).await.unwrap(), [0; 12]);
    // A refusal may come before all is sent.
    let _ = stream.write_all(request).await;
    let length = timeout(PATIENCE, stream.read(&mut start)).await.expect("neither answered nor closed").unwrap_or(0);
    (String::from_utf8_lossy(&start[..length]).into(), stream)
}

pub async fn slow_or_long(tls: SocketAddr, plain: SocketAddr) {
    eventually("the listeners", async || TcpStream::connect(plain).await.is_ok()).await;
    let head = |bytes: usize| format!("GET / HTTP/1.1\r\nHost: a\r\nPadding: {}", "x".repeat(bytes));
    assert_eq!(exchange(plain, (head(7 << 10) + "\r\n\r\n").as_bytes()).await.0, "HTTP/1.1 404");
    assert_eq!(exchange(plain, &head(8 << 10).as_bytes()[..8 << 10]).await.0, "HTTP/1.1 431");
    assert_eq!(exchange(tls, b"\x16\x03\x01").await.0, "", "a handshake that never ends");
}

pub async fn crowded(world: &World, plain: SocketAddr) {
    limit(world, "--nofile=400:");
    let mut seated = Vec::new();
    for _ in 0..450 {
        let (answer, stream) = exchange(plain, REQUEST).await;
        seated.extend((!answer.is_empty()).then_some(stream));
    }
    // A BMC may still have a seat or two.
    assert!((95..=100).contains(&seated.len()), "{}", seated.len());
    assert_eq!(world.log().matches("refusing connections, as 100 are open").count(), 1);
    let bmc = world.bmc(3).await;
    world.create("beside", with(spec(&bmc), json!({ "inspectionMode": "fast" }))).await.reaches("available").await;
    drop(seated);
    eventually("a free seat", async || !exchange(plain, REQUEST).await.0.is_empty()).await;
}
