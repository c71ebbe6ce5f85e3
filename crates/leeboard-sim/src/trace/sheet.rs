//! Finds the table in a CSV file: its separator, its header and the column of times.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord, Trim};

use super::{MAX_COLUMNS, TraceFile, number, time};
use crate::Error;

/// The first value must come within this many rows that are not empty.
const MAX_HEAD: usize = 10_000;
/// And within this many bytes, since the rows above it are kept.
const MAX_HEAD_BYTES: usize = 4 << 20;
/// An empty cell is one byte in the file and eight in memory.
pub(super) const MAX_ROW_BYTES: u64 = 1 << 20;

pub(super) struct Row {
    pub line: usize,
    pub cells: StringRecord,
    /// It is longer than a row may be. No row follows it.
    pub is_cut: bool,
}

impl Row {
    pub fn cell(&self, at: usize) -> &str {
        // Spreadsheets guard text with a leading apostrophe, or as ="text".
        let cell = self.cells.get(at).unwrap_or_default().trim_start_matches(['\'', '=']);
        // The csv crate leaves the quotes on a cell that a space precedes.
        cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
    }

    /// Leaves out empty cells at the end.
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|at| !self.cell(*at).is_empty()).map_or(0, |at| at + 1)
    }
}

pub(super) struct Sheet<'a> {
    text: &'a str,
    pub separator: u8,
    /// The rows above the values. One of the last two names the columns.
    pub head: Vec<Row>,
    pub time: usize,
    /// The time of day, where it has a column of its own.
    pub clock: Option<usize>,
}

impl<'a> Sheet<'a> {
    pub fn find(source: &TraceFile, text: &'a str) -> Result<Self, Error> {
        let separators = match text.trim_start_matches('"').as_bytes() {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..] if separator.is_ascii() => vec![*separator],
            // The comma comes last, since it is also a decimal mark.
            _ => b"\t;|,".to_vec(),
        };
        let starts = separators.iter().filter_map(|separator| Self::with(text, *separator));
        if let Some((_, sheet)) = starts.min_by_key(|(line, _)| *line) {
            return Ok(sheet);
        }
        let mut lines =
            text.split('\n').zip(1..).filter(|(line, _)| line.contains(|letter: char| letter.is_ascii_digit()));
        let example = lines
            .clone()
            .find(|(line, _)| line.trim_start_matches('"').starts_with(char::is_numeric))
            .or_else(|| lines.next());
        let fix = "a row needs a time and a number without a unit, like 2024-03-25T14:30:00Z,120.5";
        Err(match example {
            Some((text, line)) => {
                source.error(Some(line), format!("cannot read {}, nor any other row; {fix}", super::quote(text.trim())))
            }
            None => source.error(None, format!("it has no values; {fix}")),
        })
    }

    /// The table as this separator splits it, and the line of its first number.
    fn with(text: &'a str, separator: u8) -> Option<(usize, Self)> {
        let mut head: Vec<Row> = Vec::new();
        for row in rows(&text[..text.floor_char_boundary(MAX_HEAD_BYTES)], separator).take(MAX_HEAD) {
            let columns = 0..row.cells.len().min(MAX_COLUMNS);
            let times: Vec<_> =
                columns.clone().filter(|at| columns.len() > 1 && time::is_time(row.cell(*at))).collect();
            // A large value looks like epoch seconds, so a date or a column's name counts for more.
            let named = |at: usize| head.last().is_some_and(|above| names_time(above.cell(at)));
            let time = times.into_iter().min_by_key(|at| (number::is_number(row.cell(*at)), !named(*at)));
            if let Some(time) =
                time.filter(|time| columns.clone().any(|at| at != *time && number::is_number(row.cell(at))))
            {
                let clock = columns.clone().find(|at| !row.cell(time).contains(':') && time::is_clock(row.cell(*at)));
                // Rows with a gap or a broken time are values too, and must not pass for the header.
                let is_value = |above: &mut Row| {
                    let cell = above.cell(time);
                    let timeless = !names_time(cell) && above.cells.iter().any(number::is_number);
                    timeless || time::is_time(cell) || (cell.starts_with(char::is_numeric) && above.width() > 1)
                };
                while head.pop_if(is_value).is_some() {}
                return Some((row.line, Self { text, separator, head, time, clock }));
            }
            head.push(row);
        }
        None
    }

    /// The row that names the columns. A title of one cell does not, nor does a row of units below it.
    pub fn header(&self) -> Option<&Row> {
        let is_unit =
            |cell: &str| number::is_missing(cell) || (cell.starts_with(['(', '[']) && cell.ends_with([')', ']']));
        let is_time = |at: usize| at == self.time || Some(at) == self.clock;
        let is_units = |row: &Row| (0..row.width()).all(|at| is_time(at) || is_unit(row.cell(at)));
        match &self.head[..] {
            [.., names, units] if names.width() > 1 && is_units(units) => Some(names),
            head => head.last().filter(|row| row.width() > 1),
        }
    }

    /// Parses the text anew on each call, so that no more than a row is held.
    pub fn body(&self) -> impl Iterator<Item = Row> {
        let header = self.header();
        let repeats_header = move |row: &Row| !row.is_cut && header.is_some_and(|header| header.cells == row.cells);
        rows(self.text, self.separator).skip(self.head.len()).filter(move |row| !repeats_header(row))
    }

    pub fn time_of(&self, row: &Row) -> String {
        self.clock.map_or_else(
            || row.cell(self.time).to_owned(),
            |clock| format!("{} {}", row.cell(self.time), row.cell(clock)),
        )
    }
}

fn names_time(cell: &str) -> bool {
    ["time", "date", "label"].iter().any(|word| cell.to_lowercase().contains(word))
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let bytes = text.as_bytes();
    let mut builder = ReaderBuilder::new();
    let mut reader =
        builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All).from_reader(bytes.take(0));
    let (mut counted, mut line, mut is_cut) = (0, 1, false);
    let rows = std::iter::from_fn(move || {
        if is_cut {
            return None;
        }
        let mut cells = StringRecord::new();
        reader.get_mut().set_limit(MAX_ROW_BYTES);
        // A flexible reader of valid text in memory fails only on a character that the limit has cut in two.
        let has_row = reader.read_record(&mut cells).unwrap_or(false);
        is_cut = reader.get_ref().limit() == 0;
        if !has_row && !is_cut {
            return None;
        }
        // The csv crate places a row where the one before ended, which is before any empty lines.
        let from = cells.position().map_or(counted, |position| position.byte() as usize).clamp(counted, bytes.len());
        let start = from + bytes[from..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += (counted..start)
            .filter(|at| bytes[*at] == b'\n' || (bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n')))
            .count();
        counted = start;
        Some(Row { line, cells, is_cut })
    });
    rows.filter(|row| row.is_cut || row.width() > 0)
}
