//! Keeps text from a file or a cluster from acting on a terminal, a shell or a parser.

use std::io::Write;

use serde_json::Value;

/// Of one line of a report, in bytes. What is cut is only ever an echo of the input.
const MAX_LINE: usize = 4096;

/// Control characters, line separators, the marks that reorder text, and what YAML forbids.
fn is_unsafe(c: char) -> bool {
    let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn escaped(text: &str, is_escaped: impl Fn(char) -> bool, escape: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_escaped(c) { safe.push_str(&escape(c)) } else { safe.push(c) }
    }
    safe
}

/// The text on one line, with each unsafe character spelled out.
pub fn plain(text: &str) -> String {
    escaped(text, is_unsafe, |c| c.escape_default().to_string())
}

/// At most `bytes` of the text.
pub fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// One line of a report. A long one loses its middle, since it starts with the place and ends with the fix.
pub fn line(text: &str) -> String {
    if text.len() <= MAX_LINE {
        return plain(text);
    }
    let end = &text[text.ceil_char_boundary(text.len() - MAX_LINE / 2)..];
    plain(&format!("{}…{end}", cut(text, MAX_LINE / 2)))
}

/// Indented JSON, which by itself escapes only the first 32 control characters.
pub fn json(indented: &str) -> String {
    escaped(indented, |c| c != '\n' && is_unsafe(c), |c| format!("\\u{:04x}", u32::from(c))) + "\n"
}

/// A YAML document that kubectl reads back as this value.
pub fn yaml(value: &Value) -> Result<String, serde_saphyr::ser::Error> {
    let mut yaml = serde_saphyr::to_string(value)?;
    if yaml.contains('\t') {
        // kubectl refuses a block of text that starts with a tab. In quotes a tab is escaped.
        yaml = serde_saphyr::to_string_with_options(value, serde_saphyr::ser_options! { prefer_block_scalars: false })?;
    }
    // The serializer leaves the marks that reorder text as they are. JSON is YAML too, and can escape them.
    let is_safe = !yaml.contains(|c| c != '\n' && is_unsafe(c));
    Ok(format!("---\n{}", if is_safe { yaml } else { json(&format!("{value:#}")) }))
}

/// A name for a command that the user will copy. No object has a name that a shell or kubectl would read as more than
/// a name, so the placeholder stands in for such a one.
pub fn argument<'a>(name: &'a str, placeholder: &'a str) -> &'a str {
    let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._:".contains(c));
    if is_name { name } else { placeholder }
}

/// kubectl's flag for a namespace, with a space before it, or nothing.
pub fn namespace_flag(namespace: &str) -> String {
    if namespace.is_empty() { String::new() } else { format!(" -n {}", argument(namespace, "NAMESPACE")) }
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub fn tell(line: &str) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}
