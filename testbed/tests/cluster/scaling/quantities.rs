//! Quantities, as the API server reads them.

use anyhow::{Context, Result, bail};
use kube::api::{Patch, PatchParams};
use leeboard_core::Quantity;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use testbed::{ScalerSpec, scenario};

const INPUTS: usize = 400;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const WRONG: [&str; 12] = ["K", "ki", "mi", "i", "e", "e1.5", "e+", " m", "MB", ".1.", ",5", "-1"];

/// It has a digit, since the API server reads a bare suffix as zero and Leeboard refuses one.
/// It is below 10¹⁹, past which the API server has no suffix to print.
fn draw(random: &mut StdRng) -> String {
    let suffix = match random.random_range(0..10) {
        0..4 => DECIMAL.choose(random).unwrap().to_string(),
        4..6 => BINARY.choose(random).unwrap().to_string(),
        6..8 => format!("{}{}", ["e", "E"].choose(random).unwrap(), random.random_range(-15..=12)),
        _ => WRONG.choose(random).unwrap().to_string(),
    };
    let whole = random.random_range(0..=if suffix.starts_with(['P', 'E']) { 1 } else { 6 });
    let fraction = (whole == 0 || random.random()).then(|| random.random_range(usize::from(whole == 0)..=14));
    let sign = *["", "", "", "+", "-"].choose(random).unwrap();
    let mut digits = |count| (0..count).map(|_| random.random_range(0..10).to_string()).collect::<String>();
    let (whole, fraction) = (digits(whole), fraction.map(|count| format!(".{}", digits(count))));
    format!("{sign}{whole}{}{suffix}", fraction.unwrap_or_default())
}

/// Reads what the API server prints, which needs no rounding, without the parser under test.
fn nanos(printed: &str) -> Result<i128> {
    let (number, suffix) = printed.split_at(printed.find(char::is_alphabetic).unwrap_or(printed.len()));
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
    let (factor, exponent) = match (position(&BINARY), position(&DECIMAL)) {
        (Some(index), _) => (1024i128.pow(index as u32 + 1), 9),
        (_, Some(index)) => (1, 3 * index as i32),
        _ => (1, suffix[1..].parse::<i32>()? + 9),
    };
    let places = number.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    let scale = 10i128.pow((exponent - places).try_into()?);
    let limit = i128::from(i64::MAX) * 1_000_000_000;
    Ok((number.replace('.', "").parse::<i128>()? * factor * scale).clamp(-limit, limit))
}

#[test]
fn quantities_parse_as_the_api_server_parses_them() {
    scenario(async |env| {
        // An HPA's status holds a quantity of either sign, and the API server does not round it further.
        env.autoscale(ScalerSpec::new("holder").hpa()).await?;
        let hpas = env.objects.api("autoscaling/v2", "HorizontalPodAutoscaler").await?;
        let (mut random, mut refused) = (StdRng::seed_from_u64(1), 0);
        for text in (0..INPUTS).map(|_| draw(&mut random)) {
            let metric = json!({"type": "External", "external": {"metric": {"name": "x"}, "current": {"value": text}}});
            let patch = Patch::Merge(json!({"status": {"currentMetrics": [metric]}}));
            let theirs = match hpas.patch_status("holder", &PatchParams::default().dry_run(), &patch).await {
                Ok(stored) => {
                    let printed = stored.data["status"]["currentMetrics"][0]["external"]["current"]["value"].as_str();
                    Some(nanos(printed.context("no value came back")?).with_context(|| format!("{printed:?}"))?)
                }
                Err(kube::Error::Api(status)) if [400, 422].contains(&status.code) => None,
                Err(error) => bail!("{text}: {error}"),
            };
            refused += usize::from(theirs.is_none());
            assert_eq!(text.parse().ok().map(Quantity::nanos), theirs, "{text}");
        }
        assert!((INPUTS / 10..INPUTS / 3).contains(&refused), "{refused} were refused");
        Ok(())
    });
}

#[test]
fn the_api_server_refuses_a_target_of_zero_or_less() {
    scenario(async |env| {
        let apply = async |kind: &str, field: &str, amount: &Value| {
            let external = json!({"metric": {"name": "queue"}, "target": {"type": kind, field: amount}});
            let metrics = json!({"metrics": [{"type": "External", "external": external}]});
            env.autoscale(ScalerSpec::new("web").spec(metrics)).await.err().map(|error| format!("{error:#}"))
        };
        let quantities = json!([0, -1, "0", "0m", "0.0", "-0", "0e3", "0Gi", "-100m", "-0.5"]);
        for (kind, field, least, amounts) in [
            ("Value", "value", json!("0.0004"), &quantities),
            ("AverageValue", "averageValue", json!("1n"), &quantities),
            ("Utilization", "averageUtilization", json!(1), &json!([0, -1])),
        ] {
            assert_eq!(apply(kind, field, &least).await, None);
            for amount in amounts.as_array().into_iter().flatten() {
                let error = apply(kind, field, amount).await.with_context(|| format!("{field}: {amount} passed"))?;
                assert!(error.contains(&format!("target.{field}")), "{error}");
            }
        }
        Ok(())
    });
}
