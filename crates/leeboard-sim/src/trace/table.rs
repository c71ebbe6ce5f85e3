//! Reads the value columns of a CSV file.

use super::sheet::{MAX_ROW_BYTES, Sheet};
use super::{Column, MAX_COLUMNS, Sample, TraceFile, number, quote, time};
use crate::Error;

/// Short rows stand for many empty cells, so the file's size alone does not bound memory.
const MAX_CELLS: usize = 16_000_000;

/// What a whole column shows about how to read its cells.
#[derive(Clone, Default)]
struct ColumnFormat {
    /// Some cell is a number, or starts like one: a column with units must be refused, not left out.
    numbers: bool,
    text: bool,
    mark: Option<char>,
    commas: bool,
}

pub(super) fn read(source: &TraceFile, text: &str, notes: &mut Vec<String>) -> Result<Vec<Column>, Error> {
    let sheet = Sheet::find(source, text)?;
    let width = sheet
        .header()
        .map(|header| header.cells.len())
        .or_else(|| sheet.body().next().map(|row| row.cells.len()))
        .unwrap_or(0);
    if width > MAX_COLUMNS {
        return Err(source.error(None, format!("it has over {MAX_COLUMNS} columns; export one column for each zone")));
    }
    let values: Vec<_> = (0..width).filter(|at| *at != sheet.time && Some(*at) != sheet.clock).collect();
    let (mut surveys, mut order, mut rows) = (vec![ColumnFormat::default(); width], source.options.date_order, 0);
    for row in sheet.body() {
        if row.is_cut {
            let cause = format!("a row has over {} MiB; check for a quote that is not closed", MAX_ROW_BYTES >> 20);
            return Err(source.error(Some(row.line), cause));
        }
        if row.width() > width {
            let cause = format!(
                "it has {} cells, but the table has {width} columns; quote numbers that hold a comma",
                row.width()
            );
            return Err(source.error(Some(row.line), cause));
        }
        rows += 1;
        order = order.or_else(|| time::order_shown(&sheet.time_of(&row)));
        for at in values.iter().take_while(|at| **at < row.cells.len()) {
            surveys[*at].add(row.cell(*at));
        }
    }

    let mut found = Vec::new();
    for at in values {
        let name = name_of(&sheet, at);
        let survey = &surveys[at];
        match name {
            Some(name) if survey.numbers || !survey.text => found.push((at, name)),
            None if survey.numbers && (sheet.header().is_none() || at > sheet.time) => {
                found.push((at, format!("column {}", at + 1)))
            }
            _ if source.zone.is_none() && (survey.text || survey.numbers) => {
                notes.push(source.say(None, format!("column {} is left out: it has no numbers, or no name", at + 1)));
            }
            _ => {}
        }
    }
    // An empty column is a zone without values, but no rival for the one column of a zone's file.
    found.retain(|(at, name)| source.zone.is_none() || surveys[*at].numbers || name.eq_ignore_ascii_case("value"));
    if found.is_empty() {
        return Err(
            source.error(sheet.header().map(|row| row.line), "no column of numbers has a name; name one in the header")
        );
    }
    let chosen = source.choose(&found.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>())?;
    if rows * chosen.len() > MAX_CELLS {
        return Err(
            source.error(None, format!("it has over {MAX_CELLS} values; export a shorter range or a longer step"))
        );
    }
    for row in sheet.head.iter().filter(|row| row.cells.iter().any(|cell| cell == "PartialData")) {
        notes.push(source.say(Some(row.line), "CloudWatch marks the data as partial"));
    }

    let mut columns = Vec::new();
    for (at, name) in chosen.iter().map(|at| &found[*at]) {
        let usual = (sheet.separator == b',' && !surveys[*at].commas).then_some('.');
        let mark = surveys[*at].mark.or_else(|| found.iter().find_map(|(other, _)| surveys[*other].mark)).or(usual);
        columns.push((*at, mark, Column { name: name.clone(), samples: Vec::with_capacity(rows) }));
    }
    for row in sheet.body() {
        let (line, cell) = (Some(row.line), sheet.time_of(&row));
        let time = time::read(&cell, order).map_err(|cause| source.error(line, format!("{} {cause}", quote(&cell))))?;
        for (at, mark, column) in &mut columns {
            let cell = row.cell(*at);
            let fault = |cause| source.error(line, format!("{} in {} {cause}", quote(cell), quote(&column.name)));
            let value = number::read(cell, *mark).map_err(fault)?;
            column.samples.push(Sample::new(time, value, line));
        }
    }
    Ok(columns.into_iter().map(|(.., column)| column).collect())
}

/// CloudWatch repeats a short label for one metric in several zones, and then only its full label tells them apart.
fn name_of(sheet: &Sheet, at: usize) -> Option<String> {
    let header = sheet.header()?;
    let repeated = (0..header.cells.len())
        .any(|other| other != at && other != sheet.time && header.cell(other) == header.cell(at));
    let full = sheet.head.iter().find(|row| repeated && row.cell(sheet.time).eq_ignore_ascii_case("full label"));
    Some(full.unwrap_or(header).cell(at).to_owned()).filter(|name| !name.is_empty())
}

impl ColumnFormat {
    fn add(&mut self, cell: &str) {
        if number::is_missing(cell) {
            return;
        }
        self.text = true;
        self.numbers =
            self.numbers || number::is_number(cell) || (cell.starts_with(char::is_numeric) && !time::is_time(cell));
        self.commas |= cell.contains(',');
        self.mark = self.mark.or_else(|| number::mark_shown(cell));
    }
}
