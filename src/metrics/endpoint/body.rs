//! A scrape as an HTTP body. With a large fleet it is tens of megabytes, so it is sent as it is rendered.

use std::{
    fmt,
    io::{self, BufWriter, Write},
    time::Duration,
};

use axum::body::Body;
use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_util::sync::CancellationToken;

use crate::{
    gate,
    metrics::{HostLabels, ledger, render::Scrape},
};

const CHUNK_BYTES: usize = 64 << 10;
/// For the whole body, so that a reader that stalls gives its turn back.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn stream(host_labels: HostLabels, gzip: bool, turn: OwnedSemaphorePermit) -> Body {
    let (chunks, receiver) = mpsc::channel(2);
    let pipe = Pipe { chunks, too_late: CancellationToken::new() };
    let too_late = pipe.too_late.clone().drop_guard();
    let rendering = tokio::task::spawn_blocking(move || write(host_labels, gzip, pipe));
    let ending = tokio::spawn(async move {
        let _held = (turn, too_late);
        tokio::time::timeout(PATIENCE, rendering).await??
    });
    // A body that was cut short must end in an error, or it would pass for a smaller fleet.
    Body::from_stream(futures::stream::try_unfold((receiver, ending), |(mut receiver, ending)| async move {
        match receiver.recv().await {
            Some(chunk) => Ok(Some((chunk, (receiver, ending)))),
            None => ending.await.map_err(io::Error::other)?.map(|()| None),
        }
    }))
}

fn write(host_labels: HostLabels, gzip: bool, pipe: Pipe) -> io::Result<()> {
    let ledger = ledger().clone();
    let scrape = Scrape { ledger, host_labels, leads: gate::is_open(), now: Timestamp::now() };
    let mut out = BufWriter::with_capacity(CHUNK_BYTES, pipe);
    if gzip {
        let mut text = Text(GzEncoder::new(&mut out, Compression::fast()));
        scrape.write(&mut text).map_err(io::Error::other)?;
        text.0.finish()?;
    } else {
        scrape.write(&mut Text(&mut out)).map_err(io::Error::other)?;
    }
    out.flush()
}

struct Text<W>(W);

impl<W: Write> fmt::Write for Text<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_all(text.as_bytes()).map_err(|_| fmt::Error)
    }
}

/// It has no timer of its own, which would panic if the runtime stopped in the middle of a scrape.
struct Pipe {
    chunks: mpsc::Sender<Bytes>,
    too_late: CancellationToken,
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let send = self.too_late.run_until_cancelled(self.chunks.send(Bytes::copy_from_slice(bytes)));
        match futures::executor::block_on(send) {
            Some(Ok(())) => Ok(bytes.len()),
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
