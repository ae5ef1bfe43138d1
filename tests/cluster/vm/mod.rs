//! The tests that need QEMU.

mod disk_image;
mod live_iso;
mod rig;
