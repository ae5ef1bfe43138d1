//! Departures from Redfish that real BMCs are reported to have.
//!
//! What lasts some seconds on hardware lasts some requests here, so that no test depends on the machine's speed.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Oddity {
    /// The target `Cd` is a physical drive. Dell's `ImportSystemConfiguration` chooses the virtual one.
    CdByImport,
    /// The target `Cd` is a physical drive. Fujitsu's `BootConfig` chooses the virtual one.
    CdByBootConfig,
    /// The target `Cd` is a physical drive, and `UsbCd` is the virtual one.
    CdIsUsbCd,
    /// `UsbCd` is allowed, and is a physical drive.
    UsbCdIsPhysical,
    /// The override is read-only on the system, and is written to its settings object.
    OverrideReadOnly,
    /// The system accepts an override and drops it. Its settings object takes one, and alone shows it.
    OverrideDropped,
    /// Only the settings object lists the allowed values.
    AllowedOnlyInSettings,
    /// The settings object shows an override as set, and no boot follows it.
    SettingsDoNothing,
    /// The settings object has nothing but the boot order.
    SettingsHoldBootOrder,
    /// Sending the mode fails a PATCH, even if it is the present one.
    ModeReadOnly,
    /// A change of mode is a job that runs at the next start, and no second one is taken meanwhile.
    ModeAtNextStart,
    /// There is no mode, and `Hdd` is the disk for a BIOS alone. `UefiHdd` is the other.
    TargetForEachMode,
    /// A PATCH sets what it leaves out to `Once` and `Legacy`.
    OmittedIsReset,
    /// A PATCH needs target, enabled and mode.
    WholeOverrideOnly,
    /// `Continuous` is refused, and no list says so.
    ContinuousRefused,
    /// `BootSourceOverrideEnabled` may not be sent with the value that it has.
    UnchangedRefused,
    /// The first boot PATCH after a power-on meets the self-test.
    BusyInPost,

    /// Slots for uploads come before those that take a URL.
    UploadSlotsFirst,
    /// Slots list only `DVD`. The first has no actions, the second is kept for the console, and the third gives 405.
    ConsoleSlotsFirst,
    /// The collection of slots is empty.
    NoSlots,
    /// The slot that is listed first takes an image and cannot be booted. The good one is `1`.
    OnlySlotOneBoots,
    /// The same, but the good one is `0`.
    OnlySlotZeroBoots,
    /// `Inserted` and `WriteProtected` are refused.
    ImageAlone,
    /// A PATCH without `Inserted` is accepted and mounts nothing.
    MountNeedsInserted,
    /// An insert needs `TransferProtocolType`, and then `TransferMethod`.
    NeedsTransferParameters,
    /// An insert needs `UserName` and `Password`.
    NeedsShareLogin,
    /// Slots have Huawei's action and no other, and the system has `Managers` for `ManagedBy`.
    VmmControl,
    /// Images are not fetched by plain HTTP.
    HttpsOnly,
    /// Any image is shown under one local name.
    ImageRenamed,
    /// An empty slot shows its last `Image`, and has no `EjectMedia`.
    ImageLingers,
    /// After an eject, one reading shows the old image as inserted, and the first insert fails.
    SlowEject,
    /// Virtual media answers 403 for want of a licence.
    MediaUnlicensed,
    /// So does everything but the root.
    Unlicensed,

    /// The first read after a change of media or override gets `SYS518`, and so does the next write of media.
    BusyAfterChange,
    /// The first reset after a reset gets `InvalidOperationForSystemState`.
    BusyAfterReset,
    /// The first `On` after a `ForceOff` gets 409.
    SlowToStartAgain,
    /// A task's monitor answers its first poll with 404.
    TasksAppearLate,

    /// A task that waits for the next start is `Starting`, and only Dell's `JobState` says more.
    ScheduledLooksStarted,
    /// A long task is gone as soon as it has ended.
    EndedTasksVanish,
    /// Reading the monitor of a task that has ended deletes the task.
    MonitorDeletesTask,
    /// The answer that starts a task has no body, and so names only the monitor.
    TaskInLocationOnly,
    /// The BIOS's settings object has only what is pending, and no `Attributes` if nothing is.
    OnlyPendingInSettings,
    /// An `UpperBound` in the registry is too large for a signed number.
    BoundOverflows,
    /// The registry is sent compressed, whatever the client accepts.
    RegistryCompressed,
    /// `SecureBoot` answers 403 for want of a licence.
    SecureBootUnlicensed,
    /// `SecureBootEnable` shows its old value until the next start.
    SecureBootShownLate,
    /// `SimpleUpdate` needs `TransferProtocol`.
    UpdateNeedsProtocol,
    /// `SimpleUpdate` refuses `Targets`. The image's name starts with `bios`, `bmc` or `nic`.
    UpdateTakesNoTargets,
    /// Volumes have `VolumeType` and no `RAIDType`, and a new one has its `Drives` outside `Links`.
    VolumeTypeOnly,
    /// Each drive that is in no volume is listed as a `RawDevice` volume.
    PlainDrivesAreVolumes,
    /// Deleting a volume is refused if it comes with an apply time.
    NoApplyTimeOnDelete,
    /// A subscription needs `Context`.
    SubscriptionNeedsContext,
    /// A subscription needs `EventTypes`.
    SubscriptionNeedsEventTypes,

    /// ETags are weak, and are accepted only without `W/`.
    StrongEtagOnly,
    /// ETags are given out, and never accepted.
    EtagRefused,
    /// The ETag is a number, and is in the body alone.
    NumericEtag,
    /// There are no ETags, and a PATCH without `If-Match` gets `PreconditionHeaderMissing`.
    AnyEtagNeeded,
    /// Every other PATCH gets 412.
    FickleEtag,
    /// An action with `If-Match` gets 412.
    NoEtagOnActions,
}
