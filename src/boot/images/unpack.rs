//! Decompresses a download into a sparse file.

use std::io::{self, BufReader, Read, Seek};

use liblzma::stream::{CONCATENATED, Stream};

use super::{
    attempt::Attempt,
    error::{Error, Result, line},
    format::{Compression, Format, Refusal},
    store::Held,
    table,
};

/// 64 MiB, which `xz -9` and `zstd --ultra -21` stay within.
const WINDOW_LOG: u32 = 26;
const CHUNK_BYTES: usize = 1 << 20;

pub fn unpack(download: Held, compression: Compression, mut output: Held, attempt: &Attempt) -> Result<Held> {
    attempt.begin("Decompressing the image");
    let file = download.reader();
    let mut position = &*file;
    position.rewind()?;
    let mut decoder = decoder(compression, BufReader::with_capacity(128 << 10, &*file))?;
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    while decoder.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk).map_err(explain)? > 0 {
        // Minutes of work are not spent on what the first bytes already rule out.
        if output.len() == 0 && Format::of(&chunk)? == Format::Raw {
            table::read_mbr(&chunk)?;
        }
        output.append_sparse(&chunk)?;
        chunk.clear();
        attempt.advance(position.stream_position()?, download.len())?;
    }
    download.delete();
    Ok(output)
}

/// Each reads on through members that were joined, as parallel compressors write them.
fn decoder<'a>(compression: Compression, input: impl io::BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match compression {
        Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        Compression::Xz => {
            let stream = Stream::new_stream_decoder((1 << WINDOW_LOG) + (2 << 20), CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(input, stream))
        }
        Compression::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(input)?;
            decoder.window_log_max(WINDOW_LOG)?;
            Box::new(decoder)
        }
    })
}

fn explain(error: io::Error) -> Error {
    let text = error.to_string();
    if error.raw_os_error().is_some() {
        error.into()
    } else if text.contains("memory limit") || text.contains("too much memory") {
        Refusal::Window.into()
    } else {
        Refusal::Damaged(line(&text)).into()
    }
}
