//! Measures how the CPU time of `check` and `import` grows with the number of objects, for several shapes of input.
//!
//! Arguments select the shapes whose names contain one of them.

use std::hint::black_box;
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};

const SIZES: [usize; 3] = [300, 3_000, 30_000];
/// The most that ten times the objects may cost.
const MAX_GROWTH: f64 = 14.0;

struct Shape {
    /// It starts with the command.
    name: &'static str,
    /// The object with this index.
    object: fn(usize) -> Value,
    file: fn(Vec<Value>) -> String,
    /// Whether the command finds errors.
    is_faulty: bool,
}

const fn shape(name: &'static str, object: fn(usize) -> Value, file: fn(Vec<Value>) -> String) -> Shape {
    Shape { name, object, file, is_faulty: false }
}

const SHAPES: [Shape; 13] = [
    shape("check: documents, in one namespace", app, documents),
    shape("check: one List", app, list),
    shape("check: joined JSON", app, joined),
    shape("check: one name in many namespaces", tenant, joined),
    shape("check: all on one target", |index| on_one_target(scaler(index)), joined),
    Shape { is_faulty: true, ..shape("check: many findings", |index| misspelt(scaler(index)), joined) },
    shape("import: documents, in one namespace", hpa, documents),
    shape("import: one List", hpa, list),
    shape("import: joined JSON", hpa, joined),
    shape("import: all on one target", |index| on_one_target(hpa(index)), joined),
    shape("import: many findings", |index| misspelt(hpa(index)), joined),
    shape("import: KEDA, in one namespace", |index| keda(index % 3, &format!("web-{}", index / 3), "shop"), joined),
    shape("import: KEDA, in many namespaces", |index| keda(index % 3, "web", &format!("shop-{}", index / 3)), joined),
];

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}

fn autoscaler(api_version: &str, kind: &str, index: usize) -> Value {
    let name = format!("web-{index}");
    let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}});
    let spec = json!({
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
        "maxReplicas": 10,
        "metrics": [{"type": "Resource", "resource": cpu}],
    });
    object(api_version, kind, &name, spec)
}

fn scaler(index: usize) -> Value {
    autoscaler("leeboard.dev/v1alpha1", "PodScaler", index)
}

fn hpa(index: usize) -> Value {
    autoscaler("autoscaling/v2", "HorizontalPodAutoscaler", index)
}

/// PodScalers, each with a Deployment that sets its replicas and an HPA.
fn app(index: usize) -> Value {
    match index % 3 {
        0 => scaler(index / 3),
        1 => hpa(index / 3),
        _ => object("apps/v1", "Deployment", &format!("web-{}", index / 3), json!({"replicas": 3})),
    }
}

fn tenant(index: usize) -> Value {
    let mut object = app(index % 3);
    object["metadata"]["namespace"] = format!("shop-{}", index / 3).into();
    object
}

fn on_one_target(mut autoscaler: Value) -> Value {
    autoscaler["spec"]["scaleTargetRef"]["name"] = "web".into();
    autoscaler
}

fn misspelt(mut autoscaler: Value) -> Value {
    for field in ["minReplica", "behaviour", "zone", "a", "b"] {
        autoscaler["spec"][field] = 1.into();
    }
    autoscaler
}

/// A ScaledObject, its HPA or its TriggerAuthentication.
fn keda(which: usize, name: &str, namespace: &str) -> Value {
    let mut object = match which {
        0 => {
            let settings = json!({"serverAddress": "http://p", "query": "up", "threshold": "5", "authModes": "bearer"});
            let trigger = json!({"type": "prometheus", "metadata": settings, "authenticationRef": {"name": name}});
            let spec = json!({"scaleTargetRef": {"name": name}, "triggers": [trigger]});
            object("keda.sh/v1alpha1", "ScaledObject", name, spec)
        }
        1 => object("autoscaling/v2", "HorizontalPodAutoscaler", &format!("keda-hpa-{name}"), json!({})),
        _ => {
            let spec = json!({"secretTargetRef": [{"parameter": "bearerToken", "name": name, "key": "token"}]});
            object("keda.sh/v1alpha1", "TriggerAuthentication", name, spec)
        }
    };
    object["metadata"]["namespace"] = namespace.into();
    object
}

fn yaml(value: &Value) -> String {
    format!("---\n{}", serde_saphyr::to_string(value).expect("any JSON is YAML"))
}

fn documents(objects: Vec<Value>) -> String {
    objects.iter().map(yaml).collect()
}

fn list(objects: Vec<Value>) -> String {
    yaml(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))
}

fn joined(objects: Vec<Value>) -> String {
    objects.iter().map(Value::to_string).collect()
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).expect("the process has a clock").into()
}

fn run(shape: &Shape, file: &str, size: usize) {
    let is_faulty = if shape.name.starts_with("check") {
        let (_, summary) = black_box(leeboard::check_bytes(file.as_bytes()));
        assert_eq!(summary.checked + summary.skipped, size, "{}", shape.name);
        summary.errors > 0
    } else {
        black_box(leeboard::import_bytes(file.as_bytes(), &[])).1.is_err()
    };
    assert_eq!(is_faulty, shape.is_faulty, "{}", shape.name);
}

/// The mean of enough runs to cover 3,000 objects.
fn seconds(shape: &Shape, size: usize) -> f64 {
    let (file, runs) = ((shape.file)((0..size).map(shape.object).collect()), (SIZES[1] / size).max(1));
    let started = cpu_time();
    (0..runs).for_each(|_| run(shape, &file, size));
    (cpu_time() - started).as_secs_f64() / runs as f64
}

fn main() -> Result<(), String> {
    let (flags, filters): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|arg| arg.starts_with("--"));
    // `cargo test --all-targets` also runs this file, without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    println!("{:36}{:>9}{:>9}{:>9}  growth", "CPU seconds for objects:", SIZES[0], SIZES[1], SIZES[2]);
    let mut worst: f64 = 0.0;
    for shape in
        SHAPES.iter().filter(|shape| filters.is_empty() || filters.iter().any(|part| shape.name.contains(part)))
    {
        // What is compiled once would flatter the growth from the smallest size.
        run(shape, &(shape.file)((0..3).map(shape.object).collect()), 3);
        let [small, medium, large] = SIZES.map(|size| seconds(shape, size));
        let growth = [medium / small, large / medium];
        println!("{:36}{small:9.3}{medium:9.3}{large:9.3}  {:.1} and {:.1}", shape.name, growth[0], growth[1]);
        worst = growth.into_iter().fold(worst, f64::max);
    }
    if worst > MAX_GROWTH {
        return Err(format!("ten times the objects took {worst:.1} times the CPU, and may take {MAX_GROWTH}"));
    }
    Ok(())
}
