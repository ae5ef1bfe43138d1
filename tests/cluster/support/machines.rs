//! A world with the machine API, and its MachineSets, Machines and Nodes.

use kube::Client;

use super::*;

pub const MACHINE_API: &str = "machine.openshift.io/v1beta1";
pub const CLUSTER_LABEL: &str = "machine.openshift.io/cluster-api-cluster";
pub const SET_LABEL: &str = "machine.openshift.io/cluster-api-machineset";
pub const HOST_ANNOTATION: &str = "metal3.io/BareMetalHost";
pub const NODE_ADDRESS: &str = "rackwright.dev/node-address";

impl World {
    /// With the stand-in ramdisk, the image `disk.qcow2` and a running controller.
    pub async fn with_machine_api(flags: &[&str]) -> Self {
        let mut world = Self::stopped_with_machine_api().await;
        world.start_with_ramdisk(flags);
        world
    }

    /// Every start of its controller, such as `start_serving` with a real ramdisk, adds `--machine-api`.
    pub async fn stopped_with_machine_api() -> Self {
        let world = Self::prepare(true).await;
        world.prepare_resolver();
        for kind in ["MachineSet", "Machine"] {
            Objects::new(&world.client, MACHINE_API, kind, None).remove_all().await;
        }
        remove_earlier_nodes(&world.client).await;
        world
    }

    /// In the test's namespace.
    pub fn objects(&self, api_version: &str, kind: &str) -> Objects {
        Objects::new(&self.client, api_version, kind, Some(&self.namespace))
    }

    pub fn hosts(&self) -> Objects {
        self.objects("metal3.io/v1alpha1", "BareMetalHost")
    }

    pub fn machine_sets(&self) -> Objects {
        self.objects(MACHINE_API, "MachineSet")
    }

    pub fn machines(&self) -> Objects {
        self.objects(MACHINE_API, "Machine")
    }

    /// A Machine that installs `disk.qcow2`, with these changes to its `providerSpec.value`.
    pub fn template(&self, changes: Value) -> Value {
        template(with(json!({ "image": self.image("disk.qcow2")["image"] }), changes))
    }

    /// Its Machines are `template` and the label that it selects.
    pub async fn machine_set(&self, name: &str, replicas: u32, template: Value) -> Object {
        self.machine_sets().create(name, machine_set(name, replicas, template)).await
    }

    pub fn scale(&self, set: &Object, replicas: usize) {
        self.kubectl(&["scale", "machineset", &set.name, &format!("--replicas={replicas}")]);
    }

    /// Waits until the set has exactly this many Machines, and none that is being deleted. Returns them by name.
    pub async fn members(&self, set: &Object, count: usize) -> Vec<Object> {
        let list = async || {
            let mut machines = self.machines().list().await;
            machines.retain(|machine| machine["metadata"]["labels"][SET_LABEL] == set.name);
            machines
        };
        let settled = |machines: Vec<Value>| machines.len() == count && !machines.iter().any(is_deleted);
        eventually(&format!("{count} Machines in {}", set.name), async || settled(list().await)).await;
        list().await.iter().map(|machine| self.machines().named(name(machine))).collect()
    }

    /// Waits until the Machine names a host.
    pub async fn host_of(&self, machine: &Object) -> Host {
        let machine = machine.until("a host", |machine| annotation(machine, HOST_ANNOTATION).is_string()).await;
        let (namespace, name) = text(annotation(&machine, HOST_ANNOTATION)).split_once('/').unwrap();
        self.host_in(namespace, name)
    }
}

impl Object {
    /// Waits for a Machine's phase. Returns the Machine.
    pub async fn in_phase(&self, phase: &str) -> Value {
        self.until(phase, |machine| machine["status"]["phase"] == phase).await
    }
}

/// A Machine with this `providerSpec.value`.
pub fn template(value: Value) -> Value {
    let kind = json!({ "apiVersion": "baremetal.cluster.k8s.io/v1alpha1", "kind": "BareMetalMachineProviderSpec" });
    json!({
        "metadata": { "labels": { CLUSTER_LABEL: "lab" } },
        "spec": { "providerSpec": { "value": with(kind, value) } },
    })
}

pub fn machine_set(name: &str, replicas: u32, template: Value) -> Value {
    let template = with(template, json!({ "metadata": { "labels": { SET_LABEL: name } } }));
    json!({ "spec": { "replicas": replicas, "selector": { "matchLabels": { SET_LABEL: name } }, "template": template } })
}

pub fn nodes(client: &Client) -> Objects {
    Objects::new(client, "v1", "Node", None)
}

pub fn certificate_requests(client: &Client) -> Objects {
    Objects::new(client, "certificates.k8s.io/v1", "CertificateSigningRequest", None)
}

/// With all that belongs to them.
pub async fn remove_earlier_nodes(client: &Client) {
    for objects in [nodes(client), certificate_requests(client), Objects::new(client, "v1", "Pod", None)] {
        objects.remove_all().await;
    }
    Objects::new(client, "v1", "Event", Some("default")).remove_all().await;
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> &'a Value {
    &object["metadata"]["annotations"][key]
}

pub fn is_deleted(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}
