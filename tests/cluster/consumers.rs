//! Hosts under other people's consumers, whose writes are replayed.
