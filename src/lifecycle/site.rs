//! What the controller was started with, as far as decisions depend on it.

use std::num::NonZeroU32;

use jiff::SignedDuration;

use super::{Host, conditions, disks::Policy, record::NetworkBoot};
use crate::{
    api::{BootMode, Image, names},
    identity::BmcAddress,
};

#[derive(Clone, Debug, Default)]
pub struct Site {
    pub ramdisk: Option<Ramdisk>,
    /// For hosts with no annotation of their own.
    pub cleaning: Policy,
    /// For `install_coreos`, in place of the cluster's.
    pub coreos_image: Option<Image>,
    /// Whether agents may be booted by UEFI HTTP.
    pub uefi_http: bool,
    /// Whether they may be booted by iPXE, which hands a token to whoever knows a MAC.
    pub ipxe: bool,
    /// How often an idle host's BIOS settings and firmware versions are read. `None` is only when there is a reason.
    pub firmware_interval: Option<SignedDuration>,
    /// How often a host is compared with its baseline. `None` is never.
    pub baseline_interval: Option<SignedDuration>,
    pub limits: Limits,
}

/// `None` is no limit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// At provisioning one image.
    pub attempts: Option<NonZeroU32>,
    /// Hosts that may use the provisioning network at once.
    pub slots: Option<NonZeroU32>,
}

impl Limits {
    pub const USUAL_ATTEMPTS: u32 = 5;
    pub const USUAL_SLOTS: u32 = 20;

    pub(super) fn allow_another_attempt(&self, host: &Host) -> bool {
        self.attempts.is_none_or(|limit| host.status.provisioning_fail_count < limit.get().into())
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { attempts: NonZeroU32::new(Self::USUAL_ATTEMPTS), slots: NonZeroU32::new(Self::USUAL_SLOTS) }
    }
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
    #[error(
        "{0}:// needs network boot, which is off; start the controller with --network-boot, or use \
         redfish-virtualmedia:// in spec.bmc.address"
    )]
    NetworkBoot(String),
    #[error(
        "{0}:// needs a provisioning network, and PROVISIONING_NETWORK_DISABLED is set; use redfish-virtualmedia:// or \
         redfish-uefihttp:// in spec.bmc.address"
    )]
    NoProvisioningNetwork(String),
    #[error("iPXE knows a server by its MAC, and the BMC lists none; set spec.bootMACAddress")]
    NoMac,
    #[error(
        "iPXE is not signed, and spec.bootMode is UEFISecureBoot; use redfish-virtualmedia:// or redfish-uefihttp:// in \
         spec.bmc.address"
    )]
    UnsignedIpxe,
    #[error("redfish-uefihttp:// needs UEFI, and spec.bootMode is legacy")]
    NoUefi,
    #[error(
        "spec.disablePowerOff ruled out cleaning when this system was taken on; to allow it now, add the annotation \
         rackwright.dev/clean-disks=all"
    )]
    PowerMustStay,
    #[error("the ramdisk is for {0}, and this server is not")]
    Architecture(String),
    #[error("the ramdisk is not signed, and spec.bootMode is UEFISecureBoot")]
    Unsigned,
}

impl Site {
    pub(super) fn ramdisk_for(&self, host: &Host) -> Result<&Ramdisk, Obstacle> {
        let (spec, ramdisk) = (&host.spec, self.ramdisk.as_ref().ok_or(Obstacle::NoRamdisk)?);
        self.check_network_boot(host)?;
        if was_promised_no_cleaning(host) {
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

    fn check_network_boot(&self, host: &Host) -> Result<(), Obstacle> {
        let scheme = || host.spec.bmc_address().parse::<BmcAddress>().map(|address| address.scheme).unwrap_or_default();
        let Some(network) = host.network_boot() else { return Ok(()) };
        match (network, host.spec.boot_mode.unwrap_or_default()) {
            _ if !self.uefi_http && !self.ipxe => Err(Obstacle::NetworkBoot(scheme())),
            (NetworkBoot::UefiHttp, BootMode::Legacy) => Err(Obstacle::NoUefi),
            (NetworkBoot::UefiHttp, _) => Ok(()),
            _ if !self.ipxe => Err(Obstacle::NoProvisioningNetwork(scheme())),
            (_, BootMode::UefiSecureBoot) => Err(Obstacle::UnsignedIpxe),
            _ if host.record.claim.is_some() && host.ipxe_macs().is_empty() => Err(Obstacle::NoMac),
            _ => Ok(()),
        }
    }
}

/// Earlier releases never cleaned a host with `disablePowerOff`, and said so in its condition. An upgrade must not cost
/// such a host its disks. The obstacle's own words keep the condition so, for as long as that system is there.
fn was_promised_no_cleaning(host: &Host) -> bool {
    host.spec.disable_power_off
        && host.record.has_used_a_disk()
        && host.annotation(names::CLEAN_DISKS).is_none()
        && conditions::find(host, "DisksCleaned")
            .is_some_and(|said| said.reason == "NoAgent" && said.message.contains("spec.disablePowerOff"))
}
