//! The tests that need QEMU.

mod coreos;
mod disk_image;
mod live_iso;
mod netboot;
mod node;
mod rig;
mod software_raid;
