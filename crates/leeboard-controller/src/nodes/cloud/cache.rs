//! What is known of a cloud between rounds, so that a round at rest makes no call.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use leeboard_core::nodes::servers::{CloudServer, ServerCatalog, ServerListing};
use leeboard_core::{Note, Reason};
use tokio::time::Instant;

use super::{Cloud, ServerOwner};

const CATALOG_LASTS: Duration = Duration::from_mins(30);
const FOLLOW_ACTIONS_EVERY: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct CloudCache {
    /// The generation of the spec that the rest was read for.
    pub(super) generation: Option<i64>,
    /// The UID of `kube-system`.
    pub(super) cluster: String,
    /// The pods that have had their Event, with its reason.
    pub(super) announced: HashSet<(String, Reason)>,
    listing: Option<ServerListing>,
    /// With the time at which it was read.
    catalog: Option<(Instant, ServerCatalog)>,
    /// After a failed call, the cloud is not read until then.
    pause: Option<(Instant, Note)>,
    followed_at: Option<Instant>,
}

impl CloudCache {
    pub(super) fn new(generation: Option<i64>, cluster: String) -> Self {
        Self { generation, cluster, ..Self::default() }
    }

    /// Reads what is missing or old, unless calls are paused.
    pub(super) async fn refresh(&mut self, cloud: &dyn Cloud, owner: &ServerOwner) {
        self.pause.take_if(|(until, _)| *until <= Instant::now());
        if self.pause.is_none()
            && let Err(failure) = self.read(cloud, owner).await
        {
            self.pause_calls(cloud, failure);
        }
    }

    async fn read(&mut self, cloud: &dyn Cloud, owner: &ServerOwner) -> Result<(), Note> {
        if self.catalog.as_ref().is_none_or(|(read_at, _)| read_at.elapsed() >= CATALOG_LASTS) {
            let read_at = Instant::now();
            let server_types = cloud.server_types().await?;
            self.catalog = Some((read_at, ServerCatalog { cloud: cloud.name(), server_types }));
        }

        if self.listing.is_none() {
            // Taken first, since the list may lack whatever happens while its pages are read.
            let at = Timestamp::now();
            self.listing = Some(ServerListing { at, servers: cloud.servers(owner).await? });
        }
        Ok(())
    }

    pub(super) fn pause_calls(&mut self, cloud: &dyn Cloud, failure: Note) {
        let pause = cloud.config().rules.retry_after.unsigned_abs().min(LONGEST_PAUSE);
        self.pause = Some((Instant::now() + pause, failure));
        self.forget_listing();
    }

    /// Whether the cloud may be asked about running actions now. If so, that counts as having asked.
    pub(super) fn may_follow_actions(&mut self) -> bool {
        let is_due = self.pause.is_none() && self.followed_at.is_none_or(|at| at.elapsed() >= FOLLOW_ACTIONS_EVERY);
        if is_due {
            self.followed_at = Some(Instant::now());
        }
        is_due
    }

    pub(super) fn catalog(&self) -> Result<&ServerCatalog, Note> {
        self.catalog.as_ref().map(|(_, catalog)| catalog).ok_or_else(|| self.why_unread())
    }

    pub(super) fn listing(&self) -> Result<&ServerListing, Note> {
        self.listing.as_ref().ok_or_else(|| self.why_unread())
    }

    pub(super) fn servers_mut(&mut self) -> impl Iterator<Item = &mut CloudServer> {
        self.listing.iter_mut().flat_map(|listing| &mut listing.servers)
    }

    pub(super) fn forget_listing(&mut self) {
        self.listing = None;
    }

    fn why_unread(&self) -> Note {
        match &self.pause {
            Some((_, failure)) => failure.clone(),
            None => Reason::CloudError.note("the servers are not listed yet"),
        }
    }
}
