//! Leeboard's binary against a real control plane. One test binary, because linking is slow.

mod adapters;
mod blast_radius;
mod certificates;
mod chart;
mod checking;
mod cloudwatch;
mod counting;
mod differential;
mod economy;
mod explaining;
mod failures;
mod faults;
mod fleet_faults;
mod fleets;
mod fleets_outages;
mod guards;
mod hetzner;
mod hetzner_faults;
mod hetzner_setup;
mod holds;
mod importing;
mod modes;
mod monitoring;
mod move_back;
mod move_back_faults;
mod move_back_watch;
mod operating;
mod own_logic;
mod priorities;
mod prometheus;
mod quantities;
mod ranking;
mod releases;
mod replicas;
mod resets;
mod rivals;
mod rollouts;
mod simulating;
mod sources;
mod stand_ins;
mod targets;
mod unpinnable;
mod weather;
mod zones;

/// Enough evaluations of one scaler to outlast the tests' scale-down window twice over.
const A_WHILE: u32 = 10;
