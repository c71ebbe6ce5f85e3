//! One Hetzner Cloud project, and what the API reference says that each call does to it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::providers::hetzner::{CloudCall, CloudServer, LOCATIONS, ROOT_PASSWORD, ServerState};

const ACTION_TAKES: Duration = Duration::from_millis(300);
/// Name, cores and architecture. Each has 4 GiB for a core.
const TYPES: [(&str, u32, &str); 5] =
    [("ccx13", 2, "x86"), ("ccx23", 4, "x86"), ("ccx33", 8, "x86"), ("cax21", 4, "arm"), ("cpx31", 4, "x86")];
const PLACEMENT_GROUP_SIZE: usize = 10;

/// A status and a body.
pub(crate) type Reply = (u16, Value);

pub(crate) fn error(status: u16, code: &str, message: &str) -> Reply {
    (status, json!({"error": {"code": code, "message": message, "details": null}}))
}

fn invalid(field: &str) -> Reply {
    error(422, "invalid_input", &format!("invalid input in field '{field}'"))
}

pub(crate) fn cores(server_type: &str) -> u32 {
    TYPES.iter().find(|one| one.0 == server_type).map_or(0, |one| one.1)
}

fn cpu_type(server_type: &str) -> &'static str {
    if server_type.starts_with("ccx") { "dedicated" } else { "shared" }
}

struct Action {
    command: &'static str,
    ends: Instant,
    failure: Option<String>,
}

pub(crate) struct Record {
    pub server: CloudServer,
    created: Timestamp,
    /// `None` if it never starts.
    starts: Option<Instant>,
    gone: Option<Instant>,
    /// It has been a Node, or never will be.
    pub settled: bool,
    pub state: ServerState,
    placement_group: Option<u64>,
}

impl Record {
    pub fn has_run_for(&self, span: Duration) -> bool {
        self.gone.is_none() && self.starts.is_some_and(|at| Instant::now() >= at + span)
    }

    fn render(&self) -> Value {
        let status = match (self.gone, self.starts) {
            (Some(_), _) => "deleting",
            (_, None) => "off",
            _ if self.has_run_for(Duration::ZERO) => "running",
            _ => "initializing",
        };
        let CloudServer { id, name, labels, location, server_type } = &self.server;
        json!({
            "id": id, "name": name, "status": status, "labels": labels,
            "created": self.created.strftime("%FT%T+00:00").to_string(),
            "location": {"name": location}, "server_type": {"name": server_type},
            "protection": {"delete": self.state.protected, "rebuild": self.state.protected},
            "locked": self.state.locked, "load_balancers": Vec::from_iter(self.state.load_balanced.then_some(601)),
        })
    }
}

#[derive(Default)]
pub(crate) struct Project {
    pub records: BTreeMap<u64, Record>,
    /// Every server that the API has made.
    pub bought: Vec<CloudServer>,
    pub sold_out: BTreeSet<String>,
    pub flagged_sold_out: BTreeSet<String>,
    /// The net monthly price of a server type in a location.
    pub prices: BTreeMap<(String, String), f64>,
    /// The account's limit on `dedicated` and on `shared` cores.
    pub core_limits: BTreeMap<String, u32>,
    actions: BTreeMap<u64, Action>,
    ids: u64,
}

impl Project {
    /// Ids do not fit in 32 bits.
    fn next_id(&mut self) -> u64 {
        self.ids += 1;
        5_000_000_000 + self.ids
    }

    pub fn forget_deleted(&mut self) {
        self.records.retain(|_, record| record.gone.is_none_or(|at| Instant::now() < at));
    }

    pub fn insert(&mut self, mut server: CloudServer, created: Timestamp) -> &mut Record {
        server.id = self.next_id();
        let (starts, state) = (Some(Instant::now()), ServerState::default());
        let record = Record { server, created, starts, gone: None, settled: true, state, placement_group: None };
        self.records.entry(record.server.id).or_insert(record)
    }

    /// With a `failure`, the call's action ends with that code.
    pub fn answer(&mut self, call: &CloudCall, failure: Option<&str>) -> Reply {
        self.forget_deleted();
        let path: Vec<&str> = call.path.split('/').skip(1).collect();
        let id = path.get(1).and_then(|id| id.parse().ok()).unwrap_or(0);
        let state = self.records.get(&id).map(|record| record.state).unwrap_or_default();
        let reply = match (call.method.as_str(), &path[..]) {
            ("PUT" | "DELETE", ["servers", _]) if state.locked => Some(error(423, "locked", "server is locked")),
            ("DELETE", ["servers", _]) if state.protected => Some(error(423, "protected", "server is protected")),
            ("POST", ["servers"]) => Some(self.create(&call.body, failure).unwrap_or_else(|refusal| refusal)),
            ("GET", ["servers"]) => Some(list(call, "servers", self.records.values().map(Record::render).collect())),
            ("GET", ["servers", _]) => self.records.get(&id).map(|record| (200, json!({"server": record.render()}))),
            ("PUT", ["servers", _]) => self.records.get_mut(&id).map(|record| {
                if let Ok(labels) = serde_json::from_value(call.body["labels"].clone()) {
                    record.server.labels = labels;
                }
                (200, json!({"server": record.render()}))
            }),
            ("DELETE", ["servers", _]) => {
                let found = self.records.get_mut(&id).map(|record| {
                    record.gone = record.gone.or(failure.is_none().then(|| Instant::now() + ACTION_TAKES));
                });
                found.map(|()| (200, json!({"action": self.begin("delete_server", failure)})))
            }
            ("GET", ["actions"]) if call.parameter("id").is_none() => {
                Some(error(410, "deprecated_api_endpoint", "give the ids of the actions"))
            }
            ("GET", ["actions"]) => {
                let ids = call.query.iter().filter(|(key, _)| key == "id").filter_map(|(_, id)| id.parse().ok());
                Some(list(call, "actions", ids.filter_map(|id| self.action(id)).collect()))
            }
            ("GET", ["actions", _]) => self.action(id).map(|action| (200, json!({"action": action}))),
            ("GET", ["server_types"]) => Some(list(call, "server_types", self.server_types())),
            ("GET", ["placement_groups"]) => Some(list(call, "placement_groups", self.placement_groups())),
            ("GET", ["placement_groups", _]) => {
                let group = self.placement_groups().into_iter().find(|group| group["id"] == id);
                group.map(|group| (200, json!({"placement_group": group})))
            }
            ("GET", [kind]) => catalogue(kind).map(|items| list(call, kind, items)),
            _ => None,
        };
        reply.unwrap_or_else(|| error(404, "not_found", "not found"))
    }

    fn servers_in(&self, group: Option<u64>) -> Vec<u64> {
        let members = self.records.values().filter(|record| group.is_some() && record.placement_group == group);
        members.map(|record| record.server.id).collect()
    }

    fn placement_groups(&self) -> Vec<Value> {
        let mut groups = catalogue("placement_groups").unwrap_or_default();
        for group in &mut groups {
            group["servers"] = self.servers_in(group["id"].as_u64()).into();
            (group["type"], group["labels"]) = ("spread".into(), json!({"role": "worker"}));
        }
        groups
    }

    fn check_core_limit(&self, server_type: &str) -> Result<(), Reply> {
        let kind = cpu_type(server_type);
        let types = self.records.values().map(|record| record.server.server_type.as_str());
        let wanted: u32 = types.chain([server_type]).filter(|name| cpu_type(name) == kind).map(cores).sum();
        if self.core_limits.get(kind).is_none_or(|limit| wanted <= *limit) {
            return Ok(());
        }
        let (status, mut body) = error(403, "resource_limit_exceeded", &format!("{kind} core limit exceeded"));
        body["error"]["details"] = json!({"limits": [{"name": format!("{kind}_core_limit")}]});
        Err((status, body))
    }

    fn server_types(&self) -> Vec<Value> {
        let location = |(name, id): (&str, u64)| {
            let available = !self.flagged_sold_out.contains(name);
            json!({"id": id, "name": name, "available": available, "recommended": available, "deprecation": null})
        };
        let locations: Vec<Value> = LOCATIONS.into_iter().zip(1..).map(location).collect();
        let render = |((name, cores, architecture), id): ((&str, u32, &str), u64)| {
            json!({
                "id": id, "name": name, "cores": cores, "memory": 4 * cores, "disk": 40 * cores,
                "cpu_type": cpu_type(name),
                "architecture": architecture, "locations": locations, "prices": self.prices_of(name),
            })
        };
        TYPES.into_iter().zip(1..).map(render).collect()
    }

    fn prices_of(&self, server_type: &str) -> Vec<Value> {
        let amounts = |net: f64| json!({"net": format!("{net:.10}"), "gross": format!("{:.16}", net * 1.19)});
        let own = self.prices.iter().filter(|((name, _), _)| name == server_type);
        own.map(|((_, location), monthly)| {
            json!({"location": location, "price_hourly": amounts(monthly / 624.0), "price_monthly": amounts(*monthly)})
        })
        .collect()
    }

    fn begin(&mut self, command: &'static str, failure: Option<&str>) -> Option<Value> {
        let id = self.next_id();
        self.actions
            .insert(id, Action { command, ends: Instant::now() + ACTION_TAKES, failure: failure.map(Into::into) });
        self.action(id)
    }

    fn action(&self, id: u64) -> Option<Value> {
        let Action { command, ends, failure } = self.actions.get(&id)?;
        let (status, error) = match failure {
            _ if Instant::now() < *ends => ("running", Value::Null),
            Some(code) => ("error", json!({"code": code, "message": "the action failed"})),
            None => ("success", Value::Null),
        };
        Some(json!({"id": id, "command": command, "status": status, "error": error}))
    }

    fn create(&mut self, body: &Value, failure: Option<&str>) -> Result<Reply, Reply> {
        let text = |field: &str| body[field].as_str().unwrap_or_default().to_owned();
        let each = |field: &str| body[field].as_array().cloned().unwrap_or_default();
        let has_id = |kind: &str, id: &Value| catalogue(kind).into_iter().flatten().any(|one| one["id"] == *id);
        let has = |kind: &str, wanted: &Value| {
            let id = wanted.as_str().and_then(|text| text.parse::<u64>().ok()).map_or(wanted.clone(), Value::from);
            has_id(kind, &id)
                || (wanted.is_string() && catalogue(kind).into_iter().flatten().any(|one| one["name"] == *wanted))
        };
        let (name, location, server_type) = (text("name"), text("location"), text("server_type"));
        let labels: BTreeMap<String, String> = serde_json::from_value(body["labels"].clone()).unwrap_or_default();
        let is_host = |c: char| c.is_ascii_alphanumeric() || "-.".contains(c);
        let checks = [
            ("name", (1..=63).contains(&name.len()) && name.chars().all(is_host)),
            ("server_type", cores(&server_type) > 0),
            ("location", LOCATIONS.contains(&location.as_str())),
            ("image", has("images", &body["image"])),
            ("labels", labels.iter().all(|(key, value)| value.len() <= 63 && !key.starts_with("hetzner.cloud/"))),
            ("user_data", text("user_data").len() <= 32 << 10),
            ("ssh_keys", each("ssh_keys").iter().all(|key| has("ssh_keys", key))),
            ("networks", each("networks").iter().all(|id| has_id("networks", id))),
            ("firewalls", each("firewalls").iter().all(|one| has_id("firewalls", &one["firewall"]))),
            ("placement_group", body.get("placement_group").is_none_or(|id| has_id("placement_groups", id))),
        ];
        if let Some((field, _)) = checks.iter().find(|(_, holds)| !holds) {
            return Err(invalid(field));
        }
        if self.records.values().any(|record| record.server.name == name) {
            return Err(error(409, "uniqueness_error", "server name is already used"));
        }
        self.check_core_limit(&server_type)?;
        let placement_group = body["placement_group"].as_u64();
        if self.servers_in(placement_group).len() >= PLACEMENT_GROUP_SIZE {
            return Err(error(422, "service_error", "placement group contains already 10 servers"));
        }
        if self.sold_out.contains(&location) {
            return Err(error(412, "resource_unavailable", "error during placement"));
        }
        let record = self.insert(CloudServer { id: 0, name, labels, location, server_type }, Timestamp::now());
        (record.starts, record.settled) = (failure.is_none().then(|| Instant::now() + ACTION_TAKES), false);
        record.placement_group = placement_group;
        let (server, bought) = (record.render(), record.server.clone());
        self.bought.push(bought);
        let (action, start) = (self.begin("create_server", failure), self.begin("start_server", None));
        Ok((201, json!({"server": server, "action": action, "next_actions": [start], "root_password": ROOT_PASSWORD})))
    }
}

fn catalogue(kind: &str) -> Option<Vec<Value>> {
    let image = |id: u64, name: Option<&str>, architecture: &str, status: &str, day: u32| {
        let labels = if name.is_none() { json!({"role": "worker"}) } else { json!({}) };
        json!({
            "id": id, "name": name, "architecture": architecture, "status": status, "labels": labels,
            "created": format!("2026-01-{day:02}T00:00:00+00:00"),
        })
    };
    let named =
        |first: u64, names: [&str; 2]| (first..).zip(names).map(|(id, name)| json!({"id": id, "name": name})).collect();
    Some(match kind {
        "images" => vec![
            image(100, Some("ubuntu-24.04"), "x86", "available", 1),
            image(101, None, "x86", "available", 2),
            image(102, None, "x86", "available", 3),
            image(103, None, "arm", "available", 4),
            image(104, None, "x86", "creating", 5),
        ],
        "networks" => named(200, ["other", "cluster"]),
        "firewalls" => named(300, ["other", "workers"]),
        "ssh_keys" => named(400, ["other", "admin"]),
        "placement_groups" => named(500, ["other", "spread"]),
        _ => return None,
    })
}

/// Knows `=`, `==`, `!=`, `key` and `!key`.
fn selects(selector: &str, labels: &Value) -> bool {
    selector.split(',').map(str::trim).all(|term| match (term.split_once("!="), term.split_once('=')) {
        (Some((key, value)), _) => labels[key] != value,
        (_, Some((key, value))) => labels[key] == value.trim_start_matches('='),
        _ => labels[term.trim_start_matches('!')].is_null() == term.starts_with('!'),
    })
}

fn list(call: &CloudCall, kind: &str, mut items: Vec<Value>) -> Reply {
    for field in ["name", "status", "architecture"] {
        items.retain(|item| call.parameter(field).is_none_or(|wanted| item[field] == wanted));
    }
    items.retain(|item| call.parameter("label_selector").is_none_or(|selector| selects(selector, &item["labels"])));
    let sort = call.parameter("sort").unwrap_or("id");
    let (field, direction) = sort.split_once(':').unwrap_or((sort, "asc"));
    items.sort_by_key(|item| (item[field].as_u64(), item[field].to_string()));
    if direction == "desc" {
        items.reverse();
    }
    let number =
        |name, default: usize| call.parameter(name).and_then(|text| text.parse().ok()).unwrap_or(default).max(1);
    let (page, per_page, total) = (number("page", 1), number("per_page", 25).min(50), items.len());
    let last = total.div_ceil(per_page).max(1);
    let pagination = json!({
        "page": page, "per_page": per_page, "last_page": last, "total_entries": total,
        "previous_page": (page > 1).then(|| page - 1), "next_page": (page < last).then_some(page + 1),
    });
    let items: Vec<Value> = items.into_iter().skip((page - 1) * per_page).take(per_page).collect();
    (200, json!({kind: items, "meta": {"pagination": pagination}}))
}
