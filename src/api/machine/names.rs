//! Annotation, label and finalizer names of MachineSets, Machines and Nodes.

pub const FINALIZER: &str = "machine.machine.openshift.io";
pub const OLD_NODE_FINALIZER: &str = "metal3.io/capbm";

pub const CLUSTER_LABEL: &str = "machine.openshift.io/cluster-api-cluster";
pub const ROLE_LABEL: &str = "machine.openshift.io/cluster-api-machine-role";
pub const CONTROL_PLANE_LABELS: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

pub const AUTOSCALE: &str = "metal3.io/autoscale-to-hosts";
pub const DELETE_FIRST: [&str; 2] =
    ["machine.openshift.io/delete-machine", "machine.openshift.io/cluster-api-delete-machine"];
pub const HOST: &str = "metal3.io/BareMetalHost";
pub const INSTANCE_STATE: &str = "machine.openshift.io/instance-state";
pub const MACHINE: &str = "machine.openshift.io/machine";
pub const SKIP_DRAIN: &str = "machine.openshift.io/exclude-node-draining";
pub const UNHEALTHY_HOST: [&str; 2] = ["capm3.metal3.io/unhealthy", "capi.metal3.io/unhealthy"];

pub const REMEDIATE: &str = "host.metal3.io/external-remediation";
pub const HOLD_OFF: &str = "reboot.metal3.io/capbm-requested-power-off";
pub const LABELS_BACKUP: &str = "remediation.metal3.io/node-labels-backup";
pub const ANNOTATIONS_BACKUP: &str = "remediation.metal3.io/node-annotations-backup";
pub const POWERED_OFF: &str = "remediation.metal3.io/powered-off-for-remediation";
pub const POWER_ON_DEADLINE: &str = "remediation.metal3.io/power-on-will-timeout-at";

pub const GUEST: &str = "rackwright.dev/guest-kubeconfig";
pub const CHOSEN_HOST: &str = "rackwright.dev/chosen-host";
pub const NEXT_MACHINE: &str = "rackwright.dev/next-machine";
