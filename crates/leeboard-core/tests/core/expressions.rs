//! What expressions give, how they fail, and the limits on their shape.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use leeboard_core::expression::Expression;
use leeboard_core::replicas::{Metric, MetricTarget};
use leeboard_core::{Quantity, Reason};
use serde_json::json;

use crate::world::{Source, World, mins};

fn run(cel: &str, a: Source, b: Source) -> World {
    let mut world = World::zoned(&[3, 3], &[0.0, 0.0]);
    let formula = Metric::new("formula", MetricTarget::Expression(Expression::for_count(cel).unwrap().into()));
    let input = |name| Metric::new(name, MetricTarget::Input);
    world.scale_on([(formula, Source::Empty), (input("a"), a), (input("b"), b)]);
    world.run(mins(10));
    world
}

fn list(items: usize) -> String {
    format!("[{}]", vec!["1"; items].join(","))
}

#[test]
fn an_expression_is_zonal_only_if_all_its_inputs_are() {
    let zones = |a, b| Source::Zones(vec![Some(a), Some(b)]);
    let cel = "metrics['a'] / 10.0 + metrics.b";
    assert_eq!(run(cel, zones(41, 10), zones(2, 1)).split(), [7, 2]);
    assert_eq!(run(cel, zones(41, 10), Source::Total(2)).split(), [4, 4]);
}

#[test]
fn a_failed_expression_changes_nothing_and_says_why() {
    for (cel, b, why) in [
        ("metrics.a + metrics.b", Source::Failing, "names b"),
        ("metrics.a / metrics.b", Source::Total(0), "divides by zero"),
        ("metrics.b / metrics.b", Source::Total(0), "divides by zero"),
        ("1 / int(metrics.b)", Source::Total(0), "divides by zero"),
        ("metrics.a - 1.5", Source::Total(0), "not a number of replicas"),
        ("metrics.a * 1e30", Source::Total(0), "not a number of replicas"),
        ("9223372036854775807 + replicas", Source::Total(0), "overflows"),
        ("'many'", Source::Total(0), "gives no number"),
    ] {
        let world = run(cel, Source::Total(1), b);
        let problem = world.proposal().problem.as_ref().expect(cel);
        assert!(problem.reason == Reason::ExpressionFailed && problem.message.contains(why), "{cel}: {problem:?}");
        assert_eq!(world.seen.writes, [0; 0], "{cel}");
    }
}

#[test]
fn a_rank_reads_the_pod_and_its_errors_quote_nothing_of_it() {
    let pod = BTreeMap::from([("role", "secret")]);
    let rank = |cel| Expression::for_rank(cel).unwrap().rank(&pod);
    assert_eq!(rank("pod.role == 'secret' ? -2 : 0"), Ok(Quantity::whole(-2)));
    assert_eq!(rank("pod.role.matches('^s[a-z]+$')"), Ok(Quantity::ONE));
    assert_eq!(rank("has(pod.other)"), Ok(Quantity::ZERO));
    for cel in ["pod.other", "int(pod.role)", "pod.role + 1", "pod[pod.role]"] {
        assert!(!rank(cel).unwrap_err().message.contains("secret"), "{cel}");
    }
}

#[test]
fn every_limit_holds_on_a_small_stack() {
    let check = || {
        let nest = |open: &str, close: &str, times| format!("{}1{}", open.repeat(times), close.repeat(times));
        for cel in [format!("{:1024}", 1), nest("1+", "", 31), nest("(", ")", 16), format!("size({})", list(64))] {
            assert!(Expression::for_count(&cel).expect(&cel).count(HashMap::new(), 1).is_ok(), "{cel}");
        }
        for (cel, why) in [
            (format!("{:1025}", 1), "1024 characters"),
            (nest("1+", "", 32), "deep"),
            (nest("1+", "", 511), "deep"),
            (nest("(", ")", 511), ""),
            (nest("[", "]", 511), ""),
            (nest("(", "", 1023), ""),
            (nest("1?1:", "", 255), ""),
            (format!("replicas{}", ".a".repeat(500)), ""),
            (list(65), "64 items"),
            (format!("size({0}.map(x, [{0}, {0}]))", list(64)), "20000 steps"),
            (r"'a'.matches('\\w\\w\\w')".into(), "20000 steps"),
            ("[1].map(x, [1].map(y, y))".into(), "macros"),
            ("[1].map(x, x).map(y, y)".into(), "macros"),
            ("['a'].exists(x, x.matches('a'))".into(), "matches only"),
            ("'a'.matches('a{200}')".into(), "matches only"),
            ("'a'.matches('a' + 'b')".into(), "matches only"),
            (format!("'a'.matches('{}')", "a".repeat(65)), "matches only"),
            ("size(metrics)".into(), "directly"),
            ("pod".into(), "no variable"),
            ("ceil(1.5)".into(), "no function"),
            ("1 +".into(), "not valid CEL"),
            (String::new(), "not valid CEL"),
        ] {
            let refusal = Expression::for_count(&cel).expect_err(&cel);
            assert!(refusal.contains(why), "{cel}: {refusal}");
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_thousand_pods_are_ranked_well_within_a_round() {
    let rank = Expression::for_rank("pod.role == 'driver' ? 1 : 0").unwrap();
    let (pod, start) = (BTreeMap::from([("role", "driver")]), Instant::now());
    (0..1_000).for_each(|_| assert_eq!(rank.rank(&pod), Ok(Quantity::ONE)));
    println!("1,000 ranks took {:?}", start.elapsed());
    assert!(start.elapsed() < Duration::from_secs(10));
}

#[test]
fn a_rank_may_walk_a_large_pod_but_not_multiply_it() {
    let env: Vec<_> = (0..500).map(|n| json!({"name": format!("VAR_{n}"), "value": "x".repeat(40)})).collect();
    let pod = json!({"spec": {"containers": [{"name": "app", "env": env}], "initContainers": [{"name": "init"}]}});
    let rank = |cel: &str| Expression::for_rank(&cel.replace("ENV", "pod.spec.containers[0].env")).unwrap().rank(&pod);
    for (cel, expected) in [
        ("size(ENV.filter(e, e.name == 'VAR_7'))", 1),
        ("ENV.exists(e, e.name == 'VAR_499' && e.value.startsWith('x'))", 1),
        ("size((pod.spec.containers + pod.spec.initContainers).map(c, c.name))", 2),
        ("size(pod.spec.containers[size(pod.spec.containers) - 1].env.filter(e, e.name == 'VAR_7'))", 1),
    ] {
        assert_eq!(rank(cel), Ok(Quantity::whole(expected)), "{cel}");
    }
    let copies = format!("[{}]", ["pod"; 64].join(","));
    for cel in ["size(ENV.map(e, pod))".into(), format!("size({copies} + {copies} + {copies})")] {
        let note = rank(&cel).unwrap_err();
        assert!(note.reason == Reason::ExpressionFailed && note.message.contains("too much"), "{cel}: {note}");
    }
}

#[test]
fn a_table_may_be_chosen_by_a_condition() {
    let cel = format!("size([{0}, {0}][replicas > 5 ? 1 : 0].filter(step, metrics.q > double(step) - 1.0))", list(30));
    assert_eq!(Expression::for_count(&cel).unwrap().count([("q".into(), 100.0)].into(), 3), Ok(30));
}

#[test]
fn a_costly_expression_is_not_worked_out_for_very_many_zones() {
    let cel = format!("metrics.a + double(size({}.map(x, [x, x])) - 64)", list(64));
    let problem = |zones: usize| {
        let mut world = World::zoned(&vec![1; zones], &vec![0.0; zones]);
        let formula = Metric::new("formula", MetricTarget::Expression(Expression::for_count(&cel).unwrap().into()));
        world.scale_on([
            (formula, Source::Empty),
            (Metric::new("a", MetricTarget::Input), Source::Zones(vec![Some(1); zones])),
        ]);
        world.run(mins(1));
        world.proposal().problem.as_ref().map(|note| note.message.clone())
    };
    assert_eq!(problem(3), None);
    assert!(problem(20).is_some_and(|message| message.contains("for 20 zones")));
}
