//! Images in a real registry.

use std::time::Duration;

use rackwright::{
    api::{Image, ImageFormat},
    boot::images::{Keyring, Status, Tuning, Wanted},
};
use serde_json::{Value, json};

use crate::{registry::*, support::*};

pub fn at(url: String) -> Image {
    Image { url, ..Image::default() }
}

pub fn with_login(image: &Image, config: &Value) -> Wanted {
    Wanted { keyring: Keyring::parse(config.to_string().as_bytes()).unwrap(), ..image.into() }
}

#[tokio::test]
async fn a_tag_a_digest_and_a_checksum_share_one_download() {
    let (site, registry) = (Site::new().await, Registry::plain(Access::Open).await);
    site.sh("qemu-img convert -Oqcow2 disk.raw os.qcow2; zstd -q os.qcow2; sha256sum os.qcow2.zst disk.raw >SUMS");
    let manifest = registry.push("team/os", "1.0", &[&site.path("SUMS"), &site.path("os.qcow2.zst")]).await;
    let (images, by_tag) = (site.open().await, at(registry.url("team/os:1.0")));
    let packed = assert_gives(&images, &by_tag, &site.read("disk.raw")).await;

    let by_digest = at(registry.url(&format!("team/os@{}", manifest["digest"].as_str().unwrap())));
    let with_checksum = |checksum: String| Image { checksum, ..by_tag.clone() };
    let [md5, sha256, sha512] = ["md5", "sha256", "sha512"].map(|algorithm| site.digest(algorithm, "os.qcow2.zst"));
    for image in [by_digest, with_checksum(sha256.to_uppercase()), with_checksum(site.files.url("SUMS"))] {
        assert_eq!(ready(&images, &image).await, packed);
    }
    fails(&images, &with_checksum(site.digest("sha256", "disk.raw")), &format!("has the sha256 {sha256}, but")).await;
    fails(&images, &at(registry.url("team/os:typo")), "team/os:typo: the registry has no such").await;
    assert_eq!(registry.gets("team/os/blobs"), 1);

    ready(&images, &with_checksum(sha512)).await;
    fails(&images, &with_checksum("0".repeat(32)), &format!("has the md5 {md5}, but 000")).await;
}

#[tokio::test]
async fn an_index_gives_the_disk_for_this_architecture_and_format() {
    let (site, registry) = (Site::new().await, Registry::plain(Access::Open).await);
    site.make_disk("other.raw", 2);
    site.sh("qemu-img convert -Oqcow2 disk.raw os.qcow2; gzip -1k other.raw; tar cf layer other.raw.gz; echo >note");
    let mut entries = Vec::new();
    for (file, architecture, annotations) in [
        ("layer", "amd64", json!({})),
        ("note", "x86_64", json!({ "disktype": "hyperv" })),
        ("other.raw.gz", "x86_64", json!({ "disktype": "applehv" })),
        ("other.raw.gz", "arm64", json!({ "disktype": "qemu" })),
        ("os.qcow2", "x86_64", json!({ "disktype": "qemu" })),
    ] {
        let mut entry = registry.push("os", file, &[&site.path(file)]).await;
        (entry["platform"], entry["annotations"]) =
            (json!({ "architecture": architecture, "os": "linux" }), annotations);
        entries.push(entry);
    }
    registry.push_index("os", "latest", &entries).await;
    let images = site.open().await;
    let wanted = |architecture: &str, format| Wanted {
        architecture: architecture.into(),
        ..(&Image { format, ..at(registry.url("os")) }).into()
    };
    assert_gives(&images, &wanted("x86_64", None), &site.read("disk.raw")).await;
    assert_gives(&images, &wanted("x86_64", Some(ImageFormat::Raw)), &site.read("other.raw")).await;
    assert_gives(&images, &wanted("aarch64", None), &site.read("other.raw")).await;
    fails(&images, &wanted("s390x", None), "no disk image for s390x, only: amd64, x86_64 hyperv, ").await;

    registry.push("os", "two", &[&site.path("os.qcow2"), &site.path("other.raw.gz")]).await;
    fails(&images, &at(registry.url("os:two")), "its layers are: os.qcow2, other.raw.gz").await;
    fails(&images, &at(registry.url("os:layer")), "is a tar archive").await;
}

#[tokio::test]
async fn what_does_not_have_its_digest_is_refused() {
    let (site, registry) = (Site::new().await, Registry::plain(Access::Open).await);
    let manifest = registry.push("os", "1", &[&site.path("disk.raw")]).await;
    let images = site.open().await;
    registry.spoil(&describe("", &site.read("disk.raw")), |blob| blob[2 << 20] ^= 1);
    fails(&images, &at(registry.url("os:1")), "wrong checksum: the disk image of oci://").await;
    registry.spoil(&manifest, |document| document.push(b'\n'));
    let by_digest = at(registry.url(&format!("os@{}", manifest["digest"].as_str().unwrap())));
    fails(&images, &by_digest, "has a manifest that does not match its digest").await;
    assert!(site.cached_files().is_empty());
}

#[tokio::test]
async fn a_private_image_takes_a_login_even_when_it_is_cached() {
    for access in [Access::Password, Access::Tokens] {
        let (site, registry) = (Site::new().await, Registry::plain(access).await);
        let manifest = registry.push("os", "1", &[&site.path("disk.raw")]).await;
        let tuning = Tuning { sums_fresh_for: Duration::from_secs(600), ..Tuning::default() };
        let (images, image) = (site.open_with(64 * MIB, tuning).await, at(registry.url("os:1")));
        let packed = ready(&images, &with_login(&image, &registry.login(PASSWORD))).await;

        let pin = manifest["digest"].as_str().map(str::to_owned);
        let known = Image { checksum: site.digest("sha256", "disk.raw"), ..image.clone() };
        for (wanted, words) in [
            (Wanted::from(&image), "give a login in image.ociAuthSecretName"),
            (Wanted { pin, ..(&image).into() }, "give a login"),
            ((&known).into(), "give a login"),
            (with_login(&image, &registry.login("not-s3cret")), "(401); check the name, and the login for 127.0.0.1:"),
            (with_login(&image, &json!({ "auths": { "other.test": {} } })), "has no entry for 127.0.0.1:"),
            (with_login(&image, &json!({ &registry.address: { "auth": "s3cret!" } })), "needs auth (base64"),
        ] {
            assert!(fails(&images, &wanted, words).await.is_some());
        }

        // The older format, as Notepad saves it. Being ready at once, it has asked the registry nothing.
        let (address, login) = (&registry.address, json!({ "password": PASSWORD, "username": USER, "email": "" }));
        let keyring = Keyring::parse(format!("\u{feff}{{\r\n\"https://{address}/v1/\": {login}\r\n}}\r\n").as_bytes());
        let rewritten = images.want(Wanted { keyring: keyring.unwrap(), ..(&image).into() });
        assert!(matches!(rewritten, Status::Ready { image, .. } if image == packed));

        if access == Access::Tokens {
            registry.push("public/os", "1", &[&site.path("disk.raw")]).await;
            ready(&images, &at(registry.url("public/os:1"))).await;
        }
    }
}

#[tokio::test]
async fn a_pin_outlasts_a_moving_tag_a_restart_and_the_registry() {
    let (site, registry) = (Site::new().await, Registry::plain(Access::Open).await);
    site.make_disk("new.raw", 2);
    registry.push("os", "stable", &[&site.path("disk.raw")]).await;
    let tuning = Tuning { sums_fresh_for: Duration::ZERO, ..Tuning::default() };
    let (images, image) = (site.open_with(64 * MIB, tuning.clone()).await, at(registry.url("os:stable")));
    let Status::Ready { digest, image: first } = outcome(&images, &image).await else { panic!("not ready") };
    let pinned = Wanted { pin: Some(digest), ..(&image).into() };

    registry.push("os", "stable", &[&site.path("new.raw")]).await;
    assert_gives(&images, &image, &site.read("new.raw")).await;
    assert!(matches!(images.want(&pinned), Status::Ready { image, .. } if image == first));
    drop(images);
    let images = site.open_with(64 * MIB, tuning).await;
    assert_eq!(ready(&images, &pinned).await, first);
    assert_eq!(registry.gets("os/blobs"), 2);
    drop(registry);
    assert_eq!(ready(&images, &pinned).await, first);
}
