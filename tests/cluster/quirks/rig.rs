//! Our BMC client and one lab BMC, with no controller between them.

use std::sync::Arc;

use rackwright::{
    bmc::{Bmcs, Credentials},
    egress::Egress,
    identity::ObjectName,
    lab::{self, Authority, PowerState, Server, behaviour::Profile},
    lifecycle::{BmcFailure, Effect, PowerRequest},
};

use crate::support::{Bmc, BmcSpec, Boot, Fault, ServerSpec, eventually};

pub const SYSTEM: &str = "/redfish/v1/Systems/1";

pub struct Rig {
    pub name: String,
    pub bmc: Bmc,
    pub server: Server,
    pub client: Arc<dyn rackwright::bmc::Bmc>,
    bmcs: Bmcs,
    /// Serves any image, by HTTPS, as an iBMC takes nothing less.
    origin: Bmc,
}

impl Rig {
    pub async fn of(profile: &str) -> Self {
        Self::start(profile, |spec| Profile::named(profile).unwrap().apply(spec)).await
    }

    pub async fn start(name: &str, change: impl FnOnce(&mut BmcSpec)) -> Self {
        lab::install_crypto_provider();
        let mut spec = BmcSpec::new(vec![ServerSpec::numbered(1)]);
        change(&mut spec);
        let bmc = Bmc::start(spec).await.unwrap();
        let tls = Some(Authority::new().unwrap().issue(&["127.0.0.1"]).unwrap());
        let origin = Bmc::start(BmcSpec { tls, ..BmcSpec::new(Vec::new()) }).await.unwrap();
        let image =
            lab::Effect::Body { status: 200, content_type: "application/x-iso9660-image".into(), body: "ISO".into() };
        origin.inject(Fault::new(image).path("/images/"));
        let (bmcs, client) = connect(&bmc);
        Self { name: name.into(), server: bmc.server(0), bmc, client, bmcs, origin }
    }

    /// As a controller that has restarted, and remembers nothing.
    pub async fn restart(&mut self) {
        self.log_out().await;
        (self.bmcs, self.client) = connect(&self.bmc);
    }

    pub async fn log_out(&self) {
        self.bmcs.log_out().await;
    }

    pub fn url(&self, name: &str) -> String {
        format!("https://{}/images/{name}", self.origin.addr())
    }

    /// A firmware image, whose text is its version.
    pub fn firmware(&self, name: &str, version: &str) -> String {
        let path = format!("/firmware/{name}-{version}.bin");
        let image = lab::Effect::Body { status: 200, content_type: "text/plain".into(), body: version.into() };
        self.origin.inject(Fault::new(image).path(&path));
        format!("https://{}{path}", self.origin.addr())
    }

    pub fn fetches(&self) -> usize {
        self.origin.requests().len()
    }

    pub async fn attempt(&self, effect: Effect) -> Result<(), BmcFailure> {
        self.client.perform(SYSTEM, &effect).await
    }

    pub async fn perform(&self, effects: impl IntoIterator<Item = Effect>) {
        for effect in effects {
            if let Err(failure) = self.attempt(effect.clone()).await {
                panic!("{}: {effect:?}: {failure}", self.name);
            }
        }
    }

    pub async fn reaches(&self, state: PowerState) {
        eventually(&format!("{} {state:?}", self.name), async || self.server.power_state() == state).await;
    }

    /// Switches the server on and off, and tells what it started from.
    pub async fn cycle(&self) -> Boot {
        for (request, state) in [(PowerRequest::On, PowerState::On), (PowerRequest::ForceOff, PowerState::Off)] {
            self.perform([Effect::Power(request)]).await;
            self.reaches(state).await;
        }
        self.server.boots().pop().unwrap()
    }

    /// The target that the firmware would follow.
    pub fn override_in_force(&self) -> Option<String> {
        let boot = self.server.boot_override();
        (boot.enabled != "Disabled" && boot.target != "None").then_some(boot.target)
    }
}

fn connect(bmc: &Bmc) -> (Bmcs, Arc<dyn rackwright::bmc::Bmc>) {
    let credentials = Credentials {
        username: "admin".into(),
        password: "password".into(),
        secret: ObjectName::new("lab", "bmc"),
        secret_digest: String::new(),
        known_good: false,
    };
    let bmcs = Bmcs::new(&Egress::default()).unwrap();
    let client = bmcs.connect(&bmc.address(0).parse().unwrap(), false, &credentials).unwrap();
    (bmcs, client)
}
