//! Reading an object of any kind.

use std::fmt;

use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub struct Object<'a>(pub &'a Value);

impl<'a> Object<'a> {
    fn text(self, pointer: &str) -> &'a str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn api_version(self) -> &'a str {
        self.text("/apiVersion")
    }

    pub fn kind(self) -> &'a str {
        self.text("/kind")
    }

    pub fn name(self) -> &'a str {
        self.text("/metadata/name")
    }

    pub fn namespace(self) -> &'a str {
        self.text("/metadata/namespace")
    }

    pub fn spec(self) -> &'a Value {
        &self.0["spec"]
    }

    pub fn annotation(self, name: &str) -> Option<String> {
        scalar(&self.0["metadata"]["annotations"][name])
    }

    /// The metadata that a person wrote, without the labels and annotations whose names contain one of `dropped`.
    pub fn metadata(self, dropped: &[&str]) -> Value {
        let old = &self.0["metadata"];
        let mut new = json!({"name": old["name"], "namespace": Some(self.namespace()).filter(|name| !name.is_empty())});
        let is_kept = |name: &str| {
            name != "kubectl.kubernetes.io/last-applied-configuration"
                && !dropped.iter().any(|part| name.contains(part))
        };
        for field in ["labels", "annotations"] {
            let kept = fields(&old[field]).filter(|(name, _)| is_kept(name));
            let kept: Map<_, _> = kept.map(|(name, value)| (name.clone(), scalar(value).into())).collect();
            if !kept.is_empty() {
                new[field] = kept.into();
            }
        }
        new
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            "" => write!(f, "{} {}", self.kind(), self.name()),
            namespace => write!(f, "{} {namespace}/{}", self.kind(), self.name()),
        }
    }
}

/// A string, or a number or boolean that was written without its quotes.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The fields that have a value.
pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
}

/// The object with the numbers of its spec as kubectl would send them.
pub fn as_sent(mut object: Value) -> Value {
    fn visit(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(visit),
            Value::Object(fields) => fields.values_mut().for_each(visit),
            _ => crate::check::drop_zero_fraction(value),
        }
    }
    object.get_mut("spec").into_iter().for_each(visit);
    object
}

pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(_) => fields(value).map(|(name, value)| (name.clone(), without_nulls(value))).collect(),
        _ => value.clone(),
    }
}

/// Sets a field, and makes the objects on the way to it.
pub fn set(target: &mut Value, path: &[&str], value: impl Into<Value>) {
    let field = path.iter().fold(target, |parent, name| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[name]
    });
    *field = value.into();
}
