//! The writes that can be made to a collection or an object.

use std::time::Duration;

use http::Method;
use kube::core::params::{DeleteParams, Preconditions};
use serde::Serialize;
use serde_json::json;

use super::error::CallError;
use super::path::{Collection, ObjectPath};

pub const FIELD_MANAGER: &str = "leeboard";

const JSON: &str = "application/json";

/// A write that has not been sent. Its body is text, which takes a tenth of the memory of a tree while it waits.
#[must_use]
pub struct WriteRequest {
    method: Method,
    content_type: &'static str,
    path: String,
    query: Vec<(&'static str, String)>,
    body: serde_json::Result<Box<[u8]>>,
}

impl Collection {
    pub fn create(&self, object: &impl Serialize) -> WriteRequest {
        WriteRequest::new(Method::POST, JSON, self.as_str(), object)
    }

    pub fn delete_matching(&self, label_selector: &str, options: &DeleteParams) -> WriteRequest {
        WriteRequest::new(Method::DELETE, JSON, self.as_str(), options).with("labelSelector", label_selector)
    }
}

impl ObjectPath {
    pub fn replace(&self, object: &impl Serialize) -> WriteRequest {
        WriteRequest::new(Method::PUT, JSON, self.as_str(), object)
    }

    pub fn merge_patch(&self, patch: &impl Serialize) -> WriteRequest {
        WriteRequest::new(Method::PATCH, "application/merge-patch+json", self.as_str(), patch)
    }

    pub fn json_patch(&self, operations: &impl Serialize) -> WriteRequest {
        WriteRequest::new(Method::PATCH, "application/json-patch+json", self.as_str(), operations)
    }

    /// Server-side apply, which takes over fields from other managers.
    pub fn apply(&self, object: &impl Serialize) -> WriteRequest {
        WriteRequest::new(Method::PATCH, "application/apply-patch+yaml", self.as_str(), object).with("force", "true")
    }

    pub fn delete(&self, options: &DeleteParams) -> WriteRequest {
        WriteRequest::new(Method::DELETE, JSON, self.as_str(), options)
    }

    /// Deletes a pod, if its disruption budgets allow that.
    pub fn evict(&self, options: &DeleteParams) -> WriteRequest {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": self.name()},
            "deleteOptions": options,
        });
        WriteRequest::new(Method::POST, JSON, self.subresource("eviction").as_str(), &eviction)
    }
}

/// Options with which a deletion fails unless the object is still at this version.
pub fn at_version(version: &str) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions { resource_version: Some(version.to_owned()), uid: None })
}

impl WriteRequest {
    fn new(method: Method, content_type: &'static str, path: &str, body: &impl Serialize) -> Self {
        let body = serde_json::to_vec(body).map(Vec::into_boxed_slice);
        Self { method, content_type, path: path.to_owned(), query: Vec::new(), body }
    }

    fn with(mut self, parameter: &'static str, value: &str) -> Self {
        self.query.push((parameter, value.to_owned()));
        self
    }

    /// The API server checks the write and stores nothing. For a deletion, set that in its options instead.
    pub fn dry_run(self) -> Self {
        self.with("dryRun", "All")
    }

    /// The API server is told the deadline too, so that it gives up on a write that nobody waits for.
    pub(super) fn into_http(self, deadline: Duration) -> Result<http::Request<Vec<u8>>, CallError> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.query)
            .append_pair("fieldManager", FIELD_MANAGER)
            .append_pair("timeout", &format!("{}ms", deadline.as_millis()))
            .finish();
        let body = self.body.map_err(CallError::unanswered)?;

        http::Request::builder()
            .method(self.method)
            .uri(format!("{}?{query}", self.path))
            .header(http::header::CONTENT_TYPE, self.content_type)
            .body(body.into_vec())
            .map_err(CallError::unanswered)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::kube_api::Kind;

    #[test]
    fn each_write_has_its_verb_its_type_the_field_manager_and_the_deadline() {
        let (pods, body) = (Kind::POD.within("shop"), json!({"a": 1}));
        let pod = pods.object("web");
        let version = json!({"preconditions": {"resourceVersion": "7"}});
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "web"}, "deleteOptions": version});
        let (at_once, no_grace) = (DeleteParams::default().grace_period(0), json!({"gracePeriodSeconds": 0}));
        let cases = [
            (pods.create(&body), "POST", "?", "json", &body),
            (pod.scale().replace(&body), "PUT", "/web/scale?", "json", &body),
            (pod.merge_patch(&body), "PATCH", "/web?", "merge-patch+json", &body),
            (pod.status().json_patch(&body), "PATCH", "/web/status?", "json-patch+json", &body),
            (pod.apply(&body), "PATCH", "/web?force=true&", "apply-patch+yaml", &body),
            (pod.delete(&at_version("7")), "DELETE", "/web?", "json", &version),
            (pod.evict(&at_version("7")).dry_run(), "POST", "/web/eviction?dryRun=All&", "json", &eviction),
            (pods.delete_matching("job=a", &at_once), "DELETE", "?labelSelector=job%3Da&", "json", &no_grace),
        ];
        for (write, method, rest, content_type, body) in cases {
            let request = write.into_http(Duration::from_millis(1500)).unwrap();
            let uri = format!("/api/v1/namespaces/shop/pods{rest}fieldManager=leeboard&timeout=1500ms");
            assert_eq!((request.method().as_str(), request.uri().to_string()), (method, uri));
            assert_eq!(request.headers()["content-type"], format!("application/{content_type}"));
            assert_eq!(serde_json::from_slice::<Value>(request.body()).unwrap(), *body);
        }
    }
}
