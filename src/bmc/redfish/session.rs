//! Logging in: one kept session, Basic where there is none to be had, and no hammering with a wrong password.
//!
//! Whatever can count as a failed login happens under one lock, so however many hosts share a BMC,
//! it sees at most two before they all stop.

use std::{collections::HashMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{
    Method,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::{sync::Mutex, time::Instant};

use super::{
    Error, Result,
    reply::{Reply, link},
    transport::{Request, Transport},
};
use crate::{
    bmc::{Credentials, text},
    identity::ObjectName,
    lifecycle::LOGIN_BACK_OFF,
};

pub const ROOT: &str = "/redfish/v1/";
/// A BMC that had no session to spare may have one by then.
const BASIC_SPELL: Duration = Duration::from_secs(600);

pub struct Session {
    pub transport: Transport,
    username: String,
    password: SecretString,
    login: Mutex<Login>,
}

#[derive(Default)]
enum Login {
    #[default]
    None,
    Token(Token),
    Basic {
        since: Instant,
        proven: bool,
    },
    Rejected {
        at: Instant,
        secret_versions: HashMap<ObjectName, String>,
    },
}

#[derive(Clone)]
struct Token {
    value: SecretString,
    location: Option<String>,
}

impl Session {
    pub fn new(transport: Transport, credentials: &Credentials) -> Self {
        let Credentials { username, password, .. } = credentials.clone();
        Self { transport, username, password, login: Mutex::default() }
    }

    pub fn has_password(&self, password: &str) -> bool {
        self.password.expose_secret() == password
    }

    /// Any status but 401 is the caller's to judge.
    pub async fn send(&self, request: &Request<'_>, asker: &Credentials) -> Result<Reply> {
        let mut refused_tokens = 0;
        loop {
            let mut login = self.login.lock().await;
            self.renew(&mut login, request, asker).await?;
            let reply = match &mut *login {
                Login::Token(token) => {
                    let token = token.clone();
                    drop(login);
                    let reply = self.transport.send(request, &token.header()).await?;
                    if reply.status == 401 {
                        refused_tokens += 1;
                        self.discard(token, refused_tokens > 1).await;
                        if refused_tokens <= 2 {
                            continue;
                        }
                    }
                    reply
                }
                // A write follows a read, which has just proved the password, and may take minutes.
                Login::Basic { proven: true, .. } if request.method != Method::GET => {
                    drop(login);
                    self.transport.send(request, &self.basic()).await?
                }
                Login::Basic { proven, .. } => {
                    let reply = self.transport.send(request, &self.basic()).await?;
                    if reply.status == 401 || (reply.status == 403 && !*proven && !must_change_password(&reply)) {
                        *login = Login::rejected(asker);
                        return Err(Error::Rejected);
                    }
                    *proven |= reply.is_success() && request.link != ROOT;
                    reply
                }
                Login::Rejected { .. } | Login::None => return Err(Error::Rejected),
            };
            return if must_change_password(&reply) { Err(Error::PasswordChangeRequired) } else { Ok(reply) };
        }
    }

    /// The BMC's account of a failure, fit to be shown.
    pub fn explanation(&self, reply: &Reply) -> String {
        let token = self.login.try_lock().ok().and_then(|login| match &*login {
            Login::Token(token) => Some(token.value.clone()),
            _ => None,
        });
        let token = token.as_ref().map_or("", |token| token.expose_secret());
        text::line(
            &text::without_secrets(&reply.explanation(), &[&self.encoded(), self.password.expose_secret(), token]),
            300,
        )
    }

    pub async fn log_out(&self) {
        if let Login::Token(token) = std::mem::take(&mut *self.login.lock().await) {
            token.end(self.transport.clone()).await;
        }
    }

    async fn renew(&self, login: &mut Login, cause: &Request<'_>, asker: &Credentials) -> Result<()> {
        let usable = match login {
            Login::None => false,
            Login::Token(_) => true,
            Login::Basic { since, .. } => since.elapsed() < BASIC_SPELL,
            Login::Rejected { at, secret_versions } => {
                let tried = secret_versions.entry(asker.secret.clone()).or_insert_with(|| asker.secret_version.clone());
                *tried == asker.secret_version && at.elapsed() < LOGIN_BACK_OFF.unsigned_abs()
            }
        };
        if !usable {
            *login = self.log_in(cause, asker).await?;
        }
        Ok(())
    }

    async fn log_in(&self, cause: &Request<'_>, asker: &Credentials) -> Result<Login> {
        let anonymous = HeaderMap::new();
        let root = self.transport.send(&cause.prelude(Method::GET, ROOT, None), &anonymous).await?;
        match root.status {
            // Against the standard, some services want credentials even here.
            401 | 403 => return Ok(Login::basic()),
            408 | 429 | 500 | 502..=504 => return Err(self.refusal(&root, "GET", ROOT)),
            _ => check_root(&root)?,
        }
        let Some(sessions) = link(&root.body["Links"]["Sessions"]) else { return Ok(Login::basic()) };
        let body = json!({ "UserName": self.username, "Password": self.password.expose_secret() });
        let reply = self.transport.send(&cause.prelude(Method::POST, sessions, Some(&body)), &anonymous).await?;
        Ok(match reply.header("x-auth-token") {
            Some(token) if reply.is_success() => {
                let location = reply.header("location").or(link(&reply.body));
                Login::Token(Token {
                    value: token.into(),
                    location: location.and_then(|at| self.transport.local_part(at)),
                })
            }
            _ if reply.status == 401 => Login::rejected(asker),
            _ => Login::basic(),
        })
    }

    pub fn refusal(&self, reply: &Reply, method: &str, link: &str) -> Error {
        let detail = Some(self.explanation(reply)).filter(|words| !words.is_empty());
        let detail = detail.map(|words| format!(": {words}")).unwrap_or_default();
        Error::Status { status: reply.status, request: format!("{method} {}", text::line(link, 200)), detail }
    }

    /// `was_fresh` means that the BMC refused a token that it had only just given: its sessions do not work.
    async fn discard(&self, token: Token, was_fresh: bool) {
        let mut login = self.login.lock().await;
        if matches!(&*login, Login::Token(current) if current.value.expose_secret() == token.value.expose_secret()) {
            *login = if was_fresh { Login::basic() } else { Login::None };
        }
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
            (std::mem::take(self.login.get_mut()), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(token.end(self.transport.clone()));
        }
    }
}

impl Login {
    fn basic() -> Self {
        Self::Basic { since: Instant::now(), proven: false }
    }

    fn rejected(asker: &Credentials) -> Self {
        Self::Rejected {
            at: Instant::now(),
            secret_versions: [(asker.secret.clone(), asker.secret_version.clone())].into(),
        }
    }
}

impl Token {
    fn header(&self) -> HeaderMap {
        sensitive("x-auth-token", self.value.expose_secret())
    }

    async fn end(self, transport: Transport) {
        let Some(location) = &self.location else { return };
        if let Err(error) = transport.send(&Request::new(Method::DELETE, location, None), &self.header()).await {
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
