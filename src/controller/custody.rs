//! Keeping a BMC Secret for as long as any host uses it, and no longer.
//!
//! A finalizer keeps it, and one owner reference has it collected with the last host. The reference is
//! handed on when its host leaves, so the Secret is not written once for every host.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::Resource;
use serde_json::{Value, json};

use crate::{
    api::{BareMetalHost, names},
    identity::Uid,
};

#[derive(Clone, Debug)]
pub struct User {
    pub uid: Uid,
    pub name: String,
    pub has_finalizer: bool,
    pub deleted: bool,
}

impl User {
    pub fn is_lasting(&self) -> bool {
        self.has_finalizer && !self.deleted
    }
}

pub fn owner(secret: &ObjectMeta) -> Option<Uid> {
    secret.owner_references.iter().flatten().find(|owner| is_host(owner)).map(|owner| Uid(owner.uid.clone()))
}

pub fn has_finalizer(secret: &ObjectMeta) -> bool {
    secret.finalizers.iter().flatten().any(|finalizer| finalizer == names::SECRET_FINALIZER)
}

/// Whether a newly registered user has nothing to add.
pub fn is_kept(secret: &ObjectMeta) -> bool {
    secret.deletion_timestamp.is_some()
        || (has_finalizer(secret) && secret.owner_references.iter().flatten().any(is_host))
}

/// The merge patch that gives the Secret the marks that these users call for, if it lacks them.
pub fn patch(secret: &ObjectMeta, users: &[User], is_staying: impl Fn(&Uid) -> bool) -> Option<Value> {
    let old_owners = secret.owner_references.clone().unwrap_or_default();
    let old_finalizers = secret.finalizers.clone().unwrap_or_default();
    let (mut owners, mut finalizers) = (old_owners.clone(), old_finalizers.clone());
    if users.is_empty() {
        finalizers.retain(|finalizer| finalizer != names::SECRET_FINALIZER);
        // A host that has changed to another Secret must not take this one with it later.
        owners.retain(|owner| !is_host(owner) || !is_staying(&Uid(owner.uid.clone())));
    } else if secret.deletion_timestamp.is_none() {
        if !has_finalizer(secret) {
            finalizers.push(names::SECRET_FINALIZER.to_owned());
        }
        let heir = heir(&old_owners, users);
        owners.retain(|owner| !is_host(owner) || heir.is_some_and(|heir| heir.uid.0 == owner.uid));
        if !owners.iter().any(is_host) {
            owners.extend(heir.map(reference));
        }
    }
    let (label, value) = names::SECRET_LABEL;
    (owners != old_owners || finalizers != old_finalizers).then(|| {
        json!({ "metadata": {
            "resourceVersion": secret.resource_version,
            "labels": { label: value },
            "ownerReferences": owners,
            "finalizers": finalizers,
        } })
    })
}

fn heir<'a>(owners: &[OwnerReference], users: &'a [User]) -> Option<&'a User> {
    // A host without our finalizer can vanish before handing on, and take the Secret from the others.
    let fit = users.iter().filter(|user| user.has_finalizer || users.len() == 1);
    // UIDs are random, so whatever the order of deletion, few hosts ever get to be the owner.
    fit.max_by_key(|user| (!user.deleted, owners.iter().any(|owner| owner.uid == user.uid.0), &user.uid))
}

fn is_host(owner: &OwnerReference) -> bool {
    owner.kind == BareMetalHost::kind(&()) && owner.api_version.starts_with("metal3.io/")
}

fn reference(user: &User) -> OwnerReference {
    OwnerReference {
        api_version: BareMetalHost::api_version(&()).into(),
        kind: BareMetalHost::kind(&()).into(),
        name: user.name.clone(),
        uid: user.uid.0.clone(),
        ..OwnerReference::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(uid: &str, has_finalizer: bool) -> User {
        User { uid: Uid(uid.into()), name: format!("host-{uid}"), has_finalizer, deleted: false }
    }

    /// Returns whether the Secret was written.
    fn review(secret: &mut ObjectMeta, users: &[User], staying: bool) -> bool {
        let patch = patch(secret, users, |_| staying);
        patch.map(|patch| *secret = serde_json::from_value(patch["metadata"].clone()).unwrap()).is_some()
    }

    fn owners(secret: &ObjectMeta) -> Vec<&str> {
        secret.owner_references.iter().flatten().map(|owner| owner.uid.as_str()).collect()
    }

    #[test]
    fn a_thousand_hosts_come_and_go_in_a_few_writes() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut secret, mut users, mut writes) = (ObjectMeta::default(), Vec::new(), 0);
        for _ in 0..1000 {
            users.push(user(&format!("{:016x}", random.u64(..)), true));
            writes += usize::from(review(&mut secret, &users, false));
        }
        assert_eq!(writes, 1);
        while !users.is_empty() {
            assert!(has_finalizer(&secret) && users.iter().any(|user| owners(&secret) == [user.uid.0.as_str()]));
            users.remove(0);
            writes += usize::from(review(&mut secret, &users, false));
        }
        assert!(writes < 20, "{writes} writes");
        assert!(!has_finalizer(&secret) && owners(&secret).len() == 1, "the last owner stays, so that it is collected");
    }

    #[test]
    fn a_host_that_can_vanish_owns_it_only_alone() {
        let mut secret = ObjectMeta::default();
        review(&mut secret, &[user("a", false)], true);
        assert_eq!(owners(&secret), ["a"]);
        review(&mut secret, &[user("a", false), user("b", false)], true);
        assert!(owners(&secret).is_empty() && has_finalizer(&secret));
        review(&mut secret, &[user("a", true), user("b", false)], true);
        assert_eq!(owners(&secret), ["a"]);
    }

    #[test]
    fn a_secret_that_its_host_stopped_using_is_given_back_and_other_owners_are_kept() {
        let sealed = OwnerReference { kind: "SealedSecret".into(), uid: "s".into(), ..OwnerReference::default() };
        let mut secret = ObjectMeta { owner_references: Some(vec![sealed]), ..ObjectMeta::default() };
        review(&mut secret, &[user("a", true)], true);
        assert_eq!(owners(&secret), ["s", "a"]);
        review(&mut secret, &[], true);
        assert!(owners(&secret) == ["s"] && !has_finalizer(&secret));
    }
}
