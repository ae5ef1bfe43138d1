//! The hosts that are to be had, and why the others are not.

use std::collections::{BTreeMap, HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64;

use super::{
    binding::Bindings,
    claim::{asked_for, open_choice},
    is_deleted, key_of,
};
use crate::{
    api::{State, machine::HostSelector},
    identity::ObjectName,
    machines::view::{HostView, View, some_of},
};

pub struct Pool<'a> {
    view: &'a View,
    /// Chosen by a Machine, and perhaps not claimed yet.
    chosen: HashSet<ObjectName>,
    /// Kept for Machines that ask for them by name.
    asked_for: HashSet<ObjectName>,
    offers: HashMap<(String, HostSelector), Offer<'a>>,
}

/// What one selector can have. Many Machines share it.
struct Offer<'a> {
    hosts: Vec<&'a HostView>,
    shortage: Option<String>,
}

/// In the order of the message.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Unfit<'a> {
    InUse,
    Error(&'a str),
    Marked(&'static str),
    State(String),
    NoMatch,
}

impl<'a> Pool<'a> {
    pub fn new(view: &'a View, bindings: &Bindings<'a>) -> Self {
        let hostless = || view.machines.items.values().filter(|machine| bindings.host_of(machine).is_none());
        let chosen = hostless().filter_map(|machine| Some(open_choice(machine, view)?.0.name.clone()));
        let waiting = hostless().filter(|machine| machine.spec.provider_id.is_empty() && !is_deleted(machine));
        let asked_for =
            waiting.filter_map(|machine| asked_for(machine).filter(|host| host.namespace == key_of(machine).0));
        Self {
            view,
            chosen: chosen.chain(view.attempts.reserved_hosts()).collect(),
            asked_for: asked_for.collect(),
            offers: HashMap::new(),
        }
    }

    /// The error says why there is none.
    pub fn take(&mut self, namespace: &str, selector: HostSelector) -> Result<&'a HostView, String> {
        let Self { view, chosen, asked_for, offers } = self;
        let why_not = |host: &'a HostView| {
            let taken = chosen.contains(&host.name) || asked_for.contains(&host.name);
            unfit(host, &selector, taken, false)
        };
        let offer = offers.entry((namespace.to_owned(), selector.clone())).or_insert_with(|| {
            let mut hosts = Vec::from_iter(view.hosts.in_namespace(namespace).filter(|host| why_not(host).is_none()));
            // By chance, so that a host that has just failed is not always the next again.
            hosts.sort_by_cached_key(|host| xxh3_64(host.version.as_bytes()));
            Offer { hosts, shortage: None }
        });
        let Some(host) = std::iter::from_fn(|| offer.hosts.pop()).find(|host| why_not(host).is_none()) else {
            let reasons = view.hosts.in_namespace(namespace).filter_map(|host| Some((why_not(host)?, host)));
            return Err(offer.shortage.get_or_insert_with(|| count(namespace, reasons)).clone());
        };
        chosen.insert(host.name.clone());
        Ok(host)
    }

    /// A host that is asked for by name may run a system already.
    pub fn take_named(&mut self, host: &'a HostView, selector: &HostSelector) -> Result<&'a HostView, String> {
        match unfit(host, selector, self.chosen.contains(&host.name), true) {
            Some(reason) => Err(count(&host.name.namespace, [(reason, host)])),
            None => {
                self.chosen.insert(host.name.clone());
                Ok(host)
            }
        }
    }
}

fn unfit<'a>(host: &'a HostView, selector: &HostSelector, taken: bool, may_adopt: bool) -> Option<Unfit<'a>> {
    let adopted = may_adopt && host.is_foreign();
    let ready = match adopted {
        true => matches!(host.state, State::ExternallyProvisioned | State::Unmanaged),
        false => host.state == State::Available,
    };
    Some(match () {
        () if taken || host.consumer.is_some() => Unfit::InUse,
        () if !selector.matches(&host.labels) => Unfit::NoMatch,
        () if host.deleted => Unfit::Marked("being deleted"),
        () if !host.error.is_empty() && host.error_type.is_empty() => Unfit::Error("in error"),
        () if !host.error.is_empty() => Unfit::Error(&host.error_type),
        () if host.paused => Unfit::Marked("paused"),
        () if host.detached => Unfit::Marked("detached"),
        () if host.marked_unhealthy => Unfit::Marked("marked unhealthy"),
        () if host.externally_provisioned && !adopted => Unfit::Marked("externally provisioned"),
        // Somebody provisions it by hand.
        () if host.has_image && !adopted => Unfit::InUse,
        () if host.state == State::New => Unfit::State(State::Registering.to_string()),
        () if !ready => Unfit::State(host.state.to_string()),
        () => return None,
    })
}

fn count<'a>(namespace: &str, reasons: impl IntoIterator<Item = (Unfit<'a>, &'a HostView)>) -> String {
    let mut hosts_by_reason = BTreeMap::<_, Vec<_>>::new();
    for (reason, host) in reasons {
        hosts_by_reason.entry(reason).or_default().push(&host.name.name);
    }
    let part = |(reason, hosts): (&Unfit, &Vec<&String>)| match (reason, hosts.len()) {
        (Unfit::InUse, count) => format!("{count} in use"),
        (Unfit::NoMatch, 1) => "1 does not match".into(),
        (Unfit::NoMatch, count) => format!("{count} do not match"),
        (Unfit::Error(what) | Unfit::Marked(what), count) => format!("{count} {what} ({})", some_of(hosts)),
        (Unfit::State(state), count) => format!("{count} {state} ({})", some_of(hosts)),
    };
    let parts = hosts_by_reason.iter().map(part).collect::<Vec<_>>().join(", ");
    match hosts_by_reason.values().map(Vec::len).sum() {
        0 => format!("0 hosts: there is none in the namespace {namespace}"),
        1 => format!("1 host: {parts}"),
        total => format!("{total} hosts: {parts}"),
    }
}
