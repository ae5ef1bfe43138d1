//! What is known about one set of credentials on one BMC, and when they may be tried again.

use std::{collections::HashMap, time::Duration};

use secrecy::SecretString;
use tokio::time::Instant;

use super::{Error, Result, reply::Reply};
use crate::{bmc::Credentials, identity::ObjectName, lifecycle::LOGIN_BACK_OFF};

/// A BMC that had no session to spare may have one by then.
const BASIC_SPELL: Duration = Duration::from_secs(600);
/// Logins with no clear answer that a password gets before it counts as rejected.
const DOUBTS: u32 = 2;

#[derive(Default)]
pub struct Account {
    pub login: Login,
    /// The password has been accepted, so a fault is no reason to doubt it.
    proven: bool,
    doubts: u32,
    pub tokens_work: bool,
    /// The requests that the present token has served.
    pub token_uses: u32,
    /// Known once a token has lapsed between one poll and the next.
    pub basic_serves_better: Option<bool>,
}

#[derive(Default)]
pub enum Login {
    #[default]
    None,
    Token(Token),
    Basic {
        since: Instant,
        /// A resource that these credentials have opened.
        proof: Option<String>,
        at_root: bool,
    },
    Rejected {
        at: Instant,
        error: Error,
        secret_digests: HashMap<ObjectName, String>,
    },
}

#[derive(Clone)]
pub struct Token {
    pub value: SecretString,
    pub location: Option<String>,
}

impl Account {
    pub fn needs_login(&mut self, asker: &Credentials) -> bool {
        let usable = match &mut self.login {
            Login::None => false,
            Login::Token(_) => true,
            Login::Basic { since, .. } => self.basic_serves_better == Some(true) || since.elapsed() < BASIC_SPELL,
            Login::Rejected { at, secret_digests, .. } => {
                let tried = secret_digests.entry(asker.secret.clone()).or_insert_with(|| asker.secret_digest.clone());
                *tried == asker.secret_digest && at.elapsed() < LOGIN_BACK_OFF.unsigned_abs()
            }
        };
        !usable
    }

    /// The first unclear answer then counts as a rejection.
    pub fn allow_one_try(&mut self) {
        self.doubts = DOUBTS - 1;
    }

    pub fn is_proven(&self) -> bool {
        self.proven
    }

    pub fn accept(&mut self) {
        (self.proven, self.doubts) = (true, 0);
    }

    pub fn reject(&mut self, error: Error, asker: &Credentials) -> Error {
        let secret_digests = [(asker.secret.clone(), asker.secret_digest.clone())].into();
        *self = Self {
            login: Login::Rejected { at: Instant::now(), error: error.clone(), secret_digests },
            ..Self::default()
        };
        error
    }

    /// Some BMCs meet a wrong password with a 400 or a login page.
    pub fn doubt(&mut self, what_it_did: &str, asker: &Credentials) -> Result<()> {
        self.doubts += 1;
        if self.doubts < DOUBTS {
            return Ok(());
        }
        Err(self.reject(Error::LoginInDoubt(what_it_did.to_owned()), asker))
    }

    /// Others meet it with silence or a dropped connection, but those are ordinary faults if it has worked before.
    pub fn weigh(&mut self, result: Result<Reply>, asker: &Credentials) -> Result<Reply> {
        match &result {
            _ if self.proven || asker.known_good => {}
            Err(Error::Silent(_)) => self.doubt("did not answer", asker)?,
            Err(Error::Connection(_)) => self.doubt("broke the connection", asker)?,
            _ => {}
        }
        result
    }
}

impl Login {
    pub fn basic_that_opened(link: &str) -> Self {
        Self::Basic { since: Instant::now(), proof: Some(link.to_owned()), at_root: false }
    }

    pub fn basic(at_root: bool) -> Self {
        Self::Basic { since: Instant::now(), proof: None, at_root }
    }
}
