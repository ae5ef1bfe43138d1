//! What is accepted as an image, and what is not.

use rackwright::{
    api::{Image, ImageFormat},
    boot::images::Tuning,
};

use crate::support::*;

fn without_qemu() -> Tuning {
    Tuning { qemu_img: "/nonexistent/qemu-img".into(), ..Tuning::default() }
}

/// Each script makes the file `image` from `disk.raw`.
async fn all_give_the_disk(tuning: Tuning, scripts: &[&str]) {
    let site = Site::new().await;
    let (images, disk) = (site.open_with(1024 * MIB, tuning).await, site.read("disk.raw"));
    for (number, script) in scripts.iter().enumerate() {
        site.sh(&format!("{script}; mv image {number}"));
        let packed = assert_gives(&images, &site.image(&number.to_string()), &disk).await;
        assert_eq!(packed.sector_bytes, Some(512));
        assert_eq!(site.cached_files().len(), number + 1, "{script}");
    }
}

async fn all_are_refused(tuning: Tuning, cases: &[(&str, &str)]) {
    let site = Site::new().await;
    let images = site.open_with(1024 * MIB, tuning).await;
    for (number, (script, words)) in cases.iter().enumerate() {
        site.sh(&format!("{script}; mv image {number}"));
        assert_eq!(fails(&images, &site.image(&number.to_string()), words).await, None, "{script}");
        assert!(site.cached_files().is_empty(), "{script}");
    }
}

#[tokio::test]
async fn raw_images_need_no_qemu_however_they_are_compressed() {
    let in_two = |tool| format!("(head -c 2000000 disk.raw | {tool}; tail -c +2000001 disk.raw | {tool}) >image");
    let scripts = [
        "cp disk.raw image",
        &in_two("gzip -1"),
        &in_two("xz -0"),
        &in_two("zstd"),
        "xz --lzma2=preset=0,dict=64MiB <disk.raw >image",
        "pzstd -q disk.raw -o image",
    ];
    all_give_the_disk(without_qemu(), &scripts).await;
}

#[tokio::test]
async fn every_container_gives_the_same_disk() {
    let scripts = [
        "qemu-img convert -O qcow2 disk.raw image",
        "qemu-img convert -O qcow2 -o compat=0.10,cluster_size=512 disk.raw image",
        "qemu-img convert -O qcow2 -o preallocation=metadata,cluster_size=2M disk.raw image",
        "qemu-img convert -O qcow2 -o extended_l2=on disk.raw image",
        "qemu-img convert -O qcow2 -c disk.raw image",
        "qemu-img convert -O qcow2 -c -o compression_type=zstd disk.raw image",
        "qemu-img convert -O qcow2 disk.raw image; qemu-io -c 'write 9M 128k' image
         qemu-img snapshot -c old image; qemu-io -c 'write -z 9M 128k' image",
        "qemu-img convert -O vmdk disk.raw image",
        "qemu-img convert -O vmdk -o subformat=streamOptimized disk.raw image",
        "qemu-img convert -O vdi disk.raw image",
        "qemu-img convert -O vdi -o static=on disk.raw image",
        "qemu-img convert -O qcow2 disk.raw inner; xz -0 <inner >image",
        "qemu-img convert -O vmdk disk.raw inner; gzip -1 <inner >image",
        "qemu-img convert -O vdi disk.raw inner; zstd <inner >image",
    ];
    all_give_the_disk(Tuning::default(), &scripts).await;
}

/// With no qemu-img to run, a refusal cannot have come after it opened something.
#[tokio::test]
async fn images_that_name_other_files_never_reach_qemu() {
    let cases = [
        ("qemu-img create -f qcow2 -b $PWD/disk.raw -F raw image", "has a backing file"),
        ("qemu-img create -f qcow2 -b $PWD/disk.raw -F raw inner; gzip <inner >image", "has a backing file"),
        ("qemu-img create -f qcow2 -o data_file=$PWD/data image 16M", "has an external data file"),
        ("qemu-img create -f vmdk base 16M; qemu-img create -f vmdk -b base -F vmdk image", "has a backing file"),
        ("qemu-img convert -O vmdk -o subformat=monolithicFlat disk.raw image", "data is in other files"),
        ("qemu-img convert -O vmdk -o subformat=twoGbMaxExtentSparse disk.raw p; mv p-s001 image", "in other files"),
        (
            "qemu-img create -f vmdk image 16M; dd if=/dev/zero of=image bs=1 seek=12 count=8 conv=notrunc",
            "data is in other files",
        ),
        ("qemu-img create -f vdi image 16M; printf '\\4' | dd of=image bs=1 seek=76 conv=notrunc", "backing file"),
        (
            "qemu-img create -f qcow2 --object secret,id=k,data=x -o encrypt.format=aes,encrypt.key-secret=k image 1M",
            "is encrypted",
        ),
    ];
    all_are_refused(without_qemu(), &cases).await;
}

#[tokio::test]
async fn other_formats_and_broken_files_are_named() {
    let cases = [
        ("qemu-img convert -O vhdx disk.raw image", "in the VHDX format"),
        ("qemu-img convert -O vpc disk.raw image", "in the VHD format"),
        ("tar c disk.raw | zstd >image", "a tar archive"),
        ("zstd <disk.raw | gzip -1 >image", "compressed twice"),
        ("gzip -1 <disk.raw >image; truncate -s -4 image", "cut short or damaged"),
        ("xz -0 <disk.raw >image; truncate -s -4 image", "cut short or damaged"),
        ("zstd <disk.raw >image; truncate -s -4 image", "cut short or damaged"),
        ("cat disk.raw | zstd --long=28 >image", "more than 64 MiB of memory"),
        ("echo | xz --lzma2=preset=0,dict=96MiB >image", "more than 64 MiB of memory"),
        ("qemu-img convert -O qcow2 disk.raw image; truncate -s 20 image", "cut short or damaged"),
        ("qemu-img convert -O qcow2 disk.raw image; truncate -s 2M image", "cut short or damaged"),
        ("qemu-img convert -O qcow2 -c disk.raw image; truncate -s 2M image", "cut short or damaged"),
        ("qemu-img convert -O vmdk disk.raw image; truncate -s 2M image", "cut short or damaged"),
        ("qemu-img convert -O vdi disk.raw image; truncate -s 3M image", "cut short or damaged"),
    ];
    all_are_refused(Tuning::default(), &cases).await;
}

#[tokio::test]
async fn a_disk_that_cannot_take_a_config_drive_is_refused() {
    let partitioned = |script| format!("truncate -s 16M image; printf '{script}' | sfdisk image");
    let flipped = |offset| format!("cp disk.raw image; printf Z | dd of=image bs=1 seek={offset} conv=notrunc");
    let cases = [
        (": >image", "no GPT or MBR"),
        ("echo '<html>Please log in</html>' >image", "looks like a web page"),
        ("truncate -s 16M image; mkfs.ext4 -q image", "a bare file system"),
        ("truncate -s 16M image; mkfs.vfat --mbr=y image", "a bare file system"),
        ("xorriso -as mkisofs -o image disk.raw", "a CD image"),
        ("qemu-img create -f qcow2 image 1G", "no GPT or MBR"),
        (&flipped(512 + 60), "header is corrupt"),
        (&flipped(1024 + 60), "entries are corrupt"),
        ("head -c 8M disk.raw >image", "partition 1 ends after the image"),
        (&(partitioned(",2M\\n,8M") + "; truncate -s 8M image"), "partition 2 ends after the image"),
        ("truncate -s 16M image; sgdisk -j 4096 -n 1:8192 image", "an unusual GPT"),
        (&partitioned(",2M\\n,2M\\n,2M\\n,2M"), "four primary partitions"),
        (&partitioned("label: gpt\\ntable-length: 4\\n,2M\\n,2M\\n,2M\\n,2M"), "entries of its GPT are in use"),
    ];
    all_are_refused(Tuning::default(), &cases).await;
}

#[tokio::test]
async fn the_table_tells_the_sector_size() {
    let site = Site::new().await;
    let images = site.open().await;
    site.sh("truncate -s 8M mbr 4k; printf ',2M\\n,2M\\n,2M' | sfdisk mbr; printf tail >>mbr");
    site.sh("printf 'g\\nn\\n\\n\\n\\nw\\n' | fdisk -b 4096 4k");
    for (name, sector_bytes) in [("mbr", None), ("4k", Some(4096))] {
        assert_eq!(assert_gives(&images, &site.image(name), &site.read(name)).await.sector_bytes, sector_bytes);
    }
}

#[tokio::test]
async fn a_named_format_must_be_the_one_found() {
    let site = Site::new().await;
    let images = site.open().await;
    site.sh("qemu-img convert -O qcow2 disk.raw disk.qcow2; zstd -q disk.raw");
    let named = |name, format| Image { format: Some(format), ..site.image(name) };
    let words = "image.format is raw, but the image is qcow2";
    assert_eq!(fails(&images, &named("disk.qcow2", ImageFormat::Raw), words).await, None);
    ready(&images, &named("disk.qcow2", ImageFormat::Qcow2)).await;
    assert_eq!(site.files.fetches_of("disk.qcow2"), 1);
    fails(&images, &named("disk.raw.zst", ImageFormat::Vmdk), "the image is raw").await;
    ready(&images, &named("disk.raw.zst", ImageFormat::Raw)).await;
}

#[tokio::test]
async fn what_goes_wrong_with_qemu_is_said() {
    let site = Site::new().await;
    site.sh("qemu-img create -f qcow2 huge 100T; qemu-img convert -O qcow2 disk.raw good; cp good odd");
    site.patch("odd", 23, &[60]);
    let images = site.open_with(1024 * MIB, without_qemu()).await;
    assert!(fails(&images, &site.image("good"), "needs qemu-img").await.is_some());
    drop(images);
    let images = site.open().await;
    fails(&images, &site.image("odd"), "qemu-img cannot read the image: Could not open 'image'").await;
    fails(&images, &site.image("huge"), "larger than 2 TiB").await;
}

#[tokio::test]
async fn a_stream_begins_with_the_first_extent_that_ends_after_the_offset() {
    let site = Site::new().await;
    let images = site.open().await;
    let id = ready(&images, &site.image("disk.raw")).await.id;
    let whole = streamed(&images, &id, 0).await;
    assert!(whole.len() < 2200 << 10, "text is compressed, and noise does not grow");
    let all = extents_of(&whole);
    let end = |header: &rackwright::protocol::extents::Header| header.offset + u64::from(header.length);
    for from in all.iter().flat_map(|(header, _)| [end(header) - 1, end(header)]).chain([u64::MAX]) {
        let expected = all.iter().filter(|(header, _)| header.is_end() || end(header) > from);
        assert!(extents_of(&streamed(&images, &id, from).await).iter().eq(expected), "from {from}");
    }
    for unknown in ["", "../origin/disk.raw", &"0".repeat(64)] {
        assert!(images.stream(unknown, 0).await.unwrap().is_none());
    }
}
