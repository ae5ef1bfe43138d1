//! The real server, as the agent finds it from inside the ramdisk.
