//! The `prometheus` trigger.

use serde_json::{Map, Value, json};

use super::{endpoint, target};
use crate::import::keda::auth::Auth;
use crate::import::keda::settings::Settings;
use crate::import::keda::spec::Trigger;

pub fn convert(trigger: &Trigger, settings: &mut Settings, auth: &Auth) -> Option<Value> {
    let mut source = endpoint(settings, "serverAddress", auth);
    let mut headers = Map::new();
    if let Some(tenant) = settings.take("cortexOrgID") {
        headers.insert("X-Scope-OrgID".into(), tenant.into());
    }
    for pair in settings.take("customHeaders").unwrap_or_default().split(',').filter(|pair| !pair.trim().is_empty()) {
        match pair.split_once('=') {
            Some((name, value)) => drop(headers.insert(name.trim().into(), value.trim().into())),
            None => settings.error("customHeaders", "write it as name=value,name=value"),
        }
    }
    source["headers"] = Some(headers).filter(|headers| !headers.is_empty()).into();
    source["query"] = settings.require("query").into();
    source["target"] = target(trigger, settings, "threshold")?;
    let is_zero = settings.flag("ignoreNullValues").unwrap_or(true);
    if is_zero {
        let text = "an empty result reads as zero, as in KEDA, so an outage of monitoring scales in; remove onNoData \
            to hold instead. NaN and infinity, which KEDA also reads as zero, hold the count";
        settings.note("ignoreNullValues", text);
    }
    Some(json!({
        "type": "Prometheus",
        "onNoData": is_zero.then_some("Zero"),
        "activation": settings.amount("activationThreshold"),
        "prometheus": source,
    }))
}
