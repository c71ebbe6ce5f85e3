//! Makes a server's own error message fit for status: one short line with no credential in it.

use std::collections::HashSet;

use crate::http::url_escaped;

const MAX_LENGTH: usize = 300;
/// A secret is also recognized by this many of its bytes in a row, since a server may repeat only a part.
const FRAGMENT: usize = 8;
/// No name has this many letters and digits in a row, but keys and signatures do.
const KEY_LENGTH: usize = 40;
/// Searching a message for more than this would hold up the runtime. Real credentials are far shorter.
const MAX_SECRETS: usize = 16 << 10;
const REDACTED: &str = "[redacted]";

/// The text to put after "HTTP 400", or nothing. Words that hold a part of `secrets` are left out.
pub fn quoted(message: Option<&str>, secrets: &[String]) -> String {
    if secrets.iter().map(String::len).sum::<usize>() > MAX_SECRETS {
        return String::new();
    }
    // The margin is for a secret that begins just before the cut.
    let line = one_line(message.unwrap_or_default(), 2 * MAX_LENGTH);
    let forms = secrets.iter().flat_map(|secret| [one_line(secret, usize::MAX), url_escaped(secret)]);
    let is_secret = secret_bytes(&line, forms);

    let (mut words, mut start) = (Vec::new(), 0);
    for word in line.split(' ') {
        let is_hidden = is_secret[start..start + word.len()].contains(&true) || looks_secret(word);
        words.push(if is_hidden { REDACTED } else { word });
        start += word.len() + 1;
        if start > MAX_LENGTH {
            break;
        }
    }
    let mut shown = words.join(" ");
    if start < line.len() || shown.len() > MAX_LENGTH {
        shown.truncate(shown.floor_char_boundary(MAX_LENGTH));
        shown += "...";
    }
    if shown.is_empty() { shown } else { format!(" ({shown})") }
}

/// Control characters and invisible ones could rewrite a terminal or forge a line in a log.
fn one_line(text: &str, max_chars: usize) -> String {
    let is_visible = |c: &char| c.is_ascii_graphic() || c.is_alphanumeric() || *c == ' ';
    let spaced = text.chars().take(max_chars).map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(is_visible).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// For each byte of the line, whether it belongs to one of the secrets.
fn secret_bytes(line: &str, secrets: impl Iterator<Item = String>) -> Vec<bool> {
    let mut is_secret = vec![false; line.len()];
    for secret in secrets.filter(|secret| !secret.is_empty()) {
        let width = secret.len().min(FRAGMENT);
        let fragments: HashSet<&[u8]> = secret.as_bytes().windows(width).collect();
        for (start, window) in line.as_bytes().windows(width).enumerate() {
            if fragments.contains(window) {
                is_secret[start..start + width].fill(true);
            }
        }
    }
    is_secret
}

/// For credentials that Leeboard does not know, such as those in an adapter's connection string.
fn looks_secret(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    let has_login = lower.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    let is_setting = ["password=", "pwd=", "secret=", "token=", "key=", "sig="].iter().any(|name| lower.contains(name));
    has_login || is_setting || word.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= KEY_LENGTH)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quote(message: &str) -> String {
        quoted(Some(message), &["s3cr3t-t0ken-0123456789".into(), "p&w d".into()])
    }

    #[test]
    fn a_message_becomes_one_short_line() {
        assert_eq!(
            quote("1:5: parse error:\n\tunclosed \u{1b}[2Jleft\u{202e}"),
            " (1:5: parse error: unclosed [2Jleft)"
        );
        assert_eq!(quote(" \n"), "");
        for long in ["é-".repeat(1 << 20), "word ".repeat(1 << 20)] {
            let shown = quote(&long);
            assert!(shown.ends_with("...)") && (290..=306).contains(&shown.len()), "{shown}");
        }
    }

    #[test]
    fn nothing_is_quoted_beside_secrets_too_long_to_search_for() {
        assert_eq!(quoted(Some("bad query"), &["x".repeat(MAX_SECRETS)]), " (bad query)");
        assert_eq!(quoted(Some("bad query"), &["x".repeat(MAX_SECRETS), "y".into()]), "");
    }

    #[test]
    fn no_form_of_a_secret_is_shown() {
        for secret in [
            "s3cr3t-t0ken-0123456789",
            "\"s3cr3t-t0k...\"",
            "s3cr\u{200b}3t-t\u{0}0ken",
            "p%26w%20d",
            "amqp://guest:other@broker/",
            "host=db;Password=other",
            &"0f".repeat(32),
        ] {
            assert_eq!(quote(&format!("cannot use {secret} here")), " (cannot use [redacted] here)");
        }
        assert_eq!(quote("bad p&w d"), " (bad [redacted] [redacted])");
        assert!(!quote(&format!("{}s3cr3t-t0ken", "x ".repeat(148))).contains("s3c"));
    }
}
