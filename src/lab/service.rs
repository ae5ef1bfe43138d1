//! The state of one BMC, shared by its handle and its request handlers.

use std::sync::Mutex;

use jiff::Timestamp;
use tokio::sync::Notify;

use super::{
    Behaviour, BmcSpec, Fault, Result, Server,
    account::Account,
    lock,
    redfish::{Fate, Marks, Subscription, Tasks},
};

/// A request as the BMC received it, without its secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedRequest {
    pub method: String,
    /// With the query, if any.
    pub path: String,
    /// `None` until the request is answered, which some faults prevent for good.
    pub status: Option<u16>,
    pub received: Timestamp,
    pub answered: Option<Timestamp>,
    /// Whether a password came with it, in an `Authorization` header or the body.
    pub credentials: bool,
    /// Whether a session token came with it.
    pub token: bool,
    /// Whether the Redfish service has dealt with it, even if a fault then withheld the answer.
    pub handled: bool,
}

pub struct Service {
    pub behaviour: Behaviour,
    pub servers: Vec<Server>,
    pub account: Mutex<Account>,
    pub tasks: Tasks,
    pub fate: Fate,
    pub subscriptions: Mutex<Vec<Subscription>>,
    pub marks: Marks,
    pub requests: Mutex<Vec<LoggedRequest>>,
    pub writes: Mutex<usize>,
    pub faults: Mutex<Vec<Fault>>,
    pub strikes: Mutex<usize>,
    pub faults_cleared: Notify,
}

impl Service {
    pub fn new(spec: &BmcSpec) -> Result<Self> {
        let servers: Vec<_> = spec.servers.iter().map(Server::new).collect::<Result<_>>()?;
        servers.iter().for_each(|server| server.set_firmware("bmc", spec.behaviour.manager.1));
        Ok(Self {
            behaviour: spec.behaviour.clone(),
            servers,
            account: Mutex::new(Account::new(spec)),
            tasks: Tasks::default(),
            fate: Fate::default(),
            subscriptions: Mutex::default(),
            marks: Marks::default(),
            requests: Mutex::default(),
            writes: Mutex::default(),
            faults: Mutex::default(),
            strikes: Mutex::default(),
            faults_cleared: Notify::new(),
        })
    }

    pub fn clear_faults(&self) {
        let mut faults = lock(&self.faults);
        faults.clear();
        // Under the lock, so that a request struck by a later fault is not released as well.
        self.faults_cleared.notify_waiters();
    }
}
