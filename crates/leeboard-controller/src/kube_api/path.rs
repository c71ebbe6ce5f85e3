//! Where a collection or an object is on the API server.

use std::sync::Arc;

use kube::Resource;
use kube::core::{ApiResource, DynamicObject};

/// The objects of one kind, in one namespace or in all.
#[derive(Clone, Debug)]
pub struct Collection(String);

impl Collection {
    /// For a kind that was found by discovery. [`super::Kind`] has those that are known beforehand.
    pub fn new(api_version: &str, plural: &str, namespace: Option<&str>) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource {
            group: group.to_owned(),
            version: version.to_owned(),
            api_version: api_version.to_owned(),
            kind: String::new(),
            plural: plural.to_owned(),
        };
        Self(DynamicObject::url_path(&resource, namespace))
    }

    pub fn object(&self, name: &str) -> ObjectPath {
        ObjectPath(format!("{}/{name}", self.0).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// One object, one of its subresources, or a discovery document.
#[derive(Clone, Debug)]
pub struct ObjectPath(Arc<str>);

impl ObjectPath {
    /// The `APIGroup` that lists a group's versions.
    pub fn api_group(group: &str) -> Self {
        Self(format!("/apis/{group}").into())
    }

    /// The `APIResourceList` that lists the kinds of one version of a group.
    pub fn api_resources(api_version: &str) -> Self {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        Self(format!("/{root}/{api_version}").into())
    }

    pub fn scale(&self) -> Self {
        self.subresource("scale")
    }

    pub fn status(&self) -> Self {
        self.subresource("status")
    }

    pub(super) fn subresource(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0).into())
    }

    /// Its last segment.
    pub(super) fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Whether a name that Kubernetes has not checked is fit for a path and a message.
pub fn is_name(text: &str) -> bool {
    text.len() <= 253
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".:_-".contains(c))
}
