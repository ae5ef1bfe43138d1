//! The boot ISO.
