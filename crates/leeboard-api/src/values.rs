//! The values that several kinds use, with the schemas that make the API server check them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::SignedDuration;
use leeboard_core::{Note, Quantity, Reason};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::marks;

/// A field that cannot be used, and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Invalid {
    pub field: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }

    /// The same problem, seen from the object that holds the field.
    pub fn within(self, parent: impl std::fmt::Display) -> Self {
        Self { field: format!("{parent}.{}", self.field).trim_end_matches('.').to_owned(), ..self }
    }

    pub(crate) fn annotation(name: &str, problem: &str) -> Self {
        Self::new(format!("metadata.annotations[{name}]"), problem)
    }

    /// Reads JSON, and names the field at which that fails.
    pub fn parse<T: de::DeserializeOwned>(root: &str, json: &str) -> Result<T, Self> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
            let problem = error.inner().to_string();
            let problem = problem.rsplit_once(" at line ").map_or(problem.as_str(), |(problem, _)| problem);
            Self::new(format!("{root}.{}", error.path()).trim_matches('.'), problem)
        })
    }
}

impl From<Invalid> for Note {
    fn from(invalid: Invalid) -> Self {
        Reason::InvalidSpec.note(invalid.to_string())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    Active,
    Observe,
    Paused,
}

impl Mode {
    /// The mode in force once the pause annotation is counted. The caller takes out the values that are its own.
    pub(crate) fn with_pause(self, paused: Option<&str>) -> Result<leeboard_core::Mode, Invalid> {
        use leeboard_core::Mode as Core;
        let paused = match paused {
            None | Some("false") => false,
            Some("true") => true,
            Some(_) => {
                let fix = r#"write "true" or "false", or on a PodScaler "scale-in" or "scale-out"; until then nothing is changed"#;
                return Err(Invalid::annotation(marks::PAUSED, fix));
            }
        };
        Ok(match self {
            Self::Active if !paused => Core::Active,
            Self::Observe => Core::Observe,
            Self::Active | Self::Paused => Core::Paused,
        })
    }
}

/// An annotation's value without the case and spacing that it was typed with.
pub(crate) fn annotation(annotations: &BTreeMap<String, String>, name: &str) -> Option<String> {
    annotations.get(name).map(|value| value.trim().to_ascii_lowercase())
}

macro_rules! inline_schema {
    ($name:ident, $schema:tt) => {
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }
            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

const SUFFIX: &str = "([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,4})?$";

/// A quantity above zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Quantity")]
pub struct Positive(pub Quantity);

impl TryFrom<Quantity> for Positive {
    type Error = &'static str;
    fn try_from(quantity: Quantity) -> Result<Self, Self::Error> {
        if quantity > Quantity::ZERO { Ok(Self(quantity)) } else { Err("must be above zero") }
    }
}

// Quantities have no type, because int-or-string refuses 0.5. The pattern checks strings and the minimum numbers.
inline_schema!(Positive, {
    "x-kubernetes-preserve-unknown-fields": true,
    "pattern": format!(r"^\+?(0*[1-9][0-9]*(\.[0-9]*)?|0*\.0*[1-9][0-9]*){SUFFIX}"),
    "minimum": 0,
    "exclusiveMinimum": true,
});

/// A quantity of zero or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NonNegative(pub Quantity);

inline_schema!(NonNegative, {
    "x-kubernetes-preserve-unknown-fields": true,
    "pattern": format!(r"^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+){SUFFIX}"),
    "minimum": 0,
});

/// Any quantity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signed(pub Quantity);

inline_schema!(Signed, {
    "x-kubernetes-preserve-unknown-fields": true,
    "pattern": format!(r"^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+){SUFFIX}"),
});

/// A duration as Kubernetes writes it, such as `90s` or `1h30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub SignedDuration);

inline_schema!(Span, {
    "type": "string",
    "maxLength": 32,
    "pattern": r"^(0|([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+)$",
});

impl std::str::FromStr for Span {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.parse::<kube::core::Duration>().ok().filter(|parsed| !parsed.is_negative());
        let span = parsed.and_then(|parsed| SignedDuration::try_from(std::time::Duration::from(parsed)).ok());
        span.map(Self).ok_or("not a duration: write it as 90s, 5m or 1h30m")
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("{:#}", self.0).replace(' ', ""))
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// The schema of a record that may gain fields without a change of the CRD.
pub(crate) fn open_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub(crate) fn open_list(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": open_object(generator)})
}
