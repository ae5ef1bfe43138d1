//! Fetching what `decide` has asked to see.

use std::{pin::pin, sync::Arc};

use futures::FutureExt;
use tokio::time::Instant;

use super::{Halt, Pass, SLOW};
use crate::{
    api::HostSpec,
    bmc::{self, Bmc, Credentials},
    controller::{
        attachments, baseline, bmc_tasks, booting, data_secrets, firmware, images, intake, lanes::TurnToAct, secrets,
    },
    identity::BmcAddress,
    lifecycle::{BmcFailure, Need},
};

impl Pass<'_> {
    pub async fn observe(&mut self, need: Need) -> Result<(), Halt> {
        let context = self.context.clone();
        match need {
            Need::Addresses(_) | Need::Secret if self.awaits_its_turn => {
                if self.shows_wait || self.has_unsaved_power() {
                    self.save_progress("Waiting for its turn to register, behind other new hosts").await?;
                }
                return Err(Halt::NotItsTurn);
            }
            Need::Attachments(need) => attachments::observe(self, need).await?,
            Need::Baseline(need) => baseline::observe(self, need).await?,
            Need::Firmware(need) => firmware::observe(self, need).await?,
            Need::Addresses(address) if context.bmcs.is_behind_proxy(&address) => {
                self.seen.addresses = Some(Ok(Vec::new()));
            }
            Need::Addresses(address) => {
                let lookup = async move { bmc::resolve(&address).await };
                self.seen.addresses = Some(self.look("Looking up the BMC's name", lookup).await?);
            }
            Need::Secret | Need::SecretKept => {
                let name = self.host.secret().ok_or(Halt::Outdated)?;
                let rejected = self.host.record.rejected_login.as_ref().map(|login| login.secret_digest.as_str());
                let (state, credentials) = secrets::fetch(&context, &name, need == Need::SecretKept, rejected).await?;
                // What was read with other credentials says nothing about these.
                if self
                    .credentials
                    .as_ref()
                    .is_some_and(|old| !credentials.as_ref().is_some_and(|new| new.same_login(old)))
                {
                    return Err(Halt::Outdated);
                }
                (self.seen.secret, self.credentials) = (Some(state), credentials);
            }
            Need::Reading(address, query) => {
                let bmc = self.connect(&address);
                let read = async move { bmc?.read(&query).await };
                self.seen.reading = Some(self.look("Waiting for the BMC", read).await?);
                self.read_at = Instant::now();
            }
            Need::Inventory { system } => {
                let bmc = self.connected();
                let read = async move { bmc?.inventory(&system).await };
                self.seen.inventory = Some(self.look("Reading the inventory from the BMC", read).await?);
            }
            Need::RunningTasks => {
                let bmc = self.connected();
                let read = async move { bmc_tasks::any_running(bmc?).await };
                self.seen.tasks_running = Some(self.look("Reading the BMC's tasks", read).await?);
            }
            Need::BootNetwork => {
                self.seen.boot_network = Some(data_secrets::boot_network(&context.client, &self.host).await.map(drop));
            }
            Need::ConfigDrive => {
                let built = data_secrets::config_drive(&context.client, &self.host).await;
                self.seen.config_drive = Some(built.as_ref().map(|iso| iso.len() as u64).map_err(String::clone));
                self.config_drive = built.ok();
            }
            Need::CoreosImage { sector_bytes } => {
                let architecture = &context.site.ramdisk.as_ref().ok_or(Halt::Outdated)?.architecture;
                let found = booting::coreos_image(&context.client, architecture, sector_bytes).await;
                self.seen.coreos_image = Some((sector_bytes, found));
            }
            Need::IsoMirror { url } => {
                let find = async move { context.isos.mirror_for(&url).await };
                self.seen.iso_mirror = Some(self.look("Looking for the ISO on its mirrors", find).await?);
            }
            Need::Cached { id } => self.seen.cached = Some(images::is_served(&context, &self.host, &id)),
            Need::Image { image, digest } => {
                let (state, news) = images::ask(&context, &self.host, &image, digest).await.ok_or(Halt::Outdated)?;
                self.awaited_image = news;
                self.seen.image = Some((image, state));
            }
        }
        Ok(())
    }

    /// Waits for a read, unless the host changes. It runs to its end even then: a login cut short leaks a session.
    pub async fn look<T: Send + 'static>(
        &mut self,
        activity: &str,
        read: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Halt> {
        let mut task = tokio::spawn(tracing::Instrument::in_current_span(read));
        let mut slow = pin!(tokio::time::sleep(SLOW));
        let mut holds_up = pin!(tokio::time::sleep(SLOW).fuse());
        let mut very_slow = pin!(tokio::time::sleep(intake::PATIENCE));
        let mut unsaved = self.has_unsaved_state();
        loop {
            tokio::select! {
                biased;
                () = self.context.fleet.interruption(&self.store.stored) => return Err(Halt::Outdated),
                result = &mut task => return result.map_err(|error| Halt::Failed(error.to_string())),
                () = &mut holds_up => self.store.turn.iter_mut().for_each(TurnToAct::step_aside),
                () = &mut very_slow, if self.store.place.is_some() => self.store.place = None,
                () = &mut slow, if unsaved => {
                    unsaved = false;
                    self.save_progress(activity).await?;
                }
            }
        }
    }

    fn connect(&mut self, address: &BmcAddress) -> Result<Arc<dyn Bmc>, BmcFailure> {
        if let Some(credentials) = &self.credentials {
            let status = &self.host.status;
            let credentials =
                Credentials { known_good: status.good_credentials == status.tried_credentials, ..credentials.clone() };
            self.bmc = Some(self.context.bmcs.connect(address, verifies_tls(&self.host.spec), &credentials)?);
        }
        self.connected()
    }
}

fn verifies_tls(spec: &HostSpec) -> bool {
    !spec.bmc.as_ref().is_some_and(|bmc| bmc.disable_certificate_verification)
}
