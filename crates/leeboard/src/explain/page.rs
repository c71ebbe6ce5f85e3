//! Lays out text for a terminal. Every line passes through here, so nothing from status can act as an escape.

use jiff::{SignedDuration, Timestamp};
use leeboard_core::Note;
use leeboard_core::replicas::Wait;

use crate::text::plain;

const LABEL_WIDTH: usize = 11;

#[derive(Clone, Copy)]
pub enum TextStyle {
    Plain,
    Strong,
    Warning,
}

impl TextStyle {
    pub fn of(note: &Note) -> Self {
        if note.reason.is_warning() { Self::Warning } else { Self::Plain }
    }
}

pub struct TerminalPage {
    text: String,
    now: Timestamp,
    colour: bool,
}

impl TerminalPage {
    pub fn new(now: Timestamp, colour: bool) -> Self {
        Self { text: String::new(), now, colour }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn line(&mut self, depth: usize, style: TextStyle, text: impl AsRef<str>) {
        let (start, end) = match style {
            TextStyle::Strong if self.colour => ("\x1b[1m", "\x1b[0m"),
            TextStyle::Warning if self.colour => ("\x1b[33m", "\x1b[0m"),
            _ => ("", ""),
        };
        self.text += &format!("{}{start}{}{end}\n", "  ".repeat(depth), plain(text.as_ref()).trim_end());
    }

    /// Starts a section.
    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.heading_in(TextStyle::Strong, text);
    }

    pub fn heading_in(&mut self, style: TextStyle, text: impl AsRef<str>) {
        self.text.push('\n');
        self.line(0, if matches!(style, TextStyle::Plain) { TextStyle::Strong } else { style }, text);
    }

    pub fn fact(&mut self, label: &str, style: TextStyle, text: impl AsRef<str>) {
        self.line(1, style, format!("{label:LABEL_WIDTH$} {}", text.as_ref()));
    }

    pub fn notes<'a>(&mut self, label: &str, notes: impl IntoIterator<Item = &'a Note>) {
        for note in notes {
            self.fact(label, TextStyle::of(note), said(note));
        }
    }

    pub fn wait(&mut self, label: &str, wait: Option<&Wait>) {
        self.notes(label, wait.map(|wait| &wait.note));
        if let Some(until) = wait.and_then(|wait| wait.until) {
            self.fact("Until", TextStyle::Plain, self.future(until));
        }
    }

    /// The first column and the last are text, and those between are numbers.
    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: impl Iterator<Item = [String; N]>) {
        let rows = rows.map(|row| row.map(|cell| plain(&cell)));
        let rows: Vec<_> = std::iter::once(header.map(str::to_owned)).chain(rows).collect();
        let widths: [usize; N] = std::array::from_fn(|column| width(rows.iter().map(|row| &*row[column])));
        for row in &rows {
            let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
                if column == 0 || column == N - 1 { format!("{cell:width$}") } else { format!("{cell:>width$}") }
            });
            self.line(1, TextStyle::Plain, cells.collect::<Vec<_>>().join("  "));
        }
    }

    /// Such as `12s ago`.
    pub fn ago(&self, time: Timestamp) -> String {
        format!("{} ago", span(self.now.duration_since(time)))
    }

    /// Such as `12s ago (08:00:00 UTC)`.
    pub fn past(&self, time: Timestamp) -> String {
        format!("{} ({})", self.ago(time), self.clock(time))
    }

    /// Such as `08:05:00 UTC, in 4m 48s`.
    pub fn future(&self, time: Timestamp) -> String {
        let left = time.duration_since(self.now);
        let relative = if left.is_negative() { self.ago(time) } else { format!("in {}", span(left)) };
        format!("{}, {relative}", self.clock(time))
    }

    fn clock(&self, time: Timestamp) -> String {
        let is_today = time.strftime("%F").to_string() == self.now.strftime("%F").to_string();
        time.strftime(if is_today { "%T UTC" } else { "%F %T UTC" }).to_string()
    }
}

/// The width of a column. One overlong cell does not widen the others.
pub fn width<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells.map(|cell| cell.chars().count()).max().unwrap_or(0).min(64)
}

/// The message, then the reason to look up.
pub fn said(note: &Note) -> String {
    format!("{} ({})", note.message, note.reason)
}

pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// The two largest units.
pub fn span(span: SignedDuration) -> String {
    let seconds = span.as_secs().max(0);
    let parts = [(seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let shown = parts.iter().skip_while(|(count, _)| *count == 0).take(2).filter(|(count, _)| *count > 0);
    shown.map(|(count, unit)| format!("{count}{unit}")).reduce(|a, b| format!("{a} {b}")).unwrap_or("0s".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_wraps_a_line_whose_own_escapes_are_spelled_out() {
        let mut page = TerminalPage::new(Timestamp::UNIX_EPOCH, true);
        page.line(0, TextStyle::Warning, "a\x1b[2J\nb");
        assert_eq!(page.finish(), "\x1b[33ma\\u{1b}[2J\\nb\x1b[0m\n");
    }
}
