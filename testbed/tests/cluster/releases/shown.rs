//! The series and the keys of `explain -o json` that a build shows while it carries a state on.
//!
//! Many keys appear only in some situations. They are noted where the situation lasts, so every run finds the same.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use regex::Regex;
use serde_json::Value;
use testbed::{Controller, TestEnv, eventually, offline};

use super::facts::{Facts, of_json, text};

pub const SERIES: &str = "series.txt";
pub const EXPLAIN: &str = "explain.txt";

/// Labels whose values are Leeboard's own words, by which queries select.
const SELECTED_BY: [&str; 2] = ["kind", "condition"];

#[derive(Default)]
pub struct Shown {
    pub series: Facts,
    pub explain: Facts,
}

impl Shown {
    /// Notes the type and the labels of each series on `/metrics`.
    pub async fn note_series(&mut self, leeboard: &Controller) -> Result<()> {
        let label = Regex::new(r#"(\w+)="((?:[^"\\]|\\.)*)""#)?;
        for line in leeboard.get("/metrics").await?.lines() {
            if let Some(family) = line.strip_prefix("# TYPE ") {
                self.series.insert(family.replace(' ', ": "));
            } else if !line.starts_with('#') {
                let name = line.split(['{', ' ']).next().unwrap_or_default();
                self.series.insert(name.to_owned());
                self.series.extend(label.captures_iter(line).map(|found| match SELECTED_BY.contains(&&found[1]) {
                    true => format!("{name}{{{}}}", &found[0]),
                    false => format!("{name}{{{}}}", &found[1]),
                }));
            }
        }
        Ok(())
    }

    /// Notes the keys of a decision made after `since`. The stored one would show the release's keys to any build.
    pub async fn note_explain(&mut self, env: &TestEnv, subject: &str, since: Timestamp) -> Result<()> {
        let answer = eventually("a decision of this build", || async {
            let answer: Value = serde_json::from_str(&explain(env, subject, "json").await?)?;
            let decided: Timestamp = text(&answer["decision"]["time"]).parse().context("it has no decision.time")?;
            ensure!(decided > since, "the last is from {decided}");
            Ok(answer)
        });
        self.explain.extend(of_json("", &answer.await?));
        Ok(())
    }
}

pub async fn explain(env: &TestEnv, subject: &str, format: &str) -> Result<String> {
    let kubeconfig = env.cluster.plane.kubeconfig().display().to_string();
    offline(&["explain", subject, "--kubeconfig", &kubeconfig, "--namespace", &env.namespace, "--output", format]).await
}
