//! Pieces of CEL, which are put together with only the parentheses that they need.
//!
//! Every number is a double, since KEDA's readings are floats and its `/` never rounds.

use std::fmt;

/// How tightly the outermost operator of a piece binds in CEL, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Conditional,
    Or,
    And,
    Relation,
    Sum,
    Product,
    Unary,
    Primary,
}

#[derive(Clone)]
pub struct Cel {
    text: String,
    precedence: Precedence,
    pub is_condition: bool,
}

/// An `Err` says what the formula does that has no exact counterpart.
pub type Translated = Result<Cel, String>;

/// The limit of an Expression. Some functions repeat their argument, so it is applied to every piece.
const MAX_LENGTH: usize = 1024;

impl Cel {
    fn new(text: String, precedence: Precedence, is_condition: bool) -> Translated {
        if text.len() > MAX_LENGTH {
            return Err(format!("takes over {MAX_LENGTH} characters of CEL"));
        }
        Ok(Self { text, precedence, is_condition })
    }

    fn primary(text: String, is_condition: bool) -> Self {
        Self { text, precedence: Precedence::Primary, is_condition }
    }

    pub fn number(value: f64) -> Self {
        let precedence = if value.is_sign_negative() { Precedence::Unary } else { Precedence::Primary };
        Self { text: format!("{value:?}"), precedence, is_condition: false }
    }

    pub fn boolean(value: bool) -> Self {
        Self::primary(value.to_string(), true)
    }

    /// A metric's name has no character that needs escaping.
    pub fn metric(name: &str) -> Self {
        Self::primary(format!("metrics['{name}']"), false)
    }

    pub fn unary(operator: &str, operand: &Self) -> Translated {
        operand.expect(operator == "!")?;
        Self::new(format!("{operator}{}", operand.at(Precedence::Primary)), Precedence::Unary, operand.is_condition)
    }

    /// `operator` is in CEL's spelling.
    pub fn binary(left: &Self, operator: &str, right: &Self) -> Translated {
        let (precedence, takes_conditions) = match operator {
            "||" => (Precedence::Or, true),
            "&&" => (Precedence::And, true),
            "==" | "!=" => (Precedence::Relation, left.is_condition),
            "<" | "<=" | ">" | ">=" => (Precedence::Relation, false),
            "+" | "-" => (Precedence::Sum, false),
            "*" | "/" => (Precedence::Product, false),
            _ => return Err(format!("uses the operator {operator}, which an Expression lacks")),
        };
        left.expect(takes_conditions)?;
        right.expect(takes_conditions)?;

        // Floats are not associative, so even a + (b + c) keeps its parentheses.
        let right = if right.precedence > precedence { right.text.clone() } else { format!("({right})") };
        Self::new(format!("{} {operator} {right}", left.at(precedence)), precedence, precedence < Precedence::Sum)
    }

    pub fn conditional(condition: &Self, then: &Self, otherwise: &Self) -> Translated {
        condition.expect(true)?;
        otherwise.expect(then.is_condition)?;

        let text = format!("{} ? {} : {otherwise}", condition.at(Precedence::Or), then.at(Precedence::Or));
        Self::new(text, Precedence::Conditional, then.is_condition)
    }

    /// The items with `operator` between them.
    pub fn joined(items: &[Self], operator: &str) -> Translated {
        let (first, rest) = items.split_first().ok_or("has an empty list")?;
        first.expect(operator != "+")?;
        rest.iter().try_fold(first.clone(), |all, item| Self::binary(&all, operator, item))
    }

    /// One of the formula's functions of numbers. Of rounding, CEL has only `int`, which goes toward zero.
    pub fn call(function: &str, arguments: &[Self]) -> Translated {
        arguments.iter().try_for_each(|argument| argument.expect(false))?;

        let text = match (function, arguments) {
            ("float" | "max" | "min", [x]) => return Ok(x.clone()),
            ("sum", _) => return Self::joined(arguments, "+"),
            ("mean", _) => {
                return Self::binary(&Self::joined(arguments, "+")?, "/", &Self::number(arguments.len() as f64));
            }
            ("max" | "min", [_, ..]) => {
                let arguments: Vec<_> = arguments.iter().map(Self::to_string).collect();
                format!("{function}({})", arguments.join(", "))
            }
            ("abs", [x]) => format!("max({x}, {})", Self::unary("-", x)?),
            ("int", [x]) => format!("double(int({x}))"),
            ("ceil", [x]) => format!("double(int({x}) + (double(int({x})) < {} ? 1 : 0))", x.at(Precedence::Sum)),
            ("floor", [x]) => format!("double(int({x}) - (double(int({x})) > {} ? 1 : 0))", x.at(Precedence::Sum)),
            // A half goes away from zero, as in Go.
            ("round", [x]) => format!("double(int({} * 2.0) - int({x}))", x.at(Precedence::Product)),
            _ => return Err(format!("calls {function} in a way that an Expression cannot")),
        };
        Self::new(text, Precedence::Primary, false)
    }

    /// The text, as the operand of an operator that binds this tightly.
    fn at(&self, precedence: Precedence) -> String {
        if self.precedence >= precedence { self.text.clone() } else { format!("({self})") }
    }

    pub fn expect(&self, is_condition: bool) -> Result<(), String> {
        match (self.is_condition, is_condition) {
            (true, false) => Err("has a condition where a number belongs".into()),
            (false, true) => Err("has a number where a condition belongs".into()),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Cel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
