//! Asks the API server who a caller is and whether it may read the metrics, and remembers the answer for a while.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use k8s_openapi::api::{
    authentication::v1::{TokenReview, TokenReviewSpec},
    authorization::v1::{NonResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec},
};
use kube::{Api, Client, api::PostParams};
use sha2::{Digest, Sha256};
use tokio::{sync::Semaphore, time::timeout};

use super::PATH;
use crate::kubernetes::{ApiError, call};

const MAX_REMEMBERED: usize = 256;
/// Anybody who reaches the port can cause a review, and the hosts need the API server more.
const REVIEWS_AT_ONCE: usize = 2;
const QUEUE_PATIENCE: Duration = Duration::from_secs(5);
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allowed,
    Denied,
    /// The API server does not know the token.
    Stranger,
}

impl Verdict {
    fn life(self) -> Duration {
        Duration::from_secs(if self == Self::Allowed { 60 } else { 5 })
    }
}

pub struct Access {
    client: Client,
    reviews: Semaphore,
    memory: Mutex<Memory>,
}

/// A token's digest: the token itself is not kept.
type Key = [u8; 32];

#[derive(Default)]
struct Memory {
    /// Each with its expiry.
    verdicts: HashMap<Key, (Verdict, Instant)>,
    complained: Option<Instant>,
}

impl Access {
    pub fn new(client: Client) -> Self {
        Self { client, reviews: Semaphore::new(REVIEWS_AT_ONCE), memory: Mutex::default() }
    }

    /// `None` if the API server gave none.
    pub async fn verdict(&self, token: &str) -> Option<Verdict> {
        let key: Key = Sha256::digest(token).into();
        if let Some(verdict) = self.memory().recall(&key, Instant::now()) {
            return Some(verdict);
        }
        let _turn = timeout(QUEUE_PATIENCE, self.reviews.acquire()).await.ok()?;
        let reviewed = self.review(token).await;
        let mut memory = self.memory();
        match &reviewed {
            Ok(verdict) => memory.note(key, *verdict, Instant::now()),
            Err(_) if memory.complained.is_some_and(|at| at.elapsed() < COMPLAINT_INTERVAL) => {}
            Err(error) => {
                memory.complained = Some(Instant::now());
                tracing::warn!(%error, "cannot review who asks for {PATH}; is the role in config/default applied?");
            }
        }
        reviewed.ok()
    }

    async fn review(&self, token: &str) -> Result<Verdict, ApiError> {
        let parameters = PostParams::default();
        let spec = TokenReviewSpec { token: Some(token.to_owned()), audiences: None };
        let review = TokenReview { spec, ..TokenReview::default() };
        let status = call(Api::<TokenReview>::all(self.client.clone()).create(&parameters, &review)).await?.status;
        let Some(user) = status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user)
        else {
            return Ok(Verdict::Stranger);
        };

        let spec = SubjectAccessReviewSpec {
            user: user.username,
            uid: user.uid,
            groups: user.groups,
            extra: user.extra,
            non_resource_attributes: Some(NonResourceAttributes { path: Some(PATH.into()), verb: Some("get".into()) }),
            resource_attributes: None,
        };
        let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
        let answer = call(Api::<SubjectAccessReview>::all(self.client.clone()).create(&parameters, &review)).await?;
        Ok(if answer.status.is_some_and(|status| status.allowed) { Verdict::Allowed } else { Verdict::Denied })
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory {
    fn recall(&self, key: &Key, now: Instant) -> Option<Verdict> {
        self.verdicts.get(key).filter(|(_, expiry)| now < *expiry).map(|(verdict, _)| *verdict)
    }

    /// When it is full, refusals go first, so that wrong tokens do not push out Prometheus' own.
    fn note(&mut self, key: Key, verdict: Verdict, now: Instant) {
        if self.verdicts.len() >= MAX_REMEMBERED {
            self.verdicts.retain(|_, (verdict, expiry)| *verdict == Verdict::Allowed && now < *expiry);
        }
        if self.verdicts.len() < MAX_REMEMBERED {
            self.verdicts.insert(key, (verdict, now + verdict.life()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_expire_and_are_bounded_and_refusals_do_not_push_out_a_reader() {
        let (mut memory, now) = (Memory::default(), Instant::now());
        let key = |number: u32| Key::from(Sha256::digest(number.to_be_bytes()));
        memory.note(key(0), Verdict::Allowed, now);
        for (numbers, verdict) in [(1..1000, Verdict::Stranger), (1000..2000, Verdict::Allowed)] {
            numbers.for_each(|number| memory.note(key(number), verdict, now));
            assert!(memory.verdicts.len() <= MAX_REMEMBERED);
            assert_eq!(memory.recall(&key(0), now + Duration::from_secs(59)), Some(Verdict::Allowed));
        }
        let later = now + Duration::from_secs(60);
        assert_eq!(memory.recall(&key(0), later), None);
        memory.note(key(1), Verdict::Denied, later);
        assert_eq!(memory.recall(&key(1), later), Some(Verdict::Denied));
        assert_eq!(memory.recall(&key(1), later + Duration::from_secs(5)), None);
    }
}
