//! One client and one watch of each kind for each member and credential, for as long as a FleetScaler uses them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use kube::core::Request;
use leeboard_api::fleet_scaler::{KubeconfigRef, MemberKind};
use leeboard_core::Note;
use leeboard_net::budget::Account;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;
use url::Url;

use super::failure::failure;
use super::kubeconfig;
use super::listing::AutoscalerText;
use super::member_watch::{MemberListWatch, MemberWatchState, RETRY};
use crate::context::Context;
use crate::kube_api::{Collection, Kind, LeaderClient};
use crate::watch::list_and_watch;

/// A namespace and the text of a kubeconfig. The hub has none.
type ConnectionKey = (String, Option<String>);

#[derive(Default)]
pub(super) struct ConnectionPool(Mutex<HashMap<ConnectionKey, Weak<MemberConnection>>>);

pub(super) struct MemberConnection {
    pub api: LeaderClient,
    namespace: String,
    server: Option<Url>,
    account: Account,
    watches: Mutex<HashMap<MemberKind, Weak<AutoscalerWatch>>>,
}

impl ConnectionPool {
    /// The watch of a member, reached by what its Secret holds now.
    pub async fn autoscalers(
        &self,
        context: &Context,
        namespace: &str,
        reference: Option<&KubeconfigRef>,
        kind: MemberKind,
    ) -> Result<Arc<AutoscalerWatch>, Note> {
        let account = |member: &str| context.net.budget.account(namespace, &format!("member {member}"));
        let Some(KubeconfigRef { name, key }) = reference else {
            return Ok(self.share((namespace.into(), None), context.api.clone(), None, account("")).autoscalers(kind));
        };
        let account = account(&format!("{name}/{key}"));
        let secret = context.net.secrets.read(namespace, name).await?;
        let text = secret.required(key)?;
        let key = (namespace.to_owned(), Some(text.to_owned()));
        let known = self.0.lock().get(&key).and_then(Weak::upgrade);
        let connection = match known {
            Some(connection) => connection,
            None => {
                let (client, server) =
                    kubeconfig::client(name, text, &context.settings.permissions.urls, &account).await?;
                self.share(key, context.api.toward(client), Some(server), account)
            }
        };
        // Nothing has been sent yet, and another Secret with the same text may allow other hosts.
        connection.server.iter().try_for_each(|server| secret.may_go_to(server))?;
        Ok(connection.autoscalers(kind))
    }

    fn share(
        &self,
        key: ConnectionKey,
        api: LeaderClient,
        server: Option<Url>,
        account: Account,
    ) -> Arc<MemberConnection> {
        let mut all = self.0.lock();
        all.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            all.retain(|_, connection| connection.strong_count() > 0);
            let connection = Arc::new(MemberConnection {
                api,
                namespace: key.0.clone(),
                server,
                account,
                watches: Mutex::default(),
            });
            all.insert(key, Arc::downgrade(&connection));
            connection
        })
    }
}

impl MemberConnection {
    fn autoscalers(self: Arc<Self>, kind: MemberKind) -> Arc<AutoscalerWatch> {
        let mut watches = self.watches.lock();
        watches.get(&kind).and_then(Weak::upgrade).unwrap_or_else(|| {
            let resource = match kind {
                MemberKind::HorizontalPodAutoscaler => Kind::HPA,
                MemberKind::PodScaler => Kind::POD_SCALER,
            };
            let collection = resource.within(&self.namespace);
            let (sender, state) = watch::channel(MemberWatchState::Listing);
            let source = MemberListWatch {
                client: self.api.client(),
                requests: Request::new(collection.as_str()),
                doing: format!("list and watch {}", resource.plural),
                account: self.account.clone(),
                state: sender,
                doubt: None,
            };

            let (restart, mut task) = (Arc::<Notify>::default(), JoinSet::new());
            task.spawn(keep_watching(source, restart.clone()));
            let autoscalers =
                Arc::new(AutoscalerWatch { connection: self.clone(), collection, state, restart, _task: task });
            watches.insert(kind, Arc::downgrade(&autoscalers));
            autoscalers
        })
    }
}

/// The autoscalers of one kind in one namespace of a member.
pub(super) struct AutoscalerWatch {
    pub connection: Arc<MemberConnection>,
    pub collection: Collection,
    state: watch::Receiver<MemberWatchState>,
    restart: Arc<Notify>,
    _task: JoinSet<()>,
}

impl AutoscalerWatch {
    pub async fn get(&self, name: &str) -> Result<Option<Arc<Value>>, Note> {
        let Some(stored) = self.stored(name).await? else { return Ok(None) };
        let value = match stored.parsed() {
            Some(value) => value,
            None => self.connection.account.parse(stored.size(), move || stored.value()).await,
        };
        value.map(Some).map_err(|why| why.note(&format!("read {name}")))
    }

    async fn stored(&self, name: &str) -> Result<Option<Arc<AutoscalerText>>, Note> {
        match self.state.clone().wait_for(|state| !matches!(state, MemberWatchState::Listing)).await.as_deref() {
            Ok(MemberWatchState::Watching { doubt: Some((why, until)), .. }) if Instant::now() < *until => {
                Err(why.clone())
            }
            Ok(MemberWatchState::Watching { all, .. }) => Ok(all.get(name).cloned()),
            Ok(MemberWatchState::Failed(why)) => Err(why.clone()),
            _ => Err(failure(None, "watch its autoscalers")),
        }
    }

    /// Waits for `old` to give way to a version that is known to exist. A watch that does not bring it has hung.
    pub async fn moves_past(&self, name: &str, old: Option<&Value>) {
        let mut state = self.state.clone();
        let moved = async {
            state.mark_unchanged();
            while self.get(name).await.is_ok_and(|now| now.as_deref() == old) && state.changed().await.is_ok() {}
        };
        if tokio::time::timeout(2 * RETRY, moved).await.is_err() {
            self.restart.notify_waiters();
        }
    }
}

async fn keep_watching(mut source: MemberListWatch, restart: Arc<Notify>) {
    loop {
        tokio::select! {
            _ = list_and_watch(&mut source) => {}
            () = restart.notified() => source.doubt = None,
        }
    }
}
