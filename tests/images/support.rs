use std::{
    fs,
    os::unix::fs::FileExt,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use futures::TryStreamExt;
use jiff::Timestamp;
use rackwright::{
    api::Image,
    boot::images::{CacheSettings, Images, OpenError, Status, Tuning, Wanted},
    lab::FileServer,
    protocol::{
        PackedImage,
        extents::{self, BLOCK_BYTES, HEADER_BYTES, Header, MAX_EXTENT_BYTES},
    },
};
use tempfile::TempDir;

pub const MIB: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(120);

/// An origin, and a directory for a cache.
pub struct Site {
    pub files: FileServer,
    dir: TempDir,
}

impl Site {
    /// Serves `disk.raw`, see [`Self::make_disk`].
    pub async fn new() -> Self {
        rackwright::lab::install_crypto_provider();
        let dir = TempDir::new().unwrap();
        fs::create_dir(dir.path().join("origin")).unwrap();
        let files = FileServer::start("127.0.0.1:0".parse().unwrap(), dir.path().join("origin")).await.unwrap();
        let site = Self { files, dir };
        site.make_disk("disk.raw", 1);
        site
    }

    /// 16 MiB with a GPT, 2 MiB of noise, 1 MiB of text and a lone byte, none of them aligned.
    pub fn make_disk(&self, name: &str, seed: u64) {
        self.sh(&format!("rm -f {name}; truncate -s 16M {name}; echo 'start=2048,size=14M' | sfdisk -X gpt {name}"));
        let mut noise = vec![0; 2 << 20];
        fastrand::Rng::with_seed(seed).fill(&mut noise);
        self.patch(name, MIB + 5000, &noise);
        self.patch(name, 7 * MIB - 100, "a line of text.\n".repeat(1 << 16).as_bytes());
        self.patch(name, 12 * MIB + 70_000, &[1]);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join("origin").join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn patch(&self, name: &str, offset: u64, data: &[u8]) {
        fs::File::options().write(true).open(self.path(name)).unwrap().write_all_at(data, offset).unwrap();
    }

    /// Runs in the origin's directory.
    pub fn sh(&self, script: &str) -> String {
        let script = format!("PATH=$PATH:/usr/sbin:/sbin; {script}");
        let output = Command::new("sh").args(["-ec", &script]).current_dir(self.path("")).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub fn digest(&self, algorithm: &str, name: &str) -> String {
        self.sh(&format!("{algorithm}sum {name} | cut -d' ' -f1"))
    }

    pub fn image(&self, name: &str) -> Image {
        Image { url: self.files.url(name), checksum: self.digest("sha256", name), ..Image::default() }
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.dir.path().join("cache")
    }

    pub fn settings(&self, limit_bytes: u64) -> CacheSettings {
        CacheSettings { dir: self.cache_dir(), limit_bytes, egress: Default::default() }
    }

    pub async fn open(&self) -> Images {
        self.open_with(1024 * MIB, Tuning::default()).await
    }

    /// Waits for the work of a cache that was just dropped to wind down.
    pub async fn open_with(&self, limit_bytes: u64, tuning: Tuning) -> Images {
        eventually(|| match Images::open_tuned(self.settings(limit_bytes), tuning.clone()) {
            Err(OpenError::InUse(_)) => None,
            opened => Some(opened.unwrap()),
        })
        .await
    }

    /// All but the lock file.
    pub fn cached_files(&self) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.cache_dir()).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_none_or(|extension| extension != "lock")).collect()
    }
}

pub async fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub async fn outcome(images: &Images, image: impl Into<Wanted>) -> Status {
    let image: Wanted = image.into();
    tokio::time::timeout(PATIENCE, images.settled(&image)).await.expect("still working");
    images.want(image)
}

pub async fn ready(images: &Images, wanted: impl Into<Wanted>) -> PackedImage {
    let wanted: Wanted = wanted.into();
    match outcome(images, &wanted).await {
        Status::Ready { image, .. } => image,
        other => panic!("{}: {other:?}", wanted.image.url),
    }
}

/// Gives the time of the retry.
pub async fn fails(images: &Images, wanted: impl Into<Wanted>, words: &str) -> Option<Timestamp> {
    let wanted: Wanted = wanted.into();
    match outcome(images, &wanted).await {
        Status::Failed { message, retry_at } if message.contains(words) && !message.contains("s3cret") => retry_at,
        other => panic!("{}: expected {words:?}, got {other:?}", wanted.image.url),
    }
}

pub async fn streamed(images: &Images, id: &str, from: u64) -> Vec<u8> {
    let chunks: Vec<_> = images.stream(id, from).await.unwrap().expect("not cached").try_collect().await.unwrap();
    chunks.concat()
}

/// The extents and their data, with the end of the stream last. Checks every rule of the protocol.
pub fn extents_of(mut stream: &[u8]) -> Vec<(Header, Vec<u8>)> {
    let mut extents = Vec::<(Header, Vec<u8>)>::new();
    while let Some((header, rest)) = stream.split_first_chunk::<HEADER_BYTES>() {
        let header = Header::from_bytes(header).unwrap();
        let payload;
        (payload, stream) = rest.split_at(header.payload_length as usize);
        let data = if header.is_compressed() {
            lz4::block::decompress(payload, Some(header.length as i32)).unwrap()
        } else {
            payload.to_vec()
        };
        assert_eq!(data.len(), header.length as usize);
        assert!(extents.last().is_none_or(|(last, _)| last.offset + u64::from(last.length) <= header.offset));
        assert_eq!(header.is_end(), stream.is_empty());
        if !header.is_end() {
            assert_eq!((header.hash, header.offset % u64::from(BLOCK_BYTES)), (extents::hash(&data), 0));
            assert!(header.offset % u64::from(MAX_EXTENT_BYTES) + u64::from(header.length) <= MAX_EXTENT_BYTES.into());
        }
        extents.push((header, data));
    }
    assert!(stream.is_empty() && !extents.is_empty());
    extents
}

/// Checks that the image is installed as exactly these bytes, and that no block of zeros travels.
pub async fn assert_gives(images: &Images, wanted: impl Into<Wanted>, expected: &[u8]) -> PackedImage {
    let wanted: Wanted = wanted.into();
    let packed = ready(images, &wanted).await;
    let extents = extents_of(&streamed(images, &packed.id, 0).await);
    assert_eq!(extents.last().unwrap().0, Header::end(packed.disk_bytes));
    let mut disk = vec![0; packed.disk_bytes as usize];
    for (header, data) in &extents {
        disk[header.offset as usize..][..data.len()].copy_from_slice(data);
    }
    assert!(disk == expected, "{} gives another disk", wanted.image.url);
    let data_bytes: usize = expected.chunks(4096).filter(|b| **b != [0; 4096][..b.len()]).map(<[u8]>::len).sum();
    assert_eq!(extents.iter().map(|(_, data)| data.len()).sum::<usize>(), data_bytes);
    assert_eq!(packed.data_bytes, data_bytes as u64);
    packed
}
