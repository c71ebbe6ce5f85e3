//! What a YAML scalar means to kubectl, which follows YAML 1.1 in its own way: `off` is false and `010` is eight.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Number;
use serde_saphyr::granit_parser::{ScalarStyle, Tag};

pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
}

/// The error is a cause for a message, without the value.
pub(super) fn resolve<'a>(text: &'a str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Scalar<'a>, &'static str> {
    let Some(tag) = tag else {
        return if style == ScalarStyle::Plain { plain(text) } else { Ok(Scalar::Text(text.into())) };
    };
    let wanted = tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default();
    match &*wanted {
        "binary" => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).or(Err("binary data is not base64"))?;
            Ok(Scalar::Text(String::from_utf8_lossy(&bytes).into_owned().into()))
        }
        "null" | "bool" | "int" | "float" => match (&*wanted, plain(text)?) {
            ("null", value @ Scalar::Null)
            | ("bool", value @ Scalar::Bool(_))
            | ("int" | "float", value @ Scalar::Number(_)) => Ok(value),
            _ => Err("a value does not fit its tag"),
        },
        _ => Ok(Scalar::Text(text.into())),
    }
}

fn plain(text: &str) -> Result<Scalar<'_>, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Scalar::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Scalar::Bool(false),
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf" | "-.Inf"
        | "-.INF" => return Err("a number is not finite"),
        _ => number(text).map_or(Scalar::Text(text.into()), Scalar::Number),
    })
}

fn number(text: &str) -> Option<Number> {
    let text = match text.as_bytes().first()? {
        b'0'..=b'9' | b'+' | b'-' => text.replace('_', ""),
        b'.' => text.to_owned(),
        _ => return None,
    };
    integer(&text).or_else(|| Number::from_f64(text.parse().ok()?))
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    Number::from_i128(if text.starts_with('-') { -magnitude } else { magnitude })
}
