//! Finds the disk inside a qcow2, vmdk or vdi file with qemu-img.
//!
//! The file's header has been checked, and the format is always named, so qemu-img opens no other file and guesses
//! nothing. Data that lies in the file as it is gets read from there; only compressed clusters need a conversion.

use std::{path::Path, process::Stdio, sync::Arc, time::Duration};

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde::Deserialize;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    process::Command,
};

use super::{
    attempt::Attempt,
    disk::{self, Disk, Run},
    error::{Error, Result, line},
    format::{Format, Refusal},
    store::{Held, Store},
};

const MEMORY_BYTES: u64 = 1 << 30;
const INSPECT_TIME: Duration = Duration::from_secs(2 * 60);
const CONVERT_TIME: Duration = Duration::from_secs(60 * 60);
/// The map of an image in more pieces than this is not worth its memory.
const MAX_RUNS: usize = 1 << 18;

pub struct Qemu<'a> {
    pub program: &'a Path,
    pub format: Format,
    pub attempt: &'a Attempt,
}

/// One line of `qemu-img map`.
#[derive(Deserialize)]
struct Mapped {
    start: u64,
    length: u64,
    data: bool,
    zero: bool,
    offset: Option<u64>,
}

struct Map {
    disk_bytes: u64,
    data_bytes: u64,
    /// `None` if the data cannot be read in place.
    runs: Option<Vec<Run>>,
}

struct Exit {
    code: Option<i32>,
    complaint: String,
}

impl Qemu<'_> {
    pub async fn open(&self, file: Held, store: &Arc<Store>) -> Result<Disk> {
        let map = self.map(&file).await?;
        self.check(&file).await?;
        if let Some(runs) = map.runs {
            return Ok(Disk::new(file, runs, map.disk_bytes));
        }
        let store = store.clone();
        let reserve = move |_: &Attempt| {
            let raw = store.scratch()?;
            raw.reserve(map.data_bytes)?;
            Ok(raw)
        };
        let mut raw = self.attempt.blocking(reserve).await?;
        self.convert(&file, &raw).await?;
        file.delete();
        let open = |_: &Attempt| {
            raw.measure()?;
            Disk::raw(raw)
        };
        self.attempt.blocking(open).await
    }

    async fn map(&self, file: &Held) -> Result<Map> {
        let mut map = Map { disk_bytes: 0, data_bytes: 0, runs: Some(Vec::new()) };
        let add = |text: &str| {
            let text = text.trim_matches(|c: char| matches!(c, '[' | ']' | ',') || c.is_whitespace());
            if text.is_empty() {
                return Ok(());
            }
            let mapped = serde_json::from_str::<Mapped>(text).ok().filter(|mapped| mapped.start == map.disk_bytes);
            let Mapped { start, length, data, zero, offset } =
                mapped.ok_or_else(|| Error::Qemu("its map is not understood".into()))?;
            map.disk_bytes = start.checked_add(length).filter(|end| *end <= disk::MAX_BYTES).ok_or(Error::TooLarge)?;
            // qemu-img reads zeros past the end of a file. Only a qcow2 may end within its last cluster.
            let past_end = offset.is_some_and(|offset| offset.saturating_add(length) > file.len());
            if data && past_end && self.format != Format::Qcow2 {
                return Err(Refusal::Damaged("some of its data lies past the end of the file".into()).into());
            }
            if data && !zero {
                map.data_bytes += length;
                match (&mut map.runs, offset) {
                    (Some(runs), Some(offset)) if runs.len() < MAX_RUNS => runs.push(Run { start, length, offset }),
                    _ => map.runs = None,
                }
            }
            Ok(())
        };
        self.run(self.command(&["map", "--output=json"], file), INSPECT_TIME, add).await?.success(file)?;
        Ok(map)
    }

    /// Without this, a file whose tables were cut off would read as a disk with holes.
    async fn check(&self, file: &Held) -> Result<()> {
        const CORRUPT: i32 = 2;
        const ONLY_WASTES_SPACE: i32 = 3;
        let exit = self.run(self.command(&["check"], file), INSPECT_TIME, |_| Ok(())).await?;
        match exit.code {
            Some(ONLY_WASTES_SPACE) => Ok(()),
            Some(CORRUPT) => Err(Refusal::Damaged("qemu-img check finds errors in it".into()).into()),
            _ => exit.success(file),
        }
    }

    async fn convert(&self, file: &Held, raw: &Held) -> Result<()> {
        let mut command = self.command(&["convert", "-p", "-W", "-O", "raw"], file);
        command.arg(raw.path());
        let progress = |text: &str| {
            let percent = text.trim().strip_prefix('(').and_then(|text| text.split_once('.')?.0.parse().ok());
            percent.map_or(Ok(()), |percent| self.attempt.advance(percent, 100))
        };
        self.run(command, CONVERT_TIME, progress).await?.success(file)
    }

    fn command(&self, arguments: &[&str], file: &Held) -> Command {
        let mut command = Command::new(self.program);
        command.args(arguments).arg("-f").arg(self.format.to_string()).arg(file.path()).env("LC_ALL", "C");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    async fn run(
        &self,
        mut command: Command,
        limit: Duration,
        on_line: impl FnMut(&str) -> Result<()>,
    ) -> Result<Exit> {
        let mut child = command.spawn().map_err(Error::NoQemu)?;
        let (Some(pid), Some(stdout), Some(stderr)) =
            (child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::Crashed);
        };
        // The limit on processor time also ends a qemu-img that outlives a killed controller.
        for (resource, most) in [(Resource::Data, MEMORY_BYTES), (Resource::Cpu, limit.as_secs()), (Resource::Core, 0)]
        {
            // This fails only if the process has ended or has a lower limit already.
            let _ = prlimit(Some(pid), resource, Rlimit { current: Some(most), maximum: Some(most) });
        }
        let finish = async {
            let ((), complaint) = tokio::try_join!(read_lines(stdout, on_line), first_line(stderr))?;
            Ok(Exit { code: child.wait().await?.code(), complaint })
        };
        let too_slow = |_| Error::Qemu(format!("it did not finish in {} minutes", limit.as_secs() / 60));
        self.attempt.unless_stopped(tokio::time::timeout(limit, finish)).await?.map_err(too_slow)?
    }
}

impl Exit {
    fn success(self, file: &Held) -> Result<()> {
        let complaint = self.complaint.replace(&*file.path().to_string_lossy(), "image");
        match (self.code, line(complaint.trim_start_matches("qemu-img: "))) {
            (Some(0), _) => Ok(()),
            (_, text) if text.contains("No space left") || text.contains("quota exceeded") => Err(Error::DiskFull),
            (_, text) if text.is_empty() => Err(Error::Qemu("it crashed, or ran out of memory or time".into())),
            (_, text) => Err(Error::Qemu(text)),
        }
    }
}

/// A progress report ends in a carriage return.
async fn read_lines(output: impl AsyncRead + Unpin, mut on_line: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let (mut output, mut pending) = (BufReader::new(output), Vec::new());
    loop {
        let bytes = output.fill_buf().await?;
        if bytes.is_empty() {
            return on_line(&String::from_utf8_lossy(&pending));
        }
        for &byte in bytes {
            if matches!(byte, b'\n' | b'\r') {
                on_line(&String::from_utf8_lossy(&pending))?;
                pending.clear();
            } else {
                pending.push(byte);
            }
        }
        let count = bytes.len();
        output.consume(count);
    }
}

async fn first_line(mut output: impl AsyncRead + Unpin) -> Result<String> {
    let mut start = Vec::new();
    (&mut output).take(4096).read_to_end(&mut start).await?;
    tokio::io::copy(&mut output, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&start).lines().next().unwrap_or_default().to_owned())
}
