//! The I/O of [`crate::lifecycle::attachments`], and the upkeep of the objects that carry Metal3's finalizers.

mod headers;
mod keeper;
mod objects;
mod plan;

use std::sync::Arc;

use kube::{ResourceExt, api::DynamicObject};

pub use self::keeper::keep;
use super::{
    ApiError, Context, call,
    companions::{self, Found, Kind, api},
    pass::{Halt, Learned, Pass},
};
use crate::{
    bmc::Bmc,
    identity::ObjectName,
    lifecycle::{
        BmcFailure, Cause, Host,
        attachments::{Effect, ImageObject, Need, Seen},
    },
};

/// Lasts as long as the controller.
#[derive(Default)]
pub struct Memory {
    queue: keeper::Queue,
    awaited: headers::Awaited,
}

impl Memory {
    /// Has the object's finalizers, owner and status put right, whether it exists or not.
    pub fn review(&self, kind: Kind, name: ObjectName) {
        if !plan::finalizers(kind).is_empty() {
            self.queue.add(kind, name);
        }
    }
}

/// Or has gone.
pub fn host_changed(context: &Context, host: ObjectName) {
    for kind in [Kind::DataImage, Kind::Subscription] {
        context.companions.names_for(kind, &host).into_iter().for_each(|name| context.attachments.review(kind, name));
    }
    context.attachments.review(Kind::HardwareData, host);
}

pub fn secret_changed(context: &Context, secret: &ObjectName) {
    context.attachments.awaited.take(secret).iter().for_each(|host| context.fleet.wake(host));
}

/// What a pass begins with. Costs no request.
pub async fn objects_of(context: &Context, host: &Host) -> Seen {
    let image = match context.companions.get(Kind::DataImage, &host.name).await {
        Found::NoSuchKind => None,
        Found::Nothing => Some(None),
        Found::Object(object) => Some(image_for(host, &object)),
    };
    let subscriptions = context.companions.subscriptions_of(&host.name).await;
    let feeds = subscriptions.map(|all| all.iter().map(|object| (object.name_any(), objects::feed(object))).collect());
    Seen { image, feeds, ..Seen::default() }
}

fn image_for(host: &Host, object: &DynamicObject) -> Option<ImageObject> {
    (!companions::is_left_over(object, host)).then(|| objects::image(object))
}

pub async fn observe(pass: &mut Pass<'_>, need: Need) -> Result<(), Halt> {
    let (context, host, seen) = (pass.context, &pass.host, &mut pass.seen.attachments);
    match need {
        Need::DataImage => {
            match call(api(context, Kind::DataImage, &host.name).get_opt(&host.name.name)).await {
                Ok(object) => seen.image = Some(object.and_then(|object| image_for(host, &object))),
                // The watch will find that the kind, or our right to it, has gone.
                Err(ApiError::Stale | ApiError::Refused(_)) => seen.image = None,
                Err(error) => return Err(error.into()),
            }
            seen.image_is_fresh = true;
        }
        Need::Headers(secret) => {
            let name = ObjectName::new(&host.name.namespace, &secret);
            context.attachments.awaited.add(&name, &host.name);
            seen.headers.insert(secret, headers::read(&context.client, &name).await.map(drop));
        }
    }
    Ok(())
}

/// Runs after the record was stored and the machine confirmed. What it gives is applied to what the pass has seen.
pub async fn perform(
    context: Arc<Context>,
    bmc: Arc<dyn Bmc>,
    host: Host,
    system: String,
    effect: Effect,
) -> Result<Learned, BmcFailure> {
    let refusal = || BmcFailure { cause: Cause::Refused, message: "that needs a Redfish address".into() };
    let setup = bmc.setup().ok_or_else(refusal)?;
    match effect {
        Effect::Attach { url } => setup.attach(&system, &url).await?,
        Effect::Detach { url } => setup.detach(&system, &url).await?,
        Effect::Subscribe { destination, context: text, headers: secret } => {
            let headers = match secret {
                Some(secret) => headers::read(&context.client, &ObjectName::new(&host.name.namespace, &secret)).await,
                None => Ok(headers::Headers::new()),
            };
            let headers = headers.map_err(|message| BmcFailure { cause: Cause::Unanswered, message })?;
            let id = setup.subscribe(&destination, &text, &headers).await;
            let id = id.map_err(|failure| headers::scrubbed(failure, &headers))?;
            return Ok(Box::new(|seen| seen.attachments.subscribed = id));
        }
        // Not by the id that we were given: a BMC that was reset gives it to somebody else.
        Effect::Unsubscribe { destination, context } => {
            if let Some(id) = setup.subscription(&destination, &context).await? {
                setup.unsubscribe(&id).await?;
            }
        }
    }
    Ok(Box::new(|_| {}))
}
