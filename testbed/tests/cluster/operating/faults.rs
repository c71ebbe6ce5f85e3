//! Faults of the control plane and of Leeboard itself, each while the load rises and falls.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use kube::api::{DeleteParams, ListParams, VersionMatch};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde_json::json;
use testbed::{Controller, Fault, Options, TestEnv, Workload, eventually, eventually_within, scenario, scenario_on};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::operating::leader_election::{LONG_LEASE, pair};

const MIN: usize = 6;
const MAX: usize = 18;
const WINDOW: Duration = Duration::from_secs(3);
/// After an outage, Kubernetes' own controllers back off for up to a minute.
const RECOVERY: Duration = Duration::from_secs(150);

/// One value of `spec.replicas`. It is seen after it was written, so a slow machine cannot make it look early.
#[derive(Clone, Copy, Debug)]
struct Count {
    generation: i64,
    replicas: usize,
    seen: Instant,
}

impl Count {
    fn of(deployment: &Deployment) -> Self {
        let replicas = deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or_default() as usize;
        Self { generation: deployment.metadata.generation.unwrap_or_default(), replicas, seen: Instant::now() }
    }
}

/// Records every generation of the only Deployment.
async fn record(api: Api<Deployment>, counts: Arc<Mutex<Vec<Count>>>) {
    let mut versions = watcher(api.clone(), watcher::Config::default()).applied_objects().boxed();
    while let Some(version) = versions.next().await {
        let Ok(mut version) = version else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let known = counts.lock().last().map(|count| count.generation);
        let mut new = vec![Count::of(&version)];
        // This watch expires too. What it missed is still in etcd's history.
        while known.is_some_and(|known| Count::of(&version).generation > known + 1) {
            match predecessor(&api, &version).await {
                Ok(earlier) => version = earlier,
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
            new.insert(0, Count::of(&version));
        }
        new.dedup_by_key(|count| count.generation);
        counts.lock().extend(new.into_iter().filter(|count| Some(count.generation) > known));
    }
}

async fn predecessor(api: &Api<Deployment>, of: &Deployment) -> Result<Deployment> {
    let revision = of.resource_version().unwrap_or_default().parse::<u64>()? - 1;
    let params = ListParams::default().at(&revision.to_string()).matching(VersionMatch::Exact);
    api.list(&params).await?.items.pop().context("it did not exist")
}

/// A zoned workload under a seeded load that is high and low by turns.
struct Trial {
    web: Workload,
    random: StdRng,
    turns: usize,
    /// What the present load calls for.
    split: [usize; 3],
    /// Until when the load before it is known to have held.
    changed: Instant,
    /// The count at which the last turn ended, and all since.
    counts: Arc<Mutex<Vec<Count>>>,
    _recorder: JoinSet<()>,
}

impl Trial {
    /// A controller must be running.
    async fn begin(env: &TestEnv, seed: u64) -> Result<Self> {
        let web = env.deploy(env.deployment("web", MIN).spread()).await?;
        let (counts, mut recorder) = (Arc::<Mutex<Vec<Count>>>::default(), JoinSet::new());
        recorder.spawn(record(Api::namespaced(env.objects.client(), &env.namespace), counts.clone()));
        eventually("the first count", || async { counts.lock().first().copied().context("none is recorded") }).await?;
        web.set_load(&[1.5; 3]);
        let window = json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": WINDOW.as_secs()}}});
        let scaler = env.autoscale(web.scaler().zoned().exact().unlimited().bounds(MIN, MAX).spec(window)).await?;
        scaler.says("ZonesActive", true, "Pinning").await?;
        let random = StdRng::seed_from_u64(seed);
        Ok(Self { web, random, turns: 0, split: [2; 3], changed: Instant::now(), counts, _recorder: recorder })
    }

    /// Changes the load. No controller may be able to measure it just now, since one that does
    /// counts its window from its last measurement, which may be long ago on a slow machine.
    fn turn(&mut self) {
        self.changed = Instant::now();
        let mut split = [8, 6, 4];
        split.shuffle(&mut self.random);
        // The first two loads of every four ask for more than the upper bound and for less than the lower.
        let load = match self.turns % 4 {
            0 => split.map(|pods| 1.6 * pods as f64),
            1 => {
                split = [MIN / 3; 3];
                [0.4; 3]
            }
            turn => {
                split = split.map(|_| self.random.random_range(if turn == 2 { 4..=6 } else { 2..=3 }));
                split.map(|pods| 0.8 * pods as f64 - 0.1)
            }
        };
        self.web.set_load(&load);
        (self.split, self.turns) = (split, self.turns + 1);
    }

    /// Changes the load under the eyes of a leader, which is first seen to measure the old one.
    async fn turn_before(&mut self, leader: &Controller) -> Result<()> {
        let held = Instant::now();
        leader.evaluations(3).await?;
        self.turn();
        self.changed = held;
        Ok(())
    }

    fn moment(&mut self, within_ms: u64) -> Duration {
        Duration::from_millis(self.random.random_range(0..within_ms))
    }

    /// Waits for the first write of this turn.
    async fn count_moves(&self) -> Result<()> {
        let moved = async {
            while self.counts.lock().len() < 2 {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(RECOVERY, moved).await.context("the count did not move")
    }

    /// Waits for the right split, and checks every count on the way there.
    async fn ends_right(&self) -> Result<()> {
        let goal: usize = self.split.iter().sum();
        let settled = eventually_within(RECOVERY, "the split", || async {
            self.web.settles_as(&self.split).await?;
            let generation = self.web.get().await?["metadata"]["generation"].as_i64();
            let counts = &mut *self.counts.lock();
            let last = *counts.last().context("nothing is recorded")?;
            ensure!((Some(last.generation), last.replicas) == (generation, goal), "the record ends with {last:?}");
            Ok(std::mem::replace(counts, vec![last]))
        });
        let counts = settled.await.with_context(|| format!("turn {}: {:?}", self.turns, self.counts.lock()))?;

        let after = |count: &Count| count.seen.saturating_duration_since(self.changed);
        let history: Vec<_> = counts.iter().map(|count| (count.replicas, after(count))).collect();
        let story = format!("turn {} to {:?}: {history:?}", self.turns, self.split);
        println!("{story}");
        let before = counts[0].replicas;
        ensure!(before != goal, "the load asked for no change in {story}");
        for (from, to) in counts.iter().zip(&counts[1..]) {
            ensure!(to.generation == from.generation + 1, "a count is missing in {story}");
            ensure!((MIN..=MAX).contains(&to.replicas), "a bound is broken in {story}");
            ensure!(to.replicas >= from.replicas.min(goal), "a scale-in went under the load in {story}");
            ensure!(to.replicas >= before || after(to) >= WINDOW, "a scale-in came early in {story}");
        }
        Ok(())
    }
}

async fn never_acted(follower: &Controller) -> Result<()> {
    ensure!(!follower.leads().await?, "the follower leads");
    ensure!(follower.metric("leeboard_evaluations_total").await? < 1.0, "the follower has evaluated a scaler");
    Ok(())
}

/// How often Leeboard has listed the environment's pods.
fn pod_lists(env: &TestEnv) -> Result<usize> {
    let requests = env.cluster.plane.audit()?.into_iter().filter(|request| request.namespace == env.namespace);
    Ok(requests.filter(|one| (&*one.verb, &*one.group, &*one.resource, one.code) == ("list", "", "pods", 200)).count())
}

#[test]
fn restarts_of_the_api_server_break_no_bound_and_hasten_no_scale_in() {
    scenario_on(Options::default(), async |env| {
        let (leader, follower) = pair(env, LONG_LEASE).await?;
        let mut trial = Trial::begin(env, 1).await?;
        trial.turn_before(&leader).await?;
        trial.count_moves().await?;
        env.cluster.plane.start_apiserver().await?;
        trial.ends_right().await?;

        // The load stays high through an outage that outlasts the window, and falls just as the metrics return.
        env.cluster.plane.stop_apiserver();
        env.cluster.metrics.set_fault(&env.namespace, Some(Fault::Error));
        sleep(WINDOW).await;
        env.cluster.plane.start_apiserver().await?;
        leader.ready().await?;
        trial.turn();
        env.cluster.metrics.set_fault(&env.namespace, None);
        trial.ends_right().await?;
        never_acted(&follower).await
    });
}

#[test]
fn a_leader_whose_watches_expired_lists_again_and_hastens_no_scale_in() {
    scenario_on(Options::default(), async |env| {
        let (leader, follower) = pair(env, LONG_LEASE).await?;
        let mut trial = Trial::begin(env, 2).await?;
        // Paused too, so that every list is the leader's.
        follower.signal("STOP")?;
        // A new API server remembers no event from before its start, so only a list can show that a pod is gone.
        for deletions in [3, 0] {
            leader.evaluations(3).await?;
            leader.signal("STOP")?;
            // This closes the watches, whose sockets would keep events for the sleeper.
            env.cluster.plane.start_apiserver().await?;
            let pods = env.objects.api("v1", "Pod").await?;
            for pod in trial.web.pods().iter().take(deletions) {
                pods.delete(&pod.name_any(), &DeleteParams::default().grace_period(0)).await?;
            }
            // Any write puts its start past the last event that the leader saw.
            trial.web.patch(json!({"metadata": {"labels": {"turn": trial.turns.to_string()}}})).await?;
            sleep(WINDOW).await;
            env.cluster.plane.start_apiserver().await?;
            let lists = pod_lists(env)?;
            trial.turn();
            leader.signal("CONT")?;
            eventually("the leader to list the pods again", || async {
                ensure!(pod_lists(env)? > lists, "it has listed them {lists} times, as before");
                Ok(())
            })
            .await?;
            trial.ends_right().await?;
        }
        follower.signal("CONT")?;
        never_acted(&follower).await
    });
}

#[test]
fn a_leader_paused_past_its_lease_leaves_the_changing_load_to_its_heir() {
    scenario(async |env| {
        let (leader, heir) = pair(env, Duration::from_secs(12)).await?;
        let mut trial = Trial::begin(env, 3).await?;
        never_acted(&heir).await?;
        leader.signal("STOP")?;
        trial.turn();
        trial.ends_right().await?;
        ensure!(heir.leads().await?, "the count changed with no leader");

        // The sleeper last saw a low load, so it would scale in at once while its heir waits out the window.
        trial.turn_before(&heir).await?;
        leader.signal("CONT")?;
        assert_eq!(leader.exit().await?.code(), Some(1));
        assert!(leader.log().contains("lost the Lease"), "{}", leader.log());
        trial.ends_right().await?;
        for _ in 0..2 {
            trial.turn_before(&heir).await?;
            trial.ends_right().await?;
        }
        // A replica logs each change of the count, and this one had none to make before its pause.
        assert!(heir.log().contains("ScaledIn"), "{}", heir.log());
        assert!(!leader.log().contains("Scaled"), "{}", leader.log());
        Ok(())
    });
}

#[test]
fn fifty_kills_at_seeded_moments_break_no_bound_and_hasten_no_scale_in() {
    scenario(async |env| {
        let launch = env.launch().interval(Duration::from_millis(200));
        let mut leeboard = env.spawn_leeboard(&launch).await?;
        leeboard.ready().await?;
        let mut trial = Trial::begin(env, 4).await?;
        for _ in 0..10 {
            for kill in 0..5 {
                match kill {
                    // While it starts.
                    1 => drop(timeout(trial.moment(150), leeboard.ready()).await),
                    // In the middle of a change.
                    3 => {
                        leeboard.ready().await?;
                        trial.count_moves().await?;
                        sleep(trial.moment(100)).await;
                    }
                    _ => {
                        leeboard.ready().await?;
                        sleep(trial.moment(400)).await;
                    }
                }
                leeboard.signal("KILL")?;
                ensure!(leeboard.exit().await?.code().is_none(), "it ended by itself:\n{}", leeboard.log());
                if kill == 0 {
                    trial.turn();
                }
                leeboard = env.spawn_leeboard(&launch).await?;
            }
            leeboard.ready().await?;
            trial.ends_right().await?;
        }
        Ok(())
    });
}
