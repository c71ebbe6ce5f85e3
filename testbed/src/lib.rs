//! A real Kubernetes control plane on loopback, with stand-ins for the kubelet and the metrics API.
//!
//! Leeboard is a black box here: the testbed runs its binary and handles its objects as JSON.
//! A [`Cluster`] is shared; each test takes a [`TestEnv`] on it, which is a namespace with nodes of its own.

mod audit;
mod autoscaler;
mod autoscaler_fit;
mod autoscaler_status;
mod aws;
mod aws_stand_in;
mod cluster;
mod controller;
mod env;
mod fleet;
mod hetzner;
mod hetzner_api;
mod hpa;
mod kubelet;
mod link;
mod manifests;
mod metrics;
mod nodes;
mod objects;
mod pki;
mod plane;
mod pod_apps;
mod pods;
mod ports;
mod process;
mod prometheus;
mod roles;
mod runtime;
mod scaler;
mod scenario;
mod tools;
mod wait;
mod web;
mod workload;

pub use audit::Request;
pub use autoscaler::{Autoscaler, NodeGroup, Order, Timers};
pub use aws::Moto;
pub use aws_stand_in::{AwsCall, AwsStandIn};
pub use cluster::{Cluster, Options};
pub use controller::{Controller, Launch, sum_of_series};
pub use env::{TestEnv, ZONES};
pub use fleet::{Fleet, MEMBERS, Member, Moment, fleet_scenario};
pub use hetzner::{CloudCall, CloudFault, CloudServer, HETZNER_TOKEN, Hetzner, LOCATIONS, ROOT_PASSWORD};
pub use hpa::HpaController;
pub use kubelet::{Kubelet, PodState, Startup, UNTENDED};
pub use link::Link;
pub use manifests::{ScalerSpec, WorkloadSpec, cpu_utilization};
pub use metrics::{Fault, MetricsApi, Sample, Series, Usage};
pub use nodes::{NodeSpec, Nodes, ZONE_LABEL};
pub use objects::{Objects, merge};
pub use plane::ControlPlane;
pub use pod_apps::PodApps;
pub use pods::{Pods, Recorder, is_ready};
pub use prometheus::{Prometheus, Scraper};
pub use roles::{is_allowed, render_chart};
pub use runtime::{block_on, run_program};
pub use scaler::{Condition, Event, Scaler};
pub use scenario::{scenario, scenario_on};
pub use tools::offline;
pub use wait::{DEADLINE, eventually, eventually_within};
pub use web::{Answer, Asked, ClientTls, Web};
pub use workload::Workload;
