//! A model fleet: members with versioned autoscalers, a hub that stores its decision, and the network between them.

use jiff::{SignedDuration, Timestamp};
use leeboard_core::fleet::{
    BoundsWrite, FleetDecision, FleetMember, FleetPolicy, MemberAccount, MemberAutoscaler, MemberReading, MemberState,
    ReplicaBounds, decide,
};
use leeboard_core::{Mode, Reason};

/// Seconds, and so polls, in a round.
pub const ROUND: usize = 30;

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub autoscaler: Option<MemberAutoscaler>,
    pub version: u64,
    pub replicas: u32,
    pub load: u32,
    pub cut_off: bool,
    pub no_metrics: bool,
    /// Its autoscaler does not run.
    pub stalled: bool,
}

impl Cluster {
    fn member_reading(&self) -> MemberReading {
        if self.cut_off {
            return Err(Reason::MemberUnreachable.note("timed out"));
        }
        let is_measured = !self.no_metrics && self.autoscaler.is_some();
        let wanted = if is_measured { Ok(self.load) } else { Err(Reason::NoData.note("no metrics")) };
        Ok(MemberState { autoscaler: self.autoscaler.clone(), replicas: self.replicas, wanted })
    }

    pub fn bounds(&self) -> ReplicaBounds {
        self.autoscaler.as_ref().map(|autoscaler| autoscaler.bounds).unwrap_or_default()
    }
}

/// A write, and the version that it is conditional on.
pub type Sent = (BoundsWrite, u64);

#[derive(Debug)]
pub struct Fleet {
    pub policy: FleetPolicy,
    pub clusters: Vec<Cluster>,
    pub stored: FleetDecision,
    pub now: Timestamp,
    pub writes: usize,
    /// The extremes of the sums, since `watch`.
    pub lowest_min: u32,
    pub most_replicas: u32,
}

impl Fleet {
    pub fn new(min: u32, max: u32, weights: &[u32]) -> Self {
        let policy = FleetPolicy {
            name: "shop/web".into(),
            mode: Mode::Active,
            bounds: ReplicaBounds { min, max },
            members: Vec::new(),
            step: ReplicaBounds { min: u32::MAX, max: u32::MAX },
            cooldown: SignedDuration::from_secs(ROUND as i64),
            reassign_after: None,
        };
        let (stored, now) = (FleetDecision::default(), Timestamp::from_second(1_700_000_000).unwrap());
        let mut fleet = Self { policy, clusters: Vec::new(), stored, now, writes: 0, lowest_min: 0, most_replicas: 0 };
        weights.iter().for_each(|weight| fleet.add(*weight));
        fleet
    }

    /// A fleet at rest under these loads.
    pub fn settled(min: u32, max: u32, weights: &[u32], loads: &[u32]) -> Self {
        let mut fleet = Self::new(min, max, weights);
        fleet.load(loads).run(4 * ROUND).watch();
        fleet
    }

    pub fn add(&mut self, weight: u32) {
        let name = format!("c{}", self.clusters.len());
        self.policy.members.push(FleetMember { name, weight, limits: ReplicaBounds { min: 1, max: u32::MAX } });
        self.clusters.push(Cluster { load: 1, ..Cluster::default() });
    }

    pub fn load(&mut self, loads: &[u32]) -> &mut Self {
        self.clusters.iter_mut().zip(loads).for_each(|(cluster, load)| cluster.load = *load);
        self
    }

    pub fn watch(&mut self) {
        (self.writes, self.lowest_min, self.most_replicas) = (0, u32::MAX, 0);
    }

    /// Stores one decision and returns its writes, unsent.
    pub fn plan(&mut self) -> Vec<Sent> {
        let member_readings: Vec<MemberReading> = self.clusters.iter().map(Cluster::member_reading).collect();
        let plan = decide(&self.policy, &member_readings, &self.stored, self.now);
        self.stored = plan.decision;
        self.writes += plan.writes.len();
        plan.writes.into_iter().map(|write| (write, self.clusters[write.member].version)).collect()
    }

    pub fn land(&mut self, (write, version): Sent) {
        let cluster = &mut self.clusters[write.member];
        let written = Some(MemberAutoscaler { bounds: write.bounds, epoch: write.epoch, writer: None });
        // As on an API server, a write that changes nothing keeps the version.
        if cluster.version == version && cluster.autoscaler != written {
            (cluster.autoscaler, cluster.version) = (written, version + 1);
        }
        self.lowest_min = self.lowest_min.min(self.mins().iter().sum());
    }

    pub fn rewrite(&mut self, member: usize, min: u32, max: u32) {
        let cluster = &mut self.clusters[member];
        let epoch = cluster.autoscaler.as_ref().map_or(0, |autoscaler| autoscaler.epoch);
        cluster.autoscaler =
            Some(MemberAutoscaler { bounds: ReplicaBounds { min, max }, epoch, writer: Some("argocd".into()) });
        cluster.version += 1;
    }

    /// A second passes, in which the members' autoscalers run.
    pub fn scale(&mut self) {
        for cluster in self.clusters.iter_mut().filter(|cluster| !cluster.stalled && cluster.autoscaler.is_some()) {
            cluster.replicas = cluster.load.clamp(cluster.bounds().min, cluster.bounds().max);
        }
        self.most_replicas = self.most_replicas.max(self.replicas().iter().sum());
        self.now += SignedDuration::from_secs(1);
    }

    pub fn run(&mut self, seconds: usize) -> &mut Self {
        for _ in 0..seconds {
            self.plan().into_iter().for_each(|sent| self.land(sent));
            self.scale();
        }
        self
    }

    pub fn mins(&self) -> Vec<u32> {
        self.clusters.iter().map(|cluster| cluster.bounds().min).collect()
    }

    pub fn maxes(&self) -> Vec<u32> {
        self.clusters.iter().map(|cluster| cluster.bounds().max).collect()
    }

    pub fn replicas(&self) -> Vec<u32> {
        self.clusters.iter().map(|cluster| cluster.replicas).collect()
    }

    pub fn account(&self, member: usize) -> &MemberAccount {
        &self.stored.members[member]
    }

    #[track_caller]
    pub fn assert_within_budget(&self) {
        let ReplicaBounds { min, max } = self.policy.bounds;
        assert!(self.lowest_min >= min, "the minimums added up to {}", self.lowest_min);
        assert!(self.most_replicas <= max, "{} replicas ran", self.most_replicas);
    }
}
