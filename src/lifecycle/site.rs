//! What the controller was started with, as far as decisions depend on it.

use jiff::SignedDuration;

use super::{Host, disks::Policy};
use crate::{
    api::{BootMode, Image},
    identity::{BmcAddress, BootMethod},
};

#[derive(Clone, Debug, Default)]
pub struct Site {
    pub ramdisk: Option<Ramdisk>,
    /// For hosts with no annotation of their own.
    pub cleaning: Policy,
    /// For `install_coreos`, in place of the cluster's.
    pub coreos_image: Option<Image>,
}

#[derive(Clone, Debug)]
pub struct Ramdisk {
    pub architecture: String,
    pub secure_boot: bool,
    /// From power-on to the agent's first call.
    pub boot_limit: SignedDuration,
}

/// Why a host cannot run the agent. The words complete "because …".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("no ramdisk is configured")]
    NoRamdisk,
    #[error("{0}:// needs network boot, which is not supported yet; use redfish-virtualmedia:// in spec.bmc.address")]
    NetworkBoot(String),
    #[error("booting the agent with spec.disablePowerOff is not supported yet")]
    PowerMustStay,
    #[error("the ramdisk is for {0}, and this server is not")]
    Architecture(String),
    #[error("the ramdisk is not signed, and spec.bootMode is UEFISecureBoot")]
    Unsigned,
}

impl Site {
    pub(super) fn ramdisk_for(&self, host: &Host) -> Result<&Ramdisk, Obstacle> {
        let (spec, ramdisk) = (&host.spec, self.ramdisk.as_ref().ok_or(Obstacle::NoRamdisk)?);
        let address = spec.bmc_address().parse::<BmcAddress>().ok();
        if let Some(address) = address.filter(|address| address.boot != BootMethod::VirtualMedia) {
            return Err(Obstacle::NetworkBoot(address.scheme.to_string()));
        }
        if spec.disable_power_off {
            return Err(Obstacle::PowerMustStay);
        }
        let found = host.status.hardware.as_ref().map_or("", |hardware| &hardware.cpu.arch);
        let architecture = [spec.architecture.as_str(), found].into_iter().find(|name| !name.is_empty());
        if architecture.is_some_and(|name| name.replace("amd64", "x86_64") != ramdisk.architecture) {
            return Err(Obstacle::Architecture(ramdisk.architecture.clone()));
        }
        if spec.boot_mode == Some(BootMode::UefiSecureBoot) && !ramdisk.secure_boot {
            return Err(Obstacle::Unsigned);
        }
        Ok(ramdisk)
    }
}
