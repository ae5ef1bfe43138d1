//! Fetches a file and proves its digest. Receiving, hashing and writing run side by side.
//!
//! The file is always a prefix of what the origin sent, so a later attempt or a later run can go on from it. The
//! digest decides whether the pieces belonged together.

use std::{ops::Range, os::unix::fs::FileExt, sync::Arc, time::Duration};

use bytes::Bytes;
use reqwest::{
    Response, StatusCode,
    header::{CONTENT_RANGE, ETAG, HeaderMap, HeaderValue, IF_RANGE, LAST_MODIFIED, RANGE},
};
use tokio::sync::mpsc;

use super::{
    attempt::Attempt,
    digest::{Algorithm, Hasher},
    disk,
    error::{Error, Result},
    format,
    origin::{Cause, Origins},
    prepare::DOWNLOADING,
    request::Source,
    server::Server,
    store::{Held, Name, Store},
};

const READ_BYTES: usize = 1 << 20;
/// A chunk has at most about 400 KiB.
const CHUNKS_AHEAD: usize = 8;
/// Requests in a row that may get no further than an earlier one did.
const FRUITLESS_TRIES: u32 = 3;

pub struct Download<'a> {
    origins: &'a Origins,
    server: Server<'a>,
    store: &'a Arc<Store>,
    source: &'a Source,
    attempt: &'a Attempt,
    /// For `If-Range`: names the version of the file that is being received.
    validator: Option<HeaderValue>,
    /// Pieces were joined with no validator to say that they are of one version.
    joined_blindly: bool,
    began_again: bool,
}

struct Received {
    file: Held,
    hasher: Hasher,
}

enum Ending {
    Complete,
    Cut(Cause),
    NoBody(Cause),
}

impl<'a> Download<'a> {
    pub fn new(
        origins: &'a Origins,
        server: Server<'a>,
        store: &'a Arc<Store>,
        source: &'a Source,
        attempt: &'a Attempt,
    ) -> Self {
        Self { origins, server, store, source, attempt, validator: None, joined_blindly: false, began_again: false }
    }

    pub async fn run(mut self) -> Result<Held> {
        let (url, expected) = (self.server.name(), &self.source.digest);
        let mut received = self.left_over().await?;
        self.attempt.begin(DOWNLOADING);
        let (mut furthest, mut fruitless, mut was_cut, mut may_begin_again) = (received.file.len(), 0, false, true);
        while received.file.len() == 0 || received.hasher.digest() != *expected {
            let ending;
            (received, ending) = self.transfer(received).await?;
            let cause = match ending {
                Ending::Complete if received.hasher.digest() == *expected => break,
                Ending::Complete if self.joined_blindly && std::mem::take(&mut may_begin_again) => {
                    (received, furthest) = (self.emptied(received).await?, 0);
                    continue;
                }
                Ending::Complete => {
                    let found = received.hasher.digest();
                    return Err(Error::Mismatch { url, found, expected: expected.clone() });
                }
                Ending::NoBody(cause) if !was_cut => return Err(Error::Fetch { url, cause: cause.0 }),
                Ending::NoBody(cause) | Ending::Cut(cause) => cause,
            };
            was_cut = true;
            fruitless = if received.file.len() > furthest && !self.began_again { 0 } else { fruitless + 1 };
            furthest = furthest.max(received.file.len());
            if fruitless == FRUITLESS_TRIES {
                let Cause(cause) = cause;
                return Err(if self.began_again {
                    Error::CannotResume { url, cause }
                } else {
                    Error::Fetch { url, cause }
                });
            }
            self.attempt.unless_stopped(tokio::time::sleep(Duration::from_secs(fruitless.into()))).await?;
        }
        Ok(received.file)
    }

    async fn left_over(&self) -> Result<Received> {
        let (store, name) = (self.store.clone(), Name::download(&self.source.id()));
        let algorithm = self.source.digest.algorithm();
        self.attempt.begin("Checking what was downloaded before");
        let open = move |attempt: &Attempt| {
            let file = store.hold_or_create(name)?;
            Ok(Received { hasher: hash(&file, algorithm, attempt)?, file })
        };
        self.attempt.blocking(open).await
    }

    async fn emptied(&mut self, Received { mut file, .. }: Received) -> Result<Received> {
        self.joined_blindly = false;
        let hasher = Hasher::new(self.source.digest.algorithm());
        self.attempt.blocking(|_| file.empty().map(|()| Received { file, hasher })).await
    }

    /// One request, for all that is missing.
    async fn transfer(&mut self, mut received: Received) -> Result<(Received, Ending)> {
        let from = received.file.len();
        let mut headers = HeaderMap::new();
        if from > 0 {
            headers.extend(HeaderValue::try_from(format!("bytes={from}-")).ok().map(|range| (RANGE, range)));
            headers.extend(self.validator.clone().map(|validator| (IF_RANGE, validator)));
        }
        let response = match self.attempt.unless_stopped(self.server.get(headers)).await? {
            Ok(response) => response,
            Err(cause) => return Ok((received, Ending::NoBody(cause))),
        };
        let total = match (response.status(), content_range(response.headers())) {
            (StatusCode::OK, _) => {
                if from > 0 {
                    (received, self.began_again) = (self.emptied(received).await?, true);
                }
                response.content_length()
            }
            (StatusCode::PARTIAL_CONTENT, Some((start, total))) if start == from => {
                self.joined_blindly |= from > 0 && self.validator.is_none();
                self.began_again = false;
                total
            }
            (StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE, _) if from > 0 => {
                self.began_again = true;
                return Ok((self.emptied(received).await?, Ending::Cut(Cause("the connection was cut".into()))));
            }
            (status, _) => return Ok((received, Ending::NoBody(Cause::of_status(status)))),
        };
        self.validator = validator(response.headers());
        self.receive(received, response, total.unwrap_or(0)).await
    }

    /// A `total` of zero is an unknown one.
    async fn receive(&self, received: Received, body: Response, total: u64) -> Result<(Received, Ending)> {
        let Received { file, hasher } = received;
        let ([to_file, to_hasher], from) = ([(); 2].map(|()| mpsc::channel(CHUNKS_AHEAD)), file.len());
        let (ending, file, hasher) = tokio::join!(
            self.hand_out(body, from..total, [to_file.0, to_hasher.0]),
            self.feed(file, to_file.1, Held::append_sparse),
            self.feed(hasher, to_hasher.1, |hasher, chunk| {
                hasher.update(chunk);
                Ok(())
            }),
        );
        let (received, ending) = (Received { file: file?, hasher: hasher? }, ending?);
        let short = matches!(ending, Ending::Complete) && received.file.len() < total;
        Ok((received, if short { Ending::Cut(Cause("the server sent only a part".into())) } else { ending }))
    }

    /// Gives every chunk to each of the `takers`.
    async fn hand_out(&self, mut body: Response, part: Range<u64>, takers: [mpsc::Sender<Bytes>; 2]) -> Result<Ending> {
        let (mut position, total, limit) = (part.start, part.end, self.store.limit());
        if total > disk::MAX_BYTES {
            return Err(Error::TooLarge);
        }
        loop {
            let chunk = match self.attempt.unless_stopped(body.chunk()).await? {
                Ok(Some(chunk)) => chunk,
                Ok(None) => return Ok(Ending::Complete),
                Err(error) => return Ok(Ending::Cut(self.origins.cause(error))),
            };
            // The zeros of a raw image take no room, so its length says nothing.
            if total > limit && position == 0 && !format::may_be_raw(&chunk) {
                return Err(Error::LargerThanCache { bytes: total, limit });
            }
            for taker in &takers {
                // One that has failed has its own error to give.
                taker.send(chunk.clone()).await.map_err(|_| Error::Stopped)?;
            }
            position += chunk.len() as u64;
            self.attempt.advance(position, total)?;
            // It can no longer have the right digest, and need not fill the cache to show that.
            if self.source.blob().is_some_and(|blob| position > blob.bytes) {
                return Ok(Ending::Complete);
            }
        }
    }

    async fn feed<T: Send + 'static>(
        &self,
        mut taker: T,
        mut chunks: mpsc::Receiver<Bytes>,
        take: fn(&mut T, &[u8]) -> Result<()>,
    ) -> Result<T> {
        let work = move |_: &Attempt| {
            std::iter::from_fn(|| chunks.blocking_recv()).try_for_each(|chunk| take(&mut taker, &chunk))?;
            Ok(taker)
        };
        self.attempt.blocking(work).await
    }
}

/// Blocks.
pub fn hash(file: &Held, algorithm: Algorithm, attempt: &Attempt) -> Result<Hasher> {
    let (mut hasher, mut buffer) = (Hasher::new(algorithm), vec![0; READ_BYTES]);
    for offset in (0..file.len()).step_by(READ_BYTES) {
        buffer.truncate((file.len() - offset).min(READ_BYTES as u64) as usize);
        file.reader().read_exact_at(&mut buffer, offset)?;
        hasher.update(&buffer);
        attempt.advance(offset, file.len())?;
    }
    Ok(hasher)
}

/// The first byte, and the length of the whole file if the server knows it.
fn content_range(headers: &HeaderMap) -> Option<(u64, Option<u64>)> {
    let (range, total) = headers.get(CONTENT_RANGE)?.to_str().ok()?.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, total.parse().ok()))
}

/// A weak tag never satisfies `If-Range`.
fn validator(headers: &HeaderMap) -> Option<HeaderValue> {
    headers.get(ETAG).filter(|tag| !tag.as_bytes().starts_with(b"W/")).or(headers.get(LAST_MODIFIED)).cloned()
}
