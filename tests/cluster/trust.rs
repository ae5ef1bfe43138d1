//! The guards of docs/trust.md that no other test shows.

mod reading;
mod tokens;
