//! Translates the arithmetic of expr-lang, the language of KEDA's formulas, to CEL.

use std::sync::LazyLock;

use regex::Regex;

use super::cel::{Cel, Translated};

const MAX_BYTES: usize = 8192;
const MAX_DEPTH: usize = 64;

/// Comments, numbers, names, strings without escapes, operators of two characters, and any other character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][+-]?[0-9]+)?";
    Regex::new(&format!(r#"//.*|/\*(?s:.*?)\*/|{number}|[\w$]+|"[^"\\]*"|'[^'\\]*'|[<>=!]=|&&|\|\||\*\*|\?\?|\S"#))
        .expect("the pattern is fixed")
});

/// expr-lang's own precedences.
const NOT: u16 = 50;
const SIGN: u16 = 90;

/// A binary operator's precedence, and its spelling in CEL.
fn binary_operator(token: &str) -> Option<(u16, &str)> {
    Some(match token {
        "or" | "||" => (10, "||"),
        "and" | "&&" => (15, "&&"),
        "==" | "!=" | "<" | "<=" | ">" | ">=" => (20, token),
        "+" | "-" => (30, token),
        "*" | "/" | "%" => (60, token),
        "**" | "^" => (100, token),
        "??" => (500, token),
        _ => return None,
    })
}

fn is_comparison(token: &str) -> bool {
    matches!(token, "<" | "<=" | ">" | ">=")
}

pub struct Formula {
    pub value: Cel,
    /// Whether it divides by anything but a number that is written out.
    pub may_divide_by_zero: bool,
}

/// `trigger` gives the reading that a name stands for.
pub fn translate(formula: &str, trigger: &mut dyn FnMut(&str) -> Translated) -> Result<Formula, String> {
    if formula.len() > MAX_BYTES {
        return Err(format!("is over {MAX_BYTES} bytes long"));
    }
    let is_comment = |token: &&str| token.starts_with("//") || token.starts_with("/*");
    let tokens: Vec<_> = TOKEN.find_iter(formula).map(|found| found.as_str()).filter(|one| !is_comment(one)).collect();
    let mut parser = Parser { rest: &tokens, trigger, variables: Vec::new(), depth: 0, may_divide_by_zero: false };

    let value = parser.expression(0)?;
    parser.expect(END)?;
    value.expect(false)?;
    Ok(Formula { value, may_divide_by_zero: parser.may_divide_by_zero })
}

const END: &str = "";
/// The variable that stands for a list's item in a predicate.
const ITEM: &str = "#";

struct Parser<'a> {
    rest: &'a [&'a str],
    trigger: &'a mut dyn FnMut(&str) -> Translated,
    /// Innermost last.
    variables: Vec<(&'a str, Cel)>,
    depth: usize,
    may_divide_by_zero: bool,
}

impl<'a> Parser<'a> {
    /// Reads on while the operators have at least this precedence.
    fn expression(&mut self, at_least: u16) -> Translated {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("nests over {MAX_DEPTH} deep"));
        }

        let value = if at_least > 0 {
            self.operations(at_least)
        } else if self.accept("let") {
            self.declaration()
        } else if self.accept("if") {
            self.if_else()
        } else {
            self.ternary()
        };
        self.depth -= 1;
        value
    }

    fn declaration(&mut self) -> Translated {
        let name = self.take();
        self.expect("=")?;
        let value = self.expression(0)?;
        self.expect(";")?;
        self.with_variable(name, value)
    }

    fn with_variable(&mut self, name: &'a str, value: Cel) -> Translated {
        self.variables.push((name, value));
        let result = self.expression(0);
        self.variables.pop();
        result
    }

    fn if_else(&mut self) -> Translated {
        let condition = self.expression(0)?;
        let then = self.enclosed("{", "}")?;
        self.expect("else")?;
        let otherwise = if self.peek() == "if" { self.expression(0)? } else { self.enclosed("{", "}")? };
        Cel::conditional(&condition, &then, &otherwise)
    }

    fn ternary(&mut self) -> Translated {
        let value = self.operations(0)?;
        if self.peek() != "?" {
            return Ok(value);
        }
        let then = self.enclosed("?", ":")?;
        Cel::conditional(&value, &then, &self.expression(0)?)
    }

    fn operations(&mut self, at_least: u16) -> Translated {
        let mut left = self.operand()?;
        // The right side of a comparison just before, since `a < b < c` means `a < b && b < c`.
        let mut compared = None;

        while let Some((precedence, operator)) = binary_operator(self.peek()).filter(|(of, _)| *of >= at_least) {
            self.take();
            let is_by_a_number = number(self.peek()).is_some_and(|divisor| divisor != 0.0);
            self.may_divide_by_zero |= operator == "/" && !is_by_a_number;

            let right = self.expression(precedence + 1)?;
            left = match compared.filter(|_| is_comparison(operator)) {
                Some(middle) => Cel::binary(&left, "&&", &Cel::binary(&middle, operator, &right)?)?,
                None => Cel::binary(&left, operator, &right)?,
            };
            compared = is_comparison(operator).then_some(right);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Translated {
        if self.peek() == "(" {
            return self.enclosed("(", ")");
        }
        let token = self.take();
        if let Some(number) = number(token) {
            return Ok(Cel::number(number));
        }
        if let Some((_, value)) = self.variables.iter().rfind(|(name, _)| *name == token) {
            return Ok(value.clone());
        }

        match token {
            "!" | "not" => Cel::unary("!", &self.expression(NOT)?),
            "-" => Cel::unary("-", &self.expression(SIGN)?),
            "+" => self.expression(SIGN),
            "true" | "false" => Ok(Cel::boolean(token == "true")),
            "$env" => self.quoted_trigger(),
            _ if token == "nil" || !token.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
                Err(unexpected(token))
            }
            _ if self.accept("(") => self.call(token),
            _ => (self.trigger)(token),
        }
    }

    /// `$env["my-queue"]` is the only way to name a trigger that has a hyphen.
    fn quoted_trigger(&mut self) -> Translated {
        self.expect("[")?;
        let token = self.take();
        let name = ['"', '\''].into_iter().find_map(|quote| token.strip_prefix(quote)?.strip_suffix(quote));
        self.expect("]")?;
        (self.trigger)(name.ok_or_else(|| unexpected(token))?)
    }

    fn call(&mut self, function: &str) -> Translated {
        let value = match function {
            "count" | "any" | "all" => self.over_conditions(function)?,
            "sum" => Cel::call(function, &self.list()?)?,
            "max" | "min" | "mean" if self.peek() == "[" => Cel::call(function, &self.list()?)?,
            _ => Cel::call(function, &self.items()?)?,
        };
        self.expect(")")?;
        Ok(value)
    }

    /// As in `count([a, b], {# > 1})`. The predicate is read once for each item.
    fn over_conditions(&mut self, function: &str) -> Translated {
        if self.variables.iter().any(|(name, _)| *name == ITEM) {
            return Err("has a predicate within a predicate".into());
        }
        let items = self.list()?;
        self.expect(",")?;
        let has_braces = self.accept("{");

        let (predicate, mut conditions) = (self.rest, Vec::new());
        for item in items {
            self.rest = predicate;
            conditions.push(self.with_variable(ITEM, item)?);
        }
        if has_braces {
            self.expect("}")?;
        }

        match function {
            "any" => Cel::joined(&conditions, "||"),
            "all" => Cel::joined(&conditions, "&&"),
            _ => {
                let one_if = |condition| Cel::conditional(condition, &Cel::number(1.0), &Cel::number(0.0));
                Cel::joined(&conditions.iter().map(one_if).collect::<Result<Vec<_>, _>>()?, "+")
            }
        }
    }

    fn list(&mut self) -> Result<Vec<Cel>, String> {
        self.expect("[")?;
        let items = self.items()?;
        self.expect("]")?;
        Ok(items)
    }

    fn items(&mut self) -> Result<Vec<Cel>, String> {
        let mut items = vec![self.expression(0)?];
        while self.accept(",") && !matches!(self.peek(), "]" | ")") {
            items.push(self.expression(0)?);
        }
        Ok(items)
    }

    fn enclosed(&mut self, open: &str, close: &str) -> Translated {
        self.expect(open)?;
        let value = self.expression(0)?;
        self.expect(close)?;
        Ok(value)
    }

    fn peek(&self) -> &'a str {
        self.rest.first().copied().unwrap_or(END)
    }

    fn take(&mut self) -> &'a str {
        self.rest.split_off_first().copied().unwrap_or(END)
    }

    fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.take();
        }
        is_next
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.accept(token) { Ok(()) } else { Err(unexpected(self.peek())) }
    }
}

fn number(token: &str) -> Option<f64> {
    let digits = Some(token).filter(|token| token.starts_with(|c: char| c.is_ascii_digit() || c == '.'))?;
    digits.replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

fn unexpected(token: &str) -> String {
    if token == END { "ends too early".into() } else { format!("cannot be translated from {token:.40} on") }
}
