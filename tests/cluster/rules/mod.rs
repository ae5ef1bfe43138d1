//! Hosts that Metal3's webhook would refuse. The rules that our CRD enforces too are tested in src/lifecycle/tests.

use crate::support::*;

#[tokio::test]
async fn rules_that_no_schema_can_hold_are_shown_and_stop_nothing() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    let host = world.provisioned("host", &bmc).await;
    let annotations = json!({ "inspect.metal3.io": "disabled" });
    let spec = json!({ "online": false, "bootMACAddress": null, "userData": { "name": "a", "namespace": "other" } });
    host.patch(json!({ "metadata": { "annotations": annotations }, "spec": spec })).await;
    for words in ["spec.bootMACAddress is not set", "must be in the host's own namespace"] {
        host.has_condition("Warning", "True", words).await;
    }
    host.shows_power(false).await;
    host.reaches("provisioned").await;
    host.delete().await;
    host.goes().await;
}
