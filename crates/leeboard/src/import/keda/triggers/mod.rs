//! The triggers that become metrics of Leeboard's own.

use serde_json::{Map, Value, json};

use super::auth::Auth;
use super::settings::Settings;
use super::spec::{Spec, Trigger};
use crate::import::input::Around;
use crate::import::object::Object;
use crate::import::report::Report;

pub const USE_MEASURES: &str = "If a template computes it from a request, import with any threshold, then use measures \
    with a Utilization target, which follows the pods' requests";

type Source = fn(&Trigger, &mut Settings, &Auth) -> Option<Value>;

fn source(trigger: &Trigger) -> Option<Source> {
    Some(match trigger.r#type.as_str() {
        "cpu" | "memory" => resource,
        "prometheus" => prometheus,
        "aws-cloudwatch" => cloud_watch,
        "metrics-api" => metrics_api,
        "cron" => cron,
        _ => return None,
    })
}

pub fn is_native(trigger: &Trigger) -> bool {
    source(trigger).is_some()
}

pub fn convert(index: usize, spec: &Spec, object: Object, around: Around, report: &mut Report) -> Option<Value> {
    let trigger = spec.triggers.get(index)?;
    let source = source(trigger)?;
    let mut settings = Settings::new(index, trigger, report);
    let auth = Auth::find(trigger, object, around, &mut settings);
    let mut metric = source(trigger, &mut settings, &auth)?;
    // Older versions of KEDA took this as the metric's name in the HPA.
    settings.take("metricName");
    settings.finish();
    metric["name"] = trigger.name.as_deref().and_then(metric_name).into();
    if trigger.name.as_ref().is_some_and(|name| !name.is_empty() && metric["name"] != *name) {
        let text = "is changed or left out, since a metric's name has up to 63 ASCII letters, digits and ._/-";
        report.note(format!("spec.triggers[{index}].name"), text);
    }
    if trigger.use_cached_metrics && !trigger.is_resource() && trigger.r#type != "cron" {
        metric["interval"] = format!("{}s", spec.polling()).into();
    }
    Some(metric)
}

/// KEDA allows any text as a name.
fn metric_name(name: &str) -> Option<String> {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || "._/-".contains(c) { c } else { '-' };
    let name: String = name.chars().skip_while(|c| !c.is_ascii_alphanumeric()).map(allowed).take(63).collect();
    Some(name).filter(|name| !name.is_empty())
}

fn target(trigger: &Trigger, settings: &mut Settings, name: &str) -> Option<Value> {
    let amount = settings.threshold(name, USE_MEASURES)?;
    match trigger.metric_type.as_deref() {
        None | Some("" | "AverageValue") => Some(json!({"type": "AverageValue", "averageValue": amount})),
        Some("Value") => Some(json!({"type": "Value", "value": amount})),
        Some(_) => {
            settings.report.error(format!("{}.metricType", settings.path), "must be AverageValue or Value");
            None
        }
    }
}

fn resource(trigger: &Trigger, settings: &mut Settings, _: &Auth) -> Option<Value> {
    let amount = settings.threshold("value", "Write the percentage or the amount for each pod")?;
    let legacy = settings.take("type");
    let target = match (trigger.metric_type.as_deref().or(legacy.as_deref()), amount.parse::<u32>()) {
        (Some("Utilization"), Ok(percent)) => json!({"type": "Utilization", "averageUtilization": percent}),
        (Some("Utilization"), Err(_)) => {
            settings.error("value", format!("is {amount:?}; write a whole percentage"));
            return None;
        }
        (Some("AverageValue"), _) => json!({"type": "AverageValue", "averageValue": amount}),
        _ => {
            settings.report.error(format!("{}.metricType", settings.path), "must be Utilization or AverageValue");
            return None;
        }
    };
    let name = &trigger.r#type;
    Some(match settings.take("containerName") {
        None => json!({"type": "Resource", "resource": {"name": name, "target": target}}),
        Some(container) => json!({
            "type": "ContainerResource",
            "containerResource": {"name": name, "container": container, "target": target},
        }),
    })
}

/// The fields that every HTTP source has.
fn endpoint(settings: &mut Settings, url: &str, auth: &Auth) -> Value {
    if settings.flag("unsafeSsl") == Some(true) {
        settings.lost("unsafeSsl", "Leeboard always verifies certificates; put the CA in authSecretRef as ca.crt");
    }
    // A bare number is milliseconds.
    let timeout = match settings.take("timeout").filter(|text| text != "0") {
        Some(text) if text.parse::<u32>().is_ok() => text + "ms",
        other => other.unwrap_or("3s".into()),
    };
    json!({"url": settings.require(url), "timeout": timeout, "authSecretRef": auth.for_http(settings)})
}

fn prometheus(trigger: &Trigger, settings: &mut Settings, auth: &Auth) -> Option<Value> {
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

fn cloud_watch(trigger: &Trigger, settings: &mut Settings, auth: &Auth) -> Option<Value> {
    let [namespace, metric, statistic, names, values] =
        ["namespace", "metricName", "metricStat", "dimensionName", "dimensionValue"].map(|name| settings.take(name));
    let mut source = match settings.take("expression") {
        Some(expression) => json!({"expression": expression}),
        None => {
            let [names, values] = [&names, &values]
                .map(|list| list.iter().flat_map(|list| list.split(';')).map(str::trim).collect::<Vec<_>>());
            if names.len() != values.len() {
                settings.error("dimensionValue", "needs one value for each dimensionName, separated by ;");
            }
            let dimensions: Value = names.into_iter().zip(values).collect();
            let statistic = statistic.unwrap_or("Average".into());
            json!({"namespace": namespace, "metricName": metric, "statistic": statistic, "dimensions": dimensions})
        }
    };
    let period = settings.whole("metricStatPeriod").unwrap_or(300);
    source["period"] = format!("{period}s").into();
    source["delay"] = settings.whole("metricEndTimeOffset").filter(|s| *s > 0).map(|s| format!("{s}s")).into();
    source["region"] = settings.take("awsRegion").into();
    source["endpoint"] = settings.take("awsEndpoint").into();
    auth.for_aws(settings, &mut source);
    source["target"] = target(trigger, settings, "targetMetricValue")?;
    if settings.whole("metricCollectionTime").unwrap_or(300) != period {
        settings.note("metricCollectionTime", "Leeboard chooses how far to look back from the period; see delay");
    }
    if settings.take("metricUnit").is_some() {
        settings.note("metricUnit", "Leeboard reads the metric in whatever unit it is published");
    }
    let (ignores_null, stand_in) =
        (settings.flag("ignoreNullValues").unwrap_or(true), settings.amount("minMetricValue"));
    match stand_in {
        _ if !ignores_null => {}
        Some(value) => {
            settings.lost("minMetricValue", format!("no data holds the count, and does not read as {value}"))
        }
        None => {
            settings.note("ignoreNullValues", "no data reads as zero, as in KEDA, but a refused query holds the count")
        }
    }
    Some(json!({
        "type": "CloudWatch",
        "onNoData": (ignores_null && stand_in.is_none()).then_some("Zero"),
        "activation": settings.amount("activationTargetMetricValue"),
        "cloudWatch": source,
    }))
}

fn metrics_api(trigger: &Trigger, settings: &mut Settings, auth: &Auth) -> Option<Value> {
    let target = target(trigger, settings, "targetValue")?;
    if settings.take("format").is_some_and(|format| format != "json") {
        settings.lost("format", "Leeboard reads only JSON, so the trigger is left out");
        return None;
    }
    if settings.flag("aggregateFromKubeServiceEndpoints") == Some(true) {
        settings.lost("aggregateFromKubeServiceEndpoints", "an Http metric reads one URL, so the trigger is left out");
        return None;
    }
    settings.take("aggregationType");
    let Some(pointer) = json_pointer(&settings.require("valueLocation")?) else {
        settings.lost("valueLocation", "only a plain path such as queue.depth converts, so the trigger is left out");
        return None;
    };
    let mut source = endpoint(settings, "url", auth);
    source["jsonPointer"] = pointer.into();
    source["target"] = target;
    Some(json!({"type": "Http", "activation": settings.amount("activationTargetValue"), "http": source}))
}

/// A GJSON path as a JSON Pointer, unless it has wildcards, queries or modifiers.
fn json_pointer(path: &str) -> Option<String> {
    let (mut pointer, mut chars) = (String::from("/"), path.chars());
    while let Some(c) = chars.next() {
        let literal = match c {
            '.' => {
                pointer.push('/');
                continue;
            }
            '\\' => chars.next()?,
            '*' | '?' | '#' | '@' | '|' | '!' | '[' | '{' => return None,
            _ => c,
        };
        pointer += &literal.to_string().replace('~', "~0").replace('/', "~1");
    }
    Some(pointer)
}

fn cron(_: &Trigger, settings: &mut Settings, _: &Auth) -> Option<Value> {
    let [start, end, zone, replicas] =
        ["start", "end", "timezone", "desiredReplicas"].map(|name| settings.require(name));
    let Some(replicas) = replicas?.parse::<u32>().ok().filter(|replicas| *replicas > 0) else {
        settings.error("desiredReplicas", "write a whole number above zero");
        return None;
    };
    Some(json!({"type": "Schedule", "schedule": {"start": start, "end": end, "timeZone": zone, "replicas": replicas}}))
}
