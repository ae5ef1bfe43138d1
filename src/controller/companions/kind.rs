//! The kinds that are watched.

use kube::{
    ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};

use crate::{api, identity::ObjectName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    HardwareData,
    Settings,
    Schema,
    Components,
    UpdatePolicy,
    DataImage,
    Subscription,
    /// Only for the finalizers that Metal3 left on it, as is `HostClaim`.
    PreprovisioningImage,
    HostClaim,
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::HardwareData,
        Self::Settings,
        Self::Schema,
        Self::Components,
        Self::UpdatePolicy,
        Self::DataImage,
        Self::Subscription,
        Self::PreprovisioningImage,
        Self::HostClaim,
    ];

    pub fn resource(self) -> ApiResource {
        let untyped = |kind| ApiResource::from_gvk(&GroupVersionKind::gvk("metal3.io", "v1alpha1", kind));
        match self {
            Self::HardwareData => ApiResource::erase::<api::HardwareData>(&()),
            Self::Settings => ApiResource::erase::<api::HostFirmwareSettings>(&()),
            Self::Schema => ApiResource::erase::<api::FirmwareSchema>(&()),
            Self::Components => ApiResource::erase::<api::HostFirmwareComponents>(&()),
            Self::UpdatePolicy => ApiResource::erase::<api::HostUpdatePolicy>(&()),
            Self::DataImage => ApiResource::erase::<api::DataImage>(&()),
            Self::Subscription => ApiResource::erase::<api::Subscription>(&()),
            Self::PreprovisioningImage => untyped("PreprovisioningImage"),
            Self::HostClaim => untyped("HostClaim"),
        }
    }

    /// The host whose passes read this object.
    pub fn host_of(self, object: &DynamicObject) -> Option<ObjectName> {
        let name = match self {
            Self::Schema | Self::PreprovisioningImage | Self::HostClaim => return None,
            Self::Subscription => object.data["spec"]["hostName"].as_str()?.to_owned(),
            _ => object.name_any(),
        };
        Some(ObjectName { namespace: object.namespace()?, name })
    }
}
