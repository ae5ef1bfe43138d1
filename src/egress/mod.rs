//! How connections leave the controller: through which proxy, and trusting whom.

use reqwest::{Client, ClientBuilder};

#[derive(Clone, Debug, Default)]
pub struct Egress {}

impl Egress {
    pub fn client(&self, builder: ClientBuilder, verify: bool) -> reqwest::Result<Client> {
        builder.tls_danger_accept_invalid_certs(!verify).build()
    }
}
