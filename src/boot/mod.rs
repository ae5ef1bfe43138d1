//! What a booting server talks to: its boot media, the agent API and the image cache.

pub mod config_drive;
pub mod images;
pub mod ramdisk;
