//! The registry that describes the BIOS attributes, and the checks that follow from it.

use serde_json::{Value, json};

use crate::lab::{
    behaviour::Oddity,
    redfish::{Outcome, Request, collection},
    service::Service,
};

pub const REGISTRIES: &str = "/redfish/v1/Registries";
pub const NAME: &str = "BiosAttributeRegistry.v1_0_0";
const FILE: &str = "BiosAttributeRegistry";

pub fn route(service: &Service, request: &Request, rest: &[&str]) -> Outcome {
    let file = |id: &str, registry: &str| {
        request.read(json!({
            "@odata.id": format!("{REGISTRIES}/{id}"),
            "Id": id,
            "Registry": registry,
            "Location": [{"Language": "en", "Uri": format!("{REGISTRIES}/{id}/en")}],
        }))
    };
    match rest {
        [] => {
            let files = ["Base", FILE].map(|id| format!("{REGISTRIES}/{id}"));
            collection(service, request, REGISTRIES, "MessageRegistryFile", files)
        }
        ["Base"] => file("Base", "Base.1.12"),
        [FILE] => file(FILE, "BiosAttributeRegistry.1.0"),
        [FILE, "en"] => {
            let mut attributes = attributes();
            if service.behaviour.has(Oddity::BoundOverflows) {
                attributes[2]["UpperBound"] = u64::MAX.into();
            }
            let reply = request.read(json!({"Id": NAME, "RegistryEntries": {"Attributes": attributes}}))?;
            Ok(if service.behaviour.has(Oddity::RegistryCompressed) { reply.compressed() } else { reply })
        }
        _ => Err(request.not_found()),
    }
}

fn attributes() -> [Value; 7] {
    let switch = ["Enabled", "Disabled"].map(|value| json!({"ValueName": value}));
    [
        json!({"AttributeName": "ProcVirtualization", "Type": "Enumeration", "ReadOnly": false, "Value": switch}),
        json!({"AttributeName": "LogicalProc", "Type": "Enumeration", "ReadOnly": false, "Value": switch}),
        json!({"AttributeName": "BootDelay", "Type": "Integer", "ReadOnly": false, "LowerBound": 0, "UpperBound": 60}),
        json!({
            "AttributeName": "AssetTag", "Type": "String", "ReadOnly": false, "MinLength": 0, "MaxLength": 16,
            "IsSystemUniqueProperty": true,
        }),
        json!({"AttributeName": "QuietBoot", "Type": "Boolean", "ReadOnly": false}),
        json!({"AttributeName": "SystemModelName", "Type": "String", "ReadOnly": true}),
        json!({"AttributeName": "SetupPassword", "Type": "Password", "ReadOnly": false}),
    ]
}

/// The key of the message with which the BIOS refuses this value.
pub fn objection(name: &str, value: &Value) -> Option<&'static str> {
    let Some(rule) = attributes().into_iter().find(|rule| rule["AttributeName"] == name) else {
        return Some("PropertyUnknown");
    };
    let fits = match (rule["Type"].as_str(), value) {
        _ if rule["ReadOnly"] == true => return Some("PropertyNotWritable"),
        (Some("Enumeration"), Value::String(_)) => {
            rule["Value"].as_array().is_some_and(|allowed| allowed.iter().any(|one| one["ValueName"] == *value))
        }
        (Some("Integer"), Value::Number(number)) => {
            (rule["LowerBound"].as_i64()..=rule["UpperBound"].as_i64()).contains(&number.as_i64())
        }
        (Some("String"), Value::String(text)) => Some(text.len() as u64) <= rule["MaxLength"].as_u64(),
        (Some("Boolean"), Value::Bool(_)) | (Some("Password"), Value::String(_)) => true,
        _ => return Some("PropertyValueTypeError"),
    };
    (!fits).then_some("PropertyValueNotInList")
}
