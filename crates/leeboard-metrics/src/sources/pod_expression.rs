//! Ranks pods by an expression over the whole pod, which the cache does not hold.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use leeboard_core::expression::Expression;
use leeboard_core::replicas::{Reading, Sample};
use leeboard_core::{Note, Quantity, Reason};
use leeboard_fields::Invalid;
use leeboard_net::scan;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::adapter::escape;
use crate::aggregated::{List, MetricsApi};
use crate::reader::{ReadContext, Reader};
use crate::scope::Scope;
use crate::source::{Ranker, RankerFields};
use leeboard_net::budget::Account;
use leeboard_net::http::Reply;

const API: MetricsApi = MetricsApi { name: "the list of pods", server: "the API server" };
const DEADLINE: Duration = Duration::from_secs(10);
/// How long ranking goes on before other scalers' work may run.
const TIME_SLICE: Duration = Duration::from_millis(100);
const PAGE: usize = 200;
/// This many of the largest pods that the API server stores fit in one reply.
const SHORT_PAGE: usize = 8;
/// Longer text is left out of the pod, which bounds what an expression can build from it.
const MAX_TEXT: usize = 4096;

type Ranks = HashMap<String, Result<Quantity, Note>>;

/// CEL over the variable pod.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExpressionRank {
    #[schemars(length(min = 1, max = 1024))]
    pub cel: String,
}

impl RankerFields for ExpressionRank {
    fn resolve(self: Arc<Self>) -> Result<Arc<dyn Ranker>, Invalid> {
        let expression = Expression::for_rank(&self.cel).map_err(|problem| Invalid::new("cel", problem))?;
        Ok(Arc::new(CompiledRank(expression.into())))
    }
}

#[derive(Debug)]
struct CompiledRank(Arc<Expression>);

#[async_trait]
impl Ranker for CompiledRank {
    async fn rank(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        let ReadContext { reader, scope, .. } = context;
        let late = |_| Reason::SourceTimedOut.note(format!("the pods were not listed and ranked in {DEADLINE:?}"));
        let ranks = tokio::time::timeout(DEADLINE, rank_all(reader, &self.0, scope)).await.map_err(late)??;

        let own: Vec<_> = scope.pods.iter().map(|placed| ranks.get(&*placed.pod.name)).collect();
        let first_problem = own.iter().flatten().find_map(|rank| rank.as_ref().err());
        let has_a_rank = own.iter().flatten().any(|rank| rank.is_ok());
        if let Some(problem) = first_problem.filter(|_| !has_a_rank) {
            return Err(problem.clone());
        }

        let now = Timestamp::now();
        let sample = |rank: Option<&Result<Quantity, Note>>| Some(Sample::instant(*rank?.as_ref().ok()?, now));
        Ok(Reading::Pods(own.into_iter().map(sample).collect()))
    }
}

async fn rank_all(reader: &Reader, expression: &Arc<Expression>, scope: &Scope<'_>) -> Result<Ranks, Note> {
    let (account, own) = (reader.account_of(scope), Arc::new(scope.pod_names()));
    let selector = escape(&scope.selector().to_string());
    let (mut ranks, mut limit, mut token) = (Ranks::new(), PAGE, String::new());
    loop {
        let query = format!("labelSelector={selector}&limit={limit}&continue={}", escape(&token));
        let path = format!("/api/v1/namespaces/{}/pods?{query}", scope.namespace);
        let reply = match API.fetch(reader.client.clone(), path, account.clone()).await {
            Err(note) if note.reason == Reason::BadReply && limit > SHORT_PAGE => {
                limit = SHORT_PAGE;
                continue;
            }
            reply => reply.map_err(api_error)?,
        };
        // The reply is returned so that its room in the budget also covers the copies of its pods.
        let own = own.clone();
        let (page, _reply) = account.parse(reply.body.len(), move || (PodListPage::parse(&reply, &own), reply)).await;
        let PodListPage { pods, next } = page?;
        ranks.extend(rank_in_slices(&account, expression, pods).await);
        let Some(next) = next else { return Ok(ranks) };
        token = next;
    }
}

fn api_error(note: Note) -> Note {
    if note.reason == Reason::SourceTimedOut { note } else { Reason::ApiError.note(note.message) }
}

pub(crate) struct PodListPage {
    /// The name and the JSON of each.
    pub pods: Vec<(String, String)>,
    next: Option<String>,
}

impl PodListPage {
    /// The selector may match other workloads' pods, which are not looked at.
    pub fn parse(reply: &Reply, own: &BTreeSet<String>) -> Result<Self, Note> {
        let list: Option<List> = API.parse(reply).map_err(api_error)?;
        let list = list.ok_or_else(|| Reason::ApiError.note("cannot list the pods: HTTP 404"))?;
        let mut pods = Vec::new();
        scan::each_item(list.items, |pod| {
            let name = scan::name_of(pod).filter(|name| own.contains(&**name));
            pods.extend(name.map(|name| (name.into_owned(), pod.get().to_owned())));
            Ok(())
        })?;
        let next = scan::text_field(list.metadata, "continue")?.filter(|token| !token.is_empty());
        Ok(Self { pods, next: next.map(String::from) })
    }
}

async fn rank_in_slices(account: &Account, expression: &Arc<Expression>, mut pods: Vec<(String, String)>) -> Ranks {
    let mut ranks = Ranks::new();
    while !pods.is_empty() {
        let expression = expression.clone();
        let some = move || {
            let end = Instant::now() + TIME_SLICE;
            while let Some((name, pod)) = pods.pop() {
                ranks.insert(name, rank(&expression, &pod));
                if Instant::now() >= end {
                    break;
                }
            }
            (ranks, pods)
        };
        (ranks, pods) = account.compute(some).await;
    }
    ranks
}

pub(crate) fn rank(expression: &Expression, pod: &str) -> Result<Quantity, Note> {
    let whole = scan::fits_as_tree(pod.as_bytes()).then(|| serde_json::from_str::<Value>(pod).ok()).flatten();
    let too_large =
        || Reason::ExpressionFailed.note("the pod has too many fields for an expression; use another ranker");
    let mut whole = whole.ok_or_else(too_large)?;
    if let Some(Value::Object(metadata)) = whole.get_mut("metadata") {
        metadata.remove("managedFields");
    }
    shorten(&mut whole);
    expression.rank(&whole)
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > MAX_TEXT => text.clear(),
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}
