//! The boot flags. They are written even if they look right: a BMC that cannot keep them starts its 60 s afresh.

use super::{
    Error, Result,
    request::{Device, Override, Request, boots_from},
    turn::Turn,
};
use crate::api::BootMode;

impl Turn<'_> {
    /// For one boot: some firmware meets a persistent override by rewriting its boot order, which IPMI cannot undo.
    pub async fn boot_from_network(&mut self, mode: BootMode) -> Result<()> {
        self.set(Override { device: Device::Network, mode, persistent: false }).await
    }

    /// A BMC that cannot is left to the server's own boot order, in which the agent has put the disk first if it could.
    pub async fn boot_from_disk(&mut self, mode: BootMode) -> Result<()> {
        for persistent in [true, false] {
            match self.set(Override { device: Device::Disk, mode, persistent }).await {
                Err(error) if error.is_unsupported() || error == Error::NotKept => {}
                result => return result,
            }
        }
        self.clear_override().await
    }

    /// Also one to a CD, which the host may have set while it had a Redfish address.
    pub async fn clear_override(&mut self) -> Result<()> {
        let [flags] = self.send([Request::GetBootFlags]).await?;
        let flags = optional(flags)?;
        if leads_outside(&flags) == Some(false) {
            return Ok(());
        }
        let [cleared, after] = self.send([Request::SetBootFlags(None), Request::GetBootFlags]).await?;
        optional(cleared)?;
        if leads_outside(&optional(after)?) != Some(true) {
            return Ok(());
        }
        // A virtual BMC always boots from some device.
        let mode = if flags.get(2).is_some_and(|byte| byte & 0x20 == 0) { BootMode::Legacy } else { BootMode::Uefi };
        self.set(Override { device: Device::Disk, mode, persistent: false }).await
    }

    async fn set(&mut self, wanted: Override) -> Result<()> {
        let flags = Request::SetBootFlags(Some(wanted));
        // A BMC need not have the first two, nor show its flags.
        let [_, _, set, shown] =
            self.send([Request::KeepBootFlags, Request::RenewBootInfo, flags, Request::GetBootFlags]).await?;
        set?;
        if boots_from(&optional(shown)?, wanted.device) == Some(false) { Err(Error::NotKept) } else { Ok(()) }
    }
}

fn optional(reply: Result<Vec<u8>>) -> Result<Vec<u8>> {
    reply.or_else(|error| if error.is_unsupported() { Ok(Vec::new()) } else { Err(error) })
}

fn leads_outside(flags: &[u8]) -> Option<bool> {
    let mut devices = [Device::Network, Device::Cd, Device::RemoteCd].into_iter();
    devices.try_fold(false, |found, device| Some(found || boots_from(flags, device)?))
}
