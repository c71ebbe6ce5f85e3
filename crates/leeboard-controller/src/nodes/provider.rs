//! What a provider says of one NodeScaler's pools.

use leeboard_core::Note;
use leeboard_core::nodes::PoolStock;

#[derive(Default)]
pub(super) struct ProviderReport {
    /// One for each pool.
    pub stocks: Vec<PoolStock>,
    pub outage: Option<Note>,
    pub findings: Vec<Note>,
    /// Why this NodeScaler must not act at all, such as a pool that an older one has.
    pub refusal: Option<Note>,
}
