//! What a user asks of a host.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HostStatus, is_default};

/// The wanted state of the server.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "metal3.io", version = "v1alpha1", kind = "BareMetalHost", namespaced)]
#[kube(shortname = "bmh", shortname = "bmhost", status = "HostStatus")]
#[kube(doc = "A physical server, managed through its BMC.")]
#[kube(printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.operationalStatus"}"#)]
#[kube(printcolumn = r#"{"name":"Provisioning Status","type":"string","jsonPath":".status.provisioning.state"}"#)]
#[kube(printcolumn = r#"{"name":"Consumer","type":"string","jsonPath":".spec.consumerRef.name"}"#)]
#[kube(printcolumn = r#"{"name":"BMC","type":"string","jsonPath":".spec.bmc.address"}"#)]
#[kube(printcolumn = r#"{"name":"Hardware Profile","type":"string","jsonPath":".status.hardwareProfile"}"#)]
#[kube(printcolumn = r#"{"name":"Online","type":"string","jsonPath":".spec.online"}"#)]
#[kube(printcolumn = r#"{"name":"Error","type":"string","jsonPath":".status.errorMessage"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct HostSpec {
    /// Whether the server should be powered on. Provisioning starts only while this is true.
    pub online: bool,
    /// How to reach the server's BMC. Without it the host is unmanaged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bmc: Option<BmcDetails>,
    /// MAC of the NIC that the server boots from, in either case, with colons, dashes or dots.
    #[serde(rename = "bootMACAddress", default, skip_serializing_if = "is_default")]
    pub boot_mac_address: String,
    /// How the server boots. UEFI when unset.
    #[serde(default, skip_serializing_if = "is_default")]
    pub boot_mode: Option<BootMode>,
    /// The image to provision. Removing it, or changing its URL, deprovisions the host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image: Option<Image>,
    /// With the method `install_coreos`, installs CoreOS. Removing or changing it deprovisions the host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub custom_deploy: Option<CustomDeploy>,
    /// Secret with the config drive's user data. A live ISO has no config drive.
    #[serde(default, skip_serializing_if = "is_default")]
    pub user_data: Option<SecretRef>,
    /// Secret with the config drive's network data. A live ISO has no config drive.
    #[serde(default, skip_serializing_if = "is_default")]
    pub network_data: Option<SecretRef>,
    /// Secret with the config drive's metadata. A live ISO has no config drive.
    #[serde(default, skip_serializing_if = "is_default")]
    pub meta_data: Option<SecretRef>,
    /// Secret with the ramdisk's network settings, in the shape of OpenStack's network_data.json.
    #[serde(default, skip_serializing_if = "is_default")]
    pub preprovisioning_network_data_name: String,
    /// Which disk a disk image is written to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub root_device_hints: Option<RootDeviceHints>,
    /// Deprecated: names a set of default root device hints.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hardware_profile: String,
    /// The object that uses this host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub consumer_ref: Option<ObjectRef>,
    /// Somebody else installed the server: manage its power only.
    #[serde(default, skip_serializing_if = "is_default")]
    pub externally_provisioned: bool,
    /// Whether disks are cleaned around provisioning: by default all of them. Cleaning needs a ramdisk.
    #[serde(default)]
    pub automated_cleaning_mode: CleaningMode,
    /// How the hardware is inspected. Without a ramdisk, `agent` acts as `fast`, which asks only the BMC.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inspection_mode: Option<InspectionMode>,
    /// CPU architecture, such as x86_64 or aarch64.
    #[serde(default, skip_serializing_if = "is_default")]
    pub architecture: String,
    /// Never cut this server's power.
    #[serde(default, skip_serializing_if = "is_default")]
    pub disable_power_off: bool,
    /// RAID volumes to build, through the BMC or in software.
    #[serde(default, skip_serializing_if = "is_default")]
    pub raid: Option<Raid>,
    /// Not supported: use a HostFirmwareSettings object.
    #[serde(default, skip_serializing_if = "is_default")]
    pub firmware: Option<FirmwareConfig>,
    /// Switch port settings. Not supported.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 64))]
    pub network_interfaces: Vec<NetworkInterface>,
    /// Taints for the host's Node. Not supported.
    #[serde(default, skip_serializing_if = "is_default")]
    pub taints: Vec<Taint>,
    /// Free text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BmcDetails {
    /// For example redfish-virtualmedia://bmc.example/redfish/v1/Systems/1.
    pub address: String,
    /// Secret in the host's namespace with the keys `username` and `password`.
    pub credentials_name: String,
    /// Accept any TLS certificate from the BMC.
    #[serde(default, skip_serializing_if = "is_default")]
    pub disable_certificate_verification: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum BootMode {
    #[default]
    #[serde(rename = "UEFI")]
    Uefi,
    #[serde(rename = "UEFISecureBoot")]
    UefiSecureBoot,
    #[serde(rename = "legacy")]
    Legacy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum CleaningMode {
    #[default]
    #[serde(rename = "metadata")]
    Metadata,
    #[serde(rename = "disabled")]
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum InspectionMode {
    #[serde(rename = "disabled")]
    Disabled,
    #[serde(rename = "agent")]
    Agent,
    #[serde(rename = "fast")]
    Fast,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// Where the image is. The BMC itself fetches a live ISO.
    pub url: String,
    /// A hex digest, or the URL of a sums file. Not checked for a live ISO.
    #[serde(default, skip_serializing_if = "is_default")]
    pub checksum: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub checksum_type: Option<ChecksumType>,
    /// `live-iso` boots the image; the others are written to a disk.
    #[serde(default, skip_serializing_if = "is_default")]
    pub format: Option<ImageFormat>,
    /// Secret with registry credentials for an oci:// image.
    #[serde(default, skip_serializing_if = "is_default")]
    pub oci_auth_secret_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ChecksumType {
    #[serde(rename = "md5")]
    Md5,
    #[serde(rename = "sha256")]
    Sha256,
    #[serde(rename = "sha512")]
    Sha512,
    #[serde(rename = "auto")]
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ImageFormat {
    #[serde(rename = "raw")]
    Raw,
    #[serde(rename = "qcow2")]
    Qcow2,
    #[serde(rename = "vdi")]
    Vdi,
    #[serde(rename = "vmdk")]
    Vmdk,
    #[serde(rename = "live-iso")]
    LiveIso,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CustomDeploy {
    pub method: String,
}

/// The one method of a [`CustomDeploy`] that there is.
pub const INSTALL_COREOS: &str = "install_coreos";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct SecretRef {
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespace: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct ObjectRef {
    #[serde(default, skip_serializing_if = "is_default")]
    pub api_version: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespace: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub uid: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resource_version: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub field_path: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RootDeviceHints {
    #[serde(default, skip_serializing_if = "is_default")]
    pub device_name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hctl: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub vendor: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub serial_number: String,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(range(min = 0))]
    pub min_size_gigabytes: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wwn: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wwn_with_extension: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wwn_vendor_extension: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rotational: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Raid {
    /// Null keeps the volumes that exist; an empty list removes them.
    #[serde(rename = "hardwareRAIDVolumes", default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 256))]
    pub hardware_volumes: Option<Vec<HardwareRaidVolume>>,
    #[serde(rename = "softwareRAIDVolumes", default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 2))]
    pub software_volumes: Option<Vec<SoftwareRaidVolume>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HardwareRaidVolume {
    #[schemars(extend("enum" = ["0", "1", "2", "5", "6", "1+0", "5+0", "6+0"]))]
    pub level: String,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 64))]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(range(min = 0))]
    pub size_gibibytes: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rotational: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(range(min = 1))]
    pub number_of_physical_disks: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub controller: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub physical_disks: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SoftwareRaidVolume {
    #[schemars(extend("enum" = ["0", "1", "1+0"]))]
    pub level: String,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(range(min = 0))]
    pub size_gibibytes: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(min = 2))]
    pub physical_disks: Vec<RootDeviceHints>,
    #[serde(default)]
    pub root_volume: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FirmwareConfig {
    #[serde(default, skip_serializing_if = "is_default")]
    pub virtualization_enabled: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub simultaneous_multithreading_enabled: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sriov_enabled: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkInterface {
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(regex(pattern = "^[a-zA-Z0-9._-]+$"), length(max = 253))]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 64))]
    pub mac_address: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub host_network_attachment: Option<AttachmentRef>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub switch_port: Option<SwitchPort>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttachmentRef {
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 253))]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 63))]
    pub namespace: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SwitchPort {
    #[serde(rename = "switchID")]
    pub switch_id: String,
    #[serde(rename = "portID")]
    pub port_id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Taint {
    pub key: String,
    pub effect: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub time_added: Option<Time>,
}

impl HostSpec {
    /// Go clients send an empty URL for "no image".
    pub fn wanted_image(&self) -> Option<&Image> {
        self.image.as_ref().filter(|image| !image.url.is_empty())
    }

    pub fn wanted_custom_deploy(&self) -> Option<&CustomDeploy> {
        self.custom_deploy.as_ref().filter(|deploy| !deploy.method.is_empty())
    }

    pub fn installs_coreos(&self) -> bool {
        self.wanted_custom_deploy().is_some_and(|deploy| deploy.method == INSTALL_COREOS)
    }

    pub fn wants_provisioning(&self) -> bool {
        self.wanted_image().is_some() || self.wanted_custom_deploy().is_some()
    }

    pub fn bmc_address(&self) -> &str {
        self.bmc.as_ref().map_or("", |bmc| bmc.address.trim())
    }

    pub fn credentials_name(&self) -> &str {
        self.bmc.as_ref().map_or("", |bmc| bmc.credentials_name.trim())
    }

    pub fn has_bmc(&self) -> bool {
        !self.bmc_address().is_empty() || !self.credentials_name().is_empty()
    }
}

pub(super) const OCI_PREFIX: &str = "oci://";

impl Image {
    pub fn is_live_iso(&self) -> bool {
        self.format == Some(ImageFormat::LiveIso)
    }

    /// What follows `oci://`, if the image is in a registry.
    pub fn oci_reference(&self) -> Option<&str> {
        self.url.trim().strip_prefix(OCI_PREFIX)
    }
}
