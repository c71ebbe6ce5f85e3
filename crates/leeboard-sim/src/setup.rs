//! A scenario that is checked and put on the clock of its rounds.

use std::collections::BTreeMap;

use leeboard_core::replicas::ReplicaPolicy;

use crate::feed::{LoadMetric, check_feeds};
use crate::load::SampledLoad;
use crate::zone_failures::ZoneTimeline;
use crate::{Error, MetricFeed, Scenario, Traffic, limits};

/// What all autoscalers of one simulation share.
pub(crate) struct ReplaySetup<'a> {
    pub policy: &'a ReplicaPolicy,
    pub load: SampledLoad,
    pub load_metric: LoadMetric,
    pub feeds: &'a BTreeMap<String, MetricFeed>,
    pub zones: ZoneTimeline,
    pub traffic: Traffic,
    /// In rounds, as is `delay`.
    pub startup: usize,
    pub delay: usize,
}

impl<'a> ReplaySetup<'a> {
    pub fn new(scenario: &'a Scenario) -> Result<Self, Error> {
        let (policy, model) = (&scenario.scaler.policy, &scenario.model);
        let load_metric = LoadMetric::of(scenario)?;
        check_feeds(scenario, &load_metric)?;

        let mut load = SampledLoad::sample(scenario.load, policy.interval, load_metric.pod_capacity, model.mean_pods)?;
        let zones = ZoneTimeline::new(&scenario.zone_failures, &load)?;
        zones.fail_over(&mut load);

        let (startup, delay) = (load.rounds_in(model.startup), load.rounds_in(model.metric_delay));
        let feeds = &scenario.feeds;
        // A source that tells no zones apart reads one queue, which all pods work on.
        let traffic = if load_metric.is_queue() && !load_metric.is_zonal { Traffic::Spread } else { model.traffic };
        let setup = Self { policy, load, load_metric, feeds, zones, traffic, startup, delay };
        limits::check(&setup)?;
        Ok(setup)
    }

    pub fn is_fed(&self, metric: &str) -> bool {
        metric == self.load_metric.metric.name || self.feeds.contains_key(metric)
    }
}
