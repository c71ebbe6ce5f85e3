//! All values of one file, in two flat buffers. Nothing recurses to build or drop them, and an alias copies nothing.

use std::ops::Range;

use serde_json::Value;

/// The longest key that Kubernetes allows, that of a label.
const MAX_KEY: usize = 317;

/// A part of one of the tree's buffers.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    /// The limits of a file keep both buffers far below 4 GiB.
    pub fn of(range: Range<usize>) -> Self {
        Self { start: range.start as u32, len: range.len() as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

#[derive(Clone, Copy)]
pub(super) enum Node {
    Null,
    Bool(bool),
    /// As JSON writes it.
    Number(Span),
    Text(Span),
    List(Span),
    /// Its entries are sorted by key.
    Map(Span),
}

/// A field of a mapping, or with an empty key an item of a list.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub key: Span,
    pub line: u32,
    pub node: Node,
}

/// How much a file or an object holds.
#[derive(Clone, Copy, Default)]
pub struct Size {
    /// Mappings, lists and scalars.
    pub values: usize,
    /// The text of keys and scalars.
    pub bytes: usize,
}

/// It has no `Debug`, since it may hold a Secret.
pub(super) struct Tree {
    pub file: String,
    /// Some bytes were not UTF-8, and were read as U+FFFD.
    pub is_lossy: bool,
    pub text: String,
    pub entries: Vec<Entry>,
    /// The entries, in order, whose key was given before with another value.
    pub repeated: Vec<usize>,
}

/// Why a node cannot become a JSON value.
pub(super) enum Unusable {
    TooLarge,
    Infinite,
    NotUtf8,
    /// The path of a repeated key, such as `.spec.metrics[0].type`.
    Repeated(String),
}

impl Unusable {
    fn within(self, parent: std::fmt::Arguments) -> Self {
        match self {
            Self::Repeated(path) => Self::Repeated(format!("{parent}{path}")),
            other => other,
        }
    }
}

impl Tree {
    pub fn str(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    pub fn children(&self, node: Node) -> &[Entry] {
        match node {
            Node::List(span) | Node::Map(span) => &self.entries[span.range()],
            _ => &[],
        }
    }

    /// A mapping's field, or the list's item whose index is `key`.
    pub fn child(&self, node: Node, key: &str) -> Option<Entry> {
        let children = self.children(node);
        let index = match node {
            Node::List(_) => key.parse().ok()?,
            _ => children.binary_search_by(|entry| self.str(entry.key).cmp(key)).ok()?,
        };
        children.get(index).copied()
    }

    /// How much of a path is left over, and the line reached. Keys may hold dots, so the best match wins.
    pub fn find(&self, entry: Entry, path: &str) -> (usize, u32) {
        const MARKS: [char; 3] = ['.', '[', ']'];
        let path = path.trim_start_matches(MARKS);
        let ends = path.match_indices(MARKS).map(|(end, _)| end).chain([path.len()]);
        let deeper = ends.take_while(|end| (1..=MAX_KEY).contains(end)).filter_map(|end| {
            let (key, rest) = path.split_at(end);
            Some(self.find(self.child(entry.node, key)?, rest))
        });
        deeper.min().unwrap_or((path.len(), entry.line))
    }

    /// The node as JSON, down to `levels` below it. Its size is taken out of `room`.
    pub fn value(&self, node: Node, levels: usize, room: &mut Size) -> Result<Value, Unusable> {
        room.values = room.values.checked_sub(1).ok_or(Unusable::TooLarge)?;
        let children = if levels == 0 { &[] } else { self.children(node) }.iter();
        Ok(match node {
            Node::Null => Value::Null,
            Node::Bool(value) => value.into(),
            Node::Number(span) => self.string(span, room)?.parse().map(Value::Number).or(Err(Unusable::Infinite))?,
            Node::Text(span) => self.string(span, room)?.into(),
            Node::List(_) => {
                let item = |(index, item): (usize, &Entry)| {
                    self.value(item.node, levels - 1, room).map_err(|why| why.within(format_args!("[{index}]")))
                };
                children.enumerate().map(item).collect::<Result<_, _>>()?
            }
            Node::Map(span) => {
                let field = |(at, field): (usize, &Entry)| {
                    let key = self.string(field.key, room)?;
                    let value = match self.repeated.binary_search(&at) {
                        Ok(_) => Err(Unusable::Repeated(String::new())),
                        Err(_) => self.value(field.node, levels - 1, room),
                    };
                    let value = value.map_err(|why| why.within(format_args!(".{key}")))?;
                    Ok((key, value))
                };
                span.range().zip(children).map(field).collect::<Result<_, _>>()?
            }
        })
    }

    fn string(&self, span: Span, room: &mut Size) -> Result<String, Unusable> {
        let text = self.str(span);
        room.bytes = room.bytes.checked_sub(text.len()).ok_or(Unusable::TooLarge)?;
        if self.is_lossy && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Unusable::NotUtf8);
        }
        Ok(text.to_owned())
    }
}
