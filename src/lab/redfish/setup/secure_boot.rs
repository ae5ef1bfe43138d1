//! The switch for secure boot, which the next UEFI boot follows.

use serde_json::{Value, json};

use super::{missing, only_known};
use crate::lab::{
    Server,
    behaviour::Oddity,
    redfish::{Outcome, Reply, Request, system_path},
    service::Service,
};

pub fn path(server: &Server) -> String {
    format!("{}/SecureBoot", system_path(server))
}

pub fn route(service: &Service, server: &Server, request: &Request) -> Outcome {
    let behaviour = &service.behaviour;
    if behaviour.has(Oddity::SecureBootUnlicensed) {
        return Err(Reply::error_of("SMC.1.0", 403, "OemLicenseNotPassed", "Not licensed to perform this request."));
    }
    let setup = &mut server.machine().setup;
    let current = json!({
        "@odata.id": path(server),
        "@odata.type": "#SecureBoot.v1_1_0.SecureBoot",
        "Id": "SecureBoot",
        "SecureBootEnable": setup.secure_boot,
        "SecureBootCurrentBoot": if setup.booted_securely { "Enabled" } else { "Disabled" },
    });
    if request.is_read() {
        return request.read_tagged(behaviour, current);
    }
    let changes = request.patch(behaviour, &current)?;
    only_known(&changes, &["SecureBootEnable"])?;
    let on = changes.get("SecureBootEnable").and_then(Value::as_bool).ok_or_else(|| missing("SecureBootEnable"))?;
    if behaviour.has(Oddity::SecureBootShownLate) {
        setup.next_secure_boot = Some(on);
    } else {
        setup.secure_boot = on;
    }
    Ok(Reply::empty(204))
}
