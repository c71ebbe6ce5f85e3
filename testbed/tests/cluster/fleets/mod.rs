//! FleetScalers.

pub mod bounds;
pub mod member_faults;
pub mod member_limits;
pub mod outages;
