//! Mistakes that show only beside the other objects of the input.

use leeboard_api::{Invalid, marks};
use serde_json::Value;

use super::pod_scaler::sources;
use crate::manifests::{Document, Index};

/// How many other objects are named for one mistake. With all of them, n scalers of one workload give n² lines.
const MAX_NAMED: usize = 3;
/// How many copies of itself a PodScaler looks past for a rival. A rival behind more of them reports the clash.
const MAX_COPIES: usize = 100;
/// More metrics and rankers than the schema allows.
const MAX_SOURCES: usize = 256;

/// A kind and a name.
type Workload<'a> = (&'a str, &'a str);

pub(super) struct Neighbours<'a> {
    with_replicas: Index<'a, Workload<'a>>,
    /// These two by their target.
    hpas: Index<'a, Workload<'a>>,
    pod_scalers: Index<'a, Workload<'a>>,
    unreadable_secrets: Index<'a, &'a str>,
}

impl<'a> Neighbours<'a> {
    pub fn new(all: &'a [Document]) -> Self {
        let scalers = |kind| Index::new(all, |one| (one.kind() == kind && acts(one)).then(|| target(one)));
        let is_readable = |secret: &Document| secret.word(&["metadata", "labels", marks::READABLE]) == "true";
        Self {
            with_replicas: Index::new(all, |one| one.has(&["spec", "replicas"]).then(|| (one.kind(), one.name()))),
            hpas: scalers("HorizontalPodAutoscaler"),
            pod_scalers: scalers("PodScaler"),
            unreadable_secrets: Index::new(all, |one| {
                (one.kind() == "Secret" && !is_readable(one)).then(|| one.name())
            }),
        }
    }

    pub fn lint(&self, scaler: &'a Document, spec: &Value) -> Vec<Invalid> {
        if scaler.kind() != "PodScaler" {
            return Vec::new();
        }
        let mut warnings = if acts(scaler) { self.other_writers(scaler) } else { Vec::new() };
        let secrets: &Index<&str> = &self.unreadable_secrets;
        for (path, source) in sources(spec).take(MAX_SOURCES) {
            let Some(name) = source["authSecretRef"]["name"].as_str() else { continue };
            for secret in secrets.near(name, scaler.namespace()).take(MAX_NAMED) {
                let (secret, label) = (place(secret, "metadata"), marks::READABLE);
                let problem = format!(r#"{secret} cannot be read; label it {label}: "true""#);
                warnings.push(Invalid::new(format!("{path}.authSecretRef"), problem));
            }
        }
        warnings
    }

    /// What else would set the count of the scaler's target.
    fn other_writers(&self, scaler: &'a Document) -> Vec<Invalid> {
        let (target, namespace) = (target(scaler), scaler.namespace());
        let resets = self.with_replicas.near(target, namespace).take(MAX_NAMED).map(|workload| {
            format!("{} sets replicas, so each apply resets the count; remove that", place(workload, "spec.replicas"))
        });
        // The same name is the same object again, as in two overlays.
        let others =
            self.pod_scalers.near(target, namespace).take(MAX_COPIES).filter(|one| one.name() != scaler.name());
        let rivals = self.hpas.near(target, namespace).chain(others).take(MAX_NAMED).map(|rival| {
            format!("{} scales the same workload; remove it, or set mode: Observe", place(rival, "spec.scaleTargetRef"))
        });
        resets.chain(rivals).map(|problem| Invalid::new("spec.scaleTargetRef", problem)).collect()
    }
}

fn target(scaler: &Document) -> Workload<'_> {
    (scaler.word(&["spec", "scaleTargetRef", "kind"]), scaler.word(&["spec", "scaleTargetRef", "name"]))
}

fn acts(scaler: &Document) -> bool {
    scaler.word(&["spec", "mode"]) != "Observe"
}

fn place(other: &Document, field: &str) -> String {
    format!("{}/{} ({}:{})", other.kind(), other.name(), other.file(), other.line(field))
}
