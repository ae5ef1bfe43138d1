//! Logging in: one kept session, Basic where there is none to be had, and no hammering with a wrong password.
//!
//! Whatever can count as a failed login happens under one lock, so however many hosts share a BMC,
//! it sees at most two before they all stop.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{
    Method,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::sync::Mutex;

use super::{
    Error, Result,
    account::{Account, Login, Token},
    media::KnownDrives,
    reply::{Reply, link},
    resource::Learned,
    transport::{Request, Transport},
    write::{BUSY_LIMIT, Pauses},
};
use crate::{bmc::Credentials, gate, text};

pub const ROOT: &str = "/redfish/v1/";
/// An iLO's storage is not ready around a power-on, but also for as long as the server is off.
const NOT_READY_LIMIT: Duration = Duration::from_secs(3);
const NO_FREE_SESSION: [&str; 3] = ["SessionLimitExceeded", "CreateLimitReachedForResource", "RAC0218"];

pub struct Session {
    pub transport: Transport,
    pub reading: Learned,
    pub drives: KnownDrives,
    username: String,
    password: SecretString,
    account: Mutex<Account>,
}

impl Session {
    pub fn new(transport: Transport, credentials: &Credentials) -> Self {
        let Credentials { username, password, .. } = credentials.clone();
        let (reading, drives) = (Learned::default(), KnownDrives::default());
        Self { transport, reading, drives, username, password, account: Mutex::default() }
    }

    pub fn has_password(&self, password: &str) -> bool {
        self.password.expose_secret() == password
    }

    /// Any status that does not condemn the credentials is the caller's to judge. A read waits for a busy BMC.
    pub async fn send(&self, request: &Request<'_>, asker: &Credentials) -> Result<Reply> {
        // Logging in and out do not come this way.
        if request.method != Method::GET && !gate::is_open() {
            return Err(Error::Unable(format!("was sent nothing, as {}", gate::Closed)));
        }
        let (mut busy, mut not_ready) = (Pauses::within(BUSY_LIMIT), Pauses::within(NOT_READY_LIMIT));
        loop {
            let reply = self.send_logged_in(request, asker).await?;
            let again = request.method == Method::GET
                && ((reply.is_busy() && busy.take().await) || (is_not_ready(&reply) && not_ready.take().await));
            if !again {
                return Ok(reply);
            }
        }
    }

    async fn send_logged_in(&self, request: &Request<'_>, asker: &Credentials) -> Result<Reply> {
        let mut renewed = false;
        let reply = loop {
            let mut account = self.account.lock().await;
            self.renew(&mut account, request, asker).await?;
            let token = match &account.login {
                Login::Token(token) => token.clone(),
                // A write follows a read, which has just proved the password, and may take minutes.
                Login::Basic { proof: Some(_), .. } if request.method != Method::GET => {
                    drop(account);
                    break self.transport.send(request, &self.basic()).await?;
                }
                Login::Basic { .. } | Login::None => break self.send_basic(&mut account, request, asker).await?,
                Login::Rejected { error, .. } => return Err(error.clone()),
            };
            drop(account);
            let reply = self.transport.send(request, &token.header()).await?;
            let mut account = self.account.lock().await;
            account.tokens_work |= reply.is_success() && request.link != ROOT;
            let expired = reply.status == 401 || (reply.status == 403 && reply.has_message("NoValidSession"));
            // Refusing a new token, of a kind that has worked, says something about the resource only.
            if !expired || (renewed && account.tokens_work) {
                account.token_uses = account.token_uses.saturating_add(1);
                break reply;
            }
            if matches!(&account.login, Login::Token(now) if now.value.expose_secret() == token.value.expose_secret()) {
                account.login = if renewed { Login::basic(false) } else { Login::None };
                tokio::spawn(token.end(self.transport.clone()));
                if let Some(reply) = self.try_without_a_session(&mut account, request).await? {
                    break reply;
                }
            }
            renewed = true;
        };
        if must_change_password(&reply) { Err(Error::PasswordChangeRequired) } else { Ok(reply) }
    }

    /// A DGX ends a session after 30 s of silence, which would make a login of every poll.
    async fn try_without_a_session(&self, account: &mut Account, request: &Request<'_>) -> Result<Option<Reply>> {
        let is_a_poll = std::mem::take(&mut account.token_uses) == 1 && request.method == Method::GET;
        if !is_a_poll || request.link == ROOT || account.basic_serves_better.is_some() {
            return Ok(None);
        }
        // Basic may be switched off, and is then not tried again.
        account.basic_serves_better = Some(false);
        let reply = self.transport.send(request, &self.basic()).await?;
        if !reply.is_success() || !reply.body.is_object() {
            return Ok(None);
        }
        (account.login, account.basic_serves_better) = (Login::basic_that_opened(request.link), Some(true));
        Ok(Some(reply))
    }

    async fn send_basic(&self, account: &mut Account, request: &Request<'_>, asker: &Credentials) -> Result<Reply> {
        self.transport.still_worth_sending(request)?;
        let result = self.transport.send(request, &self.basic()).await;
        let reply = account.weigh(result, asker)?;
        let Login::Basic { proof, at_root, .. } = &mut account.login else { return Ok(reply) };
        if reply.is_success() && reply.body.is_object() && (request.link != ROOT || *at_root) {
            proof.get_or_insert_with(|| request.link.to_owned());
            account.accept();
            return Ok(reply);
        }
        if !may_be_about_the_password(&reply) {
            return Ok(reply);
        }
        let rejection = if *at_root && proof.is_none() { Error::RejectedAtRoot } else { Error::Rejected };
        // It may as well be about the resource, and one that used to open tells which.
        let (answer, second_try) = match proof {
            Some(proof) => (&self.transport.send(&Request::new(Method::GET, proof, None), &self.basic()).await?, true),
            None => (&reply, false),
        };
        match answer.status {
            _ if !may_be_about_the_password(answer) => {}
            401 | 403 => return Err(account.reject(rejection, asker)),
            _ if second_try => return Err(account.reject(Error::LoginInDoubt(unclear(answer)), asker)),
            _ if request.link == ROOT && answer.is_success() => {}
            _ => account.doubt(&unclear(answer), asker)?,
        }
        Ok(reply)
    }

    /// The BMC's account of a failure, fit to be shown.
    pub fn explanation(&self, reply: &Reply) -> String {
        self.cleaned(&reply.explanation(), 300)
    }

    fn cleaned(&self, words: &str, limit: usize) -> String {
        let token = self.account.try_lock().ok().and_then(|account| match &account.login {
            Login::Token(token) => Some(token.value.clone()),
            _ => None,
        });
        let token = token.as_ref().map_or("", |token| token.expose_secret());
        text::line(&text::without_secrets(words, &[&self.encoded(), self.password.expose_secret(), token]), limit)
    }

    pub async fn allow_one_try(&self) {
        self.account.lock().await.allow_one_try();
    }

    /// Waits for a login that is under way.
    pub async fn has_logged_in(&self) -> bool {
        self.account.lock().await.is_proven()
    }

    pub async fn log_out(&self) {
        if let Login::Token(token) = std::mem::take(&mut self.account.lock().await.login) {
            token.end(self.transport.clone()).await;
        }
    }

    async fn renew(&self, account: &mut Account, cause: &Request<'_>, asker: &Credentials) -> Result<()> {
        if account.needs_login(asker) {
            // Another BMC may have taken this address.
            self.drives.clear();
            account.login = self.log_in(account, cause, asker).await?;
        }
        Ok(())
    }

    async fn log_in(&self, account: &mut Account, cause: &Request<'_>, asker: &Credentials) -> Result<Login> {
        let anonymous = HeaderMap::new();
        let root = self.transport.send(&cause.prelude(Method::GET, ROOT, None), &anonymous).await?;
        match root.status {
            // Against the standard, some services want credentials even here.
            401 if root.header("www-authenticate").is_some() || root.body.is_object() => return Ok(Login::basic(true)),
            408 | 429 | 500 | 502..=504 => return Err(self.refusal(&root, "GET", ROOT)),
            _ => check_root(&root)?,
        }
        let Some(sessions) = link(&root.body["Links"]["Sessions"]) else { return Ok(Login::basic(false)) };
        let body = json!({ "UserName": self.username, "Password": self.password.expose_secret() });
        let result = self.transport.send(&cause.prelude(Method::POST, sessions, Some(&body)), &anonymous).await;
        let reply = account.weigh(result, asker)?;
        if let Some(token) = reply.header("x-auth-token").filter(|_| reply.is_success()) {
            account.accept();
            let location = reply.header("location").or(link(&reply.body)).and_then(|at| self.transport.local_part(at));
            return Ok(Login::Token(Token { value: token.into(), location }));
        }
        match reply.status {
            401 => return Err(account.reject(Error::Rejected, asker)),
            // There is no session to be had, and the password was not looked at.
            404 | 405 | 408 | 409 | 429 | 500.. => {}
            _ if NO_FREE_SESSION.iter().any(|key| reply.has_message(key)) || has_another_reason(&reply) => {}
            _ => account.doubt(&unclear(&reply), asker)?,
        }
        Ok(Login::basic(false))
    }

    pub fn refusal(&self, reply: &Reply, method: &str, link: &str) -> Error {
        let detail = Some(self.explanation(reply)).filter(|words| !words.is_empty());
        let mut detail = detail.map(|words| format!(": {words}")).unwrap_or_default();
        if reply.wants_a_licence() {
            detail.push_str(" (install the licence for this feature on the BMC)");
        }
        let request = format!("{method} {}", text::line(link, 200));
        Error::Status { status: reply.status, request, detail, clues: self.cleaned(&reply.clues(), 2000) }
    }

    fn encoded(&self) -> String {
        BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password.expose_secret()))
    }

    fn basic(&self) -> HeaderMap {
        sensitive("authorization", &format!("Basic {}", self.encoded()))
    }
}

impl Drop for Session {
    /// BMCs have few sessions, and keep an idle one for up to half an hour.
    fn drop(&mut self) {
        if let (Login::Token(token), Ok(runtime)) =
            (std::mem::take(&mut self.account.get_mut().login), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(token.end(self.transport.clone()));
        }
    }
}

impl Token {
    fn header(&self) -> HeaderMap {
        sensitive("x-auth-token", self.value.expose_secret())
    }

    async fn end(self, transport: Transport) {
        let Some(location) = &self.location else { return };
        if let Err(error) = transport.send(&Request::logout(location), &self.header()).await {
            tracing::debug!(bmc = transport.authority(), %error, "could not log out");
        }
    }
}

pub fn check_root(root: &Reply) -> Result<()> {
    if !root.is_success() {
        return Err(Error::NotRedfish(format!("answered {}", root.status)));
    }
    if root.body.get("RedfishVersion").or(root.body.get("Systems")).is_none() {
        return Err(Error::NotRedfish("is not a service root".into()));
    }
    Ok(())
}

fn may_be_about_the_password(reply: &Reply) -> bool {
    let web_page = reply.status == 200 && !reply.body.is_object() && reply.size > 0;
    web_page || (matches!(reply.status, 400 | 401 | 403) && !must_change_password(reply) && !has_another_reason(reply))
}

fn has_another_reason(reply: &Reply) -> bool {
    reply.wants_a_licence() || reply.is_busy() || is_not_ready(reply)
}

fn is_not_ready(reply: &Reply) -> bool {
    !reply.is_success() && reply.has_message("ResourceNotReadyRetry")
}

fn unclear(reply: &Reply) -> String {
    if reply.is_success() { "sent something else".to_owned() } else { format!("answered {}", reply.status) }
}

fn must_change_password(reply: &Reply) -> bool {
    reply.status == 403 && reply.has_message("PasswordChangeRequired")
}

fn sensitive(name: &'static str, value: &str) -> HeaderMap {
    let header = HeaderValue::from_str(value).ok().map(|mut value| {
        value.set_sensitive(true);
        (HeaderName::from_static(name), value)
    });
    header.into_iter().collect()
}
