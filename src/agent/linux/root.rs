//! sysfs, procfs and udev's database, below a root that tests can move.
//!
//! Devices come and go between two reads, and each driver offers other attributes, so what cannot be read is empty.

use std::{
    fs,
    path::{Path, PathBuf},
    str::FromStr,
};

const MAX_TEXT_CHARS: usize = 256;

#[derive(Clone, Debug)]
pub struct Root(PathBuf);

/// What udev found out about a device.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Udev(String);

impl Root {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn at(&self, path: impl AsRef<Path>) -> Self {
        Self(self.0.join(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.join(path).exists()
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.0.join(path)).unwrap_or_default()
    }

    pub fn contents(&self, path: &str) -> String {
        String::from_utf8_lossy(&self.bytes(path)).into_owned()
    }

    pub fn text(&self, path: &str) -> String {
        printable(&self.bytes(path))
    }

    pub fn number<T: FromStr>(&self, path: &str) -> Option<T> {
        self.text(path).parse().ok()
    }

    pub fn is_set(&self, path: &str) -> bool {
        self.text(path) == "1"
    }

    /// Sorted.
    pub fn entries(&self, path: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.join(path)).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// The device that this one is part of, and those above it, nearest first.
    pub fn parents(&self) -> Vec<Self> {
        let device = fs::canonicalize(self.0.join("device")).unwrap_or_default();
        let below_top = |path: &&Path| path.file_name().is_some_and(|name| name != "devices");
        device.ancestors().take_while(below_top).map(Self::new).collect()
    }

    pub fn name(&self) -> &str {
        self.0.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn is_on_bus(&self, bus: &str) -> bool {
        fs::read_link(self.0.join("subsystem")).is_ok_and(|target| target.ends_with(bus))
    }

    /// `None` until udev has run its rules for the device. `id` is such as `b8:0` or `n2`.
    pub fn udev(&self, id: &str) -> Option<Udev> {
        let bytes = fs::read(self.0.join("run/udev/data").join(id)).ok()?;
        let udev = Udev(String::from_utf8_lossy(&bytes).into_owned());
        (udev.get("ID_RENAMING").is_none() && udev.get("ID_PROCESSING").is_none()).then_some(udev)
    }
}

impl Udev {
    pub fn get(&self, key: &str) -> Option<&str> {
        let value = self.0.lines().find_map(|line| line.strip_prefix("E:")?.strip_prefix(key)?.strip_prefix('='));
        value.filter(|value| !value.is_empty())
    }

    /// Relative to `/dev`.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        self.0.lines().filter_map(|line| line.strip_prefix("S:"))
    }
}

/// Text from firmware or from the network, without its padding and fit for a status.
pub fn printable(bytes: &[u8]) -> String {
    let text = crate::text::blanked(&String::from_utf8_lossy(bytes), usize::MAX);
    text.trim().chars().take(MAX_TEXT_CHARS).collect()
}
