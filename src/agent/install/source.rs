//! The bytes of an image stream, over as many connections as it takes.

use std::time::Duration;

use bytes::{Buf, Bytes};
use futures::{StreamExt, future::BoxFuture};
use tokio::time::{Instant, sleep, timeout};

use crate::agent::{
    Log,
    client::{Body, Setback, retry_pause},
    error::{Failure, Result},
};

#[derive(Clone, Copy)]
pub struct Patience {
    /// With one silent connection.
    pub stall: Duration,
    /// With no new extent from any. A controller that lost its cache has to fetch and convert the image again.
    pub overall: Duration,
    pub pause: fn() -> Duration,
}

pub const PATIENCE: Patience =
    Patience { stall: Duration::from_secs(30), overall: Duration::from_secs(30 * 60), pause: retry_pause };

/// Asks for the extents that end after an offset.
pub type Connect = Box<dyn Fn(u64) -> BoxFuture<'static, Result<Body, Setback>> + Send>;

pub struct Source {
    connect: Connect,
    patience: Patience,
    log: Log,
    body: Option<Body>,
    unread: Bytes,
    /// The first failure since the last whole extent. Time spent waiting for the disk is thus never held against
    /// the controller.
    failing_since: Option<Instant>,
}

impl Source {
    pub fn new(connect: Connect, patience: Patience, log: Log) -> Self {
        Self { connect, patience, log, body: None, unread: Bytes::new(), failing_since: None }
    }

    /// False if the connection was lost. The next read then starts with the header of the first extent after `from`.
    pub async fn fill(&mut self, buffer: &mut [u8], from: u64) -> Result<bool> {
        let Err(setback) = self.try_fill(buffer, from).await else { return Ok(true) };
        (self.body, self.unread) = (None, Bytes::new());
        self.log.say(format!("cannot get the image from the controller: {setback}"));
        match self.failing_since {
            None => self.failing_since = Some(Instant::now()),
            Some(since) if since.elapsed() < self.patience.overall => sleep((self.patience.pause)()).await,
            Some(since) => {
                return Err(Failure::Starved { minutes: since.elapsed().as_secs() / 60, cause: setback.to_string() });
            }
        }
        Ok(false)
    }

    pub fn note_progress(&mut self) {
        self.failing_since = None;
    }

    async fn try_fill(&mut self, mut buffer: &mut [u8], from: u64) -> Result<(), Setback> {
        let stall = self.patience.stall;
        let stalled = |_| Setback::Passing(format!("it sent nothing for {} s", stall.as_secs()));
        let body = match &mut self.body {
            Some(body) => body,
            none => none.insert(timeout(stall, (self.connect)(from)).await.map_err(stalled)??),
        };
        while !buffer.is_empty() {
            if self.unread.is_empty() {
                let chunk = timeout(stall, body.next()).await.map_err(stalled)?;
                self.unread = chunk.ok_or_else(|| Setback::Passing("the stream ended early".into()))??;
            }
            let (filled, rest) = buffer.split_at_mut(self.unread.len().min(buffer.len()));
            self.unread.copy_to_slice(filled);
            buffer = rest;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use futures::{FutureExt, future, stream};

    use super::*;

    const BRIEF: Patience =
        Patience { stall: Duration::from_millis(20), overall: Duration::from_millis(100), pause: Duration::default };

    /// Each connection gives two bytes and then falls silent.
    fn stalling(requests: Arc<Mutex<Vec<u64>>>) -> Source {
        let connect: Connect = Box::new(move |from| {
            requests.lock().unwrap().push(from);
            future::ok(stream::iter([Ok(Bytes::from_static(b"ab"))]).chain(stream::pending()).boxed()).boxed()
        });
        Source::new(connect, BRIEF, Log::default())
    }

    #[tokio::test]
    async fn stalled_connections_are_replaced_for_as_long_as_each_brings_something() {
        let requests = Arc::default();
        let mut source = stalling(Arc::clone(&requests));
        for from in 0..10 {
            let mut byte = [0];
            assert!(source.fill(&mut byte, from).await.unwrap());
            assert_eq!(&byte, b"a");
            source.note_progress();
            assert!(!source.fill(&mut [0; 2], from).await.unwrap());
        }
        assert_eq!(*requests.lock().unwrap(), Vec::from_iter(0..10));
    }

    #[tokio::test]
    async fn patience_runs_out_without_progress() {
        let unanswered = Source::new(Box::new(|_| future::pending().boxed()), BRIEF, Log::default());
        for mut source in [stalling(Arc::default()), unanswered] {
            let mut outcome = Ok(false);
            for _ in 0..10 {
                if outcome.is_ok() {
                    outcome = source.fill(&mut [0; 3], 0).await;
                }
            }
            assert!(matches!(outcome, Err(Failure::Starved { cause, .. }) if cause.contains("sent nothing")));
        }
    }
}
