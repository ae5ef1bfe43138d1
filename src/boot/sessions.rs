//! What has been heard of each boot, and the order that waits for its agent. All of it may be lost.

use std::{
    collections::HashMap,
    mem::discriminant,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jiff::Timestamp;
use tokio::{sync::Notify, time::Instant};

use crate::{
    identity::Uid,
    lifecycle::{AgentNews, Contact, ORDER_LIFE, Ticket},
    protocol::{BootConfig, Call, Order},
};

#[derive(Default)]
pub struct Sessions(Mutex<HashMap<(Uid, Timestamp), Session>>);

#[derive(Default)]
struct Session {
    /// A BMC reads its ISO in pieces, which must all come from the same one.
    config: Option<Arc<BootConfig>>,
    fetched: bool,
    contact: Option<Contact>,
    restarted: bool,
    order: Option<(Instant, Order)>,
    posted: Arc<Notify>,
    /// The image that the agent has asked for without a signature, and whether the host's own logins have led to it.
    unsigned: Option<(String, bool)>,
}

pub enum Unsigned {
    /// The host's pass has something to look up.
    New,
    Unproven,
    Proven,
}

pub enum Heard {
    /// The host's pass has something to decide.
    News,
    Routine,
    /// The token has already been used by another agent.
    Latecomer,
}

impl Sessions {
    pub fn news(&self, host: &Uid, ticket: &Ticket) -> AgentNews {
        self.with(host, ticket, |session| AgentNews {
            fetched: session.fetched,
            contact: session.contact.clone(),
            restarted: session.restarted,
            ..AgentNews::default()
        })
    }

    pub fn config(&self, host: &Uid, ticket: &Ticket) -> Option<Arc<BootConfig>> {
        self.with(host, ticket, |session| session.config.clone())
    }

    /// The first one stays.
    pub fn keep_config(&self, host: &Uid, ticket: &Ticket, config: BootConfig) -> Arc<BootConfig> {
        self.with(host, ticket, |session| session.config.get_or_insert(Arc::new(config)).clone())
    }

    pub fn note_fetch(&self, host: &Uid, ticket: &Ticket) {
        self.with(host, ticket, |session| session.fetched = true);
    }

    pub fn hear(&self, host: &Uid, ticket: &Ticket, contact: Contact) -> Heard {
        self.with(host, ticket, |session| {
            let owner = ticket.instance.as_ref().or(session.contact.as_ref().map(|earlier| &earlier.instance));
            session.restarted = owner.is_some_and(|owner| *owner != contact.instance);
            if session.restarted {
                return Heard::Latecomer;
            }
            let earlier = session.contact.as_ref().map(|earlier| &earlier.call);
            if earlier.is_some_and(|earlier| earlier.sequence > contact.call.sequence) {
                return Heard::Routine;
            }
            let stage = |call: &Call| call.job.as_ref().map(|job| (job.number, discriminant(&job.state)));
            let same =
                |earlier: &Arc<Call>| stage(earlier) == stage(&contact.call) && earlier.drives == contact.call.drives;
            let heard = if earlier.is_some_and(same) { Heard::Routine } else { Heard::News };
            session.contact = Some(contact);
            heard
        })
    }

    pub fn post(&self, host: &Uid, ticket: &Ticket, order: Order) {
        self.with(host, ticket, |session| {
            session.order = Some((Instant::now() + ORDER_LIFE.unsigned_abs(), order));
            session.posted.notify_waiters();
        });
    }

    /// Waits for an order after number `taken`. It is handed out until it is seen taken, as an answer may be lost.
    pub async fn order_after(&self, host: &Uid, ticket: &Ticket, taken: u32) -> Order {
        let posted = self.with(host, ticket, |session| session.posted.clone());
        loop {
            let next = posted.notified();
            let waiting = self.with(host, ticket, |session| {
                session.order.take_if(|(expiry, order)| order.number <= taken || *expiry <= Instant::now());
                session.order.as_ref().map(|(_, order)| order.clone())
            });
            match waiting {
                Some(order) => return order,
                None => next.await,
            }
        }
    }

    pub fn ask_unsigned(&self, host: &Uid, ticket: &Ticket, id: &str) -> Unsigned {
        self.with(host, ticket, |session| {
            let proven = session.unsigned.as_ref().filter(|(asked, _)| asked == id).map(|(_, proven)| *proven);
            session.unsigned = Some((id.to_owned(), proven == Some(true)));
            match proven {
                None => Unsigned::New,
                Some(false) => Unsigned::Unproven,
                Some(true) => Unsigned::Proven,
            }
        })
    }

    pub fn awaits_proof(&self, host: &Uid, ticket: &Ticket, id: &str) -> bool {
        self.with(host, ticket, |session| {
            session.unsigned.as_ref().is_some_and(|(asked, proven)| asked == id && !*proven)
        })
    }

    pub fn prove(&self, host: &Uid, ticket: &Ticket, id: &str) {
        self.with(host, ticket, |session| {
            if let Some((asked, proven)) = &mut session.unsigned {
                *proven |= asked.as_str() == id;
            }
        });
    }

    pub fn keep_only(&self, is_current: impl Fn(&Uid, Timestamp) -> bool) {
        let known: Vec<_> = self.lock().keys().cloned().collect();
        for key in known.iter().filter(|(host, boot)| !is_current(host, *boot)) {
            self.lock().remove(key);
        }
    }

    fn with<T>(&self, host: &Uid, ticket: &Ticket, work: impl FnOnce(&mut Session) -> T) -> T {
        work(self.lock().entry((host.clone(), ticket.boot)).or_default())
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<(Uid, Timestamp), Session>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
