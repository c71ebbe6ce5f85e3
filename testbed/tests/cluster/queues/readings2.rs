//! Many metrics side by side, each with what it must read.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Controller, Scaler, TestEnv, eventually, merge};

use crate::sources::guards::{put_secret, readable};
use crate::sources::http::{on, said};

/// What no status, Event or log may show.
pub const PRIVATE: &str = "hunter2";

pub struct Readings<'a> {
    env: &'a TestEnv,
    source: &'static str,
    expected: Vec<(String, Scaler, &'static str)>,
}

impl<'a> Readings<'a> {
    /// `source` is the metrics' type.
    pub fn new(env: &'a TestEnv, source: &'static str) -> Self {
        Self { env, source, expected: Vec::new() }
    }

    /// `expected` is a reason, a value, or the zones' values with commas between them.
    pub async fn expect(&mut self, name: &str, fields: Value, secret: Value, expected: &'static str) -> Result<()> {
        let is_zoned = fields.to_string().contains("{{zone}}");
        let mut source =
            json!({"authSecretRef": {"name": name}, "target": {"type": "AverageValue", "averageValue": 1}});
        merge(&mut source, fields);
        let field = self.source[..1].to_lowercase() + &self.source[1..];

        put_secret(&self.env.objects, name, readable(), secret).await?;
        // Paused, so that it has a count to scale and costs the control plane no pod.
        let workload = self.env.deployment(name, 1).with(json!({"spec": {"paused": true}}));
        let workload = self.env.apply_workload(&if is_zoned { workload.spread() } else { workload }).await?;
        let spec = on(&workload, json!({"type": self.source, field: source}));
        let spec = spec.spec(json!({"mode": "Observe", "interval": "2s"}));

        let scaler = self.env.autoscale(if is_zoned { spec.zoned() } else { spec }).await?;
        self.expected.push((name.to_owned(), scaler, expected));
        Ok(())
    }

    /// Waits until each reads what it must.
    pub async fn check(&mut self, leeboard: &Controller) -> Result<()> {
        eventually("each metric to read what it must", || async {
            let mut wrong = Vec::new();
            for (name, scaler, expected) in &self.expected {
                let (active, values) = (scaler.condition("ScalingActive").await?, values(&scaler.status().await?));
                if active.reason != *expected && values != *expected {
                    wrong.push(format!("{name} reads {values:?} for {expected}, and says {active:?}"));
                }
            }
            ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
            Ok(())
        })
        .await?;

        for (name, scaler, _) in self.expected.drain(..) {
            let said = said(&scaler, leeboard).await?;
            ensure!(!said.contains(PRIVATE), "{name} showed what is private: {said}");
            scaler.delete().await?;
        }
        Ok(())
    }
}

fn values(status: &Value) -> String {
    let proposals = status["decision"]["metrics"][0]["proposals"].as_array().into_iter().flatten();
    let values: Vec<_> = proposals.map(|proposal| proposal["value"].to_string().replace('"', "")).collect();
    values.join(",")
}
