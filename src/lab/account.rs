//! A BMC's users: their one password, their lock-out and their sessions.

use std::collections::BTreeMap;

use super::BmcSpec;

pub struct Session {
    pub token: String,
    pub user: String,
}

pub struct Account {
    pub users: Vec<String>,
    password: String,
    lockout_after: Option<usize>,
    failures_in_a_row: usize,
    pub sessions: BTreeMap<usize, Session>,
    pub must_change_password: bool,
    pub logins: usize,
    pub failed_logins: usize,
}

impl Account {
    pub fn new(spec: &BmcSpec) -> Self {
        Self {
            users: vec![spec.username.clone()],
            password: spec.password.clone(),
            lockout_after: spec.behaviour.lockout_after,
            failures_in_a_row: 0,
            sessions: BTreeMap::new(),
            must_change_password: spec.behaviour.password_change_required,
            logins: 0,
            failed_logins: 0,
        }
    }

    pub fn locked_out(&self) -> bool {
        self.lockout_after.is_some_and(|limit| self.failures_in_a_row >= limit)
    }

    /// One login attempt, whether for a session or by Basic authentication.
    pub fn attempt(&mut self, username: &str, password: &str) -> bool {
        let accepted =
            !self.locked_out() && self.users.iter().any(|user| user == username) && password == self.password;
        if accepted {
            self.failures_in_a_row = 0;
        } else {
            self.failures_in_a_row += 1;
            self.failed_logins += 1;
        }
        accepted
    }

    /// Returns the new session's id and token.
    pub fn open_session(&mut self, user: &str) -> (usize, String) {
        self.logins += 1;
        let token = format!("{:032x}", fastrand::u128(..));
        self.sessions.insert(self.logins, Session { token: token.clone(), user: user.into() });
        (self.logins, token)
    }

    pub fn set_password(&mut self, password: &str) {
        self.password = password.into();
        self.failures_in_a_row = 0;
        self.must_change_password = false;
    }
}
