//! Merges the NodeScalers' priorities into what Cluster Autoscaler's priority expander reads.

use std::collections::BTreeMap;

use crate::nodes::NodePolicy;
use crate::{Mode, Note, Reason};

/// Whose entries a ConfigMap holds: priorities by NodeScaler, and then by pool.
pub type PrioritiesByScaler = BTreeMap<String, BTreeMap<String, u32>>;

/// A NodeScaler, as one ConfigMap sees it. Lists of these are oldest first.
#[derive(Clone, Copy, Debug)]
pub struct PoolOwner<'a> {
    pub name: &'a str,
    /// `None` while its spec is invalid.
    pub policy: Option<&'a NodePolicy>,
    /// Its spec names this ConfigMap's namespace.
    pub here: bool,
}

impl PoolOwner<'_> {
    fn has(&self, pool: &str, ledger: &PrioritiesByScaler) -> bool {
        match self.policy {
            Some(policy) => policy.pools.iter().any(|own| own.name == pool),
            None => ledger.get(self.name).is_some_and(|own| own.contains_key(pool)),
        }
    }
}

/// Why a NodeScaler must not act, if an older one has one of its pools.
pub fn claimed(policy: &NodePolicy, all: &[PoolOwner], ledger: &PrioritiesByScaler) -> Option<Note> {
    let older = || all.iter().take_while(|other| other.name != policy.name);
    policy.pools.iter().find_map(|pool| {
        let owner = older().find(|other| other.has(&pool.name, ledger))?.name;
        let message =
            format!("the older NodeScaler {owner} has pool {}; take it out of spec.pools in one of them", pool.name);
        Some(Reason::PoolClaimed.note(message))
    })
}

/// The entries of each NodeScaler that acts, and those that the others had. No pool is in it twice.
pub fn merge(all: &[PoolOwner], before: &PrioritiesByScaler) -> PrioritiesByScaler {
    let (mut after, mut idle) = (PrioritiesByScaler::new(), Vec::new());
    for scaler in all {
        let acting =
            scaler.policy.filter(|policy| policy.mode == Mode::Active && claimed(policy, all, before).is_none());
        match acting {
            Some(policy) if scaler.here => {
                let pools = policy.pools.iter().map(|pool| (pool.name.clone(), pool.priority));
                after.insert(scaler.name.into(), pools.collect());
            }
            Some(_) => {}
            None => idle.extend(before.get_key_value(scaler.name)),
        }
    }

    for (name, pools) in idle {
        let mut pools = pools.clone();
        pools.retain(|pool, _| !after.values().any(|taken| taken.contains_key(pool)));
        after.insert(name.clone(), pools);
    }

    after.retain(|_, pools| !pools.is_empty());
    after
}

/// The value of the key `priorities`, highest first.
pub fn render(ledger: &PrioritiesByScaler) -> String {
    let mut levels = BTreeMap::<u32, Vec<String>>::new();
    for (pool, priority) in ledger.values().flatten() {
        levels.entry(*priority).or_default().push(format!("  - '{}'\n", pattern(pool)));
    }
    levels.iter().rev().map(|(priority, lines)| format!("{priority}:\n{}", lines.concat())).collect()
}

/// A Go pattern for this name alone, which is safe between YAML's single quotes. One bad pattern would void them all.
fn pattern(name: &str) -> String {
    let escape = |c: char| match c {
        _ if r"\.+*?()|[]{}^$".contains(c) => format!(r"\{c}"),
        ' '..='~' if c != '\'' => c.into(),
        _ => format!(r"\x{{{:x}}}", u32::from(c)),
    };
    format!("^{}$", name.chars().map(escape).collect::<String>())
}
