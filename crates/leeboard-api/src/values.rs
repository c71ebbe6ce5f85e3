//! What all three kinds have: a mode, annotations, and records in status.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{Invalid, marks};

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

/// The schema of a record that may gain fields without a change of the CRD.
pub(crate) fn open_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub(crate) fn open_list(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": open_object(generator)})
}
