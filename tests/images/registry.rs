//! The real `docker-registry` on loopback, filled over its own API as ORAS would. The cluster tests use it too.

#![allow(dead_code, reason = "each of the two test programs uses a part")]

use std::{
    collections::HashMap,
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    process::{Child, Command},
    sync::Arc,
    time::Duration,
};

use axum::{
    Json, Router,
    extract::RawQuery,
    http::{HeaderMap, StatusCode},
    routing::get,
};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::{Client, Method, RequestBuilder};
use ring::{rand::SystemRandom, signature};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const USER: &str = "puller";
pub const PASSWORD: &str = "s3cret";
const PASSWORD_BCRYPT: &str = "$2b$04$abcdefghijklmnopqrstuuLZYjhNQAOdpbzt4WxWlUHjv1wsyH5DG";
pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Open,
    Password,
    /// Anybody gets one for the repositories under `public/`.
    Tokens,
}

pub struct Registry {
    process: Child,
    dir: TempDir,
    authority: Arc<Authority>,
    client: Client,
    access: Access,
    base_url: String,
    /// `IP:PORT`.
    pub address: String,
}

/// Signs the registry's certificate and its tokens.
struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Registry {
    pub async fn plain(access: Access) -> Self {
        Self::start(Ipv4Addr::LOCALHOST.into(), access, false).await
    }

    /// Adds its CA to the bundle.
    pub async fn with_tls(loopback: SocketAddr, access: Access, bundle: &Path) -> Self {
        let registry = Self::start(loopback.ip(), access, true).await;
        fs::write(bundle, fs::read_to_string(bundle).unwrap() + &registry.authority.0.pem()).unwrap();
        registry
    }

    async fn start(ip: std::net::IpAddr, access: Access, tls: bool) -> Self {
        rackwright::lab::install_crypto_provider();
        let (dir, authority) = (TempDir::new().unwrap(), Arc::new(Authority::new()));
        let file = |name: &str, contents: &str| {
            fs::write(dir.path().join(name), contents).unwrap();
            dir.path().join(name)
        };
        let mut config = json!({
            "version": 0.1,
            "storage": { "filesystem": { "rootdirectory": dir.path().join("data") } },
            "http": { "addr": SocketAddr::new(ip, 0), "relativeurls": true },
        });
        if tls {
            let key = KeyPair::generate().unwrap();
            let certificate = CertificateParams::new([ip.to_string()]).unwrap().signed_by(&key, &authority.0).unwrap();
            let (certificate, key) = (file("tls.crt", &certificate.pem()), file("tls.key", &key.serialize_pem()));
            config["http"]["tls"] = json!({ "certificate": certificate, "key": key });
        }
        if access == Access::Password {
            let path = file("htpasswd", &format!("{USER}:{PASSWORD_BCRYPT}\n"));
            config["auth"] = json!({ "htpasswd": { "realm": "lab", "path": path } });
        } else if access == Access::Tokens {
            let (realm, bundle) = (serve_tokens(authority.clone()).await, file("ca.pem", &authority.0.pem()));
            let token = json!({ "realm": realm, "service": "lab", "issuer": "lab", "rootcertbundle": bundle });
            config["auth"] = json!({ "token": token });
        }
        let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/bin/docker-registry");
        let log = fs::File::options().append(true).open(file("log", "")).unwrap();
        let mut command = Command::new(program);
        command.arg("serve").arg(file("config.yaml", &config.to_string())).stdout(log.try_clone().unwrap()).stderr(log);
        let process = command.spawn().expect("docker-registry is missing: run hack/test, or hack/tools servers");
        let root = reqwest::Certificate::from_pem(authority.0.pem().as_bytes()).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
        let (address, base_url) = Default::default();
        let mut registry = Self { process, dir, authority, client, access, base_url, address };
        registry.address = registry.listening().await;
        registry.base_url = format!("{}://{}", if tls { "https" } else { "http" }, registry.address);
        registry
    }

    async fn listening(&self) -> String {
        for _ in 0..3000 {
            if let Some((address, _)) =
                self.log().split_once("listening on ").and_then(|(_, rest)| rest.split_once(['"', ',']))
            {
                return address.to_owned();
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("the registry did not start: {}", self.log());
    }

    pub fn url(&self, reference: &str) -> String {
        format!("oci://{}/{reference}", self.address)
    }

    /// A `.dockerconfigjson`.
    pub fn login(&self, password: &str) -> Value {
        json!({ "auths": { &self.address: { "auth": BASE64_STANDARD.encode(format!("{USER}:{password}")) } } })
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).unwrap()
    }

    /// GET requests under this path of the API, from the access log.
    pub fn gets(&self, path: &str) -> usize {
        self.log().matches(&format!("\"GET /v2/{path}")).count()
    }

    /// Changes what is stored under a digest, behind the registry's back.
    pub fn spoil(&self, descriptor: &Value, change: impl FnOnce(&mut Vec<u8>)) {
        let hex = &descriptor["digest"].as_str().unwrap()["sha256:".len()..];
        let path = self.dir.path().join(format!("data/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]));
        let mut bytes = fs::read(&path).unwrap();
        change(&mut bytes);
        fs::write(path, bytes).unwrap();
    }

    /// Gives the manifest's descriptor.
    pub async fn push(&self, repository: &str, tag: &str, files: &[&Path]) -> Value {
        let config = self.push_blob(repository, "application/vnd.oci.empty.v1+json", b"{}".to_vec()).await;
        let mut layers = Vec::new();
        for file in files {
            let media_type = "application/vnd.oci.image.layer.v1.tar";
            let mut layer = self.push_blob(repository, media_type, fs::read(file).unwrap()).await;
            layer["annotations"] = json!({ "org.opencontainers.image.title": file.file_name().unwrap().to_str() });
            layers.push(layer);
        }
        self.push_manifest(repository, tag, MANIFEST, json!({ "config": config, "layers": layers })).await
    }

    pub async fn push_index(&self, repository: &str, tag: &str, manifests: &[Value]) -> Value {
        self.push_manifest(repository, tag, INDEX, json!({ "manifests": manifests })).await
    }

    async fn push_manifest(&self, repository: &str, tag: &str, media_type: &str, mut document: Value) -> Value {
        (document["schemaVersion"], document["mediaType"]) = (json!(2), json!(media_type));
        let (body, path) = (document.to_string(), format!("/v2/{repository}/manifests/{tag}"));
        let descriptor = describe(media_type, body.as_bytes());
        succeed(self.request(Method::PUT, repository, &path).header("content-type", media_type).body(body)).await;
        descriptor
    }

    async fn push_blob(&self, repository: &str, media_type: &str, bytes: Vec<u8>) -> Value {
        let descriptor = describe(media_type, &bytes);
        let begun = succeed(self.request(Method::POST, repository, &format!("/v2/{repository}/blobs/uploads/"))).await;
        let path = format!("{}&digest={}", begun["location"].to_str().unwrap(), descriptor["digest"].as_str().unwrap());
        succeed(self.request(Method::PUT, repository, &path).body(bytes)).await;
        descriptor
    }

    fn request(&self, method: Method, repository: &str, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.base_url));
        match self.access {
            Access::Open => request,
            Access::Password => request.basic_auth(USER, Some(PASSWORD)),
            Access::Tokens => request.bearer_auth(self.authority.token(repository, &["pull", "push"])),
        }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, format!("Registry CA {:08x}", fastrand::u32(..)));
        Self(
            CertifiedIssuer::self_signed(params, KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap())
                .unwrap(),
        )
    }

    /// A JSON web token, which the registry checks.
    fn token(&self, repository: &str, actions: &[&str]) -> String {
        let now = jiff::Timestamp::now().as_second();
        let header = json!({ "typ": "JWT", "alg": "ES256", "x5c": [BASE64_STANDARD.encode(self.0.der())] });
        let claims = json!({
            "iss": "lab", "aud": "lab", "sub": USER, "nbf": now - 60, "exp": now + 600,
            "access": [{ "type": "repository", "name": repository, "actions": actions }],
        });
        let signed = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let (random, algorithm) = (SystemRandom::new(), &signature::ECDSA_P256_SHA256_FIXED_SIGNING);
        let key = signature::EcdsaKeyPair::from_pkcs8(algorithm, self.0.key().serialized_der(), &random).unwrap();
        format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(key.sign(&random, signed.as_bytes()).unwrap()))
    }
}

/// The registry comes with no token service. Gives the realm.
async fn serve_tokens(authority: Arc<Authority>) -> String {
    let issue = move |RawQuery(query): RawQuery, headers: HeaderMap| async move {
        let query: HashMap<_, _> = url::form_urlencoded::parse(query.unwrap().as_bytes()).into_owned().collect();
        let repository = query["scope"].split(':').nth(1).unwrap();
        let login = format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}")));
        let allowed = match headers.get("authorization") {
            Some(given) if *given != login => return Err(StatusCode::UNAUTHORIZED),
            given => query["service"] == "lab" && (given.is_some() || repository.starts_with("public/")),
        };
        Ok(Json(json!({ "token": authority.token(repository, if allowed { &["pull"] } else { &[] }) })))
    };
    format!("http://{}/token", serve(Router::new().route("/token", get(issue))).await)
}

pub async fn serve(router: Router) -> SocketAddr {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, router).into_future());
    address
}

pub fn describe(media_type: &str, bytes: &[u8]) -> Value {
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(bytes)));
    json!({ "mediaType": media_type, "digest": digest, "size": bytes.len() })
}

async fn succeed(request: RequestBuilder) -> HeaderMap {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status(), response.headers().clone());
    assert!(status.is_success(), "{status}: {}", response.text().await.unwrap());
    headers
}
