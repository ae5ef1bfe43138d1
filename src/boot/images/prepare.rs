//! From a URL to a cache entry: download, decompress, find the disk inside, check its partition table, pack.
//!
//! Nothing parses the file before its checksum has proved right. Each step deletes the file of the step before.

use std::sync::Arc;

use tokio::sync::{Semaphore, SemaphorePermit, watch};

use super::{
    CacheSettings, OpenError, Tuning,
    attempt::Attempt,
    disk::Disk,
    entry::{self, Summary},
    error::{Error, Result},
    fetch::Fetcher,
    format::{Compression, Format, HEAD_BYTES},
    mirrors::Mirrors,
    origin::Origins,
    pack::pack,
    qemu::Qemu,
    request::{Home, Lookup, Source},
    server,
    store::{Held, Name, Store},
    table,
    unpack::unpack,
};

pub const DOWNLOADING: &str = "Downloading the image";

pub struct Workshop {
    pub store: Arc<Store>,
    origins: Origins,
    /// `None` while they are not known.
    pub mirrors: watch::Sender<Option<Arc<Mirrors>>>,
    pub tuning: Tuning,
    downloads: Semaphore,
    /// One decoder may take most of the memory that the controller should use.
    decompressions: Semaphore,
    conversions: Semaphore,
}

impl Workshop {
    pub fn open(settings: &CacheSettings, tuning: Tuning) -> std::result::Result<Self, OpenError> {
        Ok(Self {
            store: Arc::new(Store::open(settings, tuning.wanted_for)?),
            origins: Origins::new(&settings.egress, tuning.stall).map_err(OpenError::Tls)?,
            mirrors: watch::Sender::new(Some(Arc::default())),
            tuning,
            downloads: Semaphore::new(8),
            decompressions: Semaphore::new(1),
            conversions: Semaphore::new(2),
        })
    }

    pub async fn look_up(&self, lookup: &Lookup, attempt: &Attempt) -> Result<Source> {
        let fetcher = self.fetcher(attempt).await?;
        attempt.begin(step_of(lookup));
        match lookup {
            Lookup::Artifact(artifact) => attempt.unless_stopped(artifact.resolve(&fetcher)).await?,
            Lookup::Sums { sums, image, algorithm } => {
                let digest = attempt.unless_stopped(fetcher.look_up(sums, image, *algorithm)).await??;
                Ok(Source { home: Home::Web(image.clone()), digest })
            }
        }
    }

    /// Nothing is contacted before it is known what must not be.
    async fn fetcher(&self, attempt: &Attempt) -> Result<Fetcher> {
        let mut known = self.mirrors.subscribe();
        loop {
            let mirrors = known.borrow_and_update().clone();
            if let Some(mirrors) = mirrors {
                return Ok(Fetcher { origins: self.origins.clone(), mirrors, patience: self.tuning.stall * 2 });
            }
            attempt.begin("Waiting for the cluster's mirror sets");
            attempt.unless_stopped(known.changed()).await?.map_err(|_| Error::Stopped)?;
        }
    }

    pub async fn prepare(&self, source: &Source, attempt: &Attempt) -> Result<Summary> {
        let (store, id) = (self.store.clone(), source.id());
        if let Some(summary) = attempt.blocking(move |attempt| entry::verify(&store, &id, attempt)).await? {
            return Ok(summary);
        }
        let url = source.shown();
        tracing::info!(url, "fetching an image");
        let outcome = self.make(source, attempt).await;
        crate::metrics::cache_fetched(outcome.is_ok());
        match &outcome {
            Ok(summary) => tracing::info!(url, format = %summary.format, bytes = summary.file_bytes, "image cached"),
            Err(error) => tracing::info!(url, %error, "image not cached"),
        }
        if !matches!(outcome, Err(Error::Fetch { .. } | Error::Nowhere { .. } | Error::Stopped)) {
            self.store.delete(&Name::download(&source.id()));
        }
        outcome
    }

    async fn make(&self, source: &Source, attempt: &Attempt) -> Result<Summary> {
        let mut file = {
            let _turn = turn(&self.downloads, attempt).await?;
            let fetcher = self.fetcher(attempt).await?;
            server::download(&fetcher, &self.store, source, attempt).await?
        };
        if let Some(compression) = Compression::of(&head(&file, attempt).await?) {
            let _turn = turn(&self.decompressions, attempt).await?;
            let store = self.store.clone();
            file = attempt.blocking(move |attempt| unpack(file, compression, store.scratch()?, attempt)).await?;
        }
        let format = Format::of(&head(&file, attempt).await?)?;

        let _turn = turn(&self.conversions, attempt).await?;
        attempt.begin("Converting the image");
        let disk = match format {
            Format::Raw => attempt.blocking(|_| Disk::raw(file)).await?,
            _ => Qemu { program: &self.tuning.qemu_img, format, attempt }.open(file, &self.store).await?,
        };
        let (store, id) = (self.store.clone(), source.id());
        let finish = move |attempt: &Attempt| {
            let sector_bytes = table::check(&disk)?;
            attempt.begin("Packing the image");
            let mut writer = entry::Writer::new(store.scratch()?)?;
            let data_bytes = pack(&disk, &mut writer, attempt)?;
            let image = crate::protocol::PackedImage { id, disk_bytes: disk.bytes(), data_bytes, sector_bytes };
            disk.delete();
            writer.publish(image, format)
        };
        attempt.blocking(finish).await
    }
}

pub fn step_of(lookup: &Lookup) -> &'static str {
    match lookup {
        Lookup::Sums { .. } => "Reading the sums file",
        Lookup::Artifact(_) => "Reading the image's manifest",
    }
}

async fn turn<'a>(queue: &'a Semaphore, attempt: &Attempt) -> Result<SemaphorePermit<'a>> {
    if let Ok(permit) = queue.try_acquire() {
        return Ok(permit);
    }
    attempt.begin("Waiting for the work on other images");
    attempt.unless_stopped(queue.acquire()).await?.map_err(|_| Error::Stopped)
}

async fn head(file: &Held, attempt: &Attempt) -> Result<Vec<u8>> {
    let (reader, length) = (file.reader(), file.len().min(HEAD_BYTES as u64));
    let read = move |_: &Attempt| {
        let mut head = vec![0; length as usize];
        std::os::unix::fs::FileExt::read_exact_at(&*reader, &mut head, 0)?;
        Ok(head)
    };
    attempt.blocking(read).await
}
