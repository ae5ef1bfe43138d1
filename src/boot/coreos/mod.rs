//! What `install_coreos` needs on the controller: an image, a look inside it, and the files for its first boot.

pub mod ignition;
pub mod keyfiles;
pub mod stream;

use std::io;

use tokio::io::AsyncReadExt;
use tokio_util::io::StreamReader;

use super::images::Images;
use crate::protocol::{
    coreos::HEAD_BYTES,
    extents::{self, HEADER_BYTES, Header},
};

/// The start of a cached image, which has its partition table.
pub async fn head(images: &Images, id: &str) -> io::Result<Vec<u8>> {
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
