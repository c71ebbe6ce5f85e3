//! What Cluster Autoscaler's status means for one NodeScaler's pools.
//!
//! No message holds an age or a count, since each change of one is a write.

use jiff::{SignedDuration, Timestamp};

use super::{AutoscalerStatus, NodeGroup, NodeGroupGrowth};
use crate::nodes::{NodePool, PoolStock};
use crate::{Note, Reason, after};

/// It writes at each scan, but a scan can wait this long for a cloud to create servers.
const STALE_AFTER: SignedDuration = SignedDuration::from_mins(5);
const NAMES_SHOWN: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AutoscalerDiagnosis {
    /// One for each pool.
    pub stocks: Vec<PoolStock>,
    pub outage: Option<Note>,
    pub findings: Vec<Note>,
}

impl AutoscalerDiagnosis {
    /// Nothing is known of the pools.
    pub fn blind(pools: &[NodePool], outage: Note) -> Self {
        Self { stocks: vec![PoolStock::default(); pools.len()], outage: Some(outage), findings: Vec::new() }
    }
}

/// `text` is the status in the ConfigMap at `place`. `selects_none` is true of a pool whose selector matches no node.
pub fn diagnose(
    pools: &[NodePool],
    place: &str,
    text: Option<&str>,
    selects_none: impl Fn(&NodePool) -> bool,
    now: Timestamp,
) -> AutoscalerDiagnosis {
    let status = match fresh_status(place, text, now) {
        Ok(status) => status,
        Err(outage) => return AutoscalerDiagnosis::blind(pools, outage),
    };
    let outage = (!status.healthy).then(|| {
        Reason::AutoscalerUnhealthy
            .note("Cluster Autoscaler finds the cluster unhealthy and has stopped scaling; repair the unready nodes")
    });

    let mut diagnosis = AutoscalerDiagnosis { outage, ..AutoscalerDiagnosis::default() };
    for pool in pools {
        let group = status.groups.iter().find(|group| group.name == pool.name);
        let stock = group.map_or_else(|| unknown(pool, &status), stock);
        diagnosis.findings.extend(stock.unavailable.clone());
        diagnosis.stocks.push(stock);

        // A target of zero with ready nodes is a pool whose last node has just been deleted.
        if group.is_some_and(|group| group.ready > 0 && group.target > 0) && selects_none(pool) {
            diagnosis.findings.push(Reason::NoScaleUp.note(format!(
                "Cluster Autoscaler has ready nodes in pool {}, but its nodeSelector {} matches no node; \
                 use labels that are on both the real nodes and the pool's template",
                pool.name, pool.selector
            )));
        }
    }
    diagnosis
}

fn fresh_status(place: &str, text: Option<&str>, now: Timestamp) -> Result<AutoscalerStatus, Note> {
    let stale = |problem: &str| Reason::StaleStatus.note(format!("ConfigMap {place} {problem}"));
    let Some(text) = text else {
        return Err(stale(
            "is missing; check that Cluster Autoscaler runs with --write-status-configmap, \
             and spec.provider.clusterAutoscaler",
        ));
    };
    let Some(status) = AutoscalerStatus::read(text) else {
        return Err(stale(
            "holds no status that Leeboard can read; check spec.provider.clusterAutoscaler.statusConfigMap",
        ));
    };

    if now > after(status.time, STALE_AFTER) {
        return Err(stale(&format!("was last written at {:.0}; check that Cluster Autoscaler runs", status.time)));
    }
    if status.initializing {
        return Err(Reason::AutoscalerUnhealthy.note("Cluster Autoscaler is initializing; if that lasts, read its log"));
    }
    Ok(status)
}

fn stock(group: &NodeGroup) -> PoolStock {
    let name = &group.name;
    let unavailable = match &group.growth {
        NodeGroupGrowth::Open => None,
        NodeGroupGrowth::Backoff(cause) => {
            let cause = cause.as_deref().unwrap_or("Cluster Autoscaler's log has the cause");
            Some(Reason::PoolInBackoff.note(format!("pool {name} is in backoff: {cause}")))
        }
        NodeGroupGrowth::Unhealthy => Some(Reason::AutoscalerUnhealthy.note(format!(
            "Cluster Autoscaler finds pool {name} unhealthy and adds no node to it; repair its unready nodes"
        ))),
    };
    PoolStock { min: group.min, max: group.max, size: group.target, unavailable, ..PoolStock::default() }
}

fn unknown(pool: &NodePool, status: &AutoscalerStatus) -> PoolStock {
    let mut names: Vec<&str> = status.groups.iter().map(|group| group.name.as_str()).collect();
    // Some providers list their groups in a new order each time.
    names.sort_unstable();
    if names.len() > NAMES_SHOWN {
        names.truncate(NAMES_SHOWN);
        names.push("...");
    }
    let note = Reason::UnknownPool.note(format!(
        "Cluster Autoscaler has no node group {}; in spec.pools, name one of those it has: [{}]",
        pool.name,
        names.join(", ")
    ));
    PoolStock { unavailable: Some(note), ..PoolStock::default() }
}
