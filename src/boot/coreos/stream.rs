//! CoreOS's stream metadata, in which OpenShift names the images of its release. No I/O.

use serde_json::Value;

use crate::api::{ChecksumType, Image};

pub const NAMESPACE: &str = "openshift-machine-config-operator";
pub const CONFIG_MAP: &str = "coreos-bootimages";
pub const KEY: &str = "stream";

/// The error completes "the ConfigMap X ...".
pub fn image(stream: &str, architecture: &str, sector_bytes: u32) -> Result<Image, String> {
    let stream: Value = serde_json::from_str(stream).map_err(|_| format!("has no JSON under the key {KEY}"))?;
    let formats = &stream["architectures"][architecture]["artifacts"]["metal"]["formats"];
    let prefix = if sector_bytes == 512 { "" } else { "4k." };
    // RHCOS and SCOS come as gzip, Fedora CoreOS as xz.
    let found = ["raw.gz", "raw.xz"].into_iter().find_map(|format| {
        let disk = &formats[format!("{prefix}{format}")]["disk"];
        let text = |key: &str| disk[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let (url, checksum) = (text("location")?, text("sha256")?);
        Some(Image { url, checksum, checksum_type: Some(ChecksumType::Sha256), ..Image::default() })
    });
    found.ok_or_else(|| format!("names no metal image for {architecture} and {sector_bytes}-byte sectors"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_image_goes_by_architecture_and_sector_size() {
        let disk = |name: &str| json!({ "disk": { "location": name, "sha256": "ab", "uncompressed-sha256": "cd" } });
        let metal = |formats: Value| json!({ "artifacts": { "metal": { "formats": formats } } });
        let stream = json!({ "architectures": {
            "aarch64": metal(json!({ "raw.xz": disk("arm") })),
            "x86_64": metal(json!({ "4k.raw.gz": disk("large"), "iso": disk("iso"), "raw.gz": disk("small") })),
        } });
        let found = |architecture, sector| image(&stream.to_string(), architecture, sector);
        for (architecture, sector, url) in
            [("x86_64", 512, "small"), ("x86_64", 4096, "large"), ("aarch64", 512, "arm")]
        {
            let image = found(architecture, sector).unwrap();
            assert_eq!((image.url.as_str(), image.checksum.as_str()), (url, "ab"));
        }
        assert_eq!(found("aarch64", 4096).unwrap_err(), "names no metal image for aarch64 and 4096-byte sectors");
        for wrong in ["", "[]", r#"{"architectures": 7}"#] {
            assert!(image(wrong, "x86_64", 512).is_err());
        }
    }
}
