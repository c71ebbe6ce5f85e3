//! The `aws-cloudwatch` trigger.

use serde_json::{Value, json};

use super::target;
use crate::import::keda::auth::Auth;
use crate::import::keda::settings::Settings;
use crate::import::keda::spec::Trigger;

pub fn convert(trigger: &Trigger, settings: &mut Settings, auth: &Auth) -> Option<Value> {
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
