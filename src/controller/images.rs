//! Asks the cache for a host's image, with the host's own logins.

use futures::{FutureExt, future::BoxFuture};
use jiff::{SignedDuration, Timestamp};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Context, pass::SLOW};
use crate::{
    api::Image,
    boot::{
        coreos,
        images::{Images, Keyring, Wanted},
    },
    identity::ObjectName,
    lifecycle::{Host, ImageState},
};

/// The watch tells of a Secret that is mended, but not of an API server that is back.
const SECRET_RETRY: SignedDuration = SignedDuration::from_secs(30);

/// Resolves when asking again may give another answer.
type News = BoxFuture<'static, ()>;

/// Whether the agent can get the image that it was ordered to write. If not, the pass must [`ask`] for it again.
pub fn is_served(context: &Context, host: &Host, id: &str) -> bool {
    let Some(boot) = context.boot.as_ref() else { return false };
    boot.images().keep(id) && !host.ticket().is_some_and(|ticket| boot.image_awaits_proof(&host.uid, &ticket, id))
}

/// `None` if the site has no cache.
pub async fn ask(
    context: &Context,
    host: &Host,
    image: &Image,
    pin: Option<String>,
) -> Option<(ImageState, Option<News>)> {
    let boot = context.boot.as_ref()?;
    let images = boot.images();
    let architecture = context.site.ramdisk.as_ref()?.architecture.clone();
    let mirrors_changed = images.mirrors_changed();
    let secret = image.oci_auth_secret_name.clone().filter(|name| !name.is_empty() && image.oci_reference().is_some());
    let (keyring, secret_changed) = match secret.map(|name| ObjectName { name, ..host.name.clone() }) {
        Some(name) => context.pull_secrets.read(&context.client, &name).await,
        None => (Ok(Keyring::default()), CancellationToken::new()),
    };
    let secret_changed = secret_changed.cancelled_owned();
    let wanted = match keyring {
        Ok(keyring) => Wanted { image: image.clone(), pin, keyring, architecture },
        Err(message) => {
            let retry_at = Timestamp::now().checked_add(SECRET_RETRY).ok();
            return Some((ImageState::Failed { message, retry_at }, Some(secret_changed.boxed())));
        }
    };
    let mut state = state_of(images, &wanted).await;
    if host.spec.installs_coreos() {
        state = coreos::examine(images, &wanted, state).await;
    }
    if let (ImageState::Ready { image: packed, .. }, Some(ticket)) = (&state, host.ticket()) {
        boot.prove_image(&host.uid, &ticket, &packed.id);
    }
    let images = images.clone();
    let news = match state {
        ImageState::Ready { .. } => None,
        ImageState::Working { .. } => Some(async move { images.settled(wanted).await }.boxed()),
        ImageState::Failed { .. } => Some(either(mirrors_changed, secret_changed).boxed()),
    };
    Some((state, news))
}

/// Waits a moment, so that a retry which fails at once does not make the host's error blink.
async fn state_of(images: &Images, wanted: &Wanted) -> ImageState {
    let state = images.want(wanted);
    if !matches!(state, ImageState::Working { .. }) {
        return state;
    }
    let _ = timeout(SLOW, images.settled(wanted.clone())).await;
    images.want(wanted)
}

async fn either(one: impl Future<Output = ()>, other: impl Future<Output = ()>) {
    tokio::select! {
        () = one => {}
        () = other => {}
    }
}
