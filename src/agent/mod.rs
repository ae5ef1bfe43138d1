//! What runs on the server. All but `linux` knows the machine only as a [`Server`].

pub mod linux;

mod buffer;
mod clean;
mod client;
mod disk;
mod error;
mod install;
mod job;
mod log;
mod progress;
mod server;
mod session;
mod table;
mod tls;

pub use error::Error;
pub use log::Log;
pub use server::Server;
pub use session::run;
