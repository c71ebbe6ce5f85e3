//! CEL expressions from objects. The library has no budget of its own, so each is costed before it runs.

mod cost;

use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};

use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue, operators};
use cel::{Context, ExecutionError, Value};

use self::cost::{ExpressionCost, ValueBound, estimate};
use crate::{Note, Quantity, Reason};

const MAX_LENGTH: usize = 1024;
const MAX_DEPTH: usize = 32;
const MAX_LIST: usize = 64;
const MAX_PATTERN: usize = 64;
/// About a millisecond, since a count is worked out for each zone in every round.
const MAX_FOR_COUNT: ExpressionCost = ExpressionCost { work: 20_000, memory: 20_000 };
/// For one pod: under a second, and some 32 MiB.
const MAX_FOR_RANK: ExpressionCost = ExpressionCost { work: 10_000_000, memory: 500_000 };
/// Parsing and evaluation recurse, with large frames.
const STACK: usize = 16 << 20;
const FUNCTIONS: [&str; 14] = [
    "size",
    "max",
    "min",
    "int",
    "uint",
    "double",
    "string",
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "duration",
    "timestamp",
    "dyn",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    tree: IdedExpr,
    /// The names in each `metrics['NAME']`.
    pub metrics: BTreeSet<String>,
    /// The most steps that one count takes, a step being the copy of one value. A rank's depend on its pod.
    pub steps: u64,
}

impl Expression {
    /// An expression for a count, which sees `metrics` and `replicas`.
    pub fn for_count(text: &str) -> Result<Self, String> {
        let expression = Self::compile(text, &["metrics", "replicas"])?;
        let variables = vec![("metrics", ValueBound::holding([ValueBound::SCALAR])), ("replicas", ValueBound::SCALAR)];
        let cost = estimate(&expression.tree, variables, MAX_FOR_COUNT)
            .ok_or_else(|| format!("may take over {} steps; simplify it, or use a Webhook", MAX_FOR_COUNT.work))?;
        Ok(Self { steps: cost.work, ..expression })
    }

    /// An expression for a rank, which sees `pod`.
    pub fn for_rank(text: &str) -> Result<Self, String> {
        Self::compile(text, &["pod"])
    }

    fn compile(text: &str, variables: &[&str]) -> Result<Self, String> {
        if text.chars().count() > MAX_LENGTH {
            return Err(format!("is over {MAX_LENGTH} characters; shorten it, or use a Webhook"));
        }
        guarded(|| {
            let parser = cel::parser::Parser::new().max_recursion_depth(MAX_DEPTH as u16);
            let tree = parser.parse(text).map_err(|errors| match errors.errors.first() {
                Some(error) => format!("is not valid CEL, at column {}: {}", error.pos.1, error.msg),
                None => "is not valid CEL".into(),
            })?;
            let mut metrics = BTreeSet::new();
            inspect(&tree, NestingScope { depth: 1, in_macro: false, variables }, &mut metrics)?;
            Ok(Self { tree, metrics, steps: 0 })
        })
        .unwrap_or_else(|| Err("is not valid CEL".into()))
    }

    /// The count, rounded up.
    pub fn count(&self, metrics: HashMap<String, f64>, replicas: u32) -> Result<u32, Note> {
        let count = self.evaluate(|context| {
            context.add_variable_from_value("metrics", metrics);
            context.add_variable_from_value("replicas", i64::from(replicas));
            Ok(())
        })?;
        count.whole_count().ok_or_else(|| failed(format!("gives {count}, which is not a number of replicas")))
    }

    pub fn rank(&self, pod: &impl serde::Serialize) -> Result<Quantity, Note> {
        self.evaluate(|context| {
            let pod = cel::to_value(pod).map_err(|_| failed("cannot see the pod"))?;
            estimate(&self.tree, vec![("pod", ValueBound::of(&pod))], MAX_FOR_RANK).ok_or_else(|| {
                failed("would take too much time or memory on this pod; use less of it in macros, or use a Webhook")
            })?;
            context.add_variable_from_value("pod", pod);
            Ok(())
        })
    }

    fn evaluate(&self, bind: impl FnOnce(&mut Context) -> Result<(), Note>) -> Result<Quantity, Note> {
        let result = guarded(|| {
            let mut context = Context::default();
            bind(&mut context)?;
            context.resolve(&self.tree).map_err(describe)
        });
        match result.unwrap_or_else(|| Err(failed("cannot be evaluated")))? {
            Value::Int(number) => Ok(Quantity::whole(number)),
            Value::UInt(number) => Ok(Quantity::whole(number.try_into().unwrap_or(i64::MAX))),
            Value::Bool(holds) => Ok(Quantity::whole(holds.into())),
            Value::Float(number) => Quantity::nearest(number).ok_or_else(|| failed("divides by zero or overflows")),
            _ => Err(failed("gives no number; convert the result with double()")),
        }
    }
}

/// `None` if the library panics, which it does on some inputs that it parses.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    stacker::maybe_grow(STACK, STACK, || catch_unwind(AssertUnwindSafe(work)).ok())
}

fn failed(why: impl std::fmt::Display) -> Note {
    Reason::ExpressionFailed.note(format!("the expression {why}"))
}

/// The library's own messages quote values, which may come from a pod's environment.
fn describe(error: ExecutionError) -> Note {
    match error {
        ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => failed("divides by zero"),
        // `max` and `min` were given the NaN of 0.0 / 0.0.
        ExecutionError::ValuesNotComparable(Value::Float(_), Value::Float(_)) => failed("divides by zero"),
        ExecutionError::Overflow(..) => failed("overflows"),
        ExecutionError::NoSuchKey(_) | ExecutionError::IndexOutOfBounds(_) => {
            failed("reads a field that is not there; test for it with has()")
        }
        _ => failed("mixes types; metrics are doubles, so write 2.0 for 2, or convert with double() or int()"),
    }
}

#[derive(Clone, Copy)]
struct NestingScope<'a> {
    depth: usize,
    in_macro: bool,
    variables: &'a [&'a str],
}

/// Checks the limits and the names, and collects the metrics in use.
fn inspect(tree: &IdedExpr, place: NestingScope, metrics: &mut BTreeSet<String>) -> Result<(), String> {
    if place.depth > MAX_DEPTH {
        return Err(format!("nests over {MAX_DEPTH} operations deep; simplify it, or use a Webhook"));
    }
    if let Some(name) = metric_named(&tree.expr).filter(|_| place.variables.contains(&"metrics")) {
        metrics.insert(name.to_owned());
        return Ok(());
    }
    let mut variables = place.variables.to_vec();
    let mut in_macro = place.in_macro;
    let children: Vec<&IdedExpr> = match &tree.expr {
        Expr::Ident(name) if name == "metrics" && variables.contains(&"metrics") => {
            return Err("must name each metric directly, as in metrics['NAME']".into());
        }
        Expr::Ident(name) if !variables.contains(&name.as_str()) => {
            return Err(format!("has no variable {name}; it has {}", variables.join(" and ")));
        }
        Expr::Ident(_) | Expr::Literal(_) => Vec::new(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Call(call)
            if call.func_name.starts_with(char::is_alphabetic) && !FUNCTIONS.contains(&&*call.func_name) =>
        {
            return Err(format!("has no function {}; it has {}", call.func_name, FUNCTIONS.join(", ")));
        }
        // The library compiles the pattern anew at each call, and a counted repetition multiplies its size.
        Expr::Call(call) if call.func_name == "matches" && (in_macro || !call.args.last().is_some_and(is_cheap)) => {
            return Err(format!(
                "may use matches only outside macros, on a literal pattern of up to {MAX_PATTERN} bytes with no {{; \
                 use contains, startsWith or endsWith"
            ));
        }
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::List(list) if list.elements.len() > MAX_LIST => {
            return Err(format!("has a list of over {MAX_LIST} items"));
        }
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Map(map) => {
            let pairs = map.entries.iter().filter_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(pair) => Some([&pair.key, &pair.value]),
                EntryExpr::StructField(_) => None,
            });
            pairs.flatten().collect()
        }
        Expr::Comprehension(_) if in_macro => {
            return Err("nests or chains macros such as map and exists; use one at a time".into());
        }
        Expr::Comprehension(each) => {
            in_macro = true;
            variables.extend([each.iter_var.as_str(), each.accu_var.as_str()]);
            vec![&each.iter_range, &each.accu_init, &each.loop_cond, &each.loop_step, &each.result]
        }
        Expr::Struct(_) | Expr::Unspecified => return Err("builds a message, which is not supported".into()),
    };
    let inner = NestingScope { depth: place.depth + 1, in_macro, variables: &variables };
    children.into_iter().try_for_each(|child| inspect(child, inner, metrics))
}

fn is_cheap(pattern: &IdedExpr) -> bool {
    let Expr::Literal(LiteralValue::String(text)) = &pattern.expr else { return false };
    text.inner().len() <= MAX_PATTERN && !text.inner().contains('{')
}

/// The name in `metrics['NAME']` or `metrics.NAME`.
fn metric_named(expr: &Expr) -> Option<&str> {
    let is_metrics = |tree: &IdedExpr| matches!(&tree.expr, Expr::Ident(name) if name == "metrics");
    match expr {
        Expr::Select(select) if is_metrics(&select.operand) => Some(&select.field),
        Expr::Call(call) if call.func_name == operators::INDEX => match &call.args[..] {
            [map, IdedExpr { expr: Expr::Literal(LiteralValue::String(name)), .. }] if is_metrics(map) => {
                Some(name.inner())
            }
            _ => None,
        },
        _ => None,
    }
}
