//! The image cache.
