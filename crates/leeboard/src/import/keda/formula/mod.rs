//! Turns `scalingModifiers` into an Expression, and the triggers that its formula names into inputs.
//!
//! KEDA serves the formula's value as one metric, which its HPA divides by `target`. Of the other triggers only cpu and
//! memory still count.

mod cel;
mod parser;

use std::collections::BTreeMap;

use leeboard_core::Quantity;
use serde_json::{Value, json};

use self::cel::{Cel, Translated};
use super::spec::Spec;
use super::triggers::{self, Outcome};
use crate::import::object::{fields, scalar};
use crate::import::pod_scaler;
use crate::import::report::Report;

pub const FIELD: &str = "spec.advanced.scalingModifiers";

/// What stands in for every trigger but cpu and memory.
pub struct Converted {
    pub metrics: Vec<Value>,
    pub report: Report,
}

/// An `Err` has the causes for which the formula needs the bridge.
pub fn convert(spec: &Spec, outcomes: &[Outcome]) -> Result<Converted, Vec<String>> {
    let mut inputs = Inputs { spec, outcomes, metrics: BTreeMap::new(), causes: Vec::new() };
    let translated = expressions(spec, &mut inputs);
    let Inputs { metrics: inputs, mut causes, .. } = inputs;
    let (expressions, may_divide_by_zero) = match translated {
        Ok(translated) if causes.is_empty() => translated,
        other => {
            causes.extend(other.err());
            return Err(causes);
        }
    };

    let report = differences(spec, outcomes, &inputs, may_divide_by_zero);
    let metrics: Vec<_> = inputs.into_values().chain(expressions).collect();

    let of_resources = spec.triggers.iter().zip(outcomes).filter(|(trigger, _)| trigger.is_resource());
    let of_resources = of_resources.filter_map(|(_, outcome)| outcome.metric());
    let faults = pod_scaler::faults_of_metrics(&metrics.iter().chain(of_resources).collect::<Vec<_>>());
    if faults.is_empty() { Ok(Converted { metrics, report }) } else { Err(faults) }
}

/// The Expression metrics, and whether they may divide by zero.
fn expressions(spec: &Spec, inputs: &mut Inputs) -> Result<(Vec<Value>, bool), String> {
    let modifiers = Modifiers::read(&spec.advanced.scaling_modifiers)?;
    let in_formula = |why: String| format!("formula: {why}");
    let formula = parser::translate(&modifiers.formula, &mut |name| inputs.reading(name)).map_err(in_formula)?;

    let mut sizing = expression("formula", &count(&formula.value, modifiers.target).map_err(in_formula)?);
    if !spec.may_be_idle() {
        return Ok((vec![sizing], formula.may_divide_by_zero));
    }

    // An Expression's activation is compared with its count, which is whole. Where that is too coarse to stand for
    // activationTarget, a second Expression asks for one pod from there on.
    let (target, activation) = (modifiers.target.nanos().unsigned_abs(), modifiers.activation.nanos());
    let pods = activation.max(0).unsigned_abs().div_ceil(target);
    sizing["activation"] = (pods > 0).then(|| pods.to_string()).into();

    let mut metrics = vec![sizing];
    if activation < 0 || !activation.unsigned_abs().is_multiple_of(target) {
        let is_active = Cel::binary(&formula.value, ">", &number(modifiers.activation)).map_err(in_formula)?;
        metrics.push(expression("formula-activation", &is_active));
    }
    Ok((metrics, formula.may_divide_by_zero))
}

/// A negative value asks for no pods in KEDA, and would make an Expression fail.
fn count(value: &Cel, target: Quantity) -> Translated {
    let pods = if target == Quantity::ONE { value.clone() } else { Cel::binary(value, "/", &number(target))? };
    Cel::call("max", &[pods, Cel::number(0.0)])
}

/// The double that is nearest to the decimal, which `to_f64` can miss by rounding twice.
fn number(amount: Quantity) -> Cel {
    Cel::number(amount.nanos() as f64 / Quantity::ONE.nanos() as f64)
}

fn expression(name: &str, cel: &Cel) -> Value {
    json!({"type": "Expression", "name": name, "expression": {"cel": cel.to_string()}})
}

struct Modifiers {
    formula: String,
    target: Quantity,
    activation: Quantity,
}

impl Modifiers {
    fn read(given: &Value) -> Result<Self, String> {
        let known = ["formula", "target", "activationTarget", "metricType"];
        if let Some((name, _)) = fields(given).find(|(name, _)| !known.contains(&name.as_str())) {
            return Err(format!("{name}: is not a field that import knows"));
        }
        let [formula, target, activation, metric_type] =
            known.map(|name| scalar(&given[name]).filter(|text| !text.is_empty()));

        if metric_type.is_some_and(|metric_type| metric_type != "AverageValue") {
            return Err("metricType: only AverageValue converts, since an Expression cannot see the ready pods".into());
        }
        let amount = |text: String| Quantity::nearest(text.parse().ok()?);
        let target = target.and_then(amount).filter(|target| *target > Quantity::ZERO);
        Ok(Self {
            formula: formula.ok_or("formula: is missing")?,
            target: target.ok_or("target: must be a number above zero")?,
            activation: activation.map_or(Some(Quantity::ZERO), amount).ok_or("activationTarget: must be a number")?,
        })
    }
}

/// The triggers that the formula has named so far.
struct Inputs<'a> {
    spec: &'a Spec,
    outcomes: &'a [Outcome],
    /// By the trigger's index.
    metrics: BTreeMap<usize, Value>,
    /// Why some of them cannot be inputs.
    causes: Vec<String>,
}

impl Inputs<'_> {
    fn reading(&mut self, name: &str) -> Translated {
        let triggers = self.spec.triggers.iter().enumerate();
        let mut named = triggers.filter(|(_, trigger)| !trigger.is_resource() && trigger.name.as_deref() == Some(name));
        let (Some((index, _)), None) = (named.next(), named.next()) else {
            return Err(format!("names {name:.63}, which must be the name of one trigger other than cpu and memory"));
        };

        let outcome = &self.outcomes[index];
        let metric = self.metrics.entry(index).or_insert_with(|| {
            self.causes.extend(obstacles(self.spec, index, outcome));
            outcome.metric().map_or(Value::Null, as_input)
        });
        let reading = Cel::metric(metric["name"].as_str().unwrap_or_default());

        match outcome.metric().and_then(|metric| metric["schedule"]["replicas"].as_f64()) {
            Some(desired_replicas) => Cel::binary(&reading, "*", &Cel::number(desired_replicas)),
            None => Ok(reading),
        }
    }
}

/// What keeps a trigger's metric from giving the formula the value that KEDA gives it.
fn obstacles(spec: &Spec, index: usize, outcome: &Outcome) -> Vec<String> {
    let path = format!("spec.triggers[{index}]");
    let causes = match outcome {
        Outcome::NeedsBridge(causes) => causes.clone(),
        Outcome::Native { report, .. } => triggers::obstacles(None, report),
    };
    let with_path = |cause: String| if cause.starts_with(&path) { cause } else { format!("{path}: {cause}") };
    let mut causes: Vec<_> = causes.into_iter().map(with_path).collect();

    let why = match outcome.metric() {
        None if causes.is_empty() => "Leeboard has no such source",
        Some(metric) if metric["name"].is_null() => "its name cannot be that of a metric",
        Some(metric) if metric["type"] == "Kafka" && metric["kafka"]["allowIdleConsumers"] != true => {
            "KEDA caps the lag at lagThreshold for each partition, unless allowIdleConsumers is set"
        }
        Some(metric) if metric["type"] == "Schedule" && spec.may_be_idle() => {
            "an open Schedule keeps a pod whatever the formula gives, so minReplicaCount must be at least 1"
        }
        _ => return causes,
    };
    causes.push(format!("{path} ({}): {why}", spec.triggers[index].r#type));
    causes
}

/// The metric, changed so that it asks for no pods of its own.
fn as_input(metric: &Value) -> Value {
    let mut input = metric.clone();
    input["activation"] = Value::Null;
    for source in input.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        if let Some(target) = source.get_mut("target") {
            *target = Value::Null;
        }
    }
    // A Schedule is always a floor. One of 1 is within the minimum, and the formula multiplies it by desiredReplicas.
    if let Some(replicas) = input.pointer_mut("/schedule/replicas") {
        *replicas = 1.into();
    }
    input
}

fn differences(spec: &Spec, outcomes: &[Outcome], inputs: &BTreeMap<usize, Value>, may_divide_by_zero: bool) -> Report {
    let mut report = Report::default();
    for (index, (trigger, outcome)) in spec.triggers.iter().zip(outcomes).enumerate() {
        let field = format!("spec.triggers[{index}]");
        match outcome {
            Outcome::Native { report: findings, .. } if inputs.contains_key(&index) => report.append(findings.clone()),
            _ if !trigger.is_resource() => report.note(field, "is left out, since the formula does not name it"),
            _ if trigger.metadata.contains_key("containerName") => {
                report.note(field, "counts in Leeboard, although KEDA drops a container's trigger beside a formula");
            }
            _ => {}
        }
    }

    let text = "becomes an Expression, which has no tolerance: the count also follows a change of under 10%";
    report.note(FIELD, text);
    if may_divide_by_zero {
        let text = "a division by zero holds the count, and so does not wake the workload; guard it with a condition";
        report.note(format!("{FIELD}.formula"), text);
    }
    let is_whole = |target: String| target.parse::<u64>().is_ok();
    if spec.fallback.is_some() && !scalar(&spec.advanced.scaling_modifiers["target"]).is_some_and(is_whole) {
        report.note("spec.fallback", "applies in Leeboard, although KEDA ignores it unless target is a whole number");
    }
    report
}
