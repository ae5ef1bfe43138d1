//! Serves a directory of images over HTTP on loopback, as a real origin does, with the faults of one on request.

use std::{
    collections::HashMap,
    fs::Metadata,
    io::{self, Read, SeekFrom},
    net::SocketAddr,
    ops::Range,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    Router,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, Method, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use tokio::{fs::File, io::AsyncSeekExt};

use super::{Error, Result, listener::Listener};

const CHUNK_BYTES: u64 = 1 << 20;

/// Stops when dropped.
pub struct FileServer {
    listener: Listener,
    directory: Arc<Directory>,
}

struct Directory {
    root: PathBuf,
    ranges: AtomicBool,
    traffic: Mutex<HashMap<String, Traffic>>,
}

#[derive(Default)]
struct Traffic {
    fetches: usize,
    bytes_sent: u64,
    cut_after: Option<u64>,
    /// Zero is no limit.
    bytes_per_second: u64,
}

impl FileServer {
    pub async fn start(listen: SocketAddr, dir: impl AsRef<std::path::Path>) -> Result<Self> {
        let root = tokio::fs::canonicalize(&dir).await.map_err(Error::file(dir.as_ref()))?;
        let directory = Arc::new(Directory { root, ranges: AtomicBool::new(true), traffic: Mutex::default() });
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
        self.directory.traffic().values().map(|traffic| traffic.fetches).sum()
    }

    /// GET requests that found this file.
    pub fn fetches_of(&self, name: &str) -> usize {
        self.directory.with(name, |traffic| traffic.fetches)
    }

    pub fn bytes_sent(&self, name: &str) -> u64 {
        self.directory.with(name, |traffic| traffic.bytes_sent)
    }

    /// The next GET of this file loses its connection after so many bytes of the body.
    pub fn cut_once_after(&self, name: &str, bytes: u64) {
        self.directory.with(name, |traffic| traffic.cut_after = Some(bytes));
    }

    /// When off, `Range` is ignored, as simple servers do.
    pub fn set_ranges(&self, honoured: bool) {
        self.directory.ranges.store(honoured, Ordering::Relaxed);
    }

    /// Limits each transfer of this file, those under way too. Zero lifts the limit.
    pub fn throttle(&self, name: &str, bytes_per_second: u64) {
        self.directory.with(name, |traffic| traffic.bytes_per_second = bytes_per_second);
    }
}

impl Directory {
    async fn open(&self, name: &str) -> Option<(File, Metadata)> {
        // Resolving first catches `..`, absolute names and symbolic links alike.
        let path = tokio::fs::canonicalize(self.root.join(name)).await.ok().filter(|p| p.starts_with(&self.root))?;
        let metadata = tokio::fs::metadata(&path).await.ok().filter(Metadata::is_file)?;
        Some((File::open(path).await.ok()?, metadata))
    }

    fn traffic(&self) -> MutexGuard<'_, HashMap<String, Traffic>> {
        self.traffic.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, name: &str, action: impl FnOnce(&mut Traffic) -> T) -> T {
        action(self.traffic().entry(name.to_owned()).or_default())
    }
}

async fn serve(
    State(directory): State<Arc<Directory>>,
    method: Method,
    Path(name): Path<String>,
    request: HeaderMap,
) -> Response {
    let Some((mut file, metadata)) = directory.open(&name).await else { return StatusCode::NOT_FOUND.into_response() };
    let mut cut_after = None;
    if method == Method::GET {
        directory.with(&name, |traffic| {
            traffic.fetches += 1;
            cut_after = traffic.cut_after.take();
        });
    }
    let length = metadata.len();
    let tag = format!("\"{:x}-{:x}-{length:x}\"", metadata.mtime(), metadata.mtime_nsec());
    let ranges = directory.ranges.load(Ordering::Relaxed);
    let asked = request
        .get(header::RANGE)
        .filter(|_| ranges && request.get(header::IF_RANGE).is_none_or(|known| *known == tag))
        .and_then(|range| parse_range(range.to_str().ok()?, length));
    let (status, part, content_range) = match asked {
        None => (StatusCode::OK, 0..length, None),
        Some(part) if part.is_empty() => (StatusCode::RANGE_NOT_SATISFIABLE, 0..0, Some(format!("bytes */{length}"))),
        Some(part) => {
            let content_range = format!("bytes {}-{}/{length}", part.start, part.end - 1);
            (StatusCode::PARTIAL_CONTENT, part, Some(content_range))
        }
    };
    if file.seek(SeekFrom::Start(part.start)).await.is_err() {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    }
    let left = part.end - part.start;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_LENGTH, left.to_string()),
        (header::ACCEPT_RANGES, if ranges { "bytes" } else { "none" }.into()),
        (header::ETAG, tag),
    ];
    let transfer = Transfer { directory, name, file: Arc::new(file.into_std().await), left, cut_after };
    let body = Body::from_stream(futures::stream::try_unfold(transfer, Transfer::next));
    (status, headers, content_range.map(|range| [(header::CONTENT_RANGE, range)]), body).into_response()
}

/// `None` for what a server may ignore, such as several ranges. Empty for a range outside the file.
fn parse_range(header: &str, length: u64) -> Option<Range<u64>> {
    Some(match header.strip_prefix("bytes=")?.split_once('-')? {
        ("", count) => length.saturating_sub(count.parse().ok()?)..length,
        (first, "") => first.parse().ok()?..length,
        (first, last) => first.parse().ok()?..last.parse::<u64>().ok()?.saturating_add(1).min(length),
    })
}

struct Transfer {
    directory: Arc<Directory>,
    name: String,
    file: Arc<std::fs::File>,
    left: u64,
    cut_after: Option<u64>,
}

impl Transfer {
    async fn next(mut self) -> io::Result<Option<(Vec<u8>, Self)>> {
        if self.left == 0 {
            return Ok(None);
        }
        if self.cut_after == Some(0) {
            // The server throws away what it has not yet flushed when a body fails.
            tokio::time::sleep(Duration::from_millis(100)).await;
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        let mut size = self.left.min(CHUNK_BYTES).min(self.cut_after.unwrap_or(u64::MAX));
        let rate = self.directory.with(&self.name, |traffic| traffic.bytes_per_second);
        if rate > 0 {
            size = size.min(rate.div_ceil(20));
            tokio::time::sleep(Duration::from_secs_f64(size as f64 / rate as f64)).await;
        }
        let file = self.file.clone();
        let chunk = tokio::task::spawn_blocking(move || read_chunk(&file, size)).await??;
        self.left -= size;
        self.cut_after = self.cut_after.map(|bytes| bytes - size);
        self.directory.with(&self.name, |traffic| traffic.bytes_sent += size);
        Ok(Some((chunk, self)))
    }
}

/// With one copy, where tokio's files make two: in a benchmark the origin shares the processors.
fn read_chunk(file: &std::fs::File, size: u64) -> io::Result<Vec<u8>> {
    let mut chunk = Vec::with_capacity(size as usize);
    let complete = file.take(size).read_to_end(&mut chunk)? as u64 == size;
    if complete { Ok(chunk) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
