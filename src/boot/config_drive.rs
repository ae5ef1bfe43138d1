//! The config drive.
