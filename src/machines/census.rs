//! Reads which Machines a set has at this moment. Deleting on an older view could miss the mark that a user has put on
//! one Machine just before scaling down, and wipe another.

use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, PartialObjectMeta},
};

use super::view::{Census, CensusOf};
use crate::{api::machine::Machine, kubernetes::call};

pub async fn take(client: Client, CensusOf { set, selector }: CensusOf) -> Census {
    let machines = Api::<PartialObjectMeta<Machine>>::namespaced(client, &set.name.namespace);
    let listed = call(machines.list(&ListParams::default().labels(&selector))).await;
    let listed = listed.inspect_err(|error| tracing::warn!(%error, "cannot list the Machines of {}", set.name));
    let version =
        |machine: PartialObjectMeta<Machine>| (machine.name_any(), machine.resource_version().unwrap_or_default());
    Census(listed.ok().map(|machines| machines.into_iter().map(version).collect()))
}
