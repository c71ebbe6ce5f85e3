//! Declares a spec in the manner of Kubernetes' unions: a `type`, and one field for each value that it can have.

use serde_json::{Value, json};

/// From one list, this makes the `type` enum, the struct's field for each type, and the schema's rules.
macro_rules! one_of {
    (
        pub struct $spec:ident { type: $type_enum:ident, $($common:tt)* }
        each implements $fields_trait:ident { $($name:ident => $field:ident: $fields:ty,)* }
    ) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        #[schemars(extend("x-kubernetes-validations" = $crate::one_of::one_field_for_each($type_enum::NAMES)))]
        pub struct $spec {
            pub r#type: $type_enum,
            $($common)*
            $(pub $field: Option<$fields>,)*
        }

        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub enum $type_enum {
            $($name,)*
        }

        impl $type_enum {
            pub const NAMES: &[&str] = &[$(stringify!($name),)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            /// The field that goes with this type, as a manifest spells it.
            pub fn field(self) -> String {
                $crate::one_of::field_of(self.name())
            }
        }

        impl $spec {
            /// The content of the field that `type` names, unless that is missing.
            pub(crate) fn into_chosen(self) -> Option<std::sync::Arc<dyn $fields_trait>> {
                match self.r#type {
                    $($type_enum::$name => Some(std::sync::Arc::new(self.$field?)),)*
                }
            }
        }
    };
}

pub(crate) use one_of;

/// The rules by which each `type` has the field of its name, and no other.
pub(crate) fn one_field_for_each(types: &[&str]) -> Value {
    let rule = |name: &&str| {
        let field = field_of(name);
        let (rule, message) = (
            format!("has(self.{field}) == (self.type == '{name}')"),
            format!("type {name} and the field {field} go together"),
        );
        json!({"rule": rule, "message": message})
    };
    types.iter().map(rule).collect()
}

pub(crate) fn field_of(type_name: &str) -> String {
    type_name[..1].to_lowercase() + &type_name[1..]
}
