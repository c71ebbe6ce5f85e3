//! Core's choice of victims, against a ReplicaSet that breaks every tie in the worst way.

use leeboard_core::Quantity;
use leeboard_core::pod::{Phase, Pod, Readiness};
use leeboard_core::scale_in::{CostWrite, DeletionCost, Rank, VictimCandidate, choose};
use proptest::prelude::Rng;

use crate::world::rng;

/// Which pods go under some way of breaking ties, when `count` do: those with fewer than `count` surely ahead.
fn could_go(pods: &[Pod], marks: &[CostWrite], count: usize) -> Vec<bool> {
    let key = |pod: &Pod| {
        let phase = [Phase::Pending, Phase::Unknown, Phase::Running].iter().position(|phase| *phase == pod.phase);
        let cost = match marks.iter().find(|mark| mark.pod == pod.name).map_or(pod.cost, |mark| mark.cost) {
            DeletionCost::None => 0,
            DeletionCost::Application(cost) | DeletionCost::Standing(cost) => cost,
            DeletionCost::Marked(_) => i32::MIN,
        };
        (pod.node.is_some(), phase, matches!(pod.readiness, Some(Readiness { ready: Some(true), .. })), cost)
    };
    pods.iter().map(|pod| pods.iter().filter(|other| key(other) < key(pod)).count() < count).collect()
}

fn any_pod(index: usize, healthy: bool, draw: &mut impl FnMut(usize) -> usize) -> Pod {
    let value = [i32::MIN, i32::MIN + 1, -1, 0, 1, i32::MAX][draw(6)];
    let costs = [
        DeletionCost::None,
        DeletionCost::None,
        DeletionCost::Application(value),
        DeletionCost::Standing(-1),
        DeletionCost::Marked(None),
        DeletionCost::Marked(Some(value)),
    ];
    let ready =
        if healthy { Some(Some(true)) } else { [None, Some(None), Some(Some(false)), Some(Some(true))][draw(4)] };
    Pod {
        name: format!("web-{index}").into(),
        node: (healthy || draw(4) > 0).then(|| format!("node-{}", draw(3)).into()),
        phase: if healthy { Phase::Running } else { [Phase::Pending, Phase::Unknown, Phase::Running][draw(3)] },
        readiness: ready.map(|ready| Readiness { ready, since: Default::default() }),
        cost: costs[draw(6)],
        ..Pod::default()
    }
}

#[test]
fn no_tie_can_remove_a_protected_pod_and_every_mark_is_needed() {
    let mut rng = rng(5);
    let mut draw = |below: usize| rng.next_u32() as usize % below;
    let (mut marked, mut blocked) = (0, 0);
    for case in 0..20_000 {
        let pods: Vec<Pod> = (0..1 + draw(8)).map(|index| any_pod(index, draw(4) > 0, &mut draw)).collect();
        let candidate = |(index, pod)| VictimCandidate {
            lost: draw(10) == 0,
            held: draw(4) == 0,
            ranks: [if draw(5) == 0 { Rank::Unreadable } else { Rank::Read(Quantity::whole(draw(3) as i64)) }].into(),
            ..VictimCandidate::new(pod, index, draw(2))
        };
        let candidates: Vec<VictimCandidate> = pods.iter().enumerate().map(candidate).collect();
        let (surplus, count, forced) = ([draw(5) as u32, draw(5) as u32], draw(7), draw(2) == 0);
        let departure = choose(&candidates, &surplus, count as u32, forced);
        let context = || format!("case {case}, forced {forced}: {departure:?} of {candidates:?}");
        let is_victim = |one: &VictimCandidate| departure.victims.contains(&one.pod.name);
        let going = departure.victims.len();

        let at_risk = could_go(&pods, &departure.marks, going);
        for one in &candidates {
            let protected = one.held || (!forced && !is_victim(one));
            assert!(!(protected && at_risk[one.index]), "{}", context());
            assert!(!is_victim(one) || at_risk[one.index], "{}", context());
        }
        let of_group = |group| candidates.iter().filter(move |one| one.group == group);
        let free = |group: usize| of_group(group).filter(|one| !one.held).count().min(surplus[group] as usize);
        let possible = count.min(free(0) + free(1));
        assert!(going <= possible && departure.obstacle.is_some() == (going < possible), "{}", context());
        let taken = |group| of_group(group).filter(|one| is_victim(one)).count();
        assert!(forced || (taken(0) <= free(0) && taken(1) <= free(1)), "{}", context());

        for (index, mark) in departure.marks.iter().enumerate() {
            let one = candidates.iter().find(|one| one.pod.name == mark.pod).unwrap();
            if !is_victim(one) {
                assert!(forced && Some(mark) == CostWrite::unmark(one.pod).as_ref(), "{}", context());
                continue;
            }
            assert_eq!(mark.cost, DeletionCost::Marked(one.pod.cost.of_application()), "{}", context());
            // A mark that the pod already has is written again if the choice rests on it.
            let mut fewer = departure.marks.clone();
            fewer.remove(index);
            fewer.retain(|other| departure.victims.contains(&other.pod));
            fewer.extend(CostWrite::unmark(one.pod));
            let at_risk = could_go(&pods, &fewer, going);
            assert!(candidates.iter().any(|one| !is_victim(one) && at_risk[one.index]), "needless mark: {}", context());
        }
        marked += departure.marks.len();
        blocked += usize::from(departure.obstacle.is_some());
    }
    assert!(marked > 1_000 && blocked > 1_000, "{marked} marks, {blocked} obstacles");
}

#[test]
fn a_forced_choice_takes_an_earlier_mark_off_a_pod_that_stays() {
    let pod = |name: &str, cost| Pod { name: name.into(), cost, ..Pod::default() };
    let pods = [pod("goes", DeletionCost::None), pod("stays", DeletionCost::Marked(None))];
    let candidates = [0, 1].map(|index| VictimCandidate::new(&pods[index], index, index));
    let choice = choose(&candidates, &[1, 0], 1, true);
    assert_eq!((&*choice.victims[0], could_go(&pods, &choice.marks, 1)), ("goes", vec![true, false]));
}
