//! Taking in other people's documents, in memory that grows neither with their size nor with their number.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use tokio::{sync::Semaphore, time::timeout};

pub use crate::text::MAX_ALIASED_VALUES;

/// Nearly every real document is smaller, and so never waits for another.
const SMALL_BYTES: usize = 128 << 10;

/// Leaves room for 1 MiB of any JSON that a person or a tool would write.
const MAX_SECRET_MIB: usize = 32;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("holds so many values that they take over {MAX_SECRET_MIB} MiB to parse")]
pub struct TooManyValues;

/// Bytes that the large documents of one kind share while they arrive.
pub struct Room(Semaphore);

#[derive(Debug, PartialEq)]
pub enum Refusal<E> {
    TooLarge,
    /// Other documents kept the room for all of our patience.
    Crowded,
    Broken(E),
}

impl Room {
    pub const fn new(bytes: usize) -> Self {
        Self(Semaphore::const_new(bytes))
    }

    /// The room is given back on return, so parse the result before the next `await`.
    pub async fn gather<E>(
        &self,
        chunks: impl Stream<Item = Result<Bytes, E>>,
        declared: Option<u64>,
        limit: usize,
        patience: Duration,
    ) -> Result<Vec<u8>, Refusal<E>> {
        let most = match declared.map(usize::try_from) {
            None => limit,
            Some(Ok(declared)) if declared <= limit => declared,
            Some(_) => return Err(Refusal::TooLarge),
        };
        let (mut chunks, mut bytes, mut share) = (pin!(chunks), Vec::new(), None);
        while let Some(chunk) = chunks.try_next().await.map_err(Refusal::Broken)? {
            let length = bytes.len() + chunk.len();
            if length > most {
                return Err(Refusal::TooLarge);
            }
            // All at once: documents that each held a part could wait for one another.
            if length > SMALL_BYTES && share.is_none() {
                let wanted = u32::try_from(most).map_err(|_| Refusal::TooLarge)?;
                let granted = timeout(patience, self.0.acquire_many(wanted)).await;
                share = Some(granted.ok().and_then(Result::ok).ok_or(Refusal::Crowded)?);
                bytes.reserve_exact(most - bytes.len());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}

/// About the most memory that `json` takes once parsed. That is some ten times the length of a real document, but a
/// hundred times that of `[{"a":0},{"a":0},…]`.
pub fn weight(json: &[u8]) -> usize {
    let (mut weight, mut quoted, mut escaped) = (json.len(), false, false);
    for byte in json {
        weight += match byte {
            _ if escaped => {
                escaped = false;
                0
            }
            b'"' => {
                quoted = !quoted;
                12
            }
            _ if quoted => {
                escaped = *byte == b'\\';
                0
            }
            // A node of a B-tree, and the smallest vector.
            b'{' => 640,
            b'[' => 128,
            b',' | b':' => 64,
            _ => 0,
        };
    }
    weight
}

/// To be asked before the JSON in a Secret is parsed.
pub fn check_secret(json: &str) -> Result<(), TooManyValues> {
    if weight(json.as_bytes()) <= MAX_SECRET_MIB << 20 { Ok(()) } else { Err(TooManyValues) }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt, stream};
    use serde_json::Value;

    use super::*;

    const LIMIT: usize = 4 * SMALL_BYTES;

    fn chunks(count: usize) -> impl Stream<Item = Result<Bytes, ()>> {
        stream::repeat(Ok(Bytes::from(vec![0; SMALL_BYTES]))).take(count)
    }

    #[tokio::test]
    async fn only_large_documents_wait_for_each_other() {
        let room = Room::new(LIMIT);
        let size = async |count, declared| {
            room.gather(chunks(count), declared, LIMIT, Duration::from_millis(10)).await.map(|bytes| bytes.len())
        };
        let mut stalled = Box::pin(room.gather(chunks(2).chain(stream::pending()), None, LIMIT, Duration::MAX));
        assert!(stalled.as_mut().now_or_never().is_none());
        assert_eq!((size(1, None).await, size(2, None).await), (Ok(SMALL_BYTES), Err(Refusal::Crowded)));
        drop(stalled);
        assert_eq!((size(4, None).await, size(5, None).await), (Ok(LIMIT), Err(Refusal::TooLarge)));
        assert_eq!(size(0, Some(LIMIT as u64 + 1)).await, Err(Refusal::TooLarge));
    }

    /// What a value has on the heap, at the least.
    fn heap(value: &Value) -> usize {
        match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.capacity() * size_of::<Value>() + items.iter().map(heap).sum::<usize>(),
            Value::Object(fields) => {
                let nodes = fields.len().div_ceil(11) * 11 * size_of::<(String, Value)>();
                nodes + fields.iter().map(|(name, field)| name.len() + heap(field)).sum::<usize>()
            }
            _ => 0,
        }
    }

    #[test]
    fn fuzz_weights() {
        let samples = [r#"{"a\"":[{"":0},{"b":"\\"},[[0]],[0,0,0,0,0]],"c":{"d":{"e":"{[,"}}}"#];
        crate::fuzz::text(&samples, |json| {
            let value = serde_json::from_str(json).ok()?;
            assert!(weight(json.as_bytes()) >= heap(&value));
            Some(())
        });
    }
}
