//! Carries out the plans. This is apart from hosts' passes, as an object need not have a host.

use std::{
    collections::{HashSet, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use kube::api::{DeleteParams, Patch, PostParams, Preconditions};
use tokio::sync::Notify;

use super::plan::{self, Step};
use crate::{
    controller::{
        ApiError, Context, call,
        companions::{Found, Kind, api},
        store,
    },
    identity::ObjectName,
};

/// More would crowd out the hosts' own writes when a whole fleet lacks its objects.
const WRITERS: usize = 4;

type Item = (Kind, ObjectName);

/// An item is in it once, and with one writer at a time.
#[derive(Default)]
pub struct Queue {
    inner: Mutex<Items>,
    signal: Notify,
    has_put_off: Notify,
}

#[derive(Default)]
struct Items {
    order: VecDeque<Item>,
    due: HashSet<Item>,
    taken: HashSet<Item>,
    /// They have failed, and a timer will add them again.
    resting: HashSet<Item>,
    /// Until fewer hosts are registering.
    put_off: HashSet<Item>,
}

enum Reviewed {
    Done,
    PutOff,
}

impl Queue {
    pub fn add(&self, kind: Kind, name: ObjectName) {
        let (item, mut items) = ((kind, name), self.lock());
        if items.due.insert(item.clone()) && !items.taken.contains(&item) {
            items.order.push_back(item);
            self.signal.notify_one();
        }
    }

    async fn take(&self) -> Item {
        loop {
            if let Some(item) = self.try_take() {
                return item;
            }
            self.signal.notified().await;
        }
    }

    fn try_take(&self) -> Option<Item> {
        let mut items = self.lock();
        let item = items.order.pop_front()?;
        items.due.remove(&item);
        items.taken.insert(item.clone());
        Some(item)
    }

    fn give_back(&self, item: &Item) {
        let mut items = self.lock();
        items.taken.remove(item);
        if items.due.contains(item) {
            items.order.push_back(item.clone());
        }
    }

    fn lock(&self) -> MutexGuard<'_, Items> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Never ends.
pub async fn keep(context: &Arc<Context>) {
    // Until then every object would seem to have lost its host.
    context.fleet.listed().await;
    tokio::join!(futures::future::join_all([(); WRITERS].map(|()| work(context))), catch_up(context));
}

async fn catch_up(context: &Context) {
    let queue = &context.attachments.queue;
    loop {
        queue.has_put_off.notified().await;
        context.intake.lull().await;
        let items = std::mem::take(&mut queue.lock().put_off);
        items.into_iter().for_each(|(kind, name)| queue.add(kind, name));
    }
}

async fn work(context: &Arc<Context>) {
    let queue = &context.attachments.queue;
    loop {
        let item = queue.take().await;
        crate::gate::opened().await;
        let (kind, name) = &item;
        let pause = match review(context, *kind, name).await {
            Ok(Reviewed::Done) => None,
            Ok(Reviewed::PutOff) => {
                queue.lock().put_off.insert(item.clone());
                queue.has_put_off.notify_one();
                None
            }
            // Mostly the watch brings the news sooner.
            Err(ApiError::Stale) => Some(5..15),
            // Its namespace or its CRD is being deleted.
            Err(ApiError::Refused(reason)) if reason.contains("terminat") => None,
            Err(error) => {
                tracing::warn!(%name, %error, "cannot write the {}; trying again", kind.resource().kind);
                Some(if matches!(error, ApiError::Refused(_)) { 60..300 } else { 5..15 })
            }
        };
        queue.give_back(&item);
        if let Some(seconds) = pause.filter(|_| queue.lock().resting.insert(item.clone())) {
            let context = context.clone();
            tokio::spawn(async move {
                tokio::time::sleep(Duration::from_secs(fastrand::u64(seconds))).await;
                context.attachments.queue.lock().resting.remove(&item);
                context.attachments.queue.add(item.0, item.1);
            });
        }
    }
}

/// One step. The watch brings its result, and with that the next review.
async fn review(context: &Context, kind: Kind, name: &ObjectName) -> Result<Reviewed, ApiError> {
    let object = match context.companions.get(kind, name).await {
        Found::NoSuchKind => return Ok(Reviewed::Done),
        // All that could follow is a copy of a host's inventory.
        Found::Nothing if context.intake.is_crowded() => return Ok(Reviewed::PutOff),
        Found::Nothing => None,
        Found::Object(object) => Some(object),
    };
    let host = object.as_ref().map_or_else(|| Some(name.clone()), |object| kind.host_of(object));
    let stored = host.and_then(|host| context.fleet.named(&host));
    let Some(step) = plan::next(kind, object.as_deref(), stored.as_ref().map(|stored| &*stored.host)) else {
        return Ok(Reviewed::Done);
    };
    let (api, name) = (api(context, kind, name), name.name.as_str());
    let version = object.and_then(|object| object.metadata.resource_version.clone());
    let versioned = |part: &str, fields| {
        let mut patch = serde_json::json!({ part: fields });
        patch["metadata"]["resourceVersion"] = version.clone().into();
        Patch::Merge(patch)
    };
    match step {
        Step::Create(object) => {
            let parameters = PostParams { field_manager: store::parameters().field_manager, dry_run: false };
            call(api.create(&parameters, &object)).await.map(|made| context.companions.wrote(kind, made))
        }
        Step::Mark(fields) => {
            call(api.patch(name, &store::parameters(), &versioned("metadata", fields))).await.map(drop)
        }
        Step::Show(fields) => {
            call(api.patch_status(name, &store::parameters(), &versioned("status", fields))).await.map(drop)
        }
        Step::Delete => {
            let unchanged = Preconditions { resource_version: version, uid: None };
            call(api.delete(name, &DeleteParams::default().preconditions(unchanged))).await.map(drop)
        }
    }
    .map(|()| Reviewed::Done)
}
