//! Calls to the API server: the kinds, the paths of their objects, the requests, and the client that sends them.
//!
//! `kube::Api` is not used for three reasons. It cannot tell the API server a write's deadline, it knows nothing of
//! the Lease, and its code is compiled anew for each type. A call here reads much the same:
//!
//! ```text
//! let pod = Kind::POD.within("shop").object("web-1");
//! api.write(pod.merge_patch(&patch)).await?;
//! ```

mod client;
mod error;
mod kind;
mod object;
mod path;
mod write;

pub use client::LeaderClient;
pub use error::CallError;
pub use kind::Kind;
pub use object::{IgnoredField, MetadataOnly, PartialObject, Uid, any_time};
pub use path::{Collection, ObjectPath, is_name};
pub use write::{FIELD_MANAGER, WriteRequest, at_version};
