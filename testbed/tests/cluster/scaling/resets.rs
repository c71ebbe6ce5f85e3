//! Something else writing the target's count.

use anyhow::Result;
use testbed::{Sample, Scaler, TestEnv, Usage, Workload, scenario};

use crate::A_WHILE;

/// A workload that was scaled out to nine pods. They are on target at any count, so no metric would bring
/// lost ones back.
async fn scaled_out(env: &TestEnv) -> Result<(Workload, Scaler)> {
    let web = env.deploy(env.deployment("web", 6).spread()).await?;
    web.set_load(&[2.4, 2.4, 2.4]);
    let scaler = env.autoscale(web.scaler()).await?;
    web.settles_at(9).await?;
    web.set_sample(Sample::of(Usage::millicores(800)));
    Ok((web, scaler))
}

#[test]
fn a_count_reset_by_a_reapplied_manifest_is_restored() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let (web, scaler) = scaled_out(env).await?;

        env.objects.apply_as("gitops-sync", &env.deployment("web", 6).spread().manifest).await?;
        web.settles_at(9).await?;
        let event = scaler.announces("Restored").await?;
        assert!(event.message.contains("gitops-sync"), "{event:?}");
        Ok(())
    });
}

#[test]
fn after_repeated_resets_it_backs_off_and_names_the_field_manager() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let (web, scaler) = scaled_out(env).await?;
        for _ in 0..2 {
            web.set_replicas_as("gitops-sync", 6).await?;
            web.settles_at(9).await?;
        }

        web.set_replicas_as("gitops-sync", 6).await?;
        let message = scaler.says("AbleToScale", false, "ReplicasReset").await?;
        assert!(message.contains("gitops-sync"), "{message}");
        assert_eq!(scaler.announces("ReplicasReset").await?.severity, "Warning");

        web.set_replicas_as("gitops-sync", 6).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 6);
        Ok(())
    });
}
