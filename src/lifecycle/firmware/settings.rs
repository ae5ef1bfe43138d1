//! What a HostFirmwareSettings asks for, and what its status should say.

use jiff::Timestamp;

use super::{Schema, survey};
use crate::{
    api::{AttributeType, HostFirmwareSettings, HostFirmwareSettingsStatus, SettingSchema},
    lifecycle::setup::Settings,
    text,
};

/// Its conditions are about another spec than the present one.
pub fn is_unchecked(object: &HostFirmwareSettings) -> bool {
    object.status.as_ref().and_then(|status| survey::validity(&status.conditions, &object.metadata)).is_none()
}

/// The settings that are to change: none, unless all are valid.
pub fn changes(object: &HostFirmwareSettings) -> Settings {
    match &object.status {
        Some(status) if survey::validity(&status.conditions, &object.metadata) == Some(true) => {
            differences(object, &status.settings)
        }
        _ => Settings::new(),
    }
}

fn differences(object: &HostFirmwareSettings, current: &Settings) -> Settings {
    let wanted = object.spec.settings.iter().map(|(name, value)| (name.clone(), value.to_string()));
    wanted.filter(|(name, value)| current.get(name) != Some(value)).collect()
}

pub fn status(
    object: &HostFirmwareSettings,
    current: &Settings,
    schema: Option<&Schema>,
    now: Timestamp,
) -> HostFirmwareSettingsStatus {
    let mut status = object.status.clone().unwrap_or_default();
    status.settings = current.clone();
    status.schema = schema.and_then(|schema| schema.reference.clone());
    let differences = differences(object, current);
    let faults = differences.iter().filter_map(|(name, value)| {
        let fault = match schema.and_then(|schema| schema.spec.schema.get(name)) {
            _ if name.contains("Password") => "is a password, which cannot be set from here".into(),
            _ if !current.contains_key(name) => "is not in status.settings".into(),
            rule => fault(rule?, value)?,
        };
        Some(format!("{} {fault}", text::line(name, 80)))
    });
    let verdict = survey::Verdict {
        changed: !differences.is_empty(),
        faults: faults.collect(),
        reasons: ("Success", "ConfigurationError"),
    };
    verdict.show(&mut status.conditions, &object.metadata, now);
    status
}

/// The words follow the setting's name. They never repeat the value.
fn fault(rule: &SettingSchema, value: &str) -> Option<String> {
    let range = |number: i64, least: Option<i64>, most: Option<i64>, unit: &str| match (least, most) {
        (Some(least), _) if number < least => Some(format!("must be at least {least}{unit}")),
        (_, Some(most)) if number > most => Some(format!("must be at most {most}{unit}")),
        _ => None,
    };
    if rule.read_only == Some(true) {
        return Some("is read-only".into());
    }
    match rule.attribute_type? {
        AttributeType::Password => Some("is a password, which cannot be set from here".into()),
        AttributeType::Boolean => (!matches!(value, "true" | "false")).then(|| "must be \"true\" or \"false\"".into()),
        AttributeType::Enumeration => {
            let allowed = &rule.allowable_values;
            let unlisted = !allowed.is_empty() && !allowed.iter().any(|allowed| allowed == value);
            unlisted.then(|| format!("must be one of {}", text::line(&allowed.join(", "), 200)))
        }
        AttributeType::String => range(value.chars().count() as i64, rule.min_length, rule.max_length, " characters"),
        // "05" would never equal what the BMC reports.
        AttributeType::Integer => match value.parse::<i64>().ok().filter(|number| number.to_string() == value) {
            Some(number) => range(number, rule.lower_bound, rule.upper_bound, ""),
            None => Some("must be a whole number, with no leading zero".into()),
        },
    }
}
