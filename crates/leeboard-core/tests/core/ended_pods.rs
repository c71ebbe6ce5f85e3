//! A pod that has ended, or is about to, takes no part in a count.

use std::sync::Arc;

use leeboard_core::pod::{Phase, Pod, Requests};

use crate::workload::Replica;
use crate::world::{World, mins};

/// What three pods with this load each come to, beside six that have ended in some way.
fn desired(cores: f64, end: fn(&mut Pod)) -> [u32; 2] {
    [World::plain(3, 3.0 * cores), World::zoned(&[1, 1, 1], &[cores; 3])].map(|mut world| {
        world.scale_down_after(mins(0));
        for index in 0..6 {
            let Replica { pod, zone, ready_at } = &world.workload.pods[index % 3];
            let mut ended = Replica { pod: pod.clone(), zone: *zone, ready_at: *ready_at };
            ended.pod.name = format!("ended-{index}").into();
            end(&mut ended.pod);
            world.workload.pods.push(ended);
        }
        let decision = &world.decide().decision;
        assert!(decision.metrics[0].proposals.iter().all(|one| one.set_aside == 0 && one.problem.is_none()));
        decision.desired
    })
}

#[test]
fn ended_pods_damp_neither_a_scale_out_nor_a_scale_in() {
    let ends: [fn(&mut Pod); 4] = [
        |pod| pod.phase = Phase::Succeeded,
        |pod| pod.phase = Phase::Failed,
        |pod| (pod.phase, pod.requests) = (Phase::Failed, Arc::new(unrequested())),
        |pod| (pod.terminating, pod.requests) = (true, Arc::new(unrequested())),
    ];
    for (index, end) in ends.into_iter().enumerate() {
        assert_eq!(desired(1.6, end), [6, 6], "end {index}");
        assert_eq!(desired(0.2, end), [1, 3], "end {index}");
    }
}

/// As in a revision from before the template had requests.
fn unrequested() -> Requests {
    Requests { containers: vec![("app".into(), Vec::new())], ..Requests::default() }
}
