//! `leeboard explain` against a stand-in API server, with decisions that core makes in its own model worlds.

mod answers;
mod decisions;
mod server;

#[allow(dead_code)]
#[path = "../../../leeboard-core/tests/core/fleet_world.rs"]
mod fleet_world;
#[allow(dead_code)]
#[path = "../../../leeboard-core/tests/core/nodes_world.rs"]
mod nodes_world;
#[allow(dead_code)]
#[path = "../../../leeboard-core/tests/core/queue_world.rs"]
mod queue_world;
#[allow(dead_code)]
#[path = "../../../leeboard-core/tests/core/workload.rs"]
mod workload;
#[allow(dead_code)]
#[path = "../../../leeboard-core/tests/core/world.rs"]
mod world;
