//! Metal3's HardwareData objects, which are read where a host lacks an inventory, and never written.

use std::{sync::Arc, time::Duration};

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use serde::Deserialize;
use tokio::time::Instant;

use super::{ApiError, call};
use crate::{
    api::{Hardware, names},
    lifecycle::Stored,
};

/// They are not watched, as their CRD need not be installed. Most hosts have none, so the pause doubles.
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// One host's search for its object.
#[derive(Default)]
pub struct HardwareData {
    missed_at: Option<Instant>,
    pause: Duration,
}

impl HardwareData {
    /// Gives the host with the inventory filled in, if it wants one and there is one.
    pub async fn fill(&mut self, client: &Client, stored: &Arc<Stored>) -> Result<Arc<Stored>, ApiError> {
        let host = &stored.host;
        let due = self.missed_at.is_none_or(|at| at.elapsed() > self.pause)
            || host.annotations.contains_key(names::HARDWARE_DETAILS);
        if !due || !host.wants_hardware_data() {
            return Ok(stored.clone());
        }
        let kind = GroupVersionKind::gvk("metal3.io", "v1alpha1", "HardwareData");
        let resource = ApiResource::from_gvk_with_plural(&kind, "hardwaredata");
        let api = Api::<DynamicObject>::namespaced_with(client.clone(), &host.name.namespace, &resource);
        let found = match call(api.get(&host.name.name)).await {
            Ok(object) => Option::<Hardware>::deserialize(&object.data["spec"]["hardware"]).map_err(|e| e.to_string()),
            Err(ApiError::Stale) => Ok(None),
            Err(ApiError::Refused(reason)) => Err(reason),
            Err(error @ ApiError::Unavailable(_)) => return Err(error),
        };
        let found = found.inspect_err(|error| tracing::warn!(error, "cannot read the host's HardwareData"));
        let Ok(Some(hardware)) = found else {
            self.missed_at = Some(Instant::now());
            self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            return Ok(stored.clone());
        };
        let mut filled = Stored::clone(stored);
        filled.host.take_hardware_data(&hardware);
        Ok(Arc::new(filled))
    }
}
