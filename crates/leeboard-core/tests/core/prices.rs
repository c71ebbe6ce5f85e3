//! Which server is bought when the pools have prices, and what each pool is said to cost.

use leeboard_core::Quantity;

use crate::servers_world::{Fault, Kind, Project};
use crate::world::{mins, secs};

/// Three pools of one priority, each with its cores and its price. Every server has 16 GiB.
pub fn priced(kinds: [(u32, i64); 3]) -> Project {
    let mut project = Project::new();
    project.kinds = kinds.map(|(cores, price)| Kind { cores, price: Some(price), ..Kind::default() }).into();
    project.cluster.policy.pools.iter_mut().for_each(|pool| pool.priority = 50);
    project.cluster.policy.move_back = None;
    project
}

/// The pools that are bought from for pods of these cores, all of which must then run.
fn bought(mut project: Project, pods: &[u32]) -> Vec<usize> {
    for cores in pods {
        project.pod("web", *cores);
    }
    project.run(mins(3));
    assert_eq!(project.waiting(), 0);
    project.bought
}

#[test]
fn the_cheaper_of_two_pools_of_one_size_is_bought_and_a_cheap_large_server_beats_least_waste() {
    assert_eq!(bought(priced([(4, 30), (4, 20), (4, 25)]), &[3]), [1]);
    assert_eq!(bought(priced([(4, 30), (4, 30), (16, 25)]), &[3]), [2]);
}

#[test]
fn the_whole_set_of_waiting_pods_is_counted() {
    assert_eq!(bought(priced([(2, 10), (8, 25), (16, 90)]), &[2, 2, 2]), [1]);
    assert_eq!(bought(priced([(2, 10), (8, 35), (16, 90)]), &[2, 2, 2]), [0, 0, 0]);

    let mut large_and_small = bought(priced([(2, 10), (8, 30), (16, 90)]), &[2; 5]);
    large_and_small.sort_unstable();
    assert_eq!(large_and_small, [0, 1]);

    // The small pod has room beside the large one, so its own cheap server would be wasted.
    assert_eq!(bought(priced([(2, 5), (8, 40), (16, 90)]), &[6, 2]), [1]);
}

#[test]
fn a_pool_is_counted_only_up_to_its_max_nodes() {
    let mut project = priced([(2, 10), (8, 35), (16, 90)]);
    project.rules.sizes[0].1 = 2;
    assert_eq!(bought(project, &[2, 2, 2]), [1]);
}

#[test]
fn priority_comes_before_price_and_a_stock_out_leads_to_the_next_cheapest() {
    let mut project = priced([(4, 30), (4, 20), (4, 1)]);
    project.cluster.policy.pools[2].priority = 30;
    assert_eq!(bought(project, &[3]), [1]);

    let mut project = priced([(4, 30), (4, 20), (4, 25)]);
    project.sell_out(&[1]);
    assert_eq!(bought(project, &[3]), [2]);
}

#[test]
fn a_tie_or_a_missing_price_is_settled_by_least_waste() {
    assert_eq!(bought(priced([(16, 20), (8, 20), (4, 21)]), &[3]), [1]);

    let mut project = priced([(16, 1), (4, 20), (8, 20)]);
    project.kinds[2].price = None;
    assert_eq!(bought(project, &[3]), [1]);
}

#[test]
fn for_thousands_of_pods_the_first_server_is_the_best_value() {
    let mut project = priced([(2, 10), (16, 70), (8, 30)]);
    project.rules.sizes = vec![(0, 5000); 3];
    for _ in 0..3000 {
        project.pod("web", 1);
    }
    // An order in doubt ends the round.
    project.faults.push_back(Fault::ServerError);
    project.run(secs(10));
    assert_eq!(project.cluster.decision.ledger.orders[0].pool, "hel1");
}

#[test]
fn a_pool_costs_its_price_for_each_server_from_the_order_on() {
    let mut project = priced([(4, 20), (4, 30), (64, 0)]);
    (project.kinds[2].price, project.rules.sizes[2].1) = (None, 0);
    let costs =
        |project: &Project| -> Vec<_> { project.cluster.decision.pools.iter().map(|pool| pool.monthly_cost).collect() };
    let expected = [Some(Quantity::whole(40)), Some(Quantity::ZERO), None];

    project.pod("web", 3);
    project.pod("web", 3);
    project.run(secs(10));
    assert_eq!((project.cluster.decision.pools[0].nodes, costs(&project)), (0, expected.into()));

    // The list of servers grows old and cannot be read again.
    project.run(mins(2));
    project.is_down = true;
    project.run(mins(6));
    assert_eq!((project.plan.stocks[0].size, costs(&project)), (0, expected.into()));
}
