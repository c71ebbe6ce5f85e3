//! Orders a server from Hetzner, and follows the actions that start it.

use std::collections::HashMap;

use http::Method;
use leeboard_api::node_scaler::hetzner::{BootConfig, HetznerConfig, NameOrId, PLACEMENT_GROUP_SIZE};
use leeboard_core::Note;
use leeboard_core::nodes::servers::{CloudId, OrderOutcome, ServerOrder, ServerType};
use serde_json::{Value, json};

use super::client::HetznerClient;
use super::error::placement_group_is_full;
use super::objects::{ActionsReply, CreateServerReply, HetznerAction, HetznerResource, PlacementGroupReply};
use crate::nodes::cloud::ServerOwner;

const MAX_USER_DATA: usize = 32 << 10;
const ACTIONS_PER_CALL: usize = 25;

/// The body of the order. The error is the outcome of an order that cannot be sent.
pub(super) async fn request(
    client: &HetznerClient<'_>,
    config: &HetznerConfig,
    owner: &ServerOwner,
    order: &ServerOrder,
    pool: usize,
    server_type: &ServerType,
) -> Result<Value, OrderOutcome> {
    let spec = &config.spec;
    let BootConfig { image, user_data, placement_group } = &config.boots[pool];

    let image = image_for(client, image, &server_type.architecture).await?;
    let mut networks = Vec::new();
    for network in spec.networks.iter().flatten() {
        networks.push(id_of(client, "networks", network, &[]).await?);
    }
    let mut firewalls = Vec::new();
    for firewall in spec.firewalls.iter().flatten() {
        let id = id_of(client, "firewalls", firewall, &[]).await?;
        firewalls.push(json!({"firewall": id}));
    }

    let mut labels = spec.server_labels.clone().unwrap_or_default();
    labels.extend(owner.labels(&order.pool));
    let public = spec.public_net.clone().unwrap_or_default();
    let mut request = json!({
        "name": order.name,
        "server_type": server_type.name,
        "location": config.cloud.pools[pool].location,
        "labels": labels,
        "ssh_keys": spec.ssh_keys.as_deref().unwrap_or_default(),
        "public_net": {"enable_ipv4": public.ipv4 != Some(false), "enable_ipv6": public.ipv6 != Some(false)},
        "image": image,
        "networks": networks,
        "firewalls": firewalls,
    });

    if let Some(group) = placement_group {
        request["placement_group"] = group_with_room(client, group).await?.into();
    }
    if let Some(reference) = user_data {
        let user_data = client.http.secret(reference, "cloud-init").await.map_err(OrderOutcome::Refused)? + "\n";
        if user_data.len() > MAX_USER_DATA {
            return Err(OrderOutcome::Invalid(format!("the user data in Secret {} is over 32 KiB", reference.name)));
        }
        request["user_data"] = user_data.into();
    }
    Ok(request)
}

/// An order may give an image by its name or its id. A label selector takes the newest match.
async fn image_for(client: &HetznerClient<'_>, image: &NameOrId, architecture: &str) -> Result<String, OrderOutcome> {
    if let NameOrId::Name(name) = image
        && !image.is_selector()
    {
        return Ok(name.clone());
    }
    let newest_first = [("architecture", architecture), ("status", "available"), ("sort", "created:desc")];
    Ok(id_of(client, "images", image, &newest_first).await?.to_string())
}

/// The id of a network, firewall or image.
async fn id_of(
    client: &HetznerClient<'_>,
    kind: &'static str,
    wanted: &NameOrId,
    filters: &[(&str, &str)],
) -> Result<u64, OrderOutcome> {
    match id_or_name(wanted) {
        Ok(id) => Ok(id),
        Err(name) => Ok(look_up(client, kind, name, filters).await?[0].id),
    }
}

/// The id of the first of the matching placement groups that can take another server.
async fn group_with_room(client: &HetznerClient<'_>, wanted: &NameOrId) -> Result<u64, OrderOutcome> {
    let groups = match id_or_name(wanted) {
        Err(name) => look_up(client, "placement_groups", name, &[]).await?,
        Ok(id) => match client.call(Method::GET, &format!("/placement_groups/{id}"), None).await {
            Ok(PlacementGroupReply { placement_group }) => vec![placement_group],
            // The reply to the order then says what is wrong with the id.
            Err(failure) if failure.is_not_found() => return Ok(id),
            Err(failure) => return Err(OrderOutcome::Refused(failure.note())),
        },
    };
    let with_room = groups.iter().find(|group| group.server_count() < PLACEMENT_GROUP_SIZE);
    with_room.map(|group| group.id).ok_or_else(placement_group_is_full)
}

/// The id, which may be written as text, or else the name or selector to look it up by.
fn id_or_name(wanted: &NameOrId) -> Result<u64, &str> {
    match wanted {
        NameOrId::Id(id) => Ok(*id),
        NameOrId::Name(name) => name.parse().map_err(|_| name.as_str()),
    }
}

/// What has this name or matches this label selector, which is at least one.
async fn look_up(
    client: &HetznerClient<'_>,
    kind: &'static str,
    name: &str,
    filters: &[(&str, &str)],
) -> Result<Vec<HetznerResource>, OrderOutcome> {
    let by = if name.contains('=') { "label_selector" } else { "name" };
    let filters = [&[(by, name)], filters].concat();
    let found = client.list(kind, &filters, |resource: HetznerResource| Some(resource)).await;
    // Nothing has been ordered yet, so a failure here leaves no doubt.
    let found = found.map_err(|failure| OrderOutcome::Refused(failure.note()))?;

    if found.is_empty() {
        return Err(OrderOutcome::Invalid(format!("none of the project's {kind} is {name:?}")));
    }
    Ok(found)
}

pub(super) async fn send(client: &HetznerClient<'_>, request: &Value) -> OrderOutcome {
    match client.call(Method::POST, "/servers", Some(request)).await {
        // The server exists even if an action has failed already, so that is left for `follow` to report.
        Ok(CreateServerReply { action, next_actions }) => {
            let actions = [action].into_iter().chain(next_actions.unwrap_or_default());
            OrderOutcome::Created(actions.map(|action| CloudId::new(action.id)).collect())
        }
        Err(failure) => failure.order_outcome(),
    }
}

/// What the actions of each order have come to.
pub(super) async fn follow(client: &HetznerClient<'_>, orders: &[ServerOrder]) -> Result<Vec<OrderOutcome>, Note> {
    let parameters: Vec<String> = orders.iter().flat_map(action_ids).map(|id| format!("id={id}")).collect();
    let mut by_id = HashMap::new();
    for chunk in parameters.chunks(ACTIONS_PER_CALL) {
        let path = format!("/actions?{}", chunk.join("&"));
        let ActionsReply { actions } = client.call(Method::GET, &path, None).await?;
        by_id.extend(actions.into_iter().map(|action| (action.id, action)));
    }

    let mut outcomes = Vec::new();
    for order in orders {
        let actions = action_ids(order).into_iter().filter_map(|id| by_id.remove(&id));
        outcomes.push(outcome_of(actions));
    }
    Ok(outcomes)
}

/// These come from status, where an id that is no number was not given out by Hetzner.
fn action_ids(order: &ServerOrder) -> Vec<u64> {
    order.actions.iter().filter_map(|id| id.as_str().parse().ok()).collect()
}

fn outcome_of(actions: impl Iterator<Item = HetznerAction>) -> OrderOutcome {
    let mut running = Vec::new();
    for HetznerAction { id, status, error } in actions {
        match (status.as_str(), error.unwrap_or_default()) {
            ("success", _) => {}
            ("error", error) if error.is_stock_out() => {
                return OrderOutcome::SoldOut(format!("Hetzner could not place it ({})", error.describe()));
            }
            ("error", error) => return error.limit_outcome().unwrap_or_else(|| OrderOutcome::Failed(error.describe())),
            _ => running.push(CloudId::new(id)),
        }
    }
    OrderOutcome::Created(running)
}
