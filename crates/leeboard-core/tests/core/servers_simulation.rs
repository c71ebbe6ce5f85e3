//! Seeded clouds with random stock, load and faults. The model itself checks `maxNodes` and each deletion.

use crate::fleet_simulation::dice;
use crate::servers_world::Fault::{self, *};
use crate::servers_world::Project;
use crate::world::{mins, secs};

/// These leave the server good, if there is one.
const OF_CALLS: [Fault; 6] = [LostReply, Late, ServerError, RateLimit, CrashBeforeCall, CrashAfterCall];

#[test]
fn no_three_faults_in_a_row_double_a_server_or_buy_the_fallback() {
    for case in 0..6 * 6 * 6 {
        let faults = [case % 6, case / 6 % 6, case / 36].map(|index| OF_CALLS[index]);
        let mut project = Project::new();
        (project.faults, project.rules.retry_after) = (faults.into(), secs(10));
        project.pod("web", 3);
        project.run(mins(5));
        assert_eq!((&project.bought[..], project.waiting()), (&[0][..], 0), "{faults:?}");
        assert_eq!(project.cluster.decision.ledger.orders, [], "{faults:?}");
    }
}

#[test]
fn after_any_storm_every_server_is_a_node_in_use_and_none_is_a_fallback() {
    let mut on_fallback = 0;
    for seed in 0..8 {
        let (mut roll, mut project) = (dice(seed), Project::new());
        project.rules.sizes = vec![(roll(2), 1 + roll(3)), (0, 8), (0, 1 + roll(4))];
        (project.rules.retry_after, project.boot) = (secs(10 + i64::from(roll(120))), secs(20 + i64::from(roll(200))));
        for _ in 0..25 {
            project.sell_out([&[0, 1][..], &[0, 1], &[0, 1, 2], &[0], &[]][roll(5) as usize]);
            project.is_down = roll(6) == 0;
            let fault =
                |index| *[&OF_CALLS[..], &[FailedAction, NeverJoins, NeverReady]].concat().get(index as usize).unwrap();
            project.faults = (0..roll(3)).map(|_| fault(roll(9))).collect();
            let pods = &mut project.cluster.model.node_pods;
            if pods.len() > roll(12) as usize || pods.len() >= 7 {
                pods.remove(roll(pods.len() as u32) as usize);
            } else {
                project.pod(["web", "api"][roll(2) as usize], 1 + roll(4));
            }
            project.run(secs(5 + i64::from(roll(180))));
        }
        on_fallback += project.sizes()[2];
        (project.is_down, project.faults) = (false, [].into());
        project.sell_out(&[]);
        project.cluster.restarts = false;
        project.run(mins(90));
        let bought = project.bought.len();
        project.run(mins(15));

        let (cluster, sizes) = (&project.cluster, project.sizes());
        let story = format!("seed {seed}: {sizes:?} {:#?}", cluster.decision);
        assert_eq!((project.waiting(), sizes[2], project.bought.len()), (0, 0, bought), "{story}");
        assert_eq!(project.servers.len(), cluster.model.cluster_nodes.len(), "{story}");
        let is_used = |name: &str| cluster.model.node_pods.iter().any(|pod| pod.node.as_deref() == Some(name));
        let idle = project.servers.iter().filter(|one| !is_used(&one.server.name)).count() as u32;
        assert!(idle <= project.rules.sizes[0].0 && sizes[0] >= project.rules.sizes[0].0, "{story}");
        assert!(cluster.decision.ledger.orders.is_empty() && cluster.decision.ledger.retiring.is_empty(), "{story}");
    }
    assert!(on_fallback >= 4, "only {on_fallback} fallback nodes were there to move");
}
