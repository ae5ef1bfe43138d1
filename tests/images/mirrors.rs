//! Mirrors of file servers and of registries, and where requests may not go.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use rackwright::{
    api::Image,
    boot::images::{Mirrors, Status},
};
use serde_json::json;

use crate::{
    oci::{at, with_login},
    registry::*,
    support::*,
};

const NEVER: &str = "NeverContactSource";
const ALLOW: &str = "AllowContactingSource";

/// `kind` is Digest or Tag.
fn set(kind: &str, source: &str, mirrors: &[&str], policy: &str) -> String {
    let rule = json!({ "source": source, "mirrors": mirrors, "mirrorSourcePolicy": policy });
    format!("---\nkind: Image{kind}MirrorSet\nspec:\n  image{kind}Mirrors: [{rule}]\n")
}

fn rules(text: &str) -> Option<Mirrors> {
    Some(Mirrors::of_file(text.as_bytes()).unwrap())
}

/// A server that notes each request's target, and whether it had a login.
struct Witness {
    address: String,
    seen: Arc<Mutex<Vec<(String, bool)>>>,
}

impl Witness {
    async fn start(answer: impl Fn(&Request) -> Response + Clone + Send + Sync + 'static) -> Self {
        let seen = Arc::<Mutex<Vec<_>>>::default();
        let log = seen.clone();
        let handle = move |request: Request| async move {
            log.lock().unwrap().push((request.uri().to_string(), request.headers().contains_key("authorization")));
            answer(&request)
        };
        Self { address: serve(Router::new().fallback(handle)).await.to_string(), seen }
    }

    async fn redirecting(to: String) -> Self {
        Self::start(move |request| Redirect::temporary(&format!("{to}{}", request.uri().path())).into_response()).await
    }

    fn seen(&self) -> Vec<(String, bool)> {
        self.seen.lock().unwrap().clone()
    }
}

#[tokio::test]
async fn a_file_and_its_sums_come_from_the_first_mirror_that_has_them() {
    let site = Site::new().await;
    site.sh("mkdir stale good last; sha256sum disk.raw >good/SUMS; cp disk.raw good; cp disk.raw last");
    site.make_disk("stale/disk.raw", 2);
    let source = Witness::redirecting(site.files.url("last")).await;
    let empty = Witness::start(|_| StatusCode::NOT_FOUND.into_response()).await;
    let [stale, good, last] = ["stale", "good", "last"].map(|folder| site.files.url(folder).replace("http://", ""));
    let url = |name: &str| format!("http://me:s3cret@{}/{name}?s3cret", source.address);
    let (images, image) = (site.open().await, Image { checksum: url("SUMS"), ..at(url("disk.raw")) });

    images.set_mirrors(None);
    let waits = |status| matches!(status, Status::Working { step: "Waiting for the cluster's mirror sets", .. });
    eventually(|| waits(images.want(&image)).then_some(())).await;
    images.set_mirrors(rules(&set("Tag", &source.address, &[&empty.address, &stale], NEVER)));
    let missing = |place: &str| format!("cannot download http://{place}/SUMS: the server answered 404 Not Found; and ");
    let words = format!("{}{}{NEVER} rules out {}/SUMS", missing(&empty.address), missing(&stale), source.address);
    fails(&images, &image, &words).await;

    images.set_mirrors(rules(&set("Digest", &source.address, &[&empty.address, &stale, &good, &last], ALLOW)));
    assert_gives(&images, &image, &site.read("disk.raw")).await;
    assert_eq!(["stale", "good", "last"].map(|folder| site.files.fetches_of(&format!("{folder}/disk.raw"))), [1, 1, 0]);
    assert!(empty.seen().iter().all(|(target, login)| !target.contains("s3cret") && !login));
    assert_eq!(source.seen(), []);

    images.set_mirrors(rules(&set("Digest", &source.address, &[&empty.address], ALLOW)));
    ready(&images, &Image { checksum: site.digest("md5", "disk.raw"), ..image }).await;
    assert_eq!(source.seen(), [("/disk.raw?s3cret".to_owned(), true)]);
}

#[tokio::test]
async fn tags_and_digests_have_mirrors_of_their_own_and_each_mirror_its_own_login() {
    let site = Site::new().await;
    let (for_tags, for_digests) = (Registry::plain(Access::Open).await, Registry::plain(Access::Password).await);
    for_tags.push("tags/os", "1", &[&site.path("disk.raw")]).await;
    let manifest = for_digests.push("digests/os", "1", &[&site.path("disk.raw")]).await;
    let source = Witness::start(|_| StatusCode::NOT_FOUND.into_response()).await;
    let team = format!("{}/team", source.address);
    let by_tag = at(format!("oci://{team}/os:1"));
    let by_digest = at(format!("oci://{team}/os@{}", manifest["digest"].as_str().unwrap()));
    let images = site.open().await;

    let mirrors = [format!("{}/absent", for_tags.address), format!("{}/digests", for_digests.address)];
    let digests = set("Digest", &team, &[&mirrors[0], &mirrors[1]], NEVER);
    images.set_mirrors(rules(&digests));
    let login_of_source = json!({ &source.address: { "username": USER, "password": PASSWORD } });
    fails(&images, &with_login(&by_digest, &login_of_source), &format!("no entry for {}", for_digests.address)).await;
    ready(&images, &with_login(&by_digest, &for_digests.login(PASSWORD))).await;
    fails(&images, &by_tag, "no mirror applies").await;

    let tags = set("Tag", &team, &[&format!("http://{}/tags", for_tags.address)], ALLOW);
    images.set_mirrors(rules(&format!("{digests}{tags}")));
    let Status::Ready { digest, .. } = outcome(&images, &by_tag).await else { panic!("not ready") };
    assert_eq!(digest, manifest["digest"]);
    fails(&images, &by_digest, "give a login").await;
    assert_eq!(source.seen(), []);
}

#[tokio::test]
async fn a_mirror_whose_tag_is_behind_the_checksum_is_passed_over() {
    let (site, registry) = (Site::new().await, Registry::plain(Access::Open).await);
    site.make_disk("old.raw", 2);
    registry.push("stale/os", "1", &[&site.path("old.raw")]).await;
    registry.push("source/os", "1", &[&site.path("disk.raw")]).await;
    let (images, [source, stale]) =
        (site.open().await, ["source", "stale"].map(|at| format!("{}/{at}", registry.address)));
    images.set_mirrors(rules(&set("Tag", &source, &[&stale], ALLOW)));
    let image = Image { checksum: site.digest("sha256", "disk.raw"), ..at(registry.url("source/os:1")) };
    assert_gives(&images, &image, &site.read("disk.raw")).await;
}

#[tokio::test]
async fn a_failure_under_rules_that_have_changed_since_is_not_waited_out() {
    let site = Site::new().await;
    let hanging = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let source = hanging.local_addr().unwrap().to_string();
    let (images, image) =
        (site.open().await, Image { url: format!("http://{source}/disk.raw"), ..site.image("disk.raw") });
    images.want(&image);
    let request = hanging.accept().await.unwrap();
    images.set_mirrors(rules(&set("Tag", &source, &[&site.files.base_url()], NEVER)));
    drop(request);
    ready(&images, &image).await;
}

#[tokio::test]
async fn neither_a_redirect_nor_a_token_service_leads_to_a_barred_source() {
    let site = Site::new().await;
    let source = Witness::redirecting(site.files.base_url()).await;
    let redirecting = Witness::redirecting(format!("http://{}/team", source.address)).await;
    let challenge = format!("Bearer realm=\"http://{}/token\"", source.address);
    let asking =
        Witness::start(move |_| (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge.clone())]).into_response())
            .await;
    let (images, team) = (site.open().await, format!("{}/team", source.address));
    let words = format!("it refers to http://{}, which {NEVER} rules out", source.address);
    let file = Image { url: format!("http://{team}/disk.raw"), ..site.image("disk.raw") };
    for (mirror, image) in [(&redirecting, file), (&asking, at(format!("oci://{team}/os:1")))] {
        images.set_mirrors(rules(&set("Tag", &team, &[&mirror.address], NEVER)));
        fails(&images, &image, &words).await;
    }
    assert_eq!(source.seen(), []);
}

#[tokio::test]
async fn a_login_does_not_follow_a_redirect_to_another_server() {
    let (site, registry) = (Site::new().await, Registry::plain(Access::Open).await);
    registry.push("os", "1", &[&site.path("disk.raw")]).await;
    let storage = Witness::redirecting(format!("http://{}", registry.address)).await;
    let target = storage.address.clone();
    let front = Witness::start(move |request| match request.headers().contains_key("authorization") {
        true => Redirect::temporary(&format!("http://{target}{}", request.uri())).into_response(),
        false => (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"front\"")]).into_response(),
    });
    let front = front.await.address;
    let login = json!({ &front: { "username": USER, "password": PASSWORD } });
    ready(&site.open().await, &with_login(&at(format!("oci://{front}/os:1")), &login)).await;
    assert_eq!(storage.seen().iter().map(|(_, login)| *login).collect::<Vec<_>>(), [false, false]);
}

#[test]
fn a_file_of_rules_is_read_as_tools_and_people_write_it_and_no_mistake_passes() {
    let plain = set("Digest", "a.test/x", &["b.test"], ALLOW);
    let rule = "- mirrors:\n    - B.test/\n    source: a.test/x # ours";
    for same in [
        format!(
            "\u{feff}# Mirrors\nkind: ImageDigestMirrorSet\nspec:\n  imageDigestMirrors:\n  {rule}\nstatus: {{}}\n---\n"
        ),
        format!("kind: ImageContentSourcePolicy\nspec:\n  repositoryDigestMirrors:\n  {rule}\n"),
        format!("kind: List\nitems:\n- {}", plain.trim_start_matches("---\n").replace('\n', "\n  ")),
    ] {
        assert_eq!(rules(&same.replace('\n', "\r\n")), rules(&plain));
    }
    for (wrong, words) in [
        ("# nothing\n".to_owned(), "is empty"),
        (plain.replace("}]", "}"), "is not valid YAML"),
        (format!("{plain}---\nkind: Pod"), "document 2: its kind must be"),
        (plain.replace("Policy", "Polcy"), "the field mirrorSourcePolcy is none of"),
        (plain.replace("imageDigest", "imageTag"), "the field imageTagMirrors is none of imageDigestMirrors"),
        (plain.replace(ALLOW, "never"), "must be NeverContactSource or"),
        (plain.replace("a.test/x", "*.a.test/x"), "the source \"*.a.test/x\" must be"),
        (plain.replace("b.test", "me:s3cret@b.test"), "the mirror \"***@b.test\" must be"),
    ] {
        let error = Mirrors::of_file(wrong.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
