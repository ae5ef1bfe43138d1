//! What a token or a media URL opens, and until when.
//!
//! A ticket comes from a host's record, which the host's author can edit. So it can take a right away, but the right to
//! an image must also be shown by a signature from the order, which was given only after the host's own logins worked.
//! An older controller's order has no signature. Its image is served once the host's pass has tried those logins again.

use std::io;

use axum::http::StatusCode;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream::BoxStream};

use super::{Keys, Routes, keys::Purpose, refusal, sessions::Unsigned};
use crate::{
    identity::Uid,
    lifecycle::Ticket,
    protocol::{Order, Task},
};

/// Of an id in the cache.
const ID_CHARS: usize = 64;

/// Adds the signature to the image's id, which agents of every version send back as it is.
pub fn sign(keys: &Keys, host: &Uid, ticket: &Ticket, mut order: Order) -> Order {
    if let Task::Install(install) | Task::InstallCoreos(install) | Task::InstallWithRaid(install, _) = &mut order.task {
        let signature = keys.secret(Purpose::Image(&install.image.id), host, ticket);
        install.image.id.push_str(&signature);
    }
    order
}

impl Routes {
    /// The id in the cache, if this boot may have the image that its agent has named.
    pub(super) fn granted_image<'a>(&self, host: &Uid, ticket: &Ticket, named: &'a str) -> Result<&'a str, StatusCode> {
        let (id, signature) = named.split_at_checked(ID_CHARS).unwrap_or((named, ""));
        if ticket.image.as_deref() != Some(id) {
            return Err(refusal(StatusCode::NOT_FOUND));
        }
        if !signature.is_empty() {
            let is_good = self.boot.keys.accepts(Purpose::Image(id), host, ticket, signature);
            return if is_good { Ok(id) } else { Err(refusal(StatusCode::NOT_FOUND)) };
        }
        match self.boot.sessions.ask_unsigned(host, ticket, id) {
            Unsigned::Proven => return Ok(id),
            Unsigned::New => self.hosts.wake(host),
            Unsigned::Unproven => {}
        }
        Err(StatusCode::SERVICE_UNAVAILABLE)
    }

    /// The same boot's ticket as it is now. A request can outlast the one that let it in.
    pub(super) fn renewed(&self, host: &Uid, ticket: &Ticket) -> Option<Ticket> {
        self.hosts.ticket(host).filter(|current| current.boot == ticket.boot)
    }

    /// Breaks a download off once its boot is over, or its ticket no longer `allows` it.
    pub(super) fn while_allowed(
        &self,
        host: Uid,
        ticket: Ticket,
        allows: impl Fn(&Ticket) -> bool + Send + 'static,
        bytes: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
    ) -> BoxStream<'static, io::Result<Bytes>> {
        let routes = self.clone();
        let guard = move |piece| match routes.renewed(&host, &ticket).as_ref().is_some_and(&allows) {
            true => piece,
            false => Err(io::Error::new(io::ErrorKind::PermissionDenied, "the boot is over")),
        };
        bytes.map(guard).boxed()
    }
}
