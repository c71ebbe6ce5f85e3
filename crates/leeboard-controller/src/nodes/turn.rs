//! One NodeScaler's part of a tick: observe, decide, store the decision, and only then act.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use leeboard_api::marks;
use leeboard_api::node_scaler::{NodeScalerStatus, Pools, Provider};
use leeboard_core::nodes::{Decision, Eviction, Plan, Policy, Role, Snapshot, decide};
use leeboard_core::{Mode, Note};
use serde_json::json;
use tokio::time::Instant;

use super::census::Census;
use super::{Entry, Supply, autoscaler, hetzner, marking, placeholders};
use crate::Context;
use crate::events::Problems;
use crate::gate::{CallError, Verb};
use crate::telemetry::{Family, Report, Series};
use crate::watch::Uid;

const HEARTBEAT: Duration = Duration::from_mins(1);
const NODES: Family = Family { name: "pool_nodes", help: "The nodes in a pool." };
const AVAILABLE: Family = Family { name: "pool_available", help: "1 unless the pool is known to get no new node." };

pub(super) struct Turn {
    /// As it was last stored.
    status: NodeScalerStatus,
    written: Option<Instant>,
    problems: Problems,
    pub cloud: hetzner::Known,
    /// Why the last tick's plan could not be carried out.
    failure: Option<Note>,
    /// The nodes that the last plan marked.
    marked: Vec<Arc<str>>,
}

impl Turn {
    pub fn new(status: NodeScalerStatus) -> Self {
        Self {
            status,
            cloud: Default::default(),
            written: None,
            problems: Problems::default(),
            failure: None,
            marked: Vec::new(),
        }
    }

    /// The names of the placeholders that its move has.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        let moving = self.status.decision.iter().filter_map(|decision| decision.moving.as_ref());
        moving.flat_map(|step| &step.passengers).map(|passenger| passenger.placeholder.as_str())
    }

    pub fn last(&self) -> Decision {
        self.status.decision.clone().unwrap_or_default()
    }

    pub async fn take(&mut self, context: &Context, entry: &Entry, all: &[Arc<Entry>], stopping: bool) {
        let outcome = match &entry.pools {
            _ if stopping => self.stand_down(context, entry, self.last().blocked).await,
            Ok(pools) => self.act(context, entry, pools, all).await,
            Err(invalid) => self.stand_down(context, entry, Some(invalid.clone().into())).await,
        };
        self.failure = outcome.err();
        if let Some(failure) = self.failure.clone().filter(|failure| !self.last().findings.contains(failure)) {
            let mut decision = Decision { time: Timestamp::now(), ..self.last() };
            decision.findings.retain(|finding| finding.reason != failure.reason);
            decision.findings.insert(0, failure);
            drop(self.store(context, entry, decision, &[]).await);
        }
    }

    /// Gives up the move and every mark, even if the status cannot be written.
    async fn stand_down(&mut self, context: &Context, entry: &Entry, blocked: Option<Note>) -> Result<(), Note> {
        let (decision, news) = self.last().stood_down(blocked, Timestamp::now());
        let bare = self.marked.drain(..).map(|node| (node, Default::default())).collect();
        let lifted = marking::set(context, &entry.subject.name, &bare).await;
        let stored = self.store(context, entry, decision.clone(), news.as_slice()).await;
        self.status.decision = Some(decision);
        lifted.and(stored)
    }

    async fn act(&mut self, context: &Context, entry: &Entry, pools: &Pools, all: &[Arc<Entry>]) -> Result<(), Note> {
        let policy = &pools.policy;
        let machines = marking::machines(context, &policy.name);
        let Supply { stocks, outage, findings, refusal } = match &pools.provider {
            Provider::ClusterAutoscaler { namespace, status_config_map } => {
                autoscaler::supply(context, policy, namespace, status_config_map, all, &machines).await
            }
            Provider::Hetzner(provider) => {
                hetzner::Round { context, entry, policy, provider, machines: &machines }.run(self).await?
            }
        };
        let last = self.last();
        if refusal.is_some() {
            return self.stand_down(context, entry, refusal).await;
        }
        let findings = self.failure.iter().cloned().chain(findings).collect();
        let waiting_pod = waiting_pod(context);
        let snapshot = Snapshot {
            machines: &machines,
            stocks: &stocks,
            outage,
            findings,
            waiting_pod,
            tenants: None,
            budgets: &[],
            placeholders: &[],
        };
        let (mut plan, mut census) = (decide(policy, &snapshot, &last, Timestamp::now()), Census::default());
        if plan.needs_tenants {
            let might_go =
                |name: &str| machines.iter().any(|one| *one.node.name == *name && might_be_emptied(policy, &one.node));
            census = Census::take(context, &policy.name, &might_go)
                .await
                .map_err(|error| error.note("list the pods and what holds them"))?;
            let Census { tenants, budgets, placeholders, .. } = &census;
            plan = decide(
                policy,
                &Snapshot { tenants: Some(tenants), budgets, placeholders, ..snapshot },
                &last,
                Timestamp::now(),
            );
        }
        if !entry.is_current(context) {
            return Ok(());
        }

        let Plan { decision, marks, reserve, eviction, news, .. } = plan;
        self.store(context, entry, decision, &news).await?;
        self.marked = marks.keys().cloned().collect();
        marking::set(context, &policy.name, &marks).await?;
        placeholders::create(context, entry, pools, &census, &reserve).await?;
        match eviction {
            Some(eviction) => evict(context, &census, &eviction).await,
            None => Ok(()),
        }
    }

    pub async fn store(
        &mut self,
        context: &Context,
        entry: &Entry,
        decision: Decision,
        news: &[Note],
    ) -> Result<(), Note> {
        context.telemetry.evaluated(entry.uid, entry.subject.clone(), Arc::new(Pooled(decision.clone())));
        let is_news = self.status.decision.as_ref().is_none_or(|old| decision.is_news(old))
            || self.status.observed_generation != entry.generation;
        if !is_news && self.written.is_some_and(|at| at.elapsed() < HEARTBEAT) {
            return Ok(());
        }
        let problems: Vec<Note> = decision.blocked.iter().chain(&decision.findings).cloned().collect();
        let status = self.status.after(decision, entry.generation);
        self.written = None;
        entry.subject.write_status(&context.gate, &status).await.map_err(|error| error.note("write the status"))?;
        (self.status, self.written) = (status, Some(Instant::now()));

        let observes = entry.pools.as_ref().is_ok_and(|pools| pools.policy.mode == Mode::Observe);
        for note in news.iter().chain(&self.problems.fresh(problems)) {
            if observes { entry.subject.log(note) } else { entry.subject.announce(&context.gate, note) }
        }
        Ok(())
    }
}

fn might_be_emptied(policy: &Policy, node: &leeboard_core::placement::Node) -> bool {
    policy.fallbacks().any(|pool| pool.selector.matches(&node.labels))
        || (policy.scale_in.is_some() && policy.pool_of(node).is_some())
}

/// The first, by name, of the pods that the scheduler has no node for.
fn waiting_pod(context: &Context) -> Option<String> {
    let pods = context.cache.pods.state.lock();
    let waiting = pods.table.all().filter(|(_, pod)| pod.is_waiting());
    let real = waiting.filter(|(_, pod)| pod.labels.get(marks::PLACEHOLDER).is_none());
    real.map(|(namespace, pod)| (namespace, &pod.name)).min().map(|(namespace, name)| format!("{namespace}/{name}"))
}

async fn evict(context: &Context, census: &Census, eviction: &Eviction) -> Result<(), Note> {
    let Some(tenant) = census.tenants.iter().find(|tenant| tenant.uid == eviction.pod) else { return Ok(()) };
    let path = format!("/api/v1/namespaces/{}/pods/{}/eviction", tenant.namespace, tenant.name);
    let options = json!({"preconditions": {"uid": tenant.uid}});
    let body = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": tenant.name}, "deleteOptions": options});
    let evicted = async {
        context.gate.write(Verb::Create, &format!("{path}?dryRun=All"), &body).await?;
        placeholders::delete(context, &eviction.placeholder).await?;
        if let Role::Replica(owner) = &tenant.role {
            context.webhook.land(Uid::parse(owner), eviction.landing.clone());
        }
        context.gate.write(Verb::Create, &path, &body).await
    };
    match evicted.await {
        // The next tick sees the budget that refused, or that the pod has gone.
        Ok(_) | Err(CallError { code: Some(404 | 409 | 429), .. }) => Ok(()),
        Err(error) => Err(error.note(format!("evict pod {}", tenant.path()))),
    }
}

struct Pooled(Decision);

impl Report for Pooled {
    fn series(&self, out: &mut Series) {
        out.decided(self.0.time, || self.0.conditions());
        for pool in &self.0.pools {
            out.add(NODES, &[("pool", &pool.name)], pool.nodes);
            out.add(AVAILABLE, &[("pool", &pool.name)], u8::from(pool.unavailable.is_none()));
        }
    }
}
