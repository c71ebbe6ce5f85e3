//! NodeScalers, with Cluster Autoscaler and with Hetzner.

pub mod costs;
pub mod demand;
pub mod differential;
pub mod hetzner;
pub mod hetzner_client;
pub mod hetzner_faults;
pub mod hetzner_limits;
pub mod hetzner_setup;
pub mod hetzner_upkeep;
pub mod move_back;
pub mod move_back_faults;
pub mod move_back_watch;
pub mod priorities;
pub mod slow_rankers;
pub mod surges;
