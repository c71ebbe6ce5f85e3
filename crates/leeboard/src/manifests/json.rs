//! Feeds JSON objects, one after another, to the builder.
//!
//! serde_json validates the text and decodes strings. It gives no lines and stops at 128 levels, so the walk is here.

use serde::de::{self, Deserializer as _, IgnoredAny};

use super::Fault;
use super::builder::Builder;
use super::tree::Node;

/// What follows the last JSON object.
pub(super) struct Rest<'a> {
    pub text: &'a str,
    pub line: u32,
    /// Why it is not JSON, if it starts like JSON.
    pub fault: Option<Fault>,
}

pub(super) fn read<'a>(mut text: &'a str, mut line: u32, builder: &mut Builder) -> Result<Rest<'a>, Fault> {
    let mut has_begun = false;
    loop {
        let next = text.trim_ascii_start();
        // jq prints null for what it does not find.
        if !(next.starts_with('{') || (has_begun && next.starts_with("null"))) {
            return Ok(Rest { text, line, fault: None });
        }
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        if let Some(Err(error)) = values.next() {
            let is_meant = next.strip_prefix('{').is_some_and(|inside| inside.trim_ascii_start().starts_with('"'));
            return Ok(Rest { text, line, fault: is_meant.then(|| not_json(&error, line)) });
        }
        let (value, rest) = text.split_at(values.byte_offset());
        line = walk(value, line, builder)?;
        (text, has_begun) = (rest.trim_start_matches('\u{feff}'), true);
    }
}

/// serde_json quotes nothing of a value that it skips.
fn not_json(error: &serde_json::Error, first_line: u32) -> Fault {
    let message = error.to_string();
    let cause = message.split_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let problem = format!("not valid JSON at column {} ({cause}); check commas, quotes and brackets", error.column());
    Fault::new(first_line + error.line().saturating_sub(1) as u32, problem)
}

/// Adds one valid JSON value, and returns the line on which it ends.
fn walk(json: &str, mut line: u32, builder: &mut Builder) -> Result<u32, Fault> {
    let mut at = 0;
    while let Some(&byte) = json.as_bytes().get(at) {
        let token = &json[at..at + token_length(&json.as_bytes()[at..])];
        at += token.len();
        match byte {
            b'\n' => line += 1,
            b'{' | b'[' => builder.open(byte == b'{', line)?,
            b'}' | b']' => drop(builder.close()?),
            b'n' => builder.add(Node::Null, line)?,
            b't' | b'f' => builder.add(Node::Bool(byte == b't'), line)?,
            b'-' | b'0'..=b'9' => {
                let number = builder.store(token, line)?;
                builder.add(Node::Number(number), line)?;
            }
            b'"' => add_string(token, line, builder)?,
            _ => {}
        }
    }
    Ok(line)
}

fn token_length(json: &[u8]) -> usize {
    let run = |is_part: fn(&u8) -> bool| json.iter().take_while(|byte| is_part(byte)).count();
    match json[0] {
        b'"' => {
            let mut end = 1;
            while json[end] != b'"' {
                end += if json[end] == b'\\' { 2 } else { 1 };
            }
            end + 1
        }
        b' ' => run(|byte| *byte == b' '),
        b'-' | b'0'..=b'9' | b'n' | b't' | b'f' => run(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)),
        _ => 1,
    }
}

fn add_string(quoted: &str, line: u32, builder: &mut Builder) -> Result<(), Fault> {
    let text = if quoted.contains('\\') {
        let decoded = serde_json::Deserializer::from_str(quoted).deserialize_bytes(Lossy);
        builder.store(&decoded.map_err(|error| not_json(&error, line))?, line)?
    } else {
        builder.store(&quoted[1..quoted.len() - 1], line)?
    };
    if builder.wants_key() {
        builder.key(text, line);
        return Ok(());
    }
    builder.add(Node::Text(text), line)
}

/// Reads a string even if it escapes half of a surrogate pair, as kubectl does.
struct Lossy;

impl de::Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
