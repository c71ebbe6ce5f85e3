//! Reads and writes the status of a PodScaler, a FleetScaler or a NodeScaler.

mod halt;

use std::sync::Arc;
use std::time::Duration;

use leeboard_api::Invalid;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::Instant;

use self::halt::StatusHalt;
use crate::context::Context;
use crate::handle::ObjectHandle;
use crate::kube_api::{CallError, IgnoredField, LeaderClient, MetadataOnly, PartialObject, WriteRequest};

/// Without news, status is written this often, so that its age shows that the controller is alive.
const HEARTBEAT: Duration = Duration::from_mins(1);

/// The only writer of one object's status.
#[derive(Default)]
pub struct StatusWriter {
    /// `None` while what is stored may differ from the last write.
    written_at: Option<Instant>,
    /// Present while the stored status cannot be read.
    halt: Option<Box<StatusHalt>>,
}

/// One operation of a JSON patch.
#[derive(Serialize)]
struct JsonPatchOperation<T> {
    op: &'static str,
    path: &'static str,
    value: T,
}

impl<T> JsonPatchOperation<T> {
    fn new(op: &'static str, path: &'static str, value: T) -> Self {
        Self { op, path, value }
    }
}

impl StatusWriter {
    /// Parses the stored status. `None` if it cannot be read, and the object is then halted until it can.
    pub fn read<T: DeserializeOwned + Default>(&mut self, stored: Option<&RawValue>) -> Option<T> {
        match parse(stored) {
            Ok(status) => {
                if self.halt.take().is_some() {
                    // The conditions still say that it is halted.
                    self.written_at = None;
                }
                Some(status)
            }
            Err(cause) => {
                self.halt.get_or_insert_with(|| Box::new(StatusHalt::new(cause)));
                None
            }
        }
    }

    pub fn is_halted(&self) -> bool {
        self.halt.is_some()
    }

    /// Says why the object is halted, leaving the rest of its status as it is. Returns that once it can be read.
    pub async fn report_halt<T: DeserializeOwned + Default>(
        &mut self,
        context: &Context,
        handle: &Arc<ObjectHandle>,
        observes: bool,
    ) -> Option<T> {
        let halt = self.halt.as_mut()?;
        let fields = halt.report(context, handle, observes);
        let patch = json!({"metadata": {"uid": handle.uid}, "status": fields});
        let reply = context.api.write(handle.path().status().merge_patch(&patch)).await.ok()?;

        let object: PartialObject<IgnoredField, Box<RawValue>> = serde_json::from_str(&reply).ok()?;
        if object.metadata.uid.as_ref() != Some(&handle.uid) {
            // Another object has taken the name.
            return None;
        }
        parse(object.status.as_deref()).map_err(|cause| halt.cause = cause).ok()
    }

    /// Whether a write is due even without news.
    pub fn needs_heartbeat(&self) -> bool {
        self.written_at.is_none_or(|at| at.elapsed() >= HEARTBEAT)
    }

    /// Replaces the whole status, unless another object has taken the name.
    pub async fn write(
        &mut self,
        api: &LeaderClient,
        handle: &ObjectHandle,
        status: &impl Serialize,
    ) -> Result<(), CallError> {
        // A write that fails may still have landed.
        self.written_at = None;
        let same_object = JsonPatchOperation::new("test", "/metadata/uid", handle.uid.as_str());
        if let Err(error) = api.write(replacement(handle, same_object, status)).await {
            if !error.is_not_found() {
                let ObjectHandle { kind, namespace, name, .. } = handle;
                tracing::warn!(kind = kind.name, namespace, name, %error, "cannot write status");
            }
            return Err(error);
        }
        self.written_at = Some(Instant::now());
        Ok(())
    }

    /// Replaces the whole status if the object is still at `version`, and returns its new version.
    /// After an error the caller must read the object again.
    pub async fn write_at_version(
        &mut self,
        api: &LeaderClient,
        handle: &ObjectHandle,
        version: &str,
        status: &impl Serialize,
    ) -> Result<String, CallError> {
        let same_version = JsonPatchOperation::new("replace", "/metadata/resourceVersion", version);
        let reply = api.write(replacement(handle, same_version, status)).await?;

        let object: MetadataOnly = serde_json::from_str(&reply).map_err(CallError::unanswered)?;
        let version = object
            .metadata
            .resource_version
            .ok_or_else(|| CallError::unanswered("the reply has no resourceVersion"))?;
        self.written_at = Some(Instant::now());
        Ok(version)
    }
}

fn replacement(handle: &ObjectHandle, precondition: JsonPatchOperation<&str>, status: &impl Serialize) -> WriteRequest {
    handle.path().status().json_patch(&(precondition, JsonPatchOperation::new("add", "/status", status)))
}

/// An object without a status starts afresh. One whose status cannot be read must not.
fn parse<T: DeserializeOwned + Default>(status: Option<&RawValue>) -> Result<T, Invalid> {
    status.map_or_else(|| Ok(T::default()), |status| Invalid::parse("status", status.get()))
}
