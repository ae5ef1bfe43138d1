//! A subscription is made once, and removed when its object or its host is deleted.

use std::ops::ControlFlow::Continue;

use serde::{Deserialize, Serialize};

use super::{Effect, MAX_TEXT, Need, Progress, plain_url};
use crate::{
    api::SubscriptionSpec,
    identity::Protocol,
    lifecycle::{
        self, Host,
        decision::{Flow, Pass, Verified, observe},
    },
};

/// For one host. BMCs have room for about as many.
pub const MAX_FEEDS: usize = 16;
const MAX_CONTEXT: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FeedObject {
    pub spec: SubscriptionSpec,
    pub deleted: bool,
    /// From its status, unless the spec may have been edited since.
    pub id: Option<String>,
}

/// It outlasts the subscription, for as long as there is an object whose status might be believed instead.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feed {
    destination: String,
    context: String,
    pub id: String,
    pub progress: Progress,
}

impl FeedObject {
    /// What the object itself has wrong.
    pub fn fault(&self, namespace: &str) -> Option<String> {
        let SubscriptionSpec { host_name, destination, context, http_headers_ref } = &self.spec;
        let has_path = destination.splitn(3, '/').nth(2).and_then(|rest| rest.split(['?', '#']).next());
        let has_path = has_path.is_some_and(|rest| rest.contains('/'));
        let elsewhere = http_headers_ref.as_ref().is_some_and(|secret| !["", namespace].contains(&&*secret.namespace));
        if host_name.is_empty() {
            Some("spec.hostName is required".into())
        } else if plain_url(destination).is_none() || !has_path {
            Some(format!("spec.destination must be a URL with a path, if only /, and of at most {MAX_TEXT} bytes"))
        } else if context.len() > MAX_CONTEXT {
            Some(format!("spec.context is longer than {MAX_CONTEXT} bytes"))
        } else {
            // Whoever may subscribe must not thereby read another namespace's Secrets.
            elsewhere.then(|| format!("spec.httpHeadersRef must name a Secret in the same namespace, {namespace}"))
        }
    }

    fn feed(&self) -> Feed {
        Feed { destination: self.spec.destination.clone(), context: self.spec.context.clone(), ..Feed::default() }
    }
}

impl Feed {
    fn is_like(&self, other: &Self) -> bool {
        (&self.destination, &self.context) == (&other.destination, &other.context)
    }
}

/// The other failures show in their objects, which these may have outlived.
pub fn warning(host: &Host) -> Option<String> {
    let mut held = host.record.attachments.feeds.iter().filter(|(_, feed)| feed.progress.is_present());
    held.find_map(|(name, feed)| Some(format!("the BMCEventSubscription {name}: {}", feed.progress.trouble()?.0)))
}

pub fn note_answers(pass: Pass) -> Flow {
    for (name, feed) in &pass.host.record.attachments.feeds {
        let Some((effect, result)) = feed.progress.answer(pass) else { continue };
        let (Effect::Subscribe { destination, context, .. } | Effect::Unsubscribe { destination, context }) = effect
        else {
            continue;
        };
        if (destination, context) == (&feed.destination, &feed.context) {
            let mut feed = feed.clone();
            feed.progress.note(effect, result, pass.now);
            if matches!((effect, result), (Effect::Subscribe { .. }, Ok(()))) {
                feed.id.clone_from(&pass.seen.attachments.subscribed);
            }
            store(pass, name, Some(feed))?;
        }
    }
    Continue(())
}

pub fn tend(pass: Pass, machine: &Verified) -> Flow {
    let Some(objects) = &pass.seen.attachments.feeds else { return Continue(()) };
    let (host, feeds) = (pass.host, &pass.host.record.attachments.feeds);
    let sound = |object: &&FeedObject| object.fault(&host.name.namespace).is_none();
    if feeds.len() < MAX_FEEDS
        && let Some((name, object)) = objects.iter().find(|(name, object)| !feeds.contains_key(*name) && sound(object))
    {
        // With an id, Metal3 has made it.
        let inherited = |id: &String| Feed { id: id.clone(), progress: Progress::present(), ..object.feed() };
        return store(pass, name, Some(object.id.as_ref().map_or_else(|| object.feed(), inherited)));
    }
    for (name, feed) in feeds {
        let object = objects.get(name).filter(sound);
        match object.filter(|object| !object.deleted && !host.deleted && object.feed().is_like(feed)) {
            Some(object) => add(pass, machine, name, feed, object)?,
            None if feed.progress.may_be_present() => remove(pass, machine, name, feed)?,
            None => store(pass, name, object.map(FeedObject::feed))?,
        }
    }
    Continue(())
}

fn add(pass: Pass, machine: &Verified, name: &str, feed: &Feed, object: &FeedObject) -> Flow {
    if feed.progress.is_present() {
        return Continue(());
    }
    let hindered = |message: &str| {
        store(pass, name, Some(Feed { progress: Progress::hindered(message, &feed.progress), ..feed.clone() }))
    };
    if machine.address.protocol == Protocol::Ipmi {
        return hindered("IPMI has no event subscriptions; use a Redfish address in the host's spec.bmc.address");
    }
    let headers = object.spec.http_headers_ref.as_ref().map(|secret| &secret.name).filter(|name| !name.is_empty());
    if let Some(secret) = headers {
        match pass.seen.attachments.headers.get(secret) {
            None => return observe(lifecycle::Need::Attachments(Need::Headers(secret.clone()))),
            Some(Err(fault)) => return hindered(fault),
            Some(Ok(())) => {}
        }
    }
    let (destination, context) = (feed.destination.clone(), feed.context.clone());
    ask(pass, machine, name, feed, Effect::Subscribe { destination, context, headers: headers.cloned() })
}

fn remove(pass: Pass, machine: &Verified, name: &str, feed: &Feed) -> Flow {
    // Objects that are alike share one subscription, which goes with the last of them.
    let mut feeds = pass.host.record.attachments.feeds.iter();
    if feeds.any(|(other, twin)| other != name && twin.is_like(feed) && twin.progress.is_present()) {
        return store(pass, name, Some(Feed { progress: Progress::default(), ..feed.clone() }));
    }
    let effect = Effect::Unsubscribe { destination: feed.destination.clone(), context: feed.context.clone() };
    ask(pass, machine, name, feed, effect)
}

fn ask(pass: Pass, machine: &Verified, name: &str, feed: &Feed, effect: Effect) -> Flow {
    // A host that is being deleted has no later pass to wait for.
    if !feed.progress.is_due(pass, &effect, !pass.host.deleted) {
        return Continue(());
    }
    let activity = effect.activity();
    pass.perform(machine, effect.into(), activity, |host| {
        host.record.attachments.feeds.get_mut(name).into_iter().for_each(|feed| feed.progress.ask());
    })
}

fn store(pass: Pass, name: &str, feed: Option<Feed>) -> Flow {
    if pass.host.record.attachments.feeds.get(name) == feed.as_ref() {
        return Continue(());
    }
    pass.advance(|host| {
        let feeds = &mut host.record.attachments.feeds;
        feeds.remove(name);
        feeds.extend(feed.map(|feed| (name.to_owned(), feed)));
    })
}
