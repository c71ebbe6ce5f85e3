//! Feeds a YAML parser's events to the builder, and resolves aliases.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{self, ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::builder::Builder;
use super::scalar::{self, Scalar};
use super::tree::{Node, Size};
use super::{Fault, MAX_DEPTH};

/// How many times its written size a document may reach through aliases. kubectl stops at half of this or sooner.
const MAX_GROWTH: usize = 200;
/// Each one is remembered until its document ends.
const MAX_ANCHORS: usize = 1_000_000;

pub(super) enum Error {
    /// The text is not YAML.
    Syntax(Fault),
    Refused(Fault),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Refused(fault)
    }
}

struct Reader<'a> {
    builder: &'a mut Builder,
    /// Where the event in hand starts.
    line: u32,
    column: usize,
    /// By the parser's id, which is never 0.
    anchors: HashMap<usize, (Node, Size)>,
    /// The anchor of each open mapping or list, and how much the file held before it.
    open: Vec<(usize, Size)>,
    /// Counts of events, and of the values that aliases stood for.
    written: usize,
    aliased: usize,
}

pub(super) fn read(text: &str, first_line: u32, builder: &mut Builder) -> Result<(), Error> {
    let options = granit_parser::options! {
        emit_comments: false,
        flow_nesting_limit: MAX_DEPTH,
        block_nesting_limit: MAX_DEPTH,
    };
    let line_of = |line: usize| first_line + line.saturating_sub(1) as u32;
    let mut reader =
        Reader { builder, line: 0, column: 0, anchors: HashMap::new(), open: Vec::new(), written: 0, aliased: 0 };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| explain(&error, line_of(error.marker().line())))?;
        (reader.line, reader.column) = (line_of(span.start.line()), span.start.col());
        reader.take(event)?;
    }
    Ok(())
}

fn explain(error: &ScanError, line: u32) -> Error {
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return Fault::too_deep(line).into();
    }
    // The parser quotes the input, which may be a Secret's data, so only its opening words are kept.
    let message = error.info();
    let cause = message.split(|c: char| !c.is_ascii_alphabetic() && !" -,".contains(c)).next().unwrap_or_default();
    not_yaml(line, error.marker().col(), cause.trim())
}

fn not_yaml(line: u32, column: usize, cause: &str) -> Error {
    let fix = "check indentation and quotes, and render templates first";
    Error::Syntax(Fault::new(line, format!("not valid YAML at column {} ({cause}); {fix}", column + 1)))
}

impl Reader<'_> {
    fn invalid(&self, cause: &str) -> Error {
        not_yaml(self.line, self.column, cause)
    }

    fn take(&mut self, event: Event) -> Result<(), Error> {
        self.written += 1;
        match event {
            Event::Scalar(text, style, anchor, tag) => self.scalar(&text, style, anchor, tag.as_deref()),
            Event::MappingStart(_, anchor, _) => self.open(true, anchor),
            Event::SequenceStart(_, anchor, _) => self.open(false, anchor),
            Event::MappingEnd | Event::SequenceEnd => {
                let (anchor, before) = self.open.pop().unwrap_or_default();
                let node = self.builder.close()?;
                self.remember(anchor, node, before)
            }
            Event::Alias(anchor) => self.alias(anchor),
            _ => Ok(()),
        }
    }

    fn open(&mut self, is_map: bool, anchor: usize) -> Result<(), Error> {
        if self.builder.wants_key() {
            return Err(self.invalid("a key is a mapping or a list"));
        }
        self.open.push((anchor, self.builder.used()));
        Ok(self.builder.open(is_map, self.line)?)
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, anchor: usize, tag: Option<&Tag>) -> Result<(), Error> {
        let is_merge = text == "<<" && tag.map_or(style == ScalarStyle::Plain, |tag| tag.suffix() == "merge");
        if is_merge && self.builder.wants_key() {
            self.builder.merge_key();
            return Ok(());
        }
        let before = self.builder.used();
        let node = match scalar::resolve(text, style, tag).map_err(|cause| self.invalid(cause))? {
            Scalar::Null => Node::Null,
            Scalar::Bool(value) => Node::Bool(value),
            Scalar::Number(number) => Node::Number(self.builder.store(&number.to_string(), self.line)?),
            Scalar::Text(text) => Node::Text(self.builder.store(&text, self.line)?),
        };
        self.place(node)?;
        self.remember(anchor, node, before)
    }

    /// Adds a node as the value or the key that is due.
    fn place(&mut self, node: Node) -> Result<(), Error> {
        if !self.builder.wants_key() {
            return Ok(self.builder.add(node, self.line)?);
        }
        let name = match node {
            Node::Text(name) | Node::Number(name) => name,
            Node::Bool(value) => self.builder.store(&value.to_string(), self.line)?,
            Node::Null | Node::List(_) | Node::Map(_) => return Err(self.invalid("a key is not text")),
        };
        self.builder.key(name, self.line);
        Ok(())
    }

    fn remember(&mut self, anchor: usize, node: Node, before: Size) -> Result<(), Error> {
        if anchor == 0 {
            return Ok(());
        }
        if self.anchors.len() >= MAX_ANCHORS {
            return Err(Fault::new(self.line, format!("over {MAX_ANCHORS} anchors in one document; split it")).into());
        }
        let after = self.builder.used();
        let size = Size { values: after.values - before.values, bytes: after.bytes - before.bytes };
        self.anchors.insert(anchor, (node, size));
        Ok(())
    }

    /// An alias costs no memory here, but whoever walks the tree meets all that it stands for.
    fn alias(&mut self, anchor: usize) -> Result<(), Error> {
        let &(node, size) = self.anchors.get(&anchor).ok_or_else(|| self.invalid("an anchor contains itself"))?;
        self.aliased += size.values;
        if self.aliased > MAX_GROWTH * self.written {
            let problem = format!("aliases make the document over {MAX_GROWTH} times as large; use fewer");
            return Err(Fault::new(self.line, problem).into());
        }
        // Placing the node counts one of its values.
        self.builder.charge(Size { values: size.values.saturating_sub(1), ..size }, self.line)?;
        self.place(node)
    }
}
