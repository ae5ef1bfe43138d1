//! What runs on the server.

pub mod linux;

mod log;
mod server;

pub use log::Log;
pub use server::Server;
