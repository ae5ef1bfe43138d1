//! Serves a directory of images over HTTP on loopback.

use std::{
    io,
    net::SocketAddr,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::{
    Router,
    body::Body,
    extract::{Path, State},
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use tokio::{fs::File, io::AsyncReadExt};

use super::{Error, Result, listener::Listener};

/// Stops when dropped.
pub struct FileServer {
    listener: Listener,
    directory: Arc<Directory>,
}

struct Directory {
    root: PathBuf,
    fetches: AtomicUsize,
}

impl FileServer {
    pub async fn start(listen: SocketAddr, dir: impl AsRef<std::path::Path>) -> Result<Self> {
        let root = tokio::fs::canonicalize(&dir).await.map_err(Error::file(dir.as_ref()))?;
        let directory = Arc::new(Directory { root, fetches: AtomicUsize::new(0) });
        let router = Router::new().route("/{*name}", get(serve)).with_state(directory.clone());
        Ok(Self { listener: Listener::start(listen, None, router)?, directory })
    }

    /// Has no final slash.
    pub fn base_url(&self) -> String {
        format!("http://{}", self.listener.addr())
    }

    pub fn url(&self, name: &str) -> String {
        format!("{}/{name}", self.base_url())
    }

    /// GET requests that found their file.
    pub fn fetches(&self) -> usize {
        self.directory.fetches.load(Ordering::Relaxed)
    }
}

impl Directory {
    async fn open(&self, name: &str) -> Option<(File, u64)> {
        // Resolving first catches `..`, absolute names and symbolic links alike.
        let path = tokio::fs::canonicalize(self.root.join(name)).await.ok().filter(|p| p.starts_with(&self.root))?;
        let metadata = tokio::fs::metadata(&path).await.ok().filter(std::fs::Metadata::is_file)?;
        Some((File::open(path).await.ok()?, metadata.len()))
    }
}

async fn serve(State(directory): State<Arc<Directory>>, method: Method, Path(name): Path<String>) -> Response {
    let Some((file, length)) = directory.open(&name).await else { return StatusCode::NOT_FOUND.into_response() };
    if method == Method::GET {
        directory.fetches.fetch_add(1, Ordering::Relaxed);
    }
    let chunks = futures::stream::try_unfold(file, |mut file| async move {
        let mut chunk = Vec::with_capacity(256 << 10);
        io::Result::Ok((file.read_buf(&mut chunk).await? > 0).then_some((chunk, file)))
    });
    let headers =
        [(header::CONTENT_TYPE, "application/octet-stream".into()), (header::CONTENT_LENGTH, length.to_string())];
    (headers, Body::from_stream(chunks)).into_response()
}
