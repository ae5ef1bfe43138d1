//! The tests that need QEMU.

mod coreos;
mod disk_image;
mod live_iso;
mod node;
mod rig;
