//! The testbed itself, judged by Kubernetes' own controllers.

use testbed::{Options, ZONES, scenario_on};

#[test]
fn the_stand_ins_satisfy_the_stock_controllers_across_an_api_server_restart() {
    scenario_on(Options { crds: false, ..Options::default() }, async |env| {
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        assert_eq!(web.split(), [2, 2, 2]);

        web.set_load(&[2.4, 2.4, 2.4]);
        let hpa = env.autoscale(web.scaler().hpa().exact()).await?;
        web.settles_as(&[3, 3, 3]).await?;
        hpa.delete().await?;

        env.set_zone_ready(ZONES[0], false).await?;
        assert_eq!(web.split(), [0, 3, 3]);
        env.set_zone_ready(ZONES[0], true).await?;
        web.settles_as(&[3, 3, 3]).await?;

        env.cluster.plane.start_apiserver().await?;
        web.set_replicas_as("operator", 3).await?;
        web.settles_at(3).await
    });
}
