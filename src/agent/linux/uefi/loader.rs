//! Picks the program on an EFI system partition that the firmware should start.

use std::{fs::File, io::Read};

use crate::agent::linux::root::{Root, printable};

pub const FALLBACK: &str = r"\EFI\BOOT\BOOTX64.EFI";
/// shim comes first, because under Secure Boot only it is trusted.
const PROGRAMS: [&str; 4] = ["shimx64.efi", "shim.efi", "grubx64.efi", "systemd-bootx64.efi"];
/// Where a distribution says which entry it wants.
const LISTS: [&str; 2] = ["BOOTX64.CSV", "BOOT.CSV"];
const MAX_LIST_BYTES: u64 = 8192;
const MAX_LABEL_CHARS: usize = 48;

#[derive(Debug, PartialEq)]
pub struct Loader {
    /// With backslashes, from the top of the partition.
    pub path: String,
    pub label: String,
    pub options: String,
    /// Most firmware would start this partition even without an entry.
    pub has_fallback: bool,
}

pub fn choose(partition: &Root) -> Option<Loader> {
    let top = find(partition, "EFI")?;
    let efi = partition.at(&top);
    let has_fallback = find(&efi, r"BOOT\BOOTX64.EFI").is_some();
    let loader = |vendor: &str, program: &str, label: &str, options: &str| {
        let path = find(&efi, &format!(r"{vendor}\{program}")).filter(|path| efi.at(path).path().is_file())?;
        // efibootmgr spells labels in ASCII, and could not find any other again.
        let label: String = label.chars().filter(|c| matches!(c, ' '..='~')).take(MAX_LABEL_CHARS).collect();
        Some(Loader {
            path: format!("/{top}/{path}").replace('/', r"\"),
            label: Some(label.trim()).filter(|label| !label.is_empty()).unwrap_or("Installed system").to_owned(),
            options: printable(options.as_bytes()),
            has_fallback,
        })
    };
    let mut vendors = efi.entries("");
    vendors.retain(|vendor| !vendor.eq_ignore_ascii_case("BOOT"));
    let listed = |vendor: &String| {
        let list = LISTS.iter().find_map(|name| read_list(&efi.at(vendor), name))?;
        list.lines().find_map(|line| {
            let mut fields = line.split(',');
            loader(vendor, fields.next()?.trim(), fields.next()?, fields.next().unwrap_or_default())
        })
    };
    let by_name = |program: &&str| vendors.iter().find_map(|vendor| loader(vendor, program, vendor, ""));
    (vendors.iter().find_map(listed))
        .or_else(|| PROGRAMS.iter().find_map(by_name))
        .or_else(|| loader("Microsoft", r"Boot\bootmgfw.efi", "Windows Boot Manager", ""))
        .or_else(|| loader("BOOT", "BOOTX64.EFI", "", ""))
}

/// The path as it is spelled on the partition, with slashes. It cannot lead out of `directory`.
fn find(directory: &Root, path: &str) -> Option<String> {
    let mut found = Vec::new();
    for part in path.split('\\') {
        found.push(directory.entries(&found.join("/")).into_iter().find(|name| name.eq_ignore_ascii_case(part))?);
    }
    Some(found.join("/"))
}

/// shim reads only UTF-16, with or without a byte order mark.
fn read_list(directory: &Root, name: &str) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(directory.at(find(directory, name)?).path()).ok()?.take(MAX_LIST_BYTES).read_to_end(&mut bytes).ok()?;
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    Some(String::from_utf16_lossy(&units).trim_start_matches('\u{feff}').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::linux::tree::Tree;

    fn chosen(files: &[&str], list: &str) -> Option<Loader> {
        let tree = Tree::new();
        for file in files {
            tree.file(file, list.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        }
        choose(&tree.root)
    }

    #[test]
    fn the_best_loader_is_chosen_whatever_its_case() {
        let fallback = "EFI/BOOT/BOOTX64.EFI";
        let redhat = ["EFI/redhat/BOOTX64.CSV", "EFI/redhat/shimx64.efi", "EFI/redhat/grubx64.efi", fallback];
        let list = "\u{feff}SHIMX64.EFI,Red Hat Enterprise Linux,,This is the boot entry\r\n";
        for (files, list, path, label, has_fallback) in [
            (&redhat[..], list, r"\EFI\redhat\shimx64.efi", "Red Hat Enterprise Linux", true),
            (&redhat, "gone.efi,Old,,\ngrubx64.efi,Né\u{1b}w,,", r"\EFI\redhat\grubx64.efi", "Nw", true),
            (&redhat, r"..\BOOT\BOOTX64.EFI,Out,,", r"\EFI\redhat\shimx64.efi", "redhat", true),
            (&["efi/a/grubx64.efi", "efi/b/ShimX64.efi"], "", r"\efi\b\ShimX64.efi", "b", false),
            (&["EFI/systemd/systemd-bootx64.efi"], "", r"\EFI\systemd\systemd-bootx64.efi", "systemd", false),
            (
                &["EFI/Microsoft/Boot/bootmgfw.efi"],
                "",
                r"\EFI\Microsoft\Boot\bootmgfw.efi",
                "Windows Boot Manager",
                false,
            ),
            (&["efi/boot/bootx64.efi", "efi/boot/grubx64.efi"], "", r"\efi\boot\bootx64.efi", "Installed system", true),
        ] {
            let expected = Loader { path: path.into(), label: label.into(), options: String::new(), has_fallback };
            assert_eq!(chosen(files, list), Some(expected));
        }
    }

    #[test]
    fn the_options_of_a_listed_entry_are_kept() {
        let loader = chosen(&["EFI/os/BOOT.CSV", "EFI/os/shimx64.efi"], r"shimx64.efi,os,\EFI\Linux\os.efi,").unwrap();
        assert_eq!(loader.options, r"\EFI\Linux\os.efi");
    }

    #[test]
    fn a_partition_without_a_loader_for_this_machine_has_none() {
        for files in [&[][..], &["EFI"], &["EFI/BOOT/BOOTAA64.EFI", "EFI/os/grub.cfg"], &["EFI/os/shimx64.efi/x"]] {
            assert_eq!(chosen(files, ""), None, "{files:?}");
        }
    }
}
