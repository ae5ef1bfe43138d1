//! The directory: its limit, eviction, restarts and damage.

use std::{fs, os::unix::fs::FileExt, time::Duration};

use futures::TryStreamExt;
use rackwright::{
    api::Image,
    boot::{
        coreos,
        images::{Images, OpenError, Status, Tuning},
    },
    protocol::extents::{HEADER_BYTES, Header},
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::support::*;

/// Holds two entries of 2 MiB, the 3.4 MiB of a download and its entry, but not three entries and those.
const ROOM_FOR_THREE: u64 = 10 * MIB + MIB / 2;

fn copies<const N: usize>(site: &Site) -> [Image; N] {
    let image = site.image("disk.raw");
    std::array::from_fn(|number| Image { url: format!("{}?{number}", image.url), ..image.clone() })
}

#[tokio::test]
async fn entries_outlast_a_restart_and_only_our_litter_is_removed() {
    let site = Site::new().await;
    let (images, image) = (site.open().await, site.image("disk.raw"));
    let packed = ready(&images, &image).await;
    assert!(matches!(Images::open(site.settings(MIB)), Err(OpenError::InUse(_))));
    drop(images);
    let litter = site.cache_dir().join(format!("rackwright-{}.scratch", "0".repeat(64)));
    fs::write(&litter, "left by a crash").unwrap();
    site.sh("cd ../cache; echo mine | tee notes.txt rackwright-1.packed a.scratch; mkdir lost+found");

    let images = site.open().await;
    extents_of(&streamed(&images, &packed.id, 0).await);
    assert_eq!(assert_gives(&images, &image, &site.read("disk.raw")).await, packed);
    assert_eq!((site.files.fetches(), site.cached_files().len(), litter.exists()), (1, 5, false));
    drop(images);

    let images = site.open_with(1, Tuning::default()).await;
    assert!(images.stream(&packed.id, 0).await.unwrap().is_none());
    assert_eq!(site.cached_files().len(), 4);
}

#[tokio::test]
async fn a_damaged_entry_is_never_served_and_is_fetched_again() {
    let damages: [fn(&std::path::Path); 5] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::File::options().write(true).open(path).unwrap().set_len(MIB).unwrap(),
        |path| fs::File::options().write(true).open(path).unwrap().write_all_at(b"rot", 100).unwrap(),
        |path| fs::File::options().write(true).open(path).unwrap().write_all_at(b"rot", 520).unwrap(),
        |path| fs::File::options().write(true).open(path).unwrap().write_all_at(b"rot", MIB).unwrap(),
    ];
    let site = Site::new().await;
    let (mut images, image, disk) = (site.open().await, site.image("disk.raw"), site.read("disk.raw"));
    let id = ready(&images, &image).await.id;
    let sound = streamed(&images, &id, 0).await;
    for (number, damage) in damages.iter().enumerate() {
        damage(&site.cached_files()[0]);
        if let Some(mut stream) = images.stream(&id, 0).await.unwrap() {
            let mut sent = Vec::new();
            while let Ok(chunk) = stream.try_next().await {
                sent.extend(chunk.expect("the stream ended well"));
            }
            assert!(sound.starts_with(&sent));
        }
        assert_gives(&images, &image, &disk).await;

        drop(images);
        damage(&site.cached_files()[0]);
        images = site.open().await;
        assert_gives(&images, &image, &disk).await;
        assert_eq!(site.files.fetches(), 3 + 2 * number);
    }
}

#[tokio::test]
async fn an_entry_that_does_not_decompress_is_a_failure_and_is_fetched_again() {
    const RECORD: usize = 512;
    let site = Site::new().await;
    let tuning = Tuning { first_retry: Duration::from_millis(100), ..Tuning::default() };
    let (images, image) = (site.open_with(64 * MIB, tuning).await, site.image("disk.raw"));
    ready(&images, &image).await;

    // With the hashes put right, as if another compressor had written it.
    let path = &site.cached_files()[0];
    let mut file = fs::read(path).unwrap();
    let (frame, rest) = file[RECORD..].split_at_mut(32);
    let body = &mut rest[..u64::from_le_bytes(*frame.first_chunk().unwrap()) as usize];
    let header = Header::from_bytes(body.first_chunk().unwrap()).unwrap();
    assert!(header.is_compressed());
    body[HEADER_BYTES..][..header.payload_length as usize].fill(0xff);
    frame[16..24].copy_from_slice(&xxh3_64(body).to_le_bytes());
    let seal = xxh3_64_with_seed(&frame[..24], RECORD as u64);
    frame[24..].copy_from_slice(&seal.to_le_bytes());
    fs::write(path, file).unwrap();

    let status = coreos::examine(&images, &(&image).into(), images.want(&image)).await;
    let Status::Failed { message, retry_at: Some(_) } = status else { panic!("{status:?}") };
    assert!(message.contains("cannot be read") && site.cached_files().is_empty(), "{message}");
    eventually(|| matches!(images.want(&image), Status::Ready { .. }).then_some(())).await;
    assert_gives(&images, &image, &site.read("disk.raw")).await;
}

#[tokio::test]
async fn the_least_recently_wanted_entry_goes_unless_it_is_being_streamed() {
    let site = Site::new().await;
    let wanted_for = Duration::from_millis(400);
    let images = site.open_with(ROOM_FOR_THREE, Tuning { wanted_for, ..Tuning::default() }).await;
    let [streaming, favourite, stale, newcomer] = copies(&site);
    let id = ready(&images, &streaming).await.id;
    let stream = images.stream(&id, 0).await.unwrap().unwrap();
    for image in [&favourite, &stale, &favourite] {
        ready(&images, image).await;
    }
    tokio::time::sleep(wanted_for).await;
    ready(&images, &newcomer).await;

    assert_eq!(site.cached_files().len(), 3);
    let is_ready = |image| matches!(images.want(image), Status::Ready { .. });
    assert_eq!([&streaming, &favourite, &stale].map(is_ready), [true, true, false]);
    extents_of(&stream.try_collect::<Vec<_>>().await.unwrap().concat());
}

#[tokio::test]
async fn entries_in_use_are_spared_and_the_newcomer_is_told() {
    let site = Site::new().await;
    let images = site.open_with(ROOM_FOR_THREE, Tuning::default()).await;
    let [wanted @ .., newcomer] = copies::<4>(&site);
    for image in &wanted {
        ready(&images, image).await;
    }
    assert!(fails(&images, &newcomer, "raise --image-cache-size").await.is_some());
    assert!(wanted.iter().all(|image| matches!(images.want(image), Status::Ready { .. })));
    assert_eq!(site.cached_files().len(), 3);
}

#[tokio::test]
async fn temporary_files_count_but_their_zeros_do_not() {
    let site = Site::new().await;
    let images = site.open_with(8 * MIB, Tuning::default()).await;
    site.sh("(cat disk.raw; yes | head -c 32M) >full; zstd -q full; qemu-img convert -c -O qcow2 full small.qcow2");
    site.sh("qemu-img convert -O qcow2 full large.qcow2");
    for name in ["full", "full.zst", "small.qcow2"] {
        fails(&images, &site.image(name), "the image cache is full: its 8 MiB cannot hold").await;
        assert!(site.cached_files().is_empty());
    }
    fails(&images, &site.image("large.qcow2"), "the image cache is full: the download alone is 35").await;
    assert_eq!(ready(&images, &site.image("disk.raw")).await.disk_bytes, 16 * MIB);
}
