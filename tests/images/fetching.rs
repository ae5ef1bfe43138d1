//! Checksums, sums files, and origins that misbehave.

use std::time::Duration;

use axum::{Router, http::header, response::Redirect, routing::get};
use jiff::Timestamp;
use rackwright::{
    api::{ChecksumType, Image},
    boot::images::{Images, Status, Tuning},
};

use crate::support::*;

fn seconds_until(time: Option<Timestamp>) -> i64 {
    time.unwrap().duration_since(Timestamp::now()).as_secs()
}

async fn part_way(images: &Images, image: &Image) {
    eventually(|| match images.want(image) {
        Status::Working { step: "Downloading the image", percent: Some(10..), .. } => Some(()),
        Status::Working { .. } => None,
        other => panic!("{other:?}"),
    })
    .await;
}

#[tokio::test]
async fn twenty_hosts_share_one_reading_and_one_download() {
    let site = Site::new().await;
    let images =
        site.open_with(64 * MIB, Tuning { sums_fresh_for: Duration::from_secs(600), ..Tuning::default() }).await;
    site.sh("sha256sum ./disk.raw | sed 's/^[0-9a-f]*/\\U&/; s/$/\\r/' >SUMS");
    let url = site.files.url("disk.raw?signature=x");
    let image = Image { url, checksum: site.files.url("SUMS"), ..Image::default() };
    let statuses = futures::future::join_all((0..20).map(|_| outcome(&images, &image))).await;

    let digest = site.digest("sha256", "disk.raw");
    let by_digest = images.want(&Image { checksum: digest.clone(), ..image });
    assert!(matches!(&by_digest, Status::Ready { digest: resolved, .. } if *resolved == digest));
    assert!(statuses.iter().all(|status| *status == by_digest));
    assert_eq!((site.files.fetches_of("SUMS"), site.files.fetches_of("disk.raw")), (1, 1));
}

#[tokio::test]
async fn every_algorithm_is_checked() {
    let site = Site::new().await;
    let images = site.open().await;
    for (algorithm, named) in
        [("md5", None), ("sha256", Some(ChecksumType::Auto)), ("sha512", Some(ChecksumType::Sha512))]
    {
        let digest = site.digest(algorithm, "disk.raw");
        let image = Image { checksum: digest.to_uppercase(), checksum_type: named, ..site.image("disk.raw") };
        ready(&images, &image).await;
        let wrong = Image { checksum: "0".repeat(digest.len()), ..image };
        let retry_at = fails(&images, &wrong, &format!("has the {algorithm} {digest}, but 000")).await;
        assert!((60..=120).contains(&seconds_until(retry_at)));
    }
    assert_eq!((site.files.fetches_of("disk.raw"), site.cached_files().len()), (6, 3));
}

#[tokio::test]
async fn a_spec_that_makes_no_sense_fails_with_no_request() {
    let site = Site::new().await;
    let (images, good) = (site.open().await, site.image("disk.raw"));
    let with_url = |url: &str| Image { url: url.into(), ..good.clone() };
    let with_checksum = |checksum: &str| Image { checksum: checksum.into(), ..good.clone() };
    for (image, words) in [
        (with_url("oci://me:s3cret@127.0.0.1/os:1"), "image.url must not hold a login"),
        (with_url(&format!("file://{}", site.path("disk.raw").display())), "file: URLs are not supported"),
        (with_url("disk.raw?s3cret"), "image.url is not a valid URL"),
        (with_checksum(" "), "image.checksum is missing"),
        (with_checksum(&"a".repeat(40)), "hex digits"),
        (with_checksum(&"g".repeat(64)), "hex digits"),
        (with_checksum("ftp://127.0.0.1/SUMS"), "image.checksum must start with http"),
        (Image { checksum_type: Some(ChecksumType::Md5), ..good.clone() }, "is md5, but image.checksum has the length"),
    ] {
        assert_eq!(fails(&images, &image, words).await, None);
    }
    assert_eq!(site.files.fetches(), 0);
}

#[tokio::test]
async fn a_mistyped_url_fails_though_its_digest_is_cached() {
    let site = Site::new().await;
    let (images, good) = (site.open().await, site.image("disk.raw"));
    ready(&images, &good).await;
    let url = site.files.url("dsik.raw?s3cret").replace("://", "://me:s3cret@");
    let words = format!("cannot download {}: the server answered 404 Not Found", site.files.url("dsik.raw"));
    assert!(seconds_until(fails(&images, &Image { url, ..good.clone() }, &words).await) <= 10);

    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://me:s3cret@{}/disk.raw?s3cret", closed.local_addr().unwrap());
    fails(&images, &Image { url, ..good.clone() }, "Connection refused").await;
    fails(&images, &Image { checksum: site.files.url("SUMS?s3cret"), ..good.clone() }, "SUMS: the server answered")
        .await;
    fails(&images, &Image { checksum: good.url.clone(), ..good }, "is larger than 4 MiB").await;
    assert_eq!(site.cached_files().len(), 1);
}

#[tokio::test]
async fn a_failure_stands_until_its_time_and_is_then_tried_again() {
    let site = Site::new().await;
    let images = site.open_with(64 * MIB, Tuning { first_retry: Duration::from_secs(2), ..Tuning::default() }).await;
    let image = Image { url: site.files.url("late.raw"), ..site.image("disk.raw") };
    let retry_at = fails(&images, &image, "404").await.unwrap();
    site.sh("cp disk.raw late.raw");
    eventually(|| matches!(images.want(&image), Status::Working { .. }).then_some(())).await;
    assert!(Timestamp::now() + Duration::from_millis(50) >= retry_at);
    ready(&images, &image).await;
}

#[tokio::test]
async fn a_host_that_asks_rarely_gets_an_answer_and_notices_a_new_image() {
    let site = Site::new().await;
    let tuning = Tuning { sums_fresh_for: Duration::ZERO, first_retry: Duration::ZERO, ..Tuning::default() };
    let images = site.open_with(64 * MIB, tuning).await;
    let image = Image { checksum: site.files.url("SUMS"), ..site.image("disk.raw") };
    let poll = || eventually(|| Some(images.want(&image)).filter(|status| !matches!(status, Status::Working { .. })));
    assert!(matches!(poll().await, Status::Failed { message, .. } if message.contains("404")));
    for seed in [2, 3] {
        site.make_disk("disk.raw", seed);
        site.sh("sha256sum disk.raw >SUMS");
        assert!(matches!(poll().await, Status::Ready { digest, .. } if digest == site.digest("sha256", "disk.raw")));
    }
    site.sh("echo | sha256sum >SUMS");
    assert!(matches!(poll().await, Status::Failed { message, .. } if message.contains("wrong checksum")));
}

#[tokio::test]
async fn a_bad_image_is_fetched_once_and_can_be_replaced_behind_its_sums_file() {
    let site = Site::new().await;
    let tuning = Tuning { sums_fresh_for: Duration::ZERO, first_retry: Duration::ZERO, ..Tuning::default() };
    let images = site.open_with(64 * MIB, tuning).await;
    site.sh("echo '<html>' >os; sha256sum os >SUMS");
    let image = Image { checksum: site.files.url("SUMS"), ..site.image("os") };
    for _ in 0..3 {
        let failed = || match images.want(&image) {
            Status::Failed { retry_at, .. } => Some(retry_at),
            _ => None,
        };
        assert!(eventually(failed).await.is_some());
    }
    assert_eq!(site.files.fetches_of("os"), 1);
    site.sh("cp disk.raw os; sha256sum os >new; mv new SUMS");
    eventually(|| matches!(images.want(&image), Status::Ready { .. }).then_some(())).await;
}

#[tokio::test]
async fn a_cut_download_is_resumed_or_begun_again() {
    for ranges in [true, false] {
        let site = Site::new().await;
        site.files.set_ranges(ranges);
        site.files.cut_once_after("disk.raw", 2 * MIB + 1);
        assert_gives(&site.open().await, &site.image("disk.raw"), &site.read("disk.raw")).await;
        let sent = site.files.bytes_sent("disk.raw");
        assert_eq!(site.files.fetches_of("disk.raw"), 2);
        assert!(if ranges { sent < 17 * MIB } else { sent == 18 * MIB + 1 }, "{sent}");
    }
}

#[tokio::test]
async fn a_download_goes_on_after_a_restart_even_if_its_first_part_is_spoilt() {
    for spoilt in [false, true] {
        let site = Site::new().await;
        let (images, image) = (site.open().await, site.image("disk.raw"));
        site.files.throttle("disk.raw", 2 * MIB);
        part_way(&images, &image).await;
        drop(images);
        let images = site.open().await;
        site.files.throttle("disk.raw", 0);
        if spoilt {
            site.sh("printf Z | dd of=$(ls ../cache/*.download) bs=1 seek=9 conv=notrunc");
        }
        let before = site.files.bytes_sent("disk.raw");
        assert_gives(&images, &image, &site.read("disk.raw")).await;
        assert_eq!(site.files.bytes_sent("disk.raw") - before > 15 * MIB, spoilt);
        assert_eq!(site.cached_files().len(), 1);
    }
}

#[tokio::test]
async fn work_that_nobody_wants_stops() {
    let site = Site::new().await;
    let images = site.open_with(64 * MIB, Tuning { wanted_for: Duration::from_millis(200), ..Tuning::default() }).await;
    let image = site.image("disk.raw");
    site.files.throttle("disk.raw", MIB);
    part_way(&images, &image).await;
    let mut sent = 0;
    while sent != site.files.bytes_sent("disk.raw") {
        sent = site.files.bytes_sent("disk.raw");
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    assert!(sent < 16 * MIB);
    site.files.throttle("disk.raw", 0);
    assert_gives(&images, &image, &site.read("disk.raw")).await;
}

#[tokio::test]
async fn redirects_are_followed_encodings_are_not_undone_and_stalls_end() {
    let site = Site::new().await;
    site.sh("gzip -1k disk.raw");
    let (target, zipped) = (site.files.url("disk.raw"), site.read("disk.raw.gz"));
    let endless = || futures::stream::pending::<std::io::Result<Vec<u8>>>();
    let router = Router::new()
        .route("/moved", get(move || async move { Redirect::temporary(&target) }))
        .route("/loop", get(|| async { Redirect::temporary("/loop?s3cret") }))
        .route("/encoded", get(move || async move { ([(header::CONTENT_ENCODING, "gzip")], zipped) }))
        .route("/stalled", get(move || async move { axum::body::Body::from_stream(endless()) }));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, router).into_future());
    let at = |path, name| Image { url: format!("http://{address}/{path}"), ..site.image(name) };

    let images = site.open_with(64 * MIB, Tuning { stall: Duration::from_secs(1), ..Tuning::default() }).await;
    ready(&images, &at("moved", "disk.raw")).await;
    ready(&images, &at("encoded", "disk.raw.gz")).await;
    fails(&images, &at("loop", "disk.raw"), "too many redirects").await;
    fails(&images, &at("stalled", "disk.raw"), "the server sent nothing for 1 s").await;
}
