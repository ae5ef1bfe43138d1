//! A kubelet's pending certificate request. The API server has checked its signature.

use std::net::IpAddr;

use jiff::Timestamp;
use k8s_openapi::api::certificates::v1::{CertificateSigningRequest, CertificateSigningRequestCondition};
use x509_parser::{
    cri_attributes::ParsedCriAttribute,
    oid_registry::{OID_PKCS9_EXTENSION_REQUEST, OID_X509_EXT_SUBJECT_ALT_NAME},
    pem::parse_x509_pem,
    prelude::{AttributeTypeAndValue, FromDer, GeneralName, ParsedExtension, X509CertificationRequest},
};

#[derive(Clone, Debug)]
pub struct Request {
    pub name: String,
    pub uid: String,
    pub version: String,
    pub created: Timestamp,
    pub purpose: Purpose,
    pub user: String,
    pub groups: Vec<String>,
    pub usages: Vec<String>,
    /// `None` unless all of it that matters was understood.
    pub certificate: Option<Certificate>,
    pub conditions: Vec<CertificateSigningRequestCondition>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Client,
    Serving,
}

#[derive(Clone, Debug, Default)]
pub struct Certificate {
    pub common_names: Vec<String>,
    pub organizations: Vec<String>,
    pub dns_names: Vec<String>,
    pub ips: Vec<IpAddr>,
    /// Such as email addresses and URIs.
    pub has_other_names: bool,
}

impl Request {
    pub fn if_pending(CertificateSigningRequest { metadata, spec, status }: CertificateSigningRequest) -> Option<Self> {
        let purpose = match spec.signer_name.as_str() {
            "kubernetes.io/kube-apiserver-client-kubelet" => Purpose::Client,
            "kubernetes.io/kubelet-serving" => Purpose::Serving,
            _ => return None,
        };
        let conditions = status.and_then(|status| status.conditions).unwrap_or_default();
        if conditions.iter().any(|condition| matches!(condition.type_.as_str(), "Approved" | "Denied" | "Failed")) {
            return None;
        }
        Some(Self {
            name: metadata.name?,
            uid: metadata.uid?,
            version: metadata.resource_version?,
            created: metadata.creation_timestamp?.0,
            purpose,
            user: spec.username.unwrap_or_default(),
            groups: spec.groups.unwrap_or_default(),
            usages: spec.usages.unwrap_or_default(),
            certificate: Certificate::parse(&spec.request.0),
            conditions,
        })
    }
}

impl Certificate {
    fn parse(pem: &[u8]) -> Option<Self> {
        // With more than one block, the signer might read another than we do.
        let marker = b"-----BEGIN";
        if pem.windows(marker.len()).filter(|window| window == marker).count() != 1 {
            return None;
        }
        let (_, pem) = parse_x509_pem(pem).ok()?;
        let (_, request) = X509CertificationRequest::from_der(&pem.contents).ok()?;
        let request = request.certification_request_info;
        let text = |part: &AttributeTypeAndValue| part.as_str().ok().map(str::to_owned);
        let mut certificate = Self {
            common_names: request.subject.iter_common_name().map(text).collect::<Option<_>>()?,
            organizations: request.subject.iter_organization().map(text).collect::<Option<_>>()?,
            ..Self::default()
        };
        for attribute in request.iter_attributes().filter(|attribute| attribute.oid == OID_PKCS9_EXTENSION_REQUEST) {
            let ParsedCriAttribute::ExtensionRequest(wanted) = attribute.parsed_attribute() else { return None };
            for extension in wanted.extensions.iter().filter(|extension| extension.oid == OID_X509_EXT_SUBJECT_ALT_NAME)
            {
                let ParsedExtension::SubjectAlternativeName(names) = extension.parsed_extension() else { return None };
                names.general_names.iter().try_for_each(|name| certificate.add(name))?;
            }
        }
        Some(certificate)
    }

    fn add(&mut self, name: &GeneralName) -> Option<()> {
        match name {
            GeneralName::DNSName(name) => self.dns_names.push((*name).to_owned()),
            GeneralName::IPAddress(bytes) => {
                let v4 = <[u8; 4]>::try_from(*bytes).map(IpAddr::from);
                self.ips.push(v4.or_else(|_| <[u8; 16]>::try_from(*bytes).map(IpAddr::from)).ok()?.to_canonical());
            }
            _ => self.has_other_names = true,
        }
        Some(())
    }
}
