//! A Redfish client for one lab BMC.

use std::time::Duration;

use rackwright::lab::{Behaviour, Bmc, BmcSpec, FileServer, PowerState, ServerSpec};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const SESSIONS: &str = "/redfish/v1/SessionService/Sessions";
pub const SYSTEM: &str = "/redfish/v1/Systems/1";
pub const RESET: &str = "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset";
pub const INSERT: &str = "/redfish/v1/Systems/1/VirtualMedia/1/Actions/VirtualMedia.InsertMedia";
pub const EJECT: &str = "/redfish/v1/Systems/1/VirtualMedia/1/Actions/VirtualMedia.EjectMedia";
/// Long enough that a test sees the middle of a change, however slowly it runs.
pub const NEVER: Duration = Duration::from_secs(86_400);

pub fn client() -> ClientBuilder {
    rackwright::lab::install_crypto_provider();
    Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).tls_certs_only([])
}

pub struct Lab {
    pub bmc: Bmc,
    client: Client,
}

impl Lab {
    pub async fn start(servers: Vec<ServerSpec>, behaviour: Behaviour) -> Self {
        let bmc = Bmc::start(BmcSpec { behaviour, ..BmcSpec::new(servers) }).await.unwrap();
        Self { bmc, client: client().build().unwrap() }
    }

    pub async fn with(behaviour: Behaviour) -> Self {
        let server = ServerSpec { power_delay: Duration::from_millis(1), ..ServerSpec::numbered(1) };
        Self::start(vec![server], behaviour).await
    }

    pub async fn polite() -> Self {
        Self::with(Behaviour::default()).await
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("http://{}{path}", self.bmc.addr()))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).basic_auth("admin", Some("password"))
    }

    pub async fn get(&self, path: &str) -> Value {
        send(self.request(Method::GET, path)).await.error_for_status().unwrap().json().await.unwrap()
    }

    pub async fn follow(&self, link: &Value) -> Value {
        self.get(link["@odata.id"].as_str().unwrap()).await
    }

    pub async fn each(&self, links: &Value, pointer: &str) -> Vec<Value> {
        let mut values = Vec::new();
        for link in links.as_array().unwrap() {
            values.push(self.follow(link).await.pointer(pointer).unwrap().clone());
        }
        values
    }

    pub async fn post(&self, path: &str, body: Value) -> Response {
        send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn reset(&self, reset_type: &str) -> u16 {
        self.post(RESET, json!({"ResetType": reset_type})).await.status().as_u16()
    }

    pub fn boot_from_cd(&self, enabled: &str) -> RequestBuilder {
        let boot = json!({"BootSourceOverrideTarget": "Cd", "BootSourceOverrideEnabled": enabled});
        self.request(Method::PATCH, SYSTEM).json(&json!({"Boot": boot}))
    }

    /// Restarts the first server under a lasting override.
    pub async fn boot(&self, target: &str, mode: &str) {
        let boot = json!({"Boot": {
            "BootSourceOverrideTarget": target,
            "BootSourceOverrideEnabled": "Continuous",
            "BootSourceOverrideMode": mode,
        }});
        assert_eq!(status(self.request(Method::PATCH, SYSTEM).json(&boot)).await, 204);
        self.bmc.server(0).set_power(false);
        self.bmc.server(0).set_power(true);
    }

    pub async fn insert(&self, url: &str) {
        assert_eq!(self.post(INSERT, json!({"Image": url})).await.status(), 204);
    }

    pub async fn log_in(&self, password: &str) -> Response {
        send(self.anonymous(Method::POST, SESSIONS).json(&json!({"UserName": "admin", "Password": password}))).await
    }

    pub async fn power_reaches(&self, state: PowerState) {
        until(|| self.bmc.server(0).power_state() == state).await;
    }
}

pub async fn send(request: RequestBuilder) -> Response {
    request.send().await.unwrap()
}

pub async fn status(request: RequestBuilder) -> u16 {
    send(request).await.status().as_u16()
}

pub fn header(response: &Response, name: &str) -> String {
    response.headers()[name].to_str().unwrap().into()
}

pub async fn message(response: Response) -> String {
    response.json::<Value>().await.unwrap()["error"]["@Message.ExtendedInfo"][0].to_string()
}

pub async fn until(condition: impl Fn() -> bool) {
    for _ in 0..18_000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the condition never held");
}

pub async fn files() -> (FileServer, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("public")).unwrap();
    std::fs::write(dir.path().join("public/a.iso"), vec![7; 600_000]).unwrap();
    (FileServer::start("127.0.0.1:0".parse().unwrap(), dir.path().join("public")).await.unwrap(), dir)
}
