//! A running BMC, as a test holds it.

use std::{net::SocketAddr, sync::Arc};

use super::{
    BmcSpec, Fault, LoggedRequest, Result, Server, Subscription, control, front, listener::Listener, lock, redfish,
    service::Service,
};

/// Dropping it closes its port and ends its servers' QEMU processes and agents.
pub struct Bmc {
    service: Arc<Service>,
    listener: tokio::sync::Mutex<Listener>,
    addr: SocketAddr,
    scheme: &'static str,
}

impl Bmc {
    pub async fn start(spec: BmcSpec) -> Result<Self> {
        let service = Arc::new(Service::new(&spec)?);
        let router = control::routes().fallback(front::receive).with_state(service.clone());
        let scheme = if spec.tls.is_some() { "redfish-virtualmedia" } else { "redfish-virtualmedia+http" };
        let listener = Listener::start(spec.listen, spec.tls, router)?;
        Ok(Self { service, addr: listener.addr(), listener: listener.into(), scheme })
    }

    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    /// What a BareMetalHost's `spec.bmc.address` says for the server at `index`, which must exist.
    pub fn address(&self, index: usize) -> String {
        format!("{}://{}{}", self.scheme, self.addr, redfish::system_path(&self.service.servers[index]))
    }

    /// The server at `index` in the spec, which must exist.
    pub fn server(&self, index: usize) -> Server {
        self.service.servers[index].clone()
    }

    pub fn requests(&self) -> Vec<LoggedRequest> {
        lock(&self.service.requests).clone()
    }

    /// Requests received other than GET, HEAD, logins and logouts, whatever became of them.
    pub fn writes(&self) -> usize {
        *lock(&self.service.writes)
    }

    /// Sessions ever opened.
    pub fn logins(&self) -> usize {
        lock(&self.service.account).logins
    }

    /// Passwords refused, for a session or by Basic authentication. A stale token does not count.
    pub fn failed_logins(&self) -> usize {
        lock(&self.service.account).failed_logins
    }

    pub fn locked_out(&self) -> bool {
        lock(&self.service.account).locked_out()
    }

    pub fn open_sessions(&self) -> usize {
        lock(&self.service.account).sessions.len()
    }

    pub fn expire_sessions(&self) {
        lock(&self.service.account).sessions.clear();
    }

    /// Another user with the same password, so that a server's journal can tell its writers apart.
    pub fn add_user(&self, name: &str) {
        lock(&self.service.account).users.push(name.into());
    }

    /// Also ends a lock-out and a demand for a new password. Open sessions stay valid.
    pub fn set_password(&self, password: &str) {
        lock(&self.service.account).set_password(password);
    }

    /// Closes the port and cuts its connections. Servers, sessions and tasks carry on.
    pub async fn unplug(&self) {
        self.listener.lock().await.unplug().await;
    }

    /// Listens on the same port again.
    pub async fn plug_in(&self) -> Result<()> {
        self.listener.lock().await.plug_in()
    }

    /// Moves to another loopback address. Servers, sessions and tasks carry on.
    pub async fn renumber(&mut self, addr: SocketAddr) -> Result<()> {
        let listener = self.listener.get_mut();
        listener.move_to(addr).await?;
        self.addr = listener.addr();
        Ok(())
    }

    /// Flashes, settings and volume changes that run stay running. The other tasks are not touched, here or below.
    pub fn hold_tasks(&self) {
        *lock(&self.service.fate.held) = true;
    }

    pub fn release_tasks(&self) {
        *lock(&self.service.fate.held) = false;
    }

    pub fn running_tasks(&self) -> usize {
        self.service.servers.iter().map(|server| server.machine().setup.running_jobs()).sum()
    }

    /// The next to end does so with no effect.
    pub fn fail_next_task(&self, message: &str) {
        *lock(&self.service.fate.next_failure) = Some(message.into());
    }

    /// Those that there are now are shown no more. Their work goes on.
    pub fn forget_tasks(&self) {
        redfish::forget_jobs(&self.service);
    }

    pub fn subscriptions(&self) -> Vec<Subscription> {
        lock(&self.service.subscriptions).clone()
    }

    pub fn inject(&self, fault: Fault) {
        lock(&self.service.faults).push(fault);
    }

    /// The requests that injected faults have struck.
    pub fn strikes(&self) -> usize {
        *lock(&self.service.strikes)
    }

    /// Also cuts the connections of hung requests.
    pub fn clear_faults(&self) {
        self.service.clear_faults();
    }
}

impl Drop for Bmc {
    fn drop(&mut self) {
        self.service.servers.iter().for_each(Server::retire);
    }
}
