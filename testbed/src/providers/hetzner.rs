//! A stand-in for the Hetzner Cloud API on loopback, whose servers join a cluster as Nodes.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, Method, StatusCode, Uri};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::control_plane::cluster::Cluster;
use crate::control_plane::objects::Objects;
use crate::host::runtime::Task;
use crate::kubelets::nodes::{NodeSpec, Nodes};
use crate::providers::hetzner_api::{Project, cores, error};
use crate::scenarios::env::ZONES;
use crate::scenarios::wait::eventually;

/// Their Nodes are in [`ZONES`], in this order.
pub const LOCATIONS: [&str; 3] = ["nbg1", "fsn1", "hel1"];
pub const HETZNER_TOKEN: &str = "stand-in-token";
pub const ROOT_PASSWORD: &str = "stand-in-root-password";

const CALLS_AN_HOUR: f64 = 3600.0;
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq)]
pub struct CloudServer {
    pub id: u64,
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub location: String,
    pub server_type: String,
}

/// What others have done to a server.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerState {
    /// Against deletion.
    pub protected: bool,
    /// Against any change.
    pub locked: bool,
    /// A load balancer has it as a target.
    pub load_balanced: bool,
}

#[derive(Clone, Debug)]
pub struct CloudCall {
    pub method: Method,
    /// Without `/v1` and the query, such as `/servers/5`.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub body: Value,
    /// Of the reply, even one that was lost or is held. It is 0 while a fault is being matched.
    pub status: u16,
    pub at: Instant,
}

impl CloudCall {
    /// A path that ends in a slash stands for all below it.
    pub fn is(&self, method: &str, path: &str) -> bool {
        self.method == method && (self.path == path || (path.ends_with('/') && self.path.starts_with(path)))
    }

    pub fn is_create(&self) -> bool {
        self.is("POST", "/servers")
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum CloudFault {
    /// A status and an error code. The call has no effect.
    Refuse(u16, &'static str),
    /// The call takes effect, and is answered with this status and error code.
    FailAfter(u16, &'static str),
    /// The call takes effect, and the connection breaks.
    LoseReply,
    /// The call is accepted, and its action ends with this code. Such a server exists and never starts.
    FailAction(&'static str),
    /// A page lacks its last item, and the totals still count it.
    ShortPage,
    /// The call takes effect, and its reply waits for [`Hetzner::release`].
    Hold,
}

struct Rule {
    matches: Box<dyn Fn(&CloudCall) -> bool + Send>,
    fault: CloudFault,
    once: bool,
}

#[derive(Default)]
struct Shared {
    project: Project,
    calls: Vec<CloudCall>,
    rules: Vec<Rule>,
    /// Indexes into `calls`.
    held: Vec<usize>,
    join_delay: Option<Duration>,
    /// The locations whose new Nodes never turn Ready.
    never_ready: Vec<String>,
    /// How much of the rate limit is used.
    spent: f64,
}

/// It sells ccx13, ccx23 and ccx33 (2, 4 and 8 dedicated cores), cpx31 and the Arm type cax21 (4 shared cores), and
/// stops when dropped.
///
/// The project has the image `ubuntu-24.04` (100), snapshots labelled `role=worker` (101 to 104, of which 102 is the
/// newest that an x86 server can use), the network `cluster` (201), the firewall `workers` (301), the key `admin` (401)
/// and the placement groups `other` and `spread` (500 and 501, labelled `role=worker`). A deleted server's Node stays
/// until someone deletes it.
pub struct Hetzner {
    /// With `/v1`.
    pub url: String,
    shared: Arc<Mutex<Shared>>,
    _tasks: [Task; 2],
}

impl Hetzner {
    pub fn start(cluster: &Cluster) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let shared = Arc::new(Mutex::new(Shared { join_delay: Some(Duration::ZERO), ..Shared::default() }));
        let app = Router::new().fallback(respond).with_state(shared.clone()).into_make_service();
        let server = axum_server::from_tcp(listener)?;
        let tasks = [
            Task::spawn(async move { server.serve(app).await.expect("the HTTP server runs") }),
            Task::spawn(join(shared.clone(), cluster.nodes.clone(), cluster.objects("default")?)),
        ];
        Ok(Self { url, shared, _tasks: tasks })
    }

    /// Sets both the real stock and the flag.
    pub fn set_sold_out(&self, locations: &[&str]) {
        self.set_stock(locations, locations);
    }

    /// The net price for a month. A server type has none until it is given one.
    pub fn set_price(&self, server_type: &str, location: &str, monthly: f64) {
        self.shared.lock().project.prices.insert((server_type.into(), location.into()), monthly);
    }

    /// Where orders fail, and where the flag says that they would.
    pub fn set_stock(&self, sold_out: &[&str], flagged_sold_out: &[&str]) {
        let project = &mut self.shared.lock().project;
        project.sold_out = sold_out.iter().map(|&name| name.into()).collect();
        project.flagged_sold_out = flagged_sold_out.iter().map(|&name| name.into()).collect();
    }

    /// How long after its start a server joins, for those that still wait too. With `None`, none does.
    pub fn set_join_delay(&self, delay: Option<Duration>) {
        self.shared.lock().join_delay = delay;
    }

    /// Servers in these locations register as Nodes that never turn Ready.
    pub fn set_never_ready(&self, locations: &[&str]) {
        self.shared.lock().never_ready = locations.iter().map(|&name| name.into()).collect();
    }

    /// `kind` is `dedicated` or `shared`.
    pub fn set_core_limit(&self, kind: &str, cores: u32) {
        self.shared.lock().project.core_limits.insert(kind.into(), cores);
    }

    pub fn set_state(&self, server: u64, state: ServerState) {
        self.shared.lock().project.records.get_mut(&server).expect("the server exists").state = state;
    }

    /// As if the project's other clients had just used all but this many calls of the rate limit.
    pub fn leave_calls(&self, calls: u32) {
        let mut shared = self.shared.lock();
        let refilled = shared.calls.last().map_or(0.0, |last| last.at.elapsed().as_secs_f64());
        shared.spent = CALLS_AN_HOUR - f64::from(calls) + refilled;
    }

    /// Adds a running ccx23 in nbg1 that never joins, and returns its id.
    pub fn add_server(&self, name: &str, labels: &[(&str, &str)], age: SignedDuration) -> u64 {
        let labels = labels.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let server =
            CloudServer { id: 0, name: name.into(), labels, location: "nbg1".into(), server_type: "ccx23".into() };
        self.shared.lock().project.insert(server, Timestamp::now() - age).server.id
    }

    /// Adds a new ccx23 in nbg1, which joins as one that was just bought would.
    pub fn add_joining_server(&self, name: &str, labels: BTreeMap<String, String>) {
        let server =
            CloudServer { id: 0, name: name.into(), labels, location: "nbg1".into(), server_type: "ccx23".into() };
        self.shared.lock().project.insert(server, Timestamp::now()).settled = false;
    }

    /// Those that exist now, oldest first.
    pub fn servers(&self) -> Vec<CloudServer> {
        let project = &mut self.shared.lock().project;
        project.forget_deleted();
        project.records.values().map(|record| record.server.clone()).collect()
    }

    /// Every server that a call has made, deleted ones too, oldest first.
    pub fn bought(&self) -> Vec<CloudServer> {
        self.shared.lock().project.bought.clone()
    }

    /// Oldest first.
    pub fn calls(&self) -> Vec<CloudCall> {
        self.shared.lock().calls.clone()
    }

    /// Every `POST /servers`, refused ones too.
    pub fn creates(&self) -> Vec<CloudCall> {
        self.calls().into_iter().filter(CloudCall::is_create).collect()
    }

    /// For the next call that matches. The oldest rule that matches wins.
    pub fn fail_next(&self, matches: impl Fn(&CloudCall) -> bool + Send + 'static, fault: CloudFault) {
        self.shared.lock().rules.push(Rule { matches: Box::new(matches), fault, once: true });
    }

    /// For every call that matches, until [`Self::heal`].
    pub fn fail_every(&self, matches: impl Fn(&CloudCall) -> bool + Send + 'static, fault: CloudFault) {
        self.shared.lock().rules.push(Rule { matches: Box::new(matches), fault, once: false });
    }

    /// Removes every fault.
    pub fn heal(&self) {
        self.shared.lock().rules.clear();
    }

    /// Waits until a reply is held, and returns its call.
    pub async fn held(&self) -> Result<CloudCall> {
        eventually("a call to be held", || async {
            let shared = self.shared.lock();
            Ok(shared.calls[*shared.held.first().context("none is")?].clone())
        })
        .await
    }

    /// Sends the replies that are held now.
    pub fn release(&self) {
        self.shared.lock().held.clear();
    }
}

impl Shared {
    fn take(&mut self, mut call: CloudCall, is_authorized: bool) -> (usize, Option<CloudFault>, Value) {
        let refilled = self.calls.last().map_or(0.0, |last| last.at.elapsed().as_secs_f64());
        self.spent = (self.spent - refilled).max(0.0);
        let rule = self.rules.iter().position(|rule| is_authorized && (rule.matches)(&call));
        let fault = rule.map(|at| if self.rules[at].once { self.rules.remove(at).fault } else { self.rules[at].fault });
        let (status, mut body) = match fault {
            _ if !is_authorized => error(401, "unauthorized", "unable to authenticate"),
            _ if self.spent + 1.0 > CALLS_AN_HOUR => error(429, "rate_limit_exceeded", "limit reached"),
            Some(CloudFault::Refuse(status, code)) => error(status, code, "refused"),
            Some(CloudFault::FailAfter(status, code)) => {
                self.project.answer(&call, None);
                error(status, code, "failed")
            }
            Some(CloudFault::FailAction(code)) => self.project.answer(&call, Some(code)),
            _ => self.project.answer(&call, None),
        };
        match fault {
            Some(CloudFault::ShortPage) => {
                body.get_mut(call.path.trim_start_matches('/')).and_then(Value::as_array_mut).and_then(Vec::pop);
            }
            Some(CloudFault::Hold) => self.held.push(self.calls.len()),
            _ => {}
        }
        (self.spent, call.status) = ((self.spent + 1.0).min(CALLS_AN_HOUR), status);
        self.calls.push(call);
        (self.calls.len() - 1, fault, body)
    }
}

async fn respond(
    State(shared): State<Arc<Mutex<Shared>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (Some(path), Ok(url)) =
        (uri.path().strip_prefix("/v1"), reqwest::Url::parse(&format!("http://localhost{uri}")))
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let (query, body) = (url.query_pairs().into_owned().collect(), serde_json::from_slice(&body).unwrap_or_default());
    let call = CloudCall { method, path: path.into(), query, body, status: 0, at: Instant::now() };
    let is_authorized = headers.get("authorization").is_some_and(|value| *value == format!("Bearer {HETZNER_TOKEN}"));
    let (index, fault, body) = shared.lock().take(call, is_authorized);
    while shared.lock().held.contains(&index) {
        sleep(POLL).await;
    }
    if matches!(fault, Some(CloudFault::LoseReply)) {
        let broken = futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("the reply is lost"))]);
        return Body::from_stream(broken).into_response();
    }
    let shared = shared.lock();
    let (status, spent) = (shared.calls[index].status, shared.spent);
    let spent = if status == 429 { CALLS_AN_HOUR } else { spent.ceil() };
    let limits = [
        ("ratelimit-limit", CALLS_AN_HOUR.to_string()),
        ("ratelimit-remaining", (CALLS_AN_HOUR - spent).to_string()),
        ("ratelimit-reset", (Timestamp::now().as_second() + spent as i64).to_string()),
    ];
    (StatusCode::from_u16(status).expect("a valid status"), limits, axum::Json(body)).into_response()
}

/// Registers each server that is due, with what the kubelet and Hetzner's cloud controller would give its Node.
async fn join(shared: Arc<Mutex<Shared>>, nodes: Nodes, objects: Objects) {
    loop {
        let due = {
            let Shared { project, join_delay, .. } = &mut *shared.lock();
            let mut records = project.records.values_mut();
            records.find(|one| !one.settled && join_delay.is_some_and(|delay| one.has_run_for(delay))).map(|one| {
                one.settled = true;
                one.server.clone()
            })
        };
        let Some(CloudServer { id, name, location, server_type, .. }) = due else {
            sleep(POLL).await;
            continue;
        };
        let zone = ZONES[LOCATIONS.iter().position(|one| *one == location).unwrap_or_default()];
        let spec = NodeSpec::in_zone(zone)
            .cores(cores(&server_type))
            .label("kubernetes.io/os", "linux")
            .label("kubernetes.io/arch", if server_type.starts_with("cax") { "arm64" } else { "amd64" })
            .label("node.kubernetes.io/instance-type", &server_type)
            .label("topology.kubernetes.io/region", &location);
        let is_never_ready = shared.lock().never_ready.contains(&location);
        let joined = async {
            if is_never_ready {
                nodes.add_unready(&name, spec).await?;
            } else {
                nodes.add(&name, spec).await?;
            }
            objects.patch("v1", "Node", &name, json!({"spec": {"providerID": format!("hcloud://{id}")}})).await
        };
        if let Err(error) = joined.await {
            eprintln!("server {name} did not join: {error:#}");
        }
    }
}
