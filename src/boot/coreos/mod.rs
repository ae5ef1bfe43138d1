//! What `install_coreos` needs on the controller: an image, a look inside it, and the files for its first boot.

pub mod ignition;
pub mod keyfiles;
pub mod stream;

use std::io;

use jiff::Timestamp;
use tokio::io::AsyncReadExt;
use tokio_util::io::StreamReader;

use super::images::{Images, Status, Wanted};
use crate::protocol::{
    coreos::{HEAD_BYTES, boot_partition},
    extents::{self, HEADER_BYTES, Header},
};

/// The cache serves every kind of host, so it cannot refuse an image for being no CoreOS.
pub async fn examine(images: &Images, wanted: &Wanted, status: Status) -> Status {
    let Status::Ready { image, .. } = &status else { return status };
    match head(images, &image.id).await.map(|head| boot_partition(&head)) {
        Ok(Ok(_)) => status,
        Ok(Err(fault)) => Status::Failed { message: fault.to_string(), retry_at: None },
        Err(error) => {
            images.discard(&image.id, error);
            match images.want(wanted) {
                // Fetched again meanwhile, and not examined yet.
                Status::Ready { .. } => {
                    Status::Working { step: "Checking the cached image", percent: None, since: Timestamp::now() }
                }
                other => other,
            }
        }
    }
}

/// The start of a cached image, which has its partition table.
async fn head(images: &Images, id: &str) -> io::Result<Vec<u8>> {
    let damaged = || io::Error::other(extents::Damaged);
    let mut stream = StreamReader::new(images.stream(id, 0).await?.ok_or(io::ErrorKind::NotFound)?);
    let mut head = vec![0; HEAD_BYTES];
    loop {
        let mut bytes = [0; HEADER_BYTES];
        stream.read_exact(&mut bytes).await?;
        let header = Header::from_bytes(&bytes).map_err(io::Error::other)?;
        if header.is_end() || header.offset >= HEAD_BYTES as u64 {
            return Ok(head);
        }
        let place = head[header.offset as usize..].get_mut(..header.length as usize).ok_or_else(damaged)?;
        let mut payload = vec![0; header.payload_length as usize];
        stream.read_exact(&mut payload).await?;
        if !header.is_compressed() {
            place.copy_from_slice(&payload);
        } else if !extents::decompress(&payload, place) {
            return Err(damaged());
        }
    }
}
