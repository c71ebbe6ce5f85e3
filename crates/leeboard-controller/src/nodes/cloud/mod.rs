//! Buys and deletes servers in any cloud: carries out what `leeboard_core::nodes::servers` decides.
//!
//! A cloud implements [`Cloud`] in a module of its own, and `round` does the rest.

mod cache;
mod client;
mod cluster;
mod owner;
mod round;

pub(super) use cache::CloudCache;
pub(super) use client::{CallRate, CloudCallFailure, CloudClient};
pub(super) use owner::ServerOwner;
pub(super) use round::{CloudState, supply};

use futures::future::BoxFuture;
use leeboard_api::node_scaler::CloudConfig;
use leeboard_core::Note;
use leeboard_core::nodes::servers::{CloudId, CloudServer, OrderOutcome, ServerOrder, ServerType};

/// The result of a call to a cloud. The note is shown in status, and calls other than orders then pause.
pub(super) type CloudCall<'a, T> = BoxFuture<'a, Result<T, Note>>;

/// What came of a call that labels or deletes one server.
pub(super) enum ServerChange {
    Made,
    /// The server is gone or going, or is no longer the owner's.
    Needless,
    /// The cloud will not change this server for now, as when it is locked or protected. Other calls go on.
    Refused(String),
}

/// One NodeScaler's account with a cloud. It keeps no state, and is made anew for each round.
pub(super) trait Cloud: Sync {
    /// As it is written in messages.
    fn name(&self) -> &'static str;

    fn config(&self) -> &CloudConfig;

    /// The server behind a Node with this `spec.providerID`, if it is one of this cloud's.
    fn server_id(&self, provider_id: &str) -> Option<CloudId>;

    /// The labels that the kubelet and the cloud's own controllers will put on such a Node.
    fn node_labels(&self, server_type: &ServerType, location: &str) -> Vec<(&'static str, String)>;

    fn server_types(&self) -> CloudCall<'_, Vec<ServerType>>;

    /// All of the owner's servers, in an order that is the same each time. A list that may lack one is an error.
    fn servers<'a>(&'a self, owner: &'a ServerOwner) -> CloudCall<'a, Vec<CloudServer>>;

    /// Orders a server for the pool with this index. An order may be sent again, and must make at most one server.
    fn create<'a>(
        &'a self,
        owner: &'a ServerOwner,
        order: &'a ServerOrder,
        pool: usize,
        server_type: &'a ServerType,
    ) -> BoxFuture<'a, OrderOutcome>;

    /// What the actions of each order have come to. It is only asked of orders that have some.
    fn follow<'a>(&'a self, orders: &'a [ServerOrder]) -> CloudCall<'a, Vec<OrderOutcome>>;

    /// Records on the server that it has joined, if it still is the owner's.
    fn mark_joined<'a>(&'a self, owner: &'a ServerOwner, server: &'a CloudId) -> CloudCall<'a, ServerChange>;

    /// Deletes the server, if it still is the owner's.
    fn delete<'a>(&'a self, owner: &'a ServerOwner, server: &'a CloudId) -> CloudCall<'a, ServerChange>;
}
