//! Quantities and durations, with the schemas that make the API server check them.

use std::borrow::Cow;

use compact_str::CompactString;
use jiff::SignedDuration;
use leeboard_core::Quantity;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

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
        CompactString::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
