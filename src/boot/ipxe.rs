//! What iPXE asks for. It can show nothing but a MAC, so these routes exist only where the operator has asked for them.

use axum::{
    Router,
    body::Body,
    extract::{Path, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};

use super::{Routes, media, ramdisk::Download};
use crate::{
    gate,
    identity::{Mac, Uid},
    lifecycle::Ticket,
};

/// UEFI goes on to its next boot option only after a failure. A BIOS may have none left, so its disk is started for it.
const FROM_DISK: &str = "iseq ${platform} pcbios && sanboot --no-describe --drive 0x80 ||\nexit 1\n";

pub fn routes() -> Router<Routes> {
    Router::new()
        .route("/ipxe/{mac}", get(script))
        .route("/ipxe/{mac}/kernel", get(kernel))
        .route("/ipxe/{mac}/initrd", get(initrd))
}

struct Awaited {
    mac: Mac,
    host: Uid,
    ticket: Ticket,
}

/// `None` unless a host is waiting for the agent on the server with this MAC.
fn awaited(routes: &Routes, mac: &str) -> Result<Option<Awaited>, StatusCode> {
    // The script tries again, whereas a wrong answer would boot the wrong thing.
    if !routes.hosts.are_listed() || !gate::is_clear() {
        return Err(StatusCode::SERVICE_UNAVAILABLE);
    }
    let find = || {
        let mac = mac.parse().ok()?;
        let (host, ticket) = routes.hosts.awaiting(mac)?;
        // The record hears of the first call a moment later than we do.
        routes.boot.sessions.news(&host, &ticket).contact.is_none().then_some(Awaited { mac, host, ticket })
    };
    Ok(find())
}

async fn script(State(routes): State<Routes>, Path(mac): Path<String>) -> Result<Response, StatusCode> {
    let arguments = routes.boot.settings.ramdisk.kernel_arguments();
    let steps = match awaited(&routes, &mac)?.zip(arguments) {
        Some((Awaited { mac, host, ticket }, arguments)) => {
            tracing::info!(%mac, host = host.0, "sending a server to the agent");
            routes.boot.sessions.note_fetch(&host, &ticket);
            load_the_agent(mac, arguments)
        }
        None => {
            tracing::debug!(mac = crate::text::line(&mac, 32), "sending a server to its disk");
            "echo No host is waiting for its agent on this NIC: booting from disk\n".into()
        }
    };
    Ok(([(header::CACHE_CONTROL, "no-store")], format!("#!ipxe\n{steps}{FROM_DISK}")).into_response())
}

/// The URLs are relative, so they lead wherever the script came from. They hold no secret, as the console shows them.
fn load_the_agent(mac: Mac, arguments: &str) -> String {
    let files = format!("/ipxe/{}", mac.to_string().replace(':', "-"));
    format!(
        "set tries:int32 0\n\
         :load\n\
         imgfree\n\
         kernel --timeout 60000 {files}/kernel initrd=initrd {arguments} || goto failed\n\
         initrd --timeout 60000 {files}/initrd || goto failed\n\
         boot ||\n\
         :failed\n\
         inc tries\n\
         iseq ${{tries}} 6 && goto disk ||\n\
         sleep 10\n\
         goto load\n\
         :disk\n"
    )
}

async fn kernel(State(routes): State<Routes>, Path(mac): Path<String>) -> Result<Response, StatusCode> {
    awaited(&routes, &mac)?.ok_or(StatusCode::NOT_FOUND)?;
    send(routes.boot.settings.ramdisk.kernel().map_err(|error| error.to_string()))
}

async fn initrd(State(routes): State<Routes>, Path(mac): Path<String>) -> Result<Response, StatusCode> {
    let Awaited { host, ticket, .. } = awaited(&routes, &mac)?.ok_or(StatusCode::NOT_FOUND)?;
    let config = media::config(&routes, &host, &ticket).await;
    let initrd =
        config.and_then(|config| routes.boot.settings.ramdisk.initrd(&config).map_err(|error| error.to_string()));
    send(initrd.map(|initrd| Download { bytes: routes.while_allowed(host, ticket, |_| true, initrd.bytes), ..initrd }))
}

fn send(download: Result<Download, String>) -> Result<Response, StatusCode> {
    let Download { length, bytes } = download.map_err(|error| {
        tracing::warn!(error, "cannot serve a network boot");
        StatusCode::SERVICE_UNAVAILABLE
    })?;
    Response::builder()
        .header(header::CONTENT_TYPE, "application/octet-stream")
        .header(header::CACHE_CONTROL, "no-store")
        .header(header::CONTENT_LENGTH, length)
        .body(Body::from_stream(bytes))
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}
