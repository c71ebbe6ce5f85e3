//! A FleetScaler's series on `/metrics`.

use leeboard_core::fleet::FleetDecision;

use crate::telemetry::{SeriesFamily, SeriesSource, SeriesWriter};

const MIN: SeriesFamily = SeriesFamily { name: "member_min_replicas", help: "The minReplicas granted to a member." };
const MAX: SeriesFamily = SeriesFamily { name: "member_max_replicas", help: "The maxReplicas granted to a member." };
const CURRENT: SeriesFamily =
    SeriesFamily { name: "member_current_replicas", help: "A member's spec.replicas, as last seen." };
const WANTED: SeriesFamily = SeriesFamily { name: "member_wanted_replicas", help: "What a member's load asks for." };
const REACHABLE: SeriesFamily =
    SeriesFamily { name: "member_reachable", help: "1 if the hub can use the member, else 0." };

impl SeriesSource for FleetDecision {
    fn series(&self, out: &mut SeriesWriter) {
        out.decided(self.time, || self.conditions());
        for account in &self.members {
            let counts = [
                (MIN, account.grant.map(|grant| grant.min)),
                (MAX, account.grant.map(|grant| grant.max)),
                (CURRENT, account.current),
                (WANTED, account.wanted),
                (REACHABLE, Some(account.is_reachable().into())),
            ];
            for (family, count) in counts {
                count.into_iter().for_each(|count| out.add(family, &[("member", &account.name)], count));
            }
        }
    }
}
