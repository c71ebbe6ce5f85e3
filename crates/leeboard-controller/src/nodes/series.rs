//! A NodeScaler's series on `/metrics`.

use leeboard_core::nodes::NodeDecision;

use crate::telemetry::{SeriesFamily, SeriesSource, SeriesWriter};

const NODES: SeriesFamily = SeriesFamily { name: "pool_nodes", help: "The nodes in a pool." };
const AVAILABLE: SeriesFamily =
    SeriesFamily { name: "pool_available", help: "1 unless the pool is known to get no new node." };
const MONTHLY_COST: SeriesFamily =
    SeriesFamily { name: "pool_monthly_cost", help: "What a pool's servers cost in a month, before tax." };

pub(super) struct PoolSeries(pub NodeDecision);

impl SeriesSource for PoolSeries {
    fn series(&self, out: &mut SeriesWriter) {
        out.decided(self.0.time, || self.0.conditions());
        for pool in &self.0.pools {
            out.add(NODES, &[("pool", &pool.name)], pool.nodes);
            out.add(AVAILABLE, &[("pool", &pool.name)], u8::from(pool.unavailable.is_none()));
            if let Some(cost) = pool.monthly_cost {
                out.add(MONTHLY_COST, &[("pool", &pool.name)], cost.to_f64());
            }
        }
    }
}
