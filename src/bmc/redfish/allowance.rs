//! What one operation on a BMC may read in all, however its collections nest, and what all of them may at once.
//!
//! A reply counts until its operation ends, as any part of it may be kept for that long.

use std::cell::RefCell;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Error, Result};

const MAX_REPLIES: usize = 8192;
const MAX_MIB: usize = 96;
/// Enough for the inventory of a large server, which therefore never depends on what other BMCs send.
const OWN_BYTES: usize = 4 << 20;

static SHARED_BYTES: Semaphore = Semaphore::const_new(128 << 20);

tokio::task_local! {
    static CURRENT: RefCell<Allowance>;
}

#[derive(Default)]
struct Allowance {
    replies: usize,
    bytes: usize,
    borrowed: Vec<SemaphorePermit<'static>>,
}

/// Each round of a poll needs one of its own, or a long wait would add up to a refusal.
pub fn separate<F: Future>(operation: F) -> impl Future<Output = F::Output> {
    CURRENT.scope(RefCell::default(), operation)
}

/// Runs `parse` if there is room for what it makes.
pub fn spend<T>(weight: usize, parse: impl FnOnce() -> T) -> Result<T> {
    let mut alone = Allowance::default();
    CURRENT.try_with(|current| current.borrow_mut().take(weight)).unwrap_or_else(|_| alone.take(weight))?;
    Ok(parse())
}

impl Allowance {
    fn take(&mut self, weight: usize) -> Result<()> {
        let bytes = self.bytes + weight;
        if bytes > MAX_MIB << 20 {
            return Err(Error::TooMuch(format!("replies that take over {MAX_MIB} MiB to parse")));
        }
        if self.replies == MAX_REPLIES {
            return Err(Error::TooMuch(format!("links that take over {MAX_REPLIES} requests to follow")));
        }
        let lacking = bytes.saturating_sub(self.bytes.max(OWN_BYTES));
        if lacking > 0 {
            // No waiting, as those who have borrowed may all need more.
            let loan = u32::try_from(lacking).ok().and_then(|lacking| SHARED_BYTES.try_acquire_many(lacking).ok());
            self.borrowed.push(loan.ok_or(Error::Crowded)?);
        }
        (self.replies, self.bytes) = (self.replies + 1, bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn replies_add_up_within_an_operation_but_not_over_its_polls() {
        separate(async {
            assert!((0..MAX_REPLIES).all(|_| spend(1, || ()).is_ok()));
            assert!(spend(1, || ()).unwrap_err().to_string().contains("over 8192 requests"));
            assert!(separate(async { spend(1, || ()) }).await.is_ok());
        })
        .await;
    }
}
