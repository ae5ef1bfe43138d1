//! The kinds that go with a host. Most have their host's name and namespace, and are owned by it.

mod components;
mod data_image;
mod hardware_data;
mod schema;
mod settings;
mod subscription;
mod update_policy;

pub use components::*;
pub use data_image::*;
pub use hardware_data::*;
pub use schema::*;
pub use settings::*;
pub use subscription::*;
pub use update_policy::*;
