//! Kills the leader again and again, each time at a random moment of some change that is under way.

use std::time::Duration;

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;
use testbed::{Controller, Hetzner, Launch, Options, TestEnv, eventually, fleet_scenario, scenario_on};

use crate::nodes::hetzner_setup::{has_joined, hetzner, locations, provider, workers};
use crate::nodes::move_back_watch::{SYSTEM, nothing_is_left, roaming};

/// How often each test here kills the leader, at the least. Unset, each goes through its changes once.
const KILLS: &str = "LEEBOARD_KILLS";
/// Some changes wait for a timer that each new leader starts again.
const MOST_KILLS_IN_A_CHANGE: u32 = 6;
/// A little more than a round, so that kills fall on each of its writes.
const LONGEST_LIFE: Duration = Duration::from_millis(700);

/// How long it takes at most until the stand-in's samples have begun after some moment.
const NEW_SAMPLES: Duration = Duration::from_secs(2);

struct Killer<'a> {
    env: &'a TestEnv,
    launch: Launch,
    leader: Option<Controller>,
    random: StdRng,
    kills: u32,
    /// How much longer a new leader may live, since it waits before it goes on with a change.
    successor_waits: Duration,
    /// `None` unless [`KILLS`] is set.
    goal: Option<u32>,
}

impl<'a> Killer<'a> {
    async fn start(env: &'a TestEnv, launch: Launch) -> Result<Self> {
        let leader = env.spawn_leeboard(&launch).await?;
        leader.ready().await?;
        let goal = std::env::var(KILLS).ok().map(|count| count.parse()).transpose()?;
        let launch = Launch { applies_roles: false, ..launch };
        let (leader, random) = (Some(leader), StdRng::seed_from_u64(1));
        Ok(Self { env, launch, leader, random, kills: 0, successor_waits: Duration::ZERO, goal })
    }

    /// Kills one leader after another while the change is not done. The next one does not wait for the Lease.
    async fn kill_until(&mut self, is_done: impl Fn() -> bool) -> Result<()> {
        for kill in 0..if self.goal.is_some() { MOST_KILLS_IN_A_CHANGE } else { 1 } {
            let longest_life = if kill == 0 { LONGEST_LIFE } else { LONGEST_LIFE + self.successor_waits };
            tokio::time::sleep(longest_life.mul_f64(self.random.random())).await;
            if is_done() {
                break;
            }
            if let Some(leader) = self.leader.take() {
                leader.kill().await?;
                self.kills += 1;
            }
            self.leader.insert(self.env.spawn_leeboard(&self.launch).await?).ready().await?;
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        println!("{} kills in {}", self.kills, self.env.namespace);
        self.kills >= self.goal.unwrap_or(1)
    }
}

#[test]
fn kills_during_scale_outs_moves_between_zones_and_scale_ins_lose_no_needed_pod() {
    scenario_on(Options::default(), async |env| {
        let mut killer = Killer { successor_waits: NEW_SAMPLES, ..Killer::start(env, env.launch()).await? };
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        let load = |split: [usize; 3]| web.set_load(&split.map(|pods| 0.8 * pods as f64 - 0.05));
        load([2, 2, 2]);
        let policies = json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}}});
        let scaler = env.autoscale(web.scaler().zoned().exact().unlimited().bounds(3, 24).spec(policies)).await?;
        scaler.says("ZonesActive", true, "Pinning").await?;

        let mut before = [2, 2, 2];
        loop {
            for split in [[7, 3, 2], [2, 3, 7], [2, 2, 2]] {
                let (recorder, kills_before) = (web.record(), killer.kills);
                load(split);
                killer.kill_until(|| web.split() == split).await?;
                web.settles_as(&split).await?;
                // The next scale-in would wait for samples from after this change, and no kill would fall on it.
                tokio::time::sleep(NEW_SAMPLES).await;

                let needed = before.into_iter().zip(split).map(|(before, after)| before.min(after));
                let kept_each_zone =
                    recorder.fewest_by_zone().into_iter().zip(needed).all(|(fewest, needed)| fewest >= needed);
                let kept_total = recorder.fewest() >= before.iter().sum::<usize>().min(split.iter().sum());
                // A move adds before it removes. Pods made while nobody leads are unpinned, and may be added again.
                let added: usize =
                    before.into_iter().zip(split).map(|(before, after)| after.saturating_sub(before)).sum();
                let tries = 1 + (killer.kills - kills_before) as usize;
                let most = (before.iter().sum::<usize>() + added * tries).min(24);
                ensure!(kept_each_zone && kept_total && recorder.most() <= most, "{:?}", recorder.history());
                before = split;
            }
            if killer.is_finished() {
                return Ok(());
            }
        }
    });
}

#[test]
fn kills_during_purchases_and_moves_back_buy_no_server_twice_and_leak_none() {
    scenario_on(Options::default(), async |env| {
        let cloud = hetzner(env).await?;
        let mut killer = Killer::start(env, Launch::new(SYSTEM).flags(&["--controllers", "pods,nodes"])).await?;
        let scale_in_after = async |after: &str| {
            let timers = json!({"moveBack": {"interval": "1s", "minNodeAge": "0s"}, "scaleIn": {"after": after}});
            env.autoscale(workers(&cloud).spec(timers).spec(provider(json!({"retryAfter": "1s"})))).await
        };
        // Each pod needs a server of its own.
        let web = env.deploy(roaming(env, "web", 0, 3)).await?;
        let has_only = |cloud: &Hetzner, expected: &[&str]| locations(&cloud.servers()) == expected;

        for cycle in 1.. {
            // A kill can end a move. The next one must find its server, which is empty meanwhile.
            scale_in_after("1h").await?;
            cloud.set_sold_out(&["nbg1", "fsn1"]);
            web.patch(json!({"spec": {"replicas": 2}})).await?;
            killer.kill_until(|| web.split() == [0, 0, 2]).await?;
            has_joined(&cloud, &["hel1", "hel1"]).await?;
            web.settles_at(2).await?;

            let recorder = web.record();
            cloud.set_sold_out(&["fsn1"]);
            for _ in 0..3 {
                killer.kill_until(|| has_only(&cloud, &["nbg1", "nbg1"])).await?;
            }
            has_joined(&cloud, &["nbg1", "nbg1"]).await?;
            web.settles_as(&[2, 0, 0]).await?;
            ensure!(recorder.fewest() >= 1, "both pods were down: {:?}", recorder.history());

            web.patch(json!({"spec": {"replicas": 0}})).await?;
            scale_in_after("1s").await?;
            killer.kill_until(|| has_only(&cloud, &[])).await?;
            has_joined(&cloud, &[]).await?;
            eventually("the servers' Nodes to go", || async {
                let nodes = env.objects.list("v1", "Node").await?.len();
                ensure!(nodes == env.zones().len(), "there are {nodes}");
                Ok(())
            })
            .await?;
            nothing_is_left(env, &[]).await?;
            ensure!(cloud.bought().len() == 4 * cycle, "it bought {:?}", locations(&cloud.bought()));
            if killer.is_finished() {
                break;
            }
        }
        Ok(())
    });
}

#[test]
fn kills_during_transfers_never_take_a_fleet_out_of_its_bounds() {
    fleet_scenario(async |fleet| {
        let mut killer = Killer::start(fleet.hub(), fleet.hub().launch()).await?;
        fleet.hub().autoscale(fleet.scaler(6, 18)).await?;
        fleet.reaches_maximums([6; 3]).await?;

        loop {
            for wanted in [[2, 12, 2], [2, 2, 12], [12, 2, 2]] {
                fleet.want(wanted);
                killer.kill_until(|| fleet.now().replicas == wanted.map(u64::from)).await?;
                fleet.reaches_replicas(wanted.map(u64::from)).await?;
            }
            if killer.is_finished() {
                break;
            }
        }
        fleet.stayed_within(6, 18)
    });
}
