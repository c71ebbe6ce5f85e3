//! Volume claims that are bound before a test goes on.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::merge;
use crate::scenarios::env::TestEnv;
use crate::scenarios::wait::eventually;

impl TestEnv {
    /// Makes a claim and its CSI volume, into which `volume_patch` is merged, and waits until they are bound.
    pub async fn bind_claim(&self, name: &str, access_mode: &str, volume_patch: Value) -> Result<()> {
        let volume_name = format!("{}-{name}", self.namespace);
        let (size, modes) = (json!({"storage": "1Gi"}), json!([access_mode]));
        let csi = json!({"driver": "disk.example.com", "volumeHandle": volume_name});
        let mut volume =
            object("PersistentVolume", &volume_name, json!({"capacity": size, "accessModes": modes, "csi": csi}));
        merge(&mut volume, volume_patch);
        self.objects.apply(&volume).await?;
        // A binding that fails while the volume is being set up is tried again only after 15 seconds.
        self.has_phase("PersistentVolume", &volume_name, "Available").await?;

        let spec = json!({"accessModes": modes, "resources": {"requests": size}, "volumeName": volume_name});
        self.objects.apply(&object("PersistentVolumeClaim", name, spec)).await?;
        self.has_phase("PersistentVolumeClaim", name, "Bound").await?;

        // The scheduler can miss the binding of a pod that waits already, for 5 minutes. Any change of a volume wakes it.
        let touch = json!({"metadata": {"labels": {"testbed.leeboard.dev/bound": "true"}}});
        self.objects.patch("v1", "PersistentVolume", &volume_name, touch).await
    }

    async fn has_phase(&self, kind: &str, name: &str, expected: &str) -> Result<()> {
        eventually(&format!("{kind} {name} to be {expected}"), || async {
            let phase = self.objects.get("v1", kind, name).await?["status"]["phase"].take();
            ensure!(phase == expected, "it is {phase}");
            Ok(())
        })
        .await
    }
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}
