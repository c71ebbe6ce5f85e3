//! One NodeScaler's part of a tick: observe, decide, store the decision, and only then act.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use leeboard_api::node_scaler::{NodeScalerStatus, Pools, Provider};
use leeboard_core::Note;
use leeboard_core::nodes::{Decision, Eviction, Plan, Role, Snapshot, decide};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::census::Census;
use super::{Entry, Occasion, Supply, autoscaler, cached_pods, hetzner, marking, placeholders};
use crate::Context;
use crate::events::Problems;
use crate::gate::{CallError, Verb};
use crate::halt::{Halt, read_status};
use crate::scalers::{Holds, RankReads};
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
    /// Present while the status that it was found with cannot be read.
    halt: Option<Halt>,
    /// The rankers that the last tick did not wait for.
    slow_rankers: RankReads,
}

impl Turn {
    pub fn resume(status: Option<&RawValue>) -> Self {
        match read_status(status) {
            Ok(status) => Self::new(status),
            Err(cause) => Self { halt: Some(Halt::new(cause)), ..Self::new(NodeScalerStatus::default()) },
        }
    }

    fn new(status: NodeScalerStatus) -> Self {
        Self {
            status,
            cloud: Default::default(),
            written: None,
            problems: Problems::default(),
            failure: None,
            marked: Vec::new(),
            halt: None,
            slow_rankers: RankReads::default(),
        }
    }

    pub fn is_halted(&self) -> bool {
        self.halt.is_some()
    }

    /// The names of the placeholders that its move has.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        let moving = self.status.decision.iter().filter_map(|decision| decision.moving.as_ref());
        moving.flat_map(|step| &step.passengers).map(|passenger| passenger.placeholder.as_str())
    }

    /// The node whose pods it is evicting.
    pub fn draining(&self) -> Option<&str> {
        let step = self.status.decision.as_ref()?.moving.as_ref()?;
        step.draining.then_some(&step.node)
    }

    pub fn last(&self) -> Decision {
        self.status.decision.clone().unwrap_or_default()
    }

    pub async fn take(&mut self, context: &Arc<Context>, entry: &Entry, all: &[Arc<Entry>], occasion: &Occasion) {
        match occasion {
            Occasion::Round { is_extra: true, .. } if !self.slow_rankers.has_new_answer() => return,
            Occasion::Round { is_extra: false, .. } => self.slow_rankers.forget_spent(),
            _ => {}
        }
        if let Some(halt) = &mut self.halt {
            let Some(status) = halt.report(context, entry.uid, &entry.subject, entry.observes()).await else { return };
            *self = Self::new(status);
        }
        // A tick that does not read the holds drops these, so that no answer waits to be used when it is old.
        let slow_rankers = std::mem::take(&mut self.slow_rankers);
        let outcome = match (occasion, &entry.pools) {
            (Occasion::Stop, _) => self.stand_down(context, entry, self.last().blocked).await,
            (Occasion::Outage(cause), _) => Err(cause.clone()),
            (Occasion::Round { warning, .. }, Ok(pools)) => {
                self.act(context, entry, pools, all, warning, slow_rankers).await
            }
            (Occasion::Round { .. }, Err(invalid)) => {
                self.stand_down(context, entry, Some(invalid.clone().into())).await
            }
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

    async fn act(
        &mut self,
        context: &Arc<Context>,
        entry: &Entry,
        pools: &Pools,
        all: &[Arc<Entry>],
        warning: &Option<Note>,
        slow_rankers: RankReads,
    ) -> Result<(), Note> {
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
        let findings = self.failure.iter().cloned().chain(findings).chain(warning.clone()).collect();
        let waiting_pod = cached_pods::first_waiting(context);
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
            let failed = |error: CallError| error.note("list the pods and what holds them");
            census = Census::take(context, &policy.name).await.map_err(failed)?;
            // After the pods, so that they are as fresh as can be.
            let holds =
                Holds::read(context, &plan.nodes_at_stake(policy, &machines), slow_rankers).await.map_err(failed)?;
            census.tenants.iter_mut().for_each(|tenant| tenant.held = holds.covers(&tenant.namespace, &tenant.name));
            self.slow_rankers = holds.unfinished;
            let Census { tenants, budgets, placeholders, .. } = &census;
            plan = decide(
                policy,
                &Snapshot { tenants: Some(tenants), budgets, placeholders, ..snapshot },
                &last,
                Timestamp::now(),
            );
        }
        if !entry.is_current(context) || (!self.slow_rankers.is_empty() && plan.should_wait_for_ranks(&last)) {
            return Ok(());
        }

        let Plan { decision, marks, reserve, eviction, news, .. } = plan;
        if decision.moving.is_some() {
            self.slow_rankers.spend_answers();
        }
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

        for note in news.iter().chain(&self.problems.fresh(problems)) {
            if entry.observes() { entry.subject.log(note) } else { entry.subject.announce(&context.gate, note) }
        }
        Ok(())
    }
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
