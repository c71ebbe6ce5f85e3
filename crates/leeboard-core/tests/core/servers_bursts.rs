//! Many pods wait at once. Every server that they need is ordered before the first has joined, and no more.

use leeboard_core::nodes::{AffinityTerm, NodePod};

use crate::nodes_world::selector;
use crate::servers_world::Project;
use crate::world::{mins, secs};

/// Of four cores each.
fn servers_for(add_pods: impl FnOnce(&mut Project)) -> usize {
    let mut project = Project::new();
    (project.cluster.policy.move_back, project.rules.sizes, project.boot) = (None, vec![(0, 500); 3], mins(5));
    add_pods(&mut project);
    project.run(secs(60));
    assert_eq!(project.unserved(), []);
    project.bought.len()
}

fn apart_from(app: &str) -> AffinityTerm {
    let (key, selector) = ("kubernetes.io/hostname".into(), Some(selector(&format!("app={app}"))));
    AffinityTerm { key, selector, namespaces: vec!["shop".into()], namespace_selector: None }
}

#[test]
fn a_deployment_that_grows_by_five_thousand_pods_gets_just_their_servers() {
    let servers = servers_for(|project| {
        for _ in 0..5_000 {
            project.pod("web", 0).requests = vec![("cpu".into(), "40m".parse().unwrap())];
        }
    });
    assert_eq!(servers, 50);
}

#[test]
fn workloads_that_each_want_one_pod_on_a_node_share_their_servers() {
    let servers = servers_for(|project| {
        for app in ["web", "api", "cache", "search"].repeat(21) {
            project.pod(app, 1).topology.anti_affinity = vec![apart_from(app)];
        }
    });
    assert_eq!(servers, 21);
}

#[test]
fn so_do_the_pods_of_stateful_sets_although_each_has_a_label_of_its_own() {
    let servers = servers_for(|project| {
        for (index, app) in ["db", "queue"].repeat(12).into_iter().enumerate() {
            let pod = project.pod(app, 1);
            pod.labels = [("app", app), ("pod-index", &index.to_string())].into_iter().collect();
            pod.topology.anti_affinity = vec![apart_from(app)];
        }
    });
    assert_eq!(servers, 12);
}

#[test]
fn an_anti_affinity_reaches_another_tenants_pods_only_if_it_names_or_selects_their_namespace() {
    let named = AffinityTerm { namespaces: vec!["shop".into(), "lab".into()], ..apart_from("batch") };
    let selecting = |text| AffinityTerm { namespace_selector: Some(selector(text)), ..apart_from("batch") };
    for (term, expected) in
        [(apart_from("batch"), 1), (named, 2), (selecting("tier=test"), 2), (selecting("tier=x"), 1)]
    {
        // The larger pod is placed first, so the rule is seen from each side.
        for (web_cores, batch_cores) in [(2, 1), (1, 2)] {
            let servers = servers_for(|project| {
                project.pod("web", web_cores).topology.anti_affinity = vec![term.clone()];
                let batch: &mut NodePod = project.pod("batch", batch_cores);
                (batch.namespace, batch.namespace_labels) = ("lab".into(), [("tier", "test")].into_iter().collect());
            });
            assert_eq!(servers, expected, "{term:?}, with {web_cores} cores");
        }
    }
}
