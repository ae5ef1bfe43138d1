//! What a server is made of.

/// An empty `uuid`, `serial` or `macs` is left out of the Redfish documents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hardware {
    pub uuid: String,
    pub serial: String,
    pub manufacturer: String,
    pub model: String,
    pub bios_version: String,
    pub macs: Vec<String>,
    pub ram_gib: u32,
    /// Filled sockets.
    pub cpus: u32,
    /// Threads in each CPU.
    pub threads: u32,
    pub cpu_model: String,
    pub disks: Vec<Disk>,
    /// Redfish's `Status.Health`: `OK`, `Warning` or `Critical`.
    pub health: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disk {
    pub model: String,
    pub serial: String,
    pub size_bytes: u64,
    pub rotational: bool,
}

impl Hardware {
    /// A healthy server that shares no identifier with that of any other `n` below 2²³.
    pub fn numbered(n: u32) -> Self {
        let mac = |port: u32| {
            let [_, a, b, c] = (n << 1 | port).to_be_bytes();
            format!("52:54:00:{a:02x}:{b:02x}:{c:02x}")
        };
        let disk = |bay: u32, model: &str, size_bytes, rotational| Disk {
            model: model.into(),
            serial: format!("RWD{n:07}-{bay}"),
            size_bytes,
            rotational,
        };
        Self {
            // The first three groups read differently when byte-swapped, so a mix-up of SMBIOS's order shows.
            uuid: format!("7261636b-7772-4967-8874-{n:012x}"),
            serial: format!("RW{n:07}"),
            manufacturer: "Rackwright".into(),
            model: "Lab Server".into(),
            bios_version: "1.4.2".into(),
            macs: vec![mac(0), mac(1)],
            ram_gib: 64,
            cpus: 2,
            threads: 16,
            cpu_model: "Lab CPU 8-Core".into(),
            disks: vec![disk(0, "Lab SSD", 480_000_000_000, false), disk(1, "Lab HDD", 4_000_000_000_000, true)],
            health: "OK".into(),
        }
    }
}
