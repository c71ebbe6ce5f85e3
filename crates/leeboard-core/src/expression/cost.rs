//! Works out the most that an expression can cost on given data, before it runs.
//!
//! The library cannot be interrupted, and copies a value whenever it selects, joins or passes it. So the unit is one
//! copied value, of about 64 bytes.

use cel::Value;
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators};
use cel::objects::Key;

const BYTES_IN_A_UNIT: usize = 64;
/// A pattern is compiled at each call, and a Unicode class takes longest.
const PATTERN: u64 = 2_000;
const CLASS: u64 = 8_000;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ExpressionCost {
    pub work: u64,
    pub memory: u64,
}

/// How many levels of nesting are bounded one by one. A pod has fewer.
const DEPTH: usize = 8;

/// Upper bounds on all the values at one level of nesting.
#[derive(Clone, Copy, Default)]
struct NestingLevelBound {
    size: u64,
    /// For a list or a map.
    items: u64,
}

impl NestingLevelBound {
    /// Any value of up to this size.
    fn any(size: u64) -> Self {
        Self { size: size.max(1), items: size.saturating_sub(1) }
    }

    fn max(self, other: Self) -> Self {
        Self { size: self.size.max(other.size), items: self.items.max(other.items) }
    }
}

/// Upper bounds on a value.
#[derive(Clone, Copy)]
pub(super) struct ValueBound<'a> {
    /// The value, its items, their items, and so on.
    levels: [NestingLevelBound; DEPTH],
    /// The value itself, if it is a part of the data.
    known: Option<&'a Value>,
}

impl<'a> ValueBound<'a> {
    pub const SCALAR: Self = Self::text(0);

    const fn text(bytes: usize) -> Self {
        let mut levels = [NestingLevelBound { size: 1, items: 0 }; DEPTH];
        levels[0].size += (bytes / BYTES_IN_A_UNIT) as u64;
        Self { levels, known: None }
    }

    fn size(&self) -> u64 {
        self.levels[0].size
    }

    pub fn of(value: &'a Value) -> Self {
        let with_key = |(key, item): (&Key, &'a Value)| {
            let mut entry = Self::of(item);
            entry.levels[0].size += Self::key(key).size();
            entry
        };
        let bound = match value {
            Value::List(items) => Self::holding(items.iter().map(Self::of)),
            Value::Map(map) => Self::holding(map.map.iter().map(with_key)),
            Value::String(text) => Self::text(text.len()),
            _ => Self::SCALAR,
        };
        Self { known: Some(value), ..bound }
    }

    fn key(key: &Key) -> Self {
        if let Key::String(text) = key { Self::text(text.len()) } else { Self::SCALAR }
    }

    /// A list or a map with these items.
    pub fn holding(items: impl IntoIterator<Item = Self>) -> Self {
        let mut levels = Self::SCALAR.levels;
        for item in items {
            levels[0] = NestingLevelBound { size: levels[0].size + item.size(), items: levels[0].items + 1 };
            for (level, of_item) in levels[1..].iter_mut().zip(item.levels) {
                *level = level.max(of_item);
            }
        }
        Self { levels, known: None }
    }

    /// Any value of up to this size.
    fn any(size: u64) -> Self {
        Self { levels: [NestingLevelBound::any(size); DEPTH], known: None }
    }

    fn either(self, other: Self) -> Self {
        Self { levels: std::array::from_fn(|depth| self.levels[depth].max(other.levels[depth])), known: None }
    }

    fn joined(self, other: Self) -> Self {
        let (mut both, [left, right]) = (self.either(other), [self.levels[0], other.levels[0]]);
        both.levels[0] = NestingLevelBound { size: left.size + right.size, items: left.items + right.items };
        both
    }

    /// Any one of its items. Nothing is known below the last level, but that it is no larger.
    fn any_item(self) -> Self {
        let deepest = NestingLevelBound::any(self.levels[DEPTH - 1].size);
        Self {
            levels: std::array::from_fn(|depth| self.levels.get(depth + 1).copied().unwrap_or(deepest)),
            known: None,
        }
    }

    /// One item, by its key if that is a literal.
    fn item(self, key: Option<Key>) -> Self {
        let found = match (self.known, key) {
            (Some(Value::Map(map)), Some(key @ Key::String(_))) => map.map.get(&key),
            (Some(Value::List(items)), Some(Key::Int(index))) => {
                usize::try_from(index).ok().and_then(|at| items.get(at))
            }
            _ => return self.any_item(),
        };
        found.map_or(Self::SCALAR, Self::of)
    }

    /// What a macro goes through: the items of a list, or the keys of a map.
    fn each(self) -> Box<dyn Iterator<Item = Self> + 'a> {
        match self.known {
            Some(Value::List(items)) => Box::new(items.iter().map(Self::of)),
            Some(Value::Map(map)) => Box::new(map.map.keys().map(Self::key)),
            _ => Box::new((0..self.levels[0].items).map(move |_| self.any_item())),
        }
    }
}

/// `None` as soon as the cost passes `limit`, so the estimate takes no longer than an evaluation may.
pub(super) fn estimate<'a>(
    tree: &'a IdedExpr,
    variables: Vec<(&'a str, ValueBound<'a>)>,
    limit: ExpressionCost,
) -> Option<ExpressionCost> {
    let mut estimator = CostEstimator { variables, spent: ExpressionCost::default(), limit };
    let result = estimator.bound(tree)?;
    estimator.copy(result.size())?;
    Some(estimator.spent)
}

struct CostEstimator<'a> {
    /// The innermost is last.
    variables: Vec<(&'a str, ValueBound<'a>)>,
    spent: ExpressionCost,
    limit: ExpressionCost,
}

impl<'a> CostEstimator<'a> {
    fn work(&mut self, units: u64) -> Option<()> {
        self.spent.work += units;
        (self.spent.work <= self.limit.work && self.spent.memory <= self.limit.memory).then_some(())
    }

    fn copy(&mut self, size: u64) -> Option<()> {
        self.spent.memory += size;
        self.work(size)
    }

    fn bounds(&mut self, trees: impl IntoIterator<Item = &'a IdedExpr>) -> Option<Vec<ValueBound<'a>>> {
        trees.into_iter().map(|tree| self.bound(tree)).collect()
    }

    fn bound(&mut self, tree: &'a IdedExpr) -> Option<ValueBound<'a>> {
        self.work(1)?;
        let built = match &tree.expr {
            // These are borrowed. Whatever uses them pays for the copy.
            Expr::Ident(name) => {
                let variable = self.variables.iter().rfind(|(known, _)| known == name);
                return Some(variable.map_or(ValueBound::SCALAR, |(_, bound)| *bound));
            }
            Expr::Literal(LiteralValue::String(text)) => return Some(ValueBound::text(text.inner().len())),
            Expr::Literal(LiteralValue::Bytes(bytes)) => return Some(ValueBound::text(bytes.inner().len())),
            Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => return Some(ValueBound::SCALAR),

            Expr::Select(select) => match self.bound(&select.operand)? {
                _ if select.test => ValueBound::SCALAR,
                map => map.item(Some(select.field.clone().into())),
            },
            Expr::List(list) => ValueBound::holding(self.bounds(&list.elements)?),
            Expr::Map(map) => {
                let pairs = map.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(pair) => Some([&pair.key, &pair.value]),
                    EntryExpr::StructField(_) => None,
                });
                ValueBound::holding(self.bounds(pairs.flatten())?)
            }
            Expr::Call(call) => return self.call(call),
            Expr::Comprehension(each) => self.comprehension(each)?,
        };
        self.copy(built.size()).map(|()| built)
    }

    fn call(&mut self, call: &'a CallExpr) -> Option<ValueBound<'a>> {
        let arguments = self.bounds(call.target.as_deref().into_iter().chain(&call.args))?;
        let (last, total) = (call.args.last().map(|last| &last.expr), arguments.iter().map(|one| one.size()).sum());
        let result = match (call.func_name.as_str(), arguments.as_slice()) {
            (operators::CONDITIONAL, [_, then, otherwise]) => return Some(then.either(*otherwise)),
            (operators::INDEX, [container, key]) => {
                let item = container.item(last.and_then(literal_key));
                return self.copy(item.size() + key.size()).map(|()| item);
            }
            (operators::ADD, [left, right]) => left.joined(*right),
            ("matches", _) => {
                let pattern =
                    if let Some(Expr::Literal(LiteralValue::String(text))) = last { text.inner() } else { "" };
                self.work(compiling(pattern) + total * pattern.len() as u64)?;
                ValueBound::SCALAR
            }
            ("max" | "min" | "dyn" | "string" | operators::OPT_INDEX | operators::OPT_SELECT, _) => {
                ValueBound::any(total)
            }
            _ => ValueBound::SCALAR,
        };
        self.copy(total).map(|()| result)
    }

    /// Every item is counted, as if `exists` found none and `filter` kept all.
    fn comprehension(&mut self, each: &'a ComprehensionExpr) -> Option<ValueBound<'a>> {
        let (range, mut result) = (self.bound(&each.iter_range)?, self.bound(&each.accu_init)?);
        let (before, mut most) = (self.spent.memory, self.spent.memory);
        for item in range.each() {
            // What one step allocates is freed before the next.
            self.spent.memory = before;
            self.variables.extend([(each.iter_var.as_str(), item), (each.accu_var.as_str(), result)]);
            self.bound(&each.loop_cond)?;
            let grown = self.bound(&each.loop_step)?;
            self.variables.truncate(self.variables.len() - 2);
            result = if matches!(each.accu_init.expr, Expr::List(_)) { grown } else { ValueBound::SCALAR };
            self.copy(item.size() + result.size())?;
            most = most.max(self.spent.memory);
        }
        self.spent.memory = most;
        Some(result)
    }
}

fn literal_key(expr: &Expr) -> Option<Key> {
    match expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner().to_owned().into()),
        Expr::Literal(LiteralValue::Int(index)) => Some(Key::Int(*index.inner())),
        _ => None,
    }
}

fn compiling(pattern: &str) -> u64 {
    let named = pattern.split('\\').skip(1).filter(|rest| rest.starts_with(['w', 'W', 'p', 'P'])).count();
    // A class that ignores case is folded one character at a time.
    let folded = if pattern.contains("(?") { pattern.matches('[').count() } else { 0 };
    PATTERN + CLASS * (named + folded) as u64
}
