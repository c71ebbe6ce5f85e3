//! One controller's trial: a steady load, and then load steps.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use kube::ResourceExt;
use kube::api::{Api, ListParams, WatchEvent, WatchParams};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::contender::{Contender, Side};
use crate::load::{PODS_EACH, STEADY_PERCENT, STEPPED_PERCENT};
use crate::stage::{App, Stage};
use crate::usage::{self, Memory, cpu_seconds};

pub const SCRAPE_EVERY: Duration = Duration::from_secs(20);
/// Steps come at random times, on average this far apart.
const STEP_GAP: Duration = Duration::from_millis(200);
const STEPS_LIMIT: Duration = Duration::from_mins(2);

/// Times are in seconds.
pub struct Trial {
    /// Between two evaluations of one scaler, on average.
    pub interval: f64,
    /// This and the next two are for one evaluation.
    pub cpu: f64,
    pub requests: f64,
    pub apiserver_cpu: f64,
    /// The controller's CPU for each second.
    pub cores: f64,
    pub memory: Memory,
    /// From each load step to the write of the new count.
    pub reactions: Vec<f64>,
}

impl Trial {
    /// `extra` is added to each scaler's spec. Trials with one `seed` get the same steps.
    pub async fn take(
        stage: &Stage,
        side: Side,
        extra: &Value,
        window: Duration,
        steps: usize,
        seed: u64,
    ) -> Result<Self> {
        stage.autoscale(side, |_| extra.clone()).await?;
        let contender = Contender::start(stage, side).await?;
        let mut trial = Self::steady(stage, side, &contender, window).await?;
        side.is_at_work(stage).await?;
        let pods = stage.cluster.pods.list(None).len();
        ensure!(pods == stage.scalers() * PODS_EACH, "a steady load was scaled, to {pods} pods in all");

        let mut random = StdRng::seed_from_u64(seed);
        let chosen = rand::seq::index::sample(&mut random, stage.scalers(), steps);
        let stepped: Vec<App> = chosen.iter().map(|index| stage.app(index)).collect();
        trial.reactions =
            timeout(STEPS_LIMIT, reactions(stage, &stepped, random)).await.context("a step went unanswered")??;
        drop(contender);
        stage.clear(side, &stepped).await?;
        Ok(trial)
    }

    async fn steady(stage: &Stage, side: Side, contender: &Contender, window: Duration) -> Result<Self> {
        // The API server's count takes a while to read, so each meter's rate is over its own span of time.
        let read = async || {
            let requests = (side.requests(&stage.cluster).await?, Instant::now());
            let evaluations = (contender.evaluations().await?, Instant::now());
            let cpu = [cpu_seconds(contender.pid())?, stage.apiserver_cpu()?].map(|used| (used, Instant::now()));
            anyhow::Ok([requests, evaluations, cpu[0], cpu[1]])
        };
        let before = read().await?;
        let scrapes = window.div_duration_f64(SCRAPE_EVERY).ceil() as u32;
        for _ in 1..scrapes {
            sleep(window / scrapes).await;
            contender.evaluations().await?;
        }
        sleep(window / scrapes).await;
        let after = read().await?;
        let [requests, evaluations, cores, apiserver_cores] =
            std::array::from_fn(|i| (after[i].0 - before[i].0) / (after[i].1 - before[i].1).as_secs_f64());
        Ok(Self {
            interval: stage.scalers() as f64 / evaluations,
            cpu: cores / evaluations,
            requests: requests / evaluations,
            apiserver_cpu: apiserver_cores / evaluations,
            cores,
            memory: usage::memory(contender.pid())?,
            reactions: Vec::new(),
        })
    }
}

/// Raises each workload's load until a watch shows a higher count.
async fn reactions(stage: &Stage, apps: &[App<'_>], mut random: StdRng) -> Result<Vec<f64>> {
    let deployments = Api::<Deployment>::all(stage.cluster.plane.client()?);
    let version = deployments.list_metadata(&ListParams::default().limit(1)).await?.metadata.resource_version;
    let mut events = pin!(deployments.watch(&WatchParams::default(), &version.unwrap_or_default()).await?);
    let (mut apps, mut waiting, mut seconds) = (apps.iter().peekable(), HashMap::new(), Vec::new());
    let mut next = Instant::now();
    while apps.peek().is_some() || !waiting.is_empty() {
        tokio::select! {
            () = sleep_until(next), if apps.peek().is_some() => {
                let app = apps.next().context("no step is left")?;
                stage.set_load(app, STEPPED_PERCENT);
                waiting.insert(app.name.clone(), (app, Instant::now()));
                next += STEP_GAP.mul_f64(random.random_range(0.0..2.0));
            }
            event = events.try_next() => {
                if let WatchEvent::Modified(changed) = event?.context("the watch on Deployments ended")?
                    && changed.spec.as_ref().and_then(|spec| spec.replicas) > Some(PODS_EACH as i32)
                    && let Some((app, at)) = waiting.remove(&changed.name_any())
                {
                    seconds.push(at.elapsed().as_secs_f64());
                    stage.set_load(app, STEADY_PERCENT);
                }
            }
        }
    }
    Ok(seconds)
}
