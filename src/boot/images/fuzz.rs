use url::Url;

use super::{
    Mirrors,
    digest::Algorithm,
    format::{Compression, Format},
    location::Location,
    mirrors::Kind,
    sums,
};
use crate::fuzz;

#[test]
fn sums_files() {
    let (one, other) = ("ab".repeat(32), "CD".repeat(32));
    let samples =
        [format!("{other}  arm64/disk.img\r\n{one} *./amd64/disk.img\n"), format!("- SHA256 (disk.img) = {one}\n")];
    let image = Url::parse("http://files.test/amd64/disk.img").unwrap();
    fuzz::bytes(&samples, |input| {
        let digest = fuzz::accepted(sums::find(input, &image, Some(Algorithm::Sha256)))?;
        assert_eq!(digest.algorithm(), Algorithm::Sha256);
        assert!(String::from_utf8_lossy(input).to_lowercase().contains(&digest.to_string()));
        Some(())
    });
}

#[test]
fn formats() {
    let padded = |start: &[u8], length: usize| [start, &vec![0; length - start.len()][..]].concat();
    let vmdk = padded(b"KDMV\x01\0\0\0\0\0\0\0\0\x08\0\0\0\0\0\0\x80\0\0\0\0\0\0\0\x01", 512);
    let samples = [
        padded(b"QFI\xfb\0\0\0\x03", 104),
        [&vmdk[..], b"createType=\"monolithicSparse\"\nRW 2048 SPARSE \"a\"\n#parentFileName Hint=\"b\"\n"].concat(),
        [&[b'<'; 64][..], b"\x7f\x10\xda\xbe\x01\0\x01\0\x90\x01\0\0\x01\0\0\0"].concat(),
    ];
    fuzz::bytes(&samples, |head| {
        match fuzz::accepted(Format::of(head))? {
            Format::Qcow2 => assert!(head[8..16] == [0; 8] && head[32..36] == [0; 4], "a backing file, or a key"),
            Format::Vmdk => assert!(head[12..20] != [0; 8], "qemu-img would open the extents"),
            Format::Vdi => assert!(matches!(head[76..80], [1 | 2, 0, 0, 0]), "it has a parent"),
            Format::Raw => assert!(!head.starts_with(b"QFI\xfb") && !head.starts_with(b"KDMV")),
        }
        assert_eq!(Compression::of(head), None);
        Some(())
    });
}

#[test]
fn locations() {
    assert_eq!((Location::parse(".."), Location::parse("127.1..")), (None, Location::parse("127.0.0.1")));
    fuzz::text(&["Registry.test.:5000/a/b/", "[2001:db8::1]/a", "index.docker.io"], |input| {
        let location = Location::parse(input)?;
        assert_eq!(Location::parse(&location.to_string()), Some(location));
        Some(())
    });
}

#[test]
fn mirror_sets() {
    let yaml = "kind: ImageTagMirrorSet\nspec:\n  imageTagMirrors:\n  - source: '*.test'\n    mirrors: [a.test/b]\n";
    let rule = serde_json::json!({
        "source": "source.test/os", "mirrors": ["http://a.test:5000/b", "source.test/os", "c.test"],
        "mirrorSourcePolicy": "NeverContactSource",
    });
    let set = serde_json::json!({ "kind": "ImageDigestMirrorSet", "spec": { "imageDigestMirrors": [rule] } });
    let source = Location::parse("source.test/os/disk").unwrap();
    fuzz::bytes(&[yaml, &set.to_string()], |input| {
        let route = fuzz::accepted(Mirrors::of_file(input))?.route(&source, &[Kind::Digests, Kind::Tags]);
        assert_ne!(route.places.iter().any(|place| place.location == source), route.never_contact_source);
        Some(())
    });
}
