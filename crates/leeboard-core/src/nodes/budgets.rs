//! Finds the PodDisruptionBudgets that select a pod, without trying every one of its namespace.

use super::selector_index::{PodSelector, SelectorIndex};
use super::{DisruptionBudget, NodePod};

pub(super) struct BudgetIndex<'a> {
    budgets: &'a [DisruptionBudget],
    selectors: SelectorIndex<'a>,
}

impl<'a> BudgetIndex<'a> {
    pub fn new(budgets: &'a [DisruptionBudget]) -> Self {
        let mut selectors = SelectorIndex::default();
        for (index, budget) in budgets.iter().enumerate() {
            selectors.add(index, PodSelector { namespace: Some(&budget.namespace), labels: &budget.selector });
        }
        Self { budgets, selectors }
    }

    /// In the order in which they were listed.
    pub fn selecting(&self, node_pod: &NodePod) -> Vec<&'a DisruptionBudget> {
        let budgets = self.selectors.may_select(node_pod).into_iter().map(|index| &self.budgets[index]);
        budgets.filter(|budget| budget.selector.matches(&node_pod.labels)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::labels::Selector;

    #[test]
    fn it_finds_every_budget_that_selects_the_pod_in_order() {
        let budget = |(namespace, text): (&str, &str)| DisruptionBudget {
            namespace: namespace.into(),
            name: text.into(),
            selector: Selector::parse(text).unwrap_or_default(),
            allowed: 0,
            allows_with_extra_pod: false,
        };
        let texts = ["app in (api,web)", "team=a,app=api", "team=a,app=web", "", "app!=web", "team", "app=web"];
        let budgets: Vec<_> =
            texts.map(|text| ("shop", text)).into_iter().chain([("other", "app=web")]).map(budget).collect();
        let labels = [("app", "web"), ("team", "a")].into_iter().collect();
        let pod = NodePod { namespace: "shop".into(), labels, ..NodePod::default() };

        let found: Vec<&str> = BudgetIndex::new(&budgets).selecting(&pod).iter().map(|budget| &*budget.name).collect();
        assert_eq!(found, ["app in (api,web)", "team=a,app=web", "", "team", "app=web"]);
    }
}
