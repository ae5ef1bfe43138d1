//! The registry that says which values each BIOS attribute takes. No other registry is fetched: some are huge.

use std::{collections::BTreeMap, time::Duration};

use reqwest::Method;
use serde_json::Value;

use super::{
    bios::{MAX_ATTRIBUTES, is_a_name, spelt},
    last_segment,
};
use crate::{
    bmc::redfish::{
        Error, Redfish, Result,
        body::Class,
        reply::{one_or_many, string, uri},
        transport::Request,
    },
    lifecycle::setup::SettingRule,
    text,
};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ALLOWED: usize = 512;

impl Redfish {
    pub(super) async fn read_rules(&self, system: &str) -> Result<BTreeMap<String, SettingRule>> {
        let name = self.live_bios(system).await?.map(|bios| string(&bios.body["AttributeRegistry"]));
        let Some(name) = name.filter(|name| !name.is_empty()) else { return Ok(BTreeMap::new()) };
        let Some(location) = self.locate_registry(&name).await? else { return Ok(BTreeMap::new()) };
        let mut request = Request::new(Method::GET, &location, None);
        (request.reply_class, request.timeout) = (Class::Registry, TIMEOUT);
        let reply = self.session.send(&request, &self.credentials).await?;
        if !reply.is_success() {
            let error = self.session.refusal(&reply, "GET", &location);
            return if error.is_absent() || error.wants_a_licence() { Ok(BTreeMap::new()) } else { Err(error) };
        }
        if !reply.body.is_object() {
            return Err(Error::Malformed(text::line(&location, 200)));
        }
        let entries = one_or_many(&reply.body["RegistryEntries"]["Attributes"]);
        if entries.len() > MAX_ATTRIBUTES {
            return Err(Error::TooMuch(format!("a registry of over {MAX_ATTRIBUTES} BIOS settings")));
        }
        Ok(entries.iter().filter_map(rule).collect())
    }

    /// BMCs spell a registry's version one way in the BIOS and another in their list, so the name alone may decide.
    async fn locate_registry(&self, name: &str) -> Result<Option<String>> {
        let mut links = self.members(&self.checked_root().await?["Registries"]).await?;
        let is_likely = |link: &String| stem(last_segment(link)) == stem(name);
        if links.iter().any(is_likely) {
            links.retain(is_likely);
        }
        let parts = self.parts_at(links).await?;
        let named = |fits: &dyn Fn(&str) -> bool| {
            let mut files = parts.found.iter().map(|(_, file)| file);
            files.find(|file| [&file["Registry"], &file["Id"]].into_iter().filter_map(Value::as_str).any(fits))
        };
        let Some(file) = named(&|other| other == name).or_else(|| named(&|other| stem(other) == stem(name))) else {
            return parts.refused.map_or(Ok(None), Err);
        };
        let mut places: Vec<_> = one_or_many(&file["Location"]).iter().collect();
        places.sort_by_key(|place| !string(&place["Language"]).starts_with("en"));
        Ok(places.into_iter().find_map(|place| self.session.transport.local_part(uri(&place["Uri"])?)))
    }
}

fn stem(name: &str) -> String {
    name.split('.').next().unwrap_or_default().to_lowercase()
}

/// A bound beyond `i64`, as an iDRAC has, is no bound.
fn rule(entry: &Value) -> Option<(String, SettingRule)> {
    let name = entry["AttributeName"].as_str().filter(|name| is_a_name(name))?;
    let allowed = one_or_many(&entry["Value"]).iter().filter_map(|value| spelt(&value["ValueName"]));
    let mut allowed: Vec<String> = allowed.collect();
    // A part of the list would rule out values that are allowed.
    if allowed.len() > MAX_ALLOWED {
        allowed.clear();
    }
    let rule = SettingRule {
        kind: string(&entry["Type"]),
        allowed,
        lower_bound: entry["LowerBound"].as_i64(),
        upper_bound: entry["UpperBound"].as_i64(),
        min_length: entry["MinLength"].as_i64(),
        max_length: entry["MaxLength"].as_i64(),
        read_only: if entry["Immutable"] == true { Some(true) } else { entry["ReadOnly"].as_bool() },
        unique: entry["IsSystemUniqueProperty"].as_bool(),
    };
    Some((name.to_owned(), rule))
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz;

    #[test]
    fn rules() {
        let values = serde_json::json!([{ "ValueName": "Uefi" }, { "ValueName": 2 }]);
        let sample =
            serde_json::json!({ "AttributeName": "Mode", "Type": "Enumeration", "Value": values, "UpperBound": 9 });
        fuzz::json(&[sample], |entry| {
            let (name, rule) = rule(entry)?;
            fuzz::assert_all_fit(&serde_json::json!([name, rule.kind, rule.allowed]), 1024);
            Some(())
        });
    }
}
