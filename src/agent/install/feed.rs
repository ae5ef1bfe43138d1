//! Turning the image stream into pieces, on the runtime, a few MiB ahead of the threads that write them.
//!
//! The pieces follow each other without hole or overlap from 0 to the image's end, and none straddles the end of the
//! head. The last one is handed out only after a sound end header, so whoever has them all has the whole image.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::FutureExt;
use tokio::{runtime::Handle, sync::mpsc};
use tokio_util::sync::CancellationToken;

use super::{
    piece::{Decoder, Piece, Run},
    source::{Connect, PATIENCE, Source},
};
use crate::{
    agent::{
        buffer::Buffer,
        disk::{MAX_ZEROING_BYTES, split},
        error::{Failure, Result},
        job::Context,
        table::HEAD_BYTES,
    },
    protocol::{
        PackedImage,
        extents::{BLOCK_BYTES, HEADER_BYTES, Header, MAX_EXTENT_BYTES},
    },
};

const PIECES_AHEAD: usize = 8;

/// The image's size in whole blocks.
pub fn end_of(image: &PackedImage) -> u64 {
    image.disk_bytes.next_multiple_of(BLOCK_BYTES.into())
}

/// Dropping it ends the transfer.
pub struct Feed {
    queue: Mutex<Queue>,
    spare: Spare,
    end: u64,
    halt: CancellationToken,
}

type Spare = Arc<Mutex<Vec<Buffer>>>;

struct Queue {
    pieces: mpsc::Receiver<Result<Piece>>,
    handed_out_to: u64,
}

impl Feed {
    pub fn start(job: &Context, image: &PackedImage) -> Self {
        let (client, id) = (job.means.client.clone(), image.id.clone());
        let connect: Connect = Box::new(move |from| {
            let (client, id) = (client.clone(), id.clone());
            async move { client.image(&id, from).await }.boxed()
        });
        let source = Source::new(connect, PATIENCE, job.means.log.clone());
        Self::from_source(source, image, &job.runtime, job.cancel.child_token())
    }

    fn from_source(source: Source, image: &PackedImage, runtime: &Handle, halt: CancellationToken) -> Self {
        let (sender, pieces) = mpsc::channel(PIECES_AHEAD);
        let spare = Spare::default();
        let cutter = Cutter { source, image: image.clone(), pieces: sender.clone(), spare: spare.clone(), position: 0 };
        runtime.spawn(halt.clone().run_until_cancelled_owned(async move {
            if let Err(failure) = cutter.cut().await {
                let _ = sender.send(Err(failure)).await;
            }
        }));
        Self { queue: Mutex::new(Queue { pieces, handed_out_to: 0 }), spare, end: end_of(image), halt }
    }

    /// The first pieces, put together.
    pub fn head(&self) -> Result<Vec<u8>> {
        let (mut head, mut decoder) = (vec![0; HEAD_BYTES as usize], Decoder::new());
        while let Some(piece) = self.next_before(HEAD_BYTES)? {
            if let Piece::Run(run) = piece {
                head[run.range.start as usize..run.range.end as usize].copy_from_slice(decoder.decode(&run)?.0);
                self.recycle(run);
            }
        }
        Ok(head)
    }

    /// Blocks. `None` once the whole image has been handed out.
    pub fn next(&self) -> Result<Option<Piece>> {
        self.next_before(self.end)
    }

    pub fn recycle(&self, run: Run) {
        lock(&self.spare).push(run.into_buffer());
    }

    /// Makes all who wait for a piece give up.
    pub fn halt(&self) {
        self.halt.cancel();
    }

    fn next_before(&self, offset: u64) -> Result<Option<Piece>> {
        let mut queue = lock(&self.queue);
        if queue.handed_out_to >= offset.min(self.end) {
            return Ok(None);
        }
        let piece = queue.pieces.blocking_recv().filter(|_| !self.halt.is_cancelled()).ok_or(Failure::Cancelled)??;
        let (Piece::Gap(range) | Piece::Run(Run { range, .. })) = &piece;
        queue.handed_out_to = range.end;
        Ok(Some(piece))
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.halt();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Cutter {
    source: Source,
    image: PackedImage,
    pieces: mpsc::Sender<Result<Piece>>,
    spare: Spare,
    /// All before this offset has been received, or is known to be empty.
    position: u64,
}

impl Cutter {
    async fn cut(mut self) -> Result<()> {
        let (mut open_run, mut data_bytes) = (None::<Run>, 0);
        loop {
            let header = self.next_header(data_bytes).await?;
            if let Some(run) = open_run.take_if(|run| !run.has_room_for(&header)) {
                self.send(Piece::Run(run)).await?;
            }
            if header.is_end() {
                return self.skip_to(end_of(&self.image)).await;
            }
            let mut run = match open_run.take() {
                Some(run) => run,
                None => {
                    self.skip_to(header.offset).await?;
                    Run::new(header.offset, lock(&self.spare).pop().unwrap_or_default())
                }
            };
            if self.source.fill(run.space_for(&header), self.position).await? {
                self.source.note_progress();
                run.push(header);
                self.position = run.range.end;
                data_bytes += u64::from(header.length);
            }
            open_run = Some(run).filter(|run| !run.range.is_empty());
        }
    }

    async fn next_header(&mut self, data_bytes: u64) -> Result<Header> {
        let mut bytes = [0; HEADER_BYTES];
        while !self.source.fill(&mut bytes, self.position.min(self.image.disk_bytes)).await? {}
        let damaged = |what| Failure::Damaged { offset: self.position, what };
        let header = Header::from_bytes(&bytes).map_err(|_| damaged("an extent's header makes no sense"))?;
        flaw(&header, &self.image, self.position, data_bytes).map_or(Ok(header), |what| Err(damaged(what)))
    }

    async fn skip_to(&mut self, offset: u64) -> Result<()> {
        let head_end = HEAD_BYTES.clamp(self.position, offset);
        for gap in split(self.position..head_end, HEAD_BYTES).chain(split(head_end..offset, MAX_ZEROING_BYTES)) {
            self.send(Piece::Gap(gap)).await?;
        }
        self.position = offset;
        Ok(())
    }

    async fn send(&mut self, piece: Piece) -> Result<()> {
        self.pieces.send(Ok(piece)).await.map_err(|_| Failure::Cancelled)
    }
}

/// What is wrong with a header that comes at `position`, after `data_bytes` of extents.
fn flaw(header: &Header, image: &PackedImage, position: u64, data_bytes: u64) -> Option<&'static str> {
    let (block, window) = (u64::from(BLOCK_BYTES), u64::from(MAX_EXTENT_BYTES));
    let end = header.offset + u64::from(header.length);
    if header.is_end() {
        let complete = *header == Header::end(image.disk_bytes) && data_bytes == image.data_bytes;
        (!complete).then_some("it does not end as announced")
    } else if header.offset < position {
        Some("its extents are out of order")
    } else if end > image.disk_bytes {
        Some("an extent lies past its end")
    } else if !header.offset.is_multiple_of(block)
        || !(end.is_multiple_of(block) || end == image.disk_bytes)
        || header.offset / window != (end - 1) / window
    {
        Some("an extent is misaligned")
    } else {
        None
    }
}
