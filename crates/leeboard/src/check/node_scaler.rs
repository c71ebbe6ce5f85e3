//! What the controller would refuse in a NodeScaler, and the settings that would do nothing.

use jiff::SignedDuration;
use leeboard_api::Invalid;
use leeboard_api::node_scaler::hetzner::{HetznerConfig, PLACEMENT_GROUP_SIZE};
use leeboard_api::node_scaler::{NodeProvider, NodeScalerConfig, NodeScalerSpec};
use serde_json::Value;

use super::{items, label_problem, text};

fn pools(object: &Value) -> Result<NodeScalerConfig, Invalid> {
    let annotations = serde_json::from_value(object["metadata"]["annotations"].clone()).unwrap_or_default();
    let spec = Invalid::parse::<NodeScalerSpec>("spec", &object["spec"].to_string())?;
    spec.resolve(text(&object["metadata"]["name"]).to_owned(), &annotations, SignedDuration::ZERO)
}

pub(super) fn resolve(object: &Value) -> Vec<Invalid> {
    pools(object).err().into_iter().collect()
}

pub(super) fn lint(object: &Value) -> Vec<Invalid> {
    let mut found = Vec::new();
    if !text(&object["metadata"]["namespace"]).is_empty() {
        let fix = match text(&object["spec"]["provider"]["type"]) {
            "Hetzner" => "its Secrets go in Leeboard's own namespace",
            _ => "Cluster Autoscaler's goes in spec.provider.clusterAutoscaler.namespace",
        };
        found.push(Invalid::new("metadata.namespace", format!("is ignored, as a NodeScaler is cluster-scoped; {fix}")));
    }
    for (index, pool) in items(&object["spec"]["pools"]).iter().enumerate() {
        for (key, value) in pool["nodeSelector"].as_object().into_iter().flatten() {
            if let Some(problem) = label_problem(key, text(value)) {
                let field = format!("spec.pools[{index}].nodeSelector[{key}]");
                found.push(Invalid::new(field, format!("no node can have this label; {problem}")));
            }
        }
    }
    let Ok(NodeScalerConfig { policy, provider, .. }) = pools(object) else { return found };
    if policy.move_back.is_some() && policy.fallbacks().count() == 0 {
        found.push(Invalid::new("spec.moveBack", "all pools have one priority, so nothing moves; lower a fallback's"));
    }
    if let NodeProvider::Hetzner(hetzner) = provider {
        lint_hetzner(&hetzner, &mut found);
        if policy.consolidation.is_some() && hetzner.cloud.rules.sizes.iter().all(|(min, max)| min == max) {
            let fix = "every pool's minNodes is its maxNodes, so no node can be replaced; let them differ";
            found.push(Invalid::new("spec.consolidation", fix));
        }
    }
    found
}

fn lint_hetzner(HetznerConfig { cloud, spec, boots, .. }: &HetznerConfig, found: &mut Vec<Invalid>) {
    let is_private = spec.public_net.as_ref().is_some_and(|net| net.ipv4 == Some(false) && net.ipv6 == Some(false));
    if is_private && spec.networks.as_ref().is_none_or(Vec::is_empty) {
        let fix = "a server needs some address; allow ipv4 or ipv6, or give networks";
        found.push(Invalid::new("spec.provider.hetzner.publicNet", fix));
    }
    for (index, (pool, boot)) in cloud.pools.iter().zip(boots).enumerate() {
        if boot.user_data.is_none() {
            let fix = "has no user data, so its servers join only if the image does that; give userDataSecretRef";
            found.push(Invalid::new(format!("spec.pools[{index}].hetzner"), fix));
        }
        let sharing =
            boots.iter().zip(&cloud.rules.sizes).filter(|(own, _)| own.placement_group == boot.placement_group);
        let most: usize = sharing.map(|(_, (_, max_nodes))| *max_nodes as usize).sum();
        if most > PLACEMENT_GROUP_SIZE && boot.placement_group.as_ref().is_some_and(|group| !group.is_selector()) {
            let fix = format!(
                "its placement group holds {PLACEMENT_GROUP_SIZE} servers, and its pools may have {most}; give \
                 placementGroup a label selector that matches several groups"
            );
            found.push(Invalid::new(format!("spec.pools[{index}].maxNodes"), fix));
        }
        for (at, taint) in pool.taints.iter().enumerate() {
            if let Some(problem) = label_problem(&taint.key, &taint.value) {
                let field = format!("spec.pools[{index}].taints[{at}].key");
                found.push(Invalid::new(field, format!("no node can have this taint; {problem}")));
            }
        }
    }
}
