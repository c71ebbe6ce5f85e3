//! Narrows a namespace's list of pod metrics to the pods of its scalers, so that other pods cost nothing to read.
//!
//! A workload's controller labels each pod with its revision, so one selector on that label serves many workloads.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use leeboard_core::labels::Labels;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::adapter::escape;

/// Those of a Deployment, a StatefulSet and an Argo Rollout.
const LABELS: [&str; 3] = ["pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash"];
/// Proxies commonly refuse a request line of over 8 KB.
const MAX_QUERY: usize = 4_000;
const SWEEP_EVERY: Duration = Duration::from_mins(1);

/// The revisions that scalers have asked for lately.
#[derive(Default)]
pub(crate) struct Revisions(Mutex<State>);

#[derive(Default)]
struct State {
    /// By namespace, for each of [`LABELS`].
    groups: [HashMap<String, Group>; LABELS.len()],
    swept: Option<Instant>,
}

#[derive(Default)]
struct Group {
    /// Until when each revision stays in the query.
    wanted: BTreeMap<Box<str>, Instant>,
    query: Option<Arc<str>>,
}

impl Revisions {
    /// The query string of a list that has all these pods. It is empty for a list of the whole namespace.
    ///
    /// A revision that is new gets a list of its own. After that it is in the shared one, for at least `keep`.
    pub fn query<'a>(
        &self,
        namespace: &str,
        pods: impl Iterator<Item = &'a Labels> + Clone,
        keep: Duration,
    ) -> Arc<str> {
        let of_all = |(index, label): (usize, &str)| {
            Some((index, pods.clone().map(|labels| labels.get(label)).collect::<Option<BTreeSet<_>>>()?))
        };
        let Some((index, own)) = LABELS.into_iter().enumerate().find_map(of_all) else { return Arc::default() };
        let (now, mut state) = (Instant::now(), self.0.lock());
        state.sweep(now);
        let group = state.groups[index].entry(namespace.to_owned()).or_default();
        let mut is_new = false;
        for revision in &own {
            match group.wanted.get_mut(*revision) {
                Some(until) => *until = (now + keep).max(*until),
                None => is_new |= group.wanted.insert((*revision).into(), now + keep).is_none(),
            }
        }
        if is_new {
            group.query = None;
            return select(LABELS[index], own.into_iter());
        }
        group.query.get_or_insert_with(|| select(LABELS[index], group.wanted.keys().map(|one| &**one))).clone()
    }
}

impl State {
    fn sweep(&mut self, now: Instant) {
        if self.swept.is_some_and(|at| now < at + SWEEP_EVERY) {
            return;
        }
        self.swept = Some(now);
        for groups in &mut self.groups {
            groups.retain(|_, group| {
                group.wanted.retain(|_, until| now < *until);
                group.query = None;
                !group.wanted.is_empty()
            });
        }
    }
}

fn select<'a>(label: &str, revisions: impl Iterator<Item = &'a str>) -> Arc<str> {
    let selector = escape(&format!("{label} in ({})", revisions.collect::<Vec<_>>().join(",")));
    if selector.len() > MAX_QUERY { Arc::default() } else { format!("?labelSelector={selector}").into() }
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;

    use super::*;

    /// Each pod has one label.
    fn ask(revisions: &Revisions, namespace: &str, pods: &[(&str, &str)]) -> String {
        let pods: Vec<Labels> = pods.iter().map(|label| [*label].into_iter().collect()).collect();
        let query = revisions.query(namespace, pods.iter(), Duration::from_secs(90));
        percent_decode_str(query.trim_start_matches("?labelSelector=")).decode_utf8().unwrap().into()
    }

    const WEB: (&str, &str) = ("pod-template-hash", "web1");
    const API: (&str, &str) = ("pod-template-hash", "api1");

    #[test]
    fn the_scalers_of_a_namespace_share_a_list_from_their_second_round() {
        let revisions = Revisions::default();
        assert_eq!(ask(&revisions, "shop", &[WEB, WEB]), "pod-template-hash in (web1)");
        assert_eq!(ask(&revisions, "shop", &[API]), "pod-template-hash in (api1)");
        for pods in [&[WEB][..], &[API], &[]] {
            assert_eq!(ask(&revisions, "shop", pods), "pod-template-hash in (api1,web1)");
        }
        assert_eq!(ask(&revisions, "other", &[WEB]), "pod-template-hash in (web1)");
        assert_eq!(
            ask(&revisions, "shop", &[("controller-revision-hash", "db-1")]),
            "controller-revision-hash in (db-1)"
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_rollout_has_both_revisions_at_once_and_the_old_one_lapses() {
        let (revisions, next) = (Revisions::default(), ("pod-template-hash", "web2"));
        ask(&revisions, "shop", &[WEB]);
        assert_eq!(ask(&revisions, "shop", &[WEB, next]), "pod-template-hash in (web1,web2)");
        for expected in ["pod-template-hash in (web1,web2)", "pod-template-hash in (web2)"] {
            tokio::time::advance(SWEEP_EVERY).await;
            assert_eq!(ask(&revisions, "shop", &[next]), expected);
        }
    }

    #[test]
    fn a_pod_with_no_revision_or_too_many_revisions_take_the_whole_namespace() {
        let revisions = Revisions::default();
        assert_eq!(ask(&revisions, "shop", &[WEB, ("app", "web")]), "");
        for index in 0..400 {
            assert_ne!(ask(&revisions, "shop", &[("pod-template-hash", &format!("{index:010}"))]), "");
        }
        assert_eq!(ask(&revisions, "shop", &[("pod-template-hash", "0000000000")]), "");
    }
}
