//! Where to look for an image, by the rules of OpenShift's mirror sets. No I/O.

mod documents;

use url::Url;

pub use self::documents::FileError;
use super::location::{Location, Scope};

/// In the order in which they were given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mirrors(Vec<Rule>);

#[derive(Clone, Debug, PartialEq)]
struct Rule {
    kind: Kind,
    source: Scope,
    mirrors: Vec<Place>,
    never_contact_source: bool,
}

/// What a set of rules is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Digests,
    Tags,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub location: Location,
    /// If the rule names one.
    pub scheme: Option<&'static str>,
}

pub struct Route {
    pub source: Location,
    /// To be tried in this order.
    pub places: Vec<Place>,
    pub never_contact_source: bool,
}

impl Mirrors {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn route(&self, source: &Location, kinds: &[Kind]) -> Route {
        let has_mirrors = |rule: &Rule| kinds.contains(&rule.kind) && !rule.mirrors.is_empty();
        let rules = self.narrowest(source, has_mirrors);
        let never_contact_source = self.bars(source) || rules.iter().any(|rule| rule.never_contact_source);
        let mut places = merge(rules.iter().map(|rule| rule.places_of(source)).collect());
        if never_contact_source {
            places.retain(|place| place.location != *source);
        } else if places.iter().all(|place| place.location != *source) {
            places.push(Place { location: source.clone(), scheme: None });
        }
        Route { source: source.clone(), places, never_contact_source }
    }

    /// Whether a request for this would contact a source that must not be, as a file server or as a registry.
    pub(super) fn bars_url(&self, url: &Url) -> bool {
        let location = Location::of(url);
        let repository = location.path.strip_prefix("/v2/").map(|rest| location.with_path(format!("/{rest}")));
        self.bars(&location) || repository.is_some_and(|repository| self.bars(&repository))
    }

    /// As on OpenShift's nodes, a ban holds for tags and digests alike, whichever kind of set has it.
    fn bars(&self, location: &Location) -> bool {
        let says_anything = |rule: &Rule| rule.never_contact_source || !rule.mirrors.is_empty();
        self.narrowest(location, says_anything).iter().any(|rule| rule.never_contact_source)
    }

    fn narrowest(&self, location: &Location, counts: impl Fn(&Rule) -> bool) -> Vec<&Rule> {
        let mut rules: Vec<&Rule> =
            self.0.iter().filter(|rule| counts(rule) && rule.source.rest(location).is_some()).collect();
        let precision = rules.iter().map(|rule| rule.source.precision()).max();
        rules.retain(|rule| Some(rule.source.precision()) == precision);
        rules
    }
}

impl<'a> FromIterator<&'a Mirrors> for Mirrors {
    fn from_iter<I: IntoIterator<Item = &'a Mirrors>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0.iter().cloned()).collect())
    }
}

impl Rule {
    fn places_of(&self, source: &Location) -> Vec<Place> {
        let rest = self.source.rest(source).unwrap_or_default();
        let moved = |Place { location, scheme }: &Place| Place {
            location: location.with_path(format!("{}{rest}", location.path)),
            scheme: *scheme,
        };
        self.mirrors.iter().map(moved).collect()
    }
}

/// Each place once, and in every list's order as far as the lists agree.
fn merge(mut lists: Vec<Vec<Place>>) -> Vec<Place> {
    let mut merged = Vec::new();
    loop {
        let heads = || lists.iter().filter_map(|list| list.first());
        let is_free = |head: &&Place| lists.iter().all(|list| !list.iter().skip(1).any(|later| later == *head));
        let Some(next) = heads().find(is_free).or(heads().next()).cloned() else { return merged };
        lists.iter_mut().for_each(|list| list.retain(|place| *place != next));
        merged.push(next);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &str = "
kind: ImageDigestMirrorSet
spec:
  imageDigestMirrors:
  - {source: quay.test, mirrors: [wide.test/quay], mirrorSourcePolicy: NeverContactSource}
  - {source: quay.test/os, mirrors: [c.test, d.test]}
  - {source: quay.test/os, mirrors: [a.test/x, c.test]}
  - {source: quay.test/os/idle}
  - {source: '*.corp.test', mirrors: ['corp.test:5000/all']}
  - {source: '*.eu.corp.test', mirrors: [eu.test]}
  - {source: 'one.eu.corp.test:443', mirrors: [one.eu.corp.test, one.test]}
  - {source: docker.io/library, mirrors: [hub.test]}
---
kind: ImageTagMirrorSet
spec:
  imageTagMirrors:
  - {source: tags.test, mirrors: [t.test, tags.test], mirrorSourcePolicy: NeverContactSource}
";

    #[test]
    fn the_narrowest_source_gives_its_mirrors_in_order_and_then_itself() {
        let mirrors = Mirrors::of_file(RULES.as_bytes()).unwrap();
        for (kind, source, expected) in [
            (Kind::Digests, "quay.test/os/disk", "a.test/x/disk c.test/disk d.test/disk quay.test/os/disk"),
            (Kind::Digests, "quay.test/os/idle", "a.test/x/idle c.test/idle d.test/idle quay.test/os/idle"),
            (Kind::Digests, "QUAY.test:443/osx", "wide.test/quay/osx"),
            (Kind::Digests, "quay.test:5000/os", "quay.test:5000/os"),
            (Kind::Digests, "quay.testing/os", "quay.testing/os"),
            (Kind::Digests, "a.b.corp.test:99/os", "corp.test:5000/all/os a.b.corp.test:99/os"),
            (Kind::Digests, "corp.test/os", "corp.test/os"),
            (Kind::Digests, "two.eu.corp.test/os", "eu.test/os two.eu.corp.test/os"),
            (Kind::Digests, "one.eu.corp.test/os", "one.eu.corp.test/os one.test/os"),
            (Kind::Digests, "index.docker.io/library/os", "hub.test/os docker.io/library/os"),
            (Kind::Digests, "tags.test/os", ""),
            (Kind::Tags, "tags.test/os", "t.test/os"),
            (Kind::Tags, "quay.test/os/disk", "quay.test/os/disk"),
            (Kind::Tags, "quay.test/other", ""),
        ] {
            let places = mirrors.route(&Location::parse(source).unwrap(), &[kind]).places;
            let places: Vec<String> = places.iter().map(|place| place.location.to_string()).collect();
            assert_eq!(places.join(" "), expected, "{kind:?} {source}");
        }
    }

    #[test]
    fn a_doubled_slash_leads_past_no_rule() {
        let mirrors = Mirrors::of_file(RULES.as_bytes()).unwrap();
        let route = mirrors.route(&Location::of(&"https://quay.test//os//disk".parse().unwrap()), &[Kind::Digests]);
        assert_eq!(route.places[0].location.to_string(), "a.test/x/disk");
    }
}
