//! FirmwareSchemas, which hosts that are alike share.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    ResourceExt,
    api::{DynamicObject, PostParams},
};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::objects;
use crate::{
    api::{FirmwareSchema, FirmwareSchemaSpec, SchemaRef, SettingSchema},
    controller::{
        Context,
        companions::{Found, Kind, api},
        pass::{Halt, Pass},
    },
    identity::ObjectName,
    kubernetes::{ApiError, call},
    lifecycle::{
        firmware::{Paired, Schema, Seen},
        setup::SettingRule,
    },
};

/// Each costs a write of the whole schema. Should all these owners go, another host makes it again.
const MOST_OWNERS: usize = 16;

/// A registry can be megabytes, so the BMC is asked only if the cluster has no schema for this BIOS.
pub async fn find(pass: &mut Pass<'_>, system: String) -> Result<Schema, Halt> {
    let (seen, namespace) = (&pass.seen.firmware, pass.host.name.namespace.clone());
    let bios = seen.reads.bios.iter().flatten().flatten();
    let names: BTreeSet<String> = bios.flat_map(|bios| bios.current.keys().cloned()).collect();
    let status = seen.objects.as_ref().and_then(|objects| objects.settings.get()?.status.as_ref());
    let reference = status.and_then(|status| status.schema.clone()).filter(|schema| schema.namespace == namespace);
    let name = ObjectName::new(&namespace, reference.as_ref().map_or("", |schema| &schema.name));
    let stored: Paired<FirmwareSchema> =
        objects::typed(Kind::Schema, pass.context.companions.get(Kind::Schema, &name).await);
    let known = stored.get().map(|stored| Schema { spec: stored.spec.clone(), reference });
    let same_bios = status.is_some_and(|status| status.settings.keys().eq(&names)) && !has_a_new_bios(seen);
    let says_something = |known: &Schema| known.spec.schema.values().any(|rule| rule.attribute_type.is_some());
    if let Some(known) = known.as_ref().filter(|known| same_bios && says_something(known)) {
        return Ok(known.clone());
    }

    let rules = super::read(pass, Default::default(), |setup| Box::pin(async move { setup.bios_rules(&system).await }));
    // Without a registry, it is left to the BMC to refuse a wrong value.
    let rules = match rules.await? {
        Ok(rules) => rules,
        // A blank schema would say that the BIOS has no rules, when they only could not be read this time.
        Err(_) => return Ok(known.unwrap_or_else(|| Schema { spec: FirmwareSchemaSpec::default(), reference: None })),
    };
    let vendor = pass.host.status.hardware.as_ref().map(|hardware| hardware.system_vendor.clone()).unwrap_or_default();
    let entry = |name: String| {
        let rule = rules.get(&name).map(describe).unwrap_or_default();
        (name, rule)
    };
    let spec = FirmwareSchemaSpec {
        hardware_vendor: vendor.manufacturer,
        hardware_model: vendor.product_name,
        schema: names.into_iter().map(entry).collect(),
    };
    let name = format!("schema-{}", hex::encode(&Sha256::digest(json!(spec).to_string())[..4]));
    Ok(Schema { spec, reference: (!matches!(stored, Paired::NoSuchKind)).then_some(SchemaRef { name, namespace }) })
}

fn has_a_new_bios(seen: &Seen) -> bool {
    let status = seen.objects.as_ref().and_then(|objects| objects.components.get()?.status.as_ref());
    let shown = status.and_then(|status| status.components.iter().find(|listed| listed.component == "bios"));
    let read = seen.reads.versions.iter().flatten().find_map(|versions| versions.get("bios"));
    shown.zip(read).is_some_and(|(shown, read)| shown.current_version != *read)
}

fn describe(rule: &SettingRule) -> SettingSchema {
    SettingSchema {
        attribute_type: serde_json::from_value(json!(rule.kind)).ok(),
        allowable_values: rule.allowed.clone(),
        lower_bound: rule.lower_bound,
        upper_bound: rule.upper_bound,
        min_length: rule.min_length,
        max_length: rule.max_length,
        read_only: rule.read_only,
        unique: rule.unique,
    }
}

/// Makes the schema if it is missing, and these settings one of its owners.
pub async fn share(context: &Context, schema: &Schema, settings: &DynamicObject) -> Result<(), ApiError> {
    let Some(SchemaRef { name, namespace }) = &schema.reference else { return Ok(()) };
    let (name, kind) = (ObjectName::new(namespace, name), Kind::Settings.resource());
    let owner = OwnerReference {
        api_version: kind.api_version,
        kind: kind.kind,
        name: settings.name_any(),
        uid: settings.uid().unwrap_or_default(),
        ..OwnerReference::default()
    };
    // Hosts that register together would only make each other's writes stale.
    let _alone = context.firmware.schema_writes.lock().await;
    match context.companions.get(Kind::Schema, &name).await {
        Found::NoSuchKind => Ok(()),
        Found::Object(object) if objects::is_owned(&object, &owner.uid) => Ok(()),
        Found::Object(object) if object.owner_references().len() >= MOST_OWNERS => Ok(()),
        Found::Object(object) => {
            let owners = object.owner_references().iter().cloned().chain([owner]).collect();
            objects::set_owners(context, Kind::Schema, &name, &object, owners).await
        }
        Found::Nothing => {
            let mut object =
                DynamicObject::new(&name.name, &Kind::Schema.resource()).data(json!({ "spec": schema.spec }));
            object.metadata.owner_references = Some(vec![owner]);
            let made = call(api(context, Kind::Schema, &name).create(&PostParams::default(), &object)).await?;
            context.companions.wrote(Kind::Schema, made);
            Ok(())
        }
    }
}
