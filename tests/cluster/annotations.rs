//! The annotations that consumers put on a host.
