//! BMCs as their makers are reported to build them. None has been compared with the hardware.

use super::{Behaviour, Oddity, Oddity::*};
use crate::lab::BmcSpec;

#[derive(Debug)]
pub struct Profile {
    pub name: &'static str,
    pub manufacturer: &'static str,
    pub model: &'static str,
    /// The key under the system's `Oem`, if any.
    pub oem: &'static str,
    /// The manager's model and firmware version.
    pub manager: (&'static str, &'static str),
    pub oddities: &'static [Oddity],
    /// Those that no boot meets: in settings, firmware, volumes and events.
    pub setup_oddities: &'static [Oddity],
    /// Choices that the standard leaves to it.
    habits: fn(&mut Behaviour),
}

impl Profile {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROFILES.iter().chain([&X10]).find(|profile| profile.name == name)
    }

    /// To the BMC, and to the servers that the spec has by now.
    pub fn apply(&self, spec: &mut BmcSpec) {
        let behaviour = &mut spec.behaviour;
        (self.habits)(behaviour);
        (behaviour.oem, behaviour.manager) = (self.oem, self.manager);
        behaviour.oddities = [self.oddities, self.setup_oddities].concat();
        behaviour.jobs_at_start |= self.oem == "Dell";
        for server in &mut spec.servers {
            (server.hardware.manufacturer, server.hardware.model) = (self.manufacturer.into(), self.model.into());
        }
    }
}

fn standard(_: &mut Behaviour) {}

fn under_manager(behaviour: &mut Behaviour) {
    behaviour.media_under_manager = true;
}

fn tagged(behaviour: &mut Behaviour) {
    behaviour.require_if_match = true;
}

fn by_patch(behaviour: &mut Behaviour) {
    (behaviour.media_under_manager, behaviour.media_by_patch) = (true, true);
}

const GENERIC: Profile = Profile {
    name: "",
    manufacturer: "Contoso",
    model: "3500",
    oem: "",
    manager: ("BMC", "1.0"),
    oddities: &[],
    setup_oddities: &[],
    habits: standard,
};
const DELL: Profile = Profile {
    manufacturer: "Dell Inc.",
    model: "PowerEdge",
    oem: "Dell",
    setup_oddities: &[
        ScheduledLooksStarted,
        BoundOverflows,
        SecureBootShownLate,
        PlainDrivesAreVolumes,
        NoApplyTimeOnDelete,
        SubscriptionNeedsContext,
    ],
    ..GENERIC
};
const HPE: Profile =
    Profile { manufacturer: "HPE", model: "ProLiant", oem: "Hpe", setup_oddities: &[RegistryCompressed], ..GENERIC };
const SUPERMICRO: Profile = Profile {
    manufacturer: "Supermicro",
    setup_oddities: &[OnlyPendingInSettings],
    habits: |bmc| (bmc.media_under_manager, bmc.reset_types_in_action_info, bmc.lockout_after) = (true, true, Some(3)),
    ..GENERIC
};
const LENOVO: Profile = Profile { manufacturer: "Lenovo", ..GENERIC };
const IRMC: Profile = Profile {
    name: "fujitsu-irmc",
    manufacturer: "FUJITSU",
    oem: "ts_fujitsu",
    oddities: &[CdByBootConfig, OnlySlotZeroBoots, NumericEtag],
    habits: tagged,
    ..GENERIC
};
const IBMC: Profile = Profile {
    name: "huawei-ibmc",
    manufacturer: "Huawei",
    oem: "Huawei",
    oddities: &[VmmControl, HttpsOnly],
    habits: |bmc| (bmc.media_under_manager, bmc.require_if_match, bmc.tasks) = (true, true, true),
    ..GENERIC
};

/// Not among the others, as it can boot no CD.
static X10: Profile =
    Profile { name: "supermicro-x10", model: "Super Server", oddities: &[TargetForEachMode, NoSlots], ..SUPERMICRO };

pub static PROFILES: &[Profile] = &[
    Profile {
        name: "idrac8",
        manager: ("13G Monolithic", "2.75.75.75"),
        oddities: &[CdByImport, TasksAppearLate],
        setup_oddities: &[ScheduledLooksStarted, EndedTasksVanish, VolumeTypeOnly, SubscriptionNeedsEventTypes],
        habits: under_manager,
        ..DELL
    },
    Profile {
        name: "idrac9-5",
        manager: ("14G Monolithic", "5.10.50.00"),
        oddities: &[CdByImport, BusyAfterChange, SlowEject, ModeAtNextStart],
        habits: under_manager,
        ..DELL
    },
    Profile {
        name: "idrac9-7",
        manager: ("15G Monolithic", "7.00.00.00"),
        oddities: &[SettingsDoNothing, SlowEject, ModeAtNextStart],
        ..DELL
    },
    Profile {
        name: "idrac10",
        manager: ("17G Monolithic", "1.20.25.00"),
        oddities: &[
            CdByImport,
            OverrideReadOnly,
            AllowedOnlyInSettings,
            OnlySlotOneBoots,
            NoEtagOnActions,
            SlowToStartAgain,
        ],
        habits: tagged,
        ..DELL
    },
    Profile { name: "ilo4", oem: "Hp", oddities: &[ImageAlone, ModeReadOnly], habits: by_patch, ..HPE },
    Profile { name: "ilo5", oddities: &[BusyAfterReset, BusyInPost, ModeReadOnly], habits: under_manager, ..HPE },
    Profile {
        name: "supermicro-x12",
        model: "SYS-120U-TNR",
        oddities: &[CdIsUsbCd, ImageAlone, OmittedIsReset, ImageLingers],
        ..SUPERMICRO
    },
    Profile { name: "supermicro-ars", model: "ARS-111GL-NHR", oddities: &[UsbCdIsPhysical, ImageAlone], ..SUPERMICRO },
    Profile {
        name: "lenovo-xcc",
        model: "ThinkSystem SR670 V2",
        oem: "Lenovo",
        oddities: &[UploadSlotsFirst, MountNeedsInserted, SettingsHoldBootOrder, FickleEtag],
        setup_oddities: &[MonitorDeletesTask],
        habits: |bmc| {
            by_patch(bmc);
            (bmc.require_if_match, bmc.continuous_boot, bmc.session_limit) = (true, false, Some(16));
        },
        ..LENOVO
    },
    Profile {
        name: "lenovo-ami",
        model: "ThinkSystem SR655",
        oem: "Ami",
        oddities: &[WholeOverrideOnly, AnyEtagNeeded],
        habits: tagged,
        ..LENOVO
    },
    Profile {
        name: "nvidia-dgx",
        manufacturer: "NVIDIA",
        model: "DGXH100",
        oem: "Ami",
        oddities: &[OverrideDropped, AllowedOnlyInSettings, WholeOverrideOnly, NeedsShareLogin],
        habits: |bmc| (bmc.require_if_match, bmc.lockout_after) = (true, Some(5)),
        ..GENERIC
    },
    Profile { name: "asrock-rack", manufacturer: "ASRockRack", oddities: &[WholeOverrideOnly], ..GENERIC },
    Profile { name: "cisco-ucs", manufacturer: "Cisco Systems Inc", oddities: &[ConsoleSlotsFirst], ..GENERIC },
    IRMC,
    Profile { name: "fsas-irmc", manufacturer: "Fsas Technologies", oem: "Fsas", ..IRMC },
    IBMC,
    Profile { name: "xfusion-ibmc", manufacturer: "xFusion", oem: "xFusion", ..IBMC },
    Profile { name: "nokia", manufacturer: "Nokia", oddities: &[OverrideDropped, NeedsTransferParameters], ..GENERIC },
    // These are reported of several makers.
    Profile {
        name: "once-only",
        oddities: &[ContinuousRefused, UnchangedRefused, StrongEtagOnly],
        habits: tagged,
        ..GENERIC
    },
    Profile {
        name: "renaming",
        setup_oddities: &[TaskInLocationOnly, UpdateNeedsProtocol, UpdateTakesNoTargets],
        oddities: &[ImageRenamed, EtagRefused],
        habits: tagged,
        ..GENERIC
    },
];
