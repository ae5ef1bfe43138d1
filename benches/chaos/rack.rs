//! The lab's servers, and looking inside them.

use std::{fs, path::Path};

use crate::{
    judge::{Content, DRIVES, Image, Role, Sight, System},
    support::{
        Bmc, BmcSpec, Bus, DriveSpec, ServerSpec, Value, World,
        disk::{self, DIRT, MIB},
        json,
    },
};

const DRIVE_MIB: u64 = 48;
/// The data fills this much of both ends of a drive, where any cleaning strikes.
const DATA_BYTES: u64 = 64 << 10;

pub async fn server(number: u32, role: Role) -> Bmc {
    let drives = DRIVES.map(|serial| DriveSpec::new(Bus::Sata, DRIVE_MIB, serial)).into();
    let server = ServerSpec { drives, powered_on: role == Role::Adopted, ..ServerSpec::numbered(number) };
    let bmc = Bmc::start(BmcSpec::new(vec![server])).await.unwrap();
    for drive in 0..DRIVES.len() {
        for offset in ends() {
            disk::write(&bmc.server(0).disk(drive), offset, &vec![DIRT; DATA_BYTES as usize]);
        }
    }
    bmc
}

fn ends() -> [u64; 2] {
    [0, DRIVE_MIB * MIB - DATA_BYTES]
}

/// The published images.
pub struct Catalogue {
    specs: Vec<(Image, Value)>,
    partitions: Vec<(Image, Vec<u8>)>,
}

impl Catalogue {
    pub fn publish(world: &World) -> Self {
        let (mut specs, mut partitions) = (Vec::new(), Vec::new());
        for image in Image::ALL {
            // Each names all fields, as it is merged over the last.
            let (format, checksum) = if image.is_iso() {
                ("live-iso", None)
            } else {
                world.publish(image.file(), if image == Image::Disk { "gpt" } else { "dos" });
                partitions.push((image, partition(&world.raw(image.file()))));
                ("qcow2", Some(disk::sha256(&world.dir.path().join(image.file()))))
            };
            specs
                .push((image, json!({ "url": world.files.url(image.file()), "format": format, "checksum": checksum })));
        }
        Self { specs, partitions }
    }

    /// For `spec.image`.
    pub fn spec(&self, image: Option<Image>) -> Value {
        self.specs.iter().find(|(known, _)| Some(*known) == image).map_or(Value::Null, |(_, spec)| spec.clone())
    }

    pub fn sight(&self, bmc: &Bmc) -> Sight {
        let server = bmc.server(0);
        Sight {
            power: server.power_state(),
            last_booted: server.boots().last().map_or(System::Disk, System::booted),
            cd: server.media().map(|url| System::on_cd(&url)),
            drives: [0, 1].map(|drive| self.content(&server.disk(drive))),
        }
    }

    fn content(&self, drive: &Path) -> Content {
        assert_eq!(fs::metadata(drive).unwrap().len(), DRIVE_MIB * MIB);
        let [head, tail] = ends().map(|offset| disk::read(drive, offset, DATA_BYTES));
        if head == tail && head == vec![DIRT; head.len()] {
            return Content::Data;
        }
        let has_a_table = head[510..512] == [0x55, 0xaa];
        let found = has_a_table.then(|| partition(drive));
        let image = self.partitions.iter().find(|(_, bytes)| Some(bytes) == found.as_ref());
        image.map_or(Content::Other, |(image, _)| Content::Image(*image))
    }
}

fn partition(disk: &Path) -> Vec<u8> {
    disk::read(disk, MIB, 14 * MIB)
}
