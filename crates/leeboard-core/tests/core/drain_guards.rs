//! What keeps a drain from overstepping: a slow ranker's answer serves once, and others' marks are left alone.

use std::sync::Arc;

use leeboard_core::nodes::{ClusterNode, NodeMarks, RankerCall, SlowRankerCalls};
use leeboard_core::placement::Node;

/// A call whose answer has arrived or not, and has been seen or not.
fn call(has_arrived: bool, is_seen: bool) -> RankerCall<bool> {
    let mut call = RankerCall::new(has_arrived);
    if is_seen {
        call.mark_seen();
    }
    call
}

#[test]
fn answers_are_kept_only_while_another_is_awaited() {
    // Two calls, whether they are kept, and whether they earn an extra round.
    let cases = [
        ([call(false, false), call(false, false)], true, false),
        ([call(true, false), call(false, false)], true, true),
        ([call(true, true), call(false, false)], true, false),
        ([call(true, true), call(true, true)], false, false),
    ];
    for (calls, is_kept, is_news) in cases {
        let kept = SlowRankerCalls::while_any_runs(calls.into_iter().enumerate().collect());
        assert_eq!((!kept.is_empty(), kept.has_new_answer(|has_arrived| *has_arrived)), (is_kept, is_news), "{kept:?}");
    }
}

#[test]
fn a_move_spends_only_the_answers_that_it_saw() {
    let mut calls = SlowRankerCalls::while_any_runs(vec![("seen", call(true, true)), ("new", call(true, false))]);
    calls.spend_answers();
    assert_eq!(["seen", "new"].map(|key| calls.get(&key).map(|call| call.is_usable())), [Some(false), Some(true)]);
    calls.forget_spent();
    assert_eq!(["seen", "new"].map(|key| calls.get(&key).is_some()), [false, true]);
}

#[test]
fn a_mark_that_someone_else_made_or_lifted_is_not_ours() {
    let (all, none) = (NodeMarks { cordon: true, taint: true, protect: true }, NodeMarks::default());
    // What is wanted, what is recorded, whether the node is cordoned and protected, and what is ours.
    let cases = [
        (all, none, false, all),
        (all, all, true, all),
        (all, none, true, NodeMarks { taint: true, ..none }),
        (none, all, true, none),
    ];
    for (wanted, recorded, is_marked, ours) in cases {
        assert_eq!(wanted.claimable(recorded, is_marked, is_marked), ours, "{wanted:?} {recorded:?} {is_marked}");
    }

    let cordoned = ClusterNode { node: Arc::new(Node { cordoned: true, ..Node::default() }), ..ClusterNode::default() };
    assert_eq!([all, none].map(|marks| marks.still_on(&cordoned)), [NodeMarks { cordon: true, ..none }, none]);
}
