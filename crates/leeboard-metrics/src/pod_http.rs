//! A number that each pod serves.

use futures::{StreamExt, stream};
use leeboard_api::deadline;
use leeboard_api::pod_scaler::PodEndpoint;
use leeboard_core::guard::UrlGuard;
use leeboard_core::pod::{Phase, Pod};
use leeboard_core::replicas::{Reading, Sample};
use leeboard_core::{Note, Reason};
use tokio::time::{Instant, timeout_at};

use crate::json::NumberAt;
use crate::replies::Request;
use crate::{Reader, Scope};

const CONCURRENT_CALLS: usize = 64;

/// A pod that cannot be read has no sample. If none can, the first one's problem is the error.
pub(crate) async fn read(reader: &Reader, spec: &PodEndpoint, scope: &Scope<'_>) -> Result<Reading, Note> {
    if !scope.owns_pods {
        return Err(Reason::UrlRefused.note("the target does not own its pods, and PodHttp calls no others"));
    }
    let limit = deadline(spec.timeout);
    let end = Instant::now() + limit;
    let running =
        scope.pods.iter().enumerate().filter(|(_, placed)| placed.pod.is_live() && placed.pod.phase != Phase::Pending);
    let calls = running.map(|(index, placed)| async move {
        let late = |_| Reason::SourceTimedOut.note(format!("no answer in {limit:?}"));
        (index, timeout_at(end, ask(reader, spec, scope, placed.pod)).await.map_err(late).flatten())
    });
    let mut answers = stream::iter(calls.collect::<Vec<_>>()).buffer_unordered(CONCURRENT_CALLS);

    let (mut samples, mut problem) = (vec![None; scope.pods.len()], None);
    while let Some((index, answer)) = answers.next().await {
        match answer {
            Ok(sample) => samples[index] = Some(sample),
            Err(note) => drop(problem.get_or_insert((index, note))),
        }
    }
    match problem.filter(|_| samples.iter().all(Option::is_none)) {
        Some((index, note)) => Err(note.reason.note(format!("pod {}: {}", scope.pods[index].pod.name, note.message))),
        None => Ok(Reading::Pods(samples)),
    }
}

async fn ask(reader: &Reader, spec: &PodEndpoint, scope: &Scope<'_>, pod: &Pod) -> Result<Sample, Note> {
    if pod.host_network && !reader.permissions.host_network_pods {
        return Err(Reason::UrlRefused
            .note("it is on the host network, which needs the controller's --allow-host-network-pods"));
    }
    let address = pod.address.ok_or_else(|| Reason::NoData.note("it has no address yet"))?;
    // `--allow-url` is for the URLs that objects name. A pod's address is the cluster's own.
    let call = reader.call_within(&UrlGuard::default(), &spec.at(address), scope.namespace, None).await?;
    let number = NumberAt(spec.json_pointer.clone().unwrap_or_default());
    reader.ask_through(&reader.to_pods, Request::Url(call.clone().into()), call, number, scope).await
}
