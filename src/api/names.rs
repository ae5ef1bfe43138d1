//! Annotation, label, finalizer and Lease names.

pub const HOST_FINALIZER: &str = "baremetalhost.metal3.io";
pub const SECRET_FINALIZER: &str = "baremetalhost.metal3.io/secret";
pub const HARDWARE_DATA_FINALIZER: &str = "baremetalhost.metal3.io/hardwareData";
pub const SECRET_LABEL: (&str, &str) = ("environment.metal3.io", "baremetal");
pub const BASELINE_LABEL: &str = "rackwright.dev/baseline";

pub const OUR_LEASE: &str = "rackwright";
pub const METAL3_LEASE: &str = "baremetal-operator";

pub const PAUSED: &str = "baremetalhost.metal3.io/paused";
pub const DETACHED: &str = "baremetalhost.metal3.io/detached";
pub const STATUS: &str = "baremetalhost.metal3.io/status";
pub const INSPECT: &str = "inspect.metal3.io";
pub const HARDWARE_DETAILS: &str = "inspect.metal3.io/hardwaredetails";
pub const REBOOT: &str = "reboot.metal3.io";

pub const RECORD: &str = "rackwright.dev/record";
pub const HARDWARE_REPLACED: &str = "rackwright.dev/hardware-replaced";
pub const CONFIRMED_MACHINE: &str = "rackwright.dev/confirmed-machine";
pub const CD_BOOT_TARGET: &str = "rackwright.dev/cd-boot-target";
pub const CLEAN_DISKS: &str = "rackwright.dev/clean-disks";
pub const CLEAN_METHOD: &str = "rackwright.dev/clean-method";
pub const NODE_ADDRESS: &str = "rackwright.dev/node-address";

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
