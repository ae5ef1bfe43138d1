//! `providerSpec.value`. The API server keeps it unchecked, so it is parsed strictly: a misspelt selector must not
//! select every host.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de::IgnoredAny};

use super::ProviderSpec;
use crate::text;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Provider {
    #[serde(deserialize_with = "or_default")]
    pub image: ProviderImage,
    #[serde(deserialize_with = "or_default")]
    pub custom_deploy: ProviderDeploy,
    #[serde(deserialize_with = "or_default")]
    pub user_data: ProviderSecret,
    #[serde(deserialize_with = "or_default")]
    pub host_selector: HostSelector,
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(rename = "metadata")]
    _metadata: IgnoredAny,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ProviderImage {
    pub url: String,
    pub checksum: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ProviderDeploy {
    pub method: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ProviderSecret {
    pub name: String,
    pub namespace: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct HostSelector {
    #[serde(deserialize_with = "or_default")]
    match_labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_default")]
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Expression")]
struct Requirement {
    key: String,
    test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Present,
    Absent,
    Above(i64),
    Below(i64),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expression {
    key: String,
    operator: String,
    #[serde(default, deserialize_with = "or_default")]
    values: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("providerSpec.value is missing")]
    Missing,
    #[error("providerSpec.value is not valid: {0}")]
    Invalid(String),
    #[error(
        "providerSpec.value needs image.url and image.checksum, or customDeploy.method; an oci:// URL needs no checksum"
    )]
    NoImage,
}

impl From<serde_path_to_error::Error<serde_json::Error>> for ProviderError {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let (field, fault) = (error.path(), text::without_value(error.inner()));
        Self::Invalid(if field.iter().next().is_some() { format!("{field}: {fault}") } else { fault })
    }
}

impl ProviderSpec {
    pub fn parse(&self) -> Result<Provider, ProviderError> {
        let provider: Provider = serde_path_to_error::deserialize(self.value.as_ref().ok_or(ProviderError::Missing)?)?;
        let ProviderImage { url, checksum } = &provider.image;
        // A registry knows the digest itself.
        let has_image = url.starts_with(crate::api::spec::OCI_PREFIX) || (!url.is_empty() && !checksum.is_empty());
        if has_image || !provider.custom_deploy.method.is_empty() { Ok(provider) } else { Err(ProviderError::NoImage) }
    }
}

/// Go writes null for what is empty.
fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

impl TryFrom<Expression> for Requirement {
    type Error = String;

    fn try_from(Expression { key, operator, values }: Expression) -> Result<Self, String> {
        let needs = |what| Err(format!("the operator {operator} needs {what}"));
        let number = values.first().filter(|_| values.len() == 1).and_then(|value| value.parse().ok());
        let test = match (operator.to_lowercase().as_str(), values.len(), number) {
            ("in", 1.., _) | ("=" | "==", 1, _) => Test::In(values),
            ("notin", 1.., _) | ("!=", 1, _) => Test::NotIn(values),
            ("exists", 0, _) => Test::Present,
            ("!", 0, _) => Test::Absent,
            ("gt", _, Some(number)) => Test::Above(number),
            ("lt", _, Some(number)) => Test::Below(number),
            ("in" | "notin", ..) => return needs("values"),
            ("=" | "==" | "!=", ..) => return needs("one value"),
            ("exists" | "!", ..) => return needs("no values"),
            ("gt" | "lt", ..) => return needs("one whole number"),
            _ => return Err(format!("the operator {operator} is none of in, notin, exists, !, =, ==, !=, gt and lt")),
        };
        Ok(Self { key, test })
    }
}

impl HostSelector {
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        let holds = |Requirement { key, test }: &Requirement| {
            let value = labels.get(key);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::In(values) => value.is_some_and(|value| values.contains(value)),
                Test::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::Above(limit) => number().is_some_and(|number| number > *limit),
                Test::Below(limit) => number().is_some_and(|number| number < *limit),
            }
        };
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(holds)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_of_the_wrong_type_is_never_repeated() {
        let inline = "#cloud-config\npassword: \"hunter2\", expected `hunter2`";
        for (value, fault) in [
            (json!({ "userData": inline }), "userData: invalid type: string, expected a map"),
            (json!({ "userData": { "name": 1234 } }), "userData.name: invalid type: integer, expected a string"),
            (
                json!({ "hostSelector": { "matchExpressions": inline } }),
                "hostSelector.matchExpressions: invalid type: string, expected a sequence",
            ),
            (json!(inline), "invalid type: string, expected a map"),
        ] {
            let spec: ProviderSpec = serde_json::from_value(json!({ "value": value })).unwrap();
            assert_eq!(spec.parse().unwrap_err().to_string(), format!("providerSpec.value is not valid: {fault}"));
        }
    }
}
