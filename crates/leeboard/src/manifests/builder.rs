//! Builds a file's tree from a parser's tokens, within the limits of a file.

use super::tree::{Entry, Node, Size, Span, Tree};
use super::{Fault, MAX_DEPTH, MAX_FILE, MAX_OBJECTS};

/// What the next value of a mapping goes under.
#[derive(Clone, Copy)]
enum Key {
    Named {
        name: Span,
        line: u32,
    },
    /// YAML's `<<`.
    Merge,
}

/// A mapping or list whose end has not come yet.
struct Open {
    is_map: bool,
    line: u32,
    /// Where its children start in `pending`.
    first: usize,
    key: Option<Key>,
}

#[derive(Clone, Copy)]
struct Pending {
    entry: Entry,
    /// A merged field may replace another, or be replaced.
    is_merged: bool,
}

pub(super) struct Builder {
    tree: Tree,
    roots: Vec<Entry>,
    open: Vec<Open>,
    pending: Vec<Pending>,
    used: Size,
}

impl Builder {
    pub fn new(file: &str, is_lossy: bool) -> Self {
        let tree =
            Tree { file: file.to_owned(), is_lossy, text: String::new(), entries: Vec::new(), repeated: Vec::new() };
        Self { tree, roots: Vec::new(), open: Vec::new(), pending: Vec::new(), used: Size::default() }
    }

    /// The tree, and the documents in it that are not empty.
    pub fn finish(mut self) -> (Tree, Vec<Entry>) {
        self.tree.text.shrink_to_fit();
        self.tree.entries.shrink_to_fit();
        (self.tree, self.roots)
    }

    pub fn used(&self) -> Size {
        self.used
    }

    pub fn charge(&mut self, size: Size, line: u32) -> Result<(), Fault> {
        self.used = Size { values: self.used.values + size.values, bytes: self.used.bytes + size.bytes };
        if self.used.values > MAX_FILE.values || self.used.bytes > MAX_FILE.bytes {
            let (values, mib) = (MAX_FILE.values, MAX_FILE.bytes >> 20);
            return Err(Fault::new(
                line,
                format!("over {values} values or {mib} MiB, with aliases expanded; split it"),
            ));
        }
        Ok(())
    }

    pub fn store(&mut self, text: &str, line: u32) -> Result<Span, Fault> {
        self.charge(Size { values: 0, bytes: text.len() }, line)?;
        let start = self.tree.text.len();
        self.tree.text.push_str(text);
        Ok(Span::of(start..self.tree.text.len()))
    }

    pub fn wants_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.is_map && open.key.is_none())
    }

    pub fn key(&mut self, name: Span, line: u32) {
        self.set_key(Key::Named { name, line });
    }

    pub fn merge_key(&mut self) {
        self.set_key(Key::Merge);
    }

    fn set_key(&mut self, key: Key) {
        if let Some(open) = self.open.last_mut() {
            open.key = Some(key);
        }
    }

    pub fn open(&mut self, is_map: bool, line: u32) -> Result<(), Fault> {
        if self.open.len() >= MAX_DEPTH {
            return Err(Fault::too_deep(line));
        }
        self.open.push(Open { is_map, line, first: self.pending.len(), key: None });
        Ok(())
    }

    /// Ends the innermost mapping or list, and adds it to the one around it.
    pub fn close(&mut self) -> Result<Node, Fault> {
        let Some(Open { is_map, line, first, .. }) = self.open.pop() else { return Ok(Node::Null) };
        let start = self.tree.entries.len();
        let node = if is_map {
            self.settle_fields(first);
            Node::Map(Span::of(start..self.tree.entries.len()))
        } else {
            self.tree.entries.extend(self.pending[first..].iter().map(|item| item.entry));
            Node::List(Span::of(start..self.tree.entries.len()))
        };
        self.pending.truncate(first);
        self.add(node, line)?;
        Ok(node)
    }

    /// Stores a mapping's fields in order of key. As in kubectl, the last of a key wins, merged or not.
    fn settle_fields(&mut self, first: usize) {
        let (text, fields) = (&self.tree.text, &mut self.pending[first..]);
        let key = |field: &Pending| &text[field.entry.key.range()];
        fields.sort_by(|a, b| key(a).cmp(key(b)));
        for same_key in fields.chunk_by(|a, b| key(a) == key(b)) {
            // Charts often give a label twice, which loses nothing.
            let written = same_key.iter().filter(|field| !field.is_merged).map(|field| field.entry);
            let mut pairs = written.clone().zip(written.skip(1));
            if pairs.any(|(a, b)| !is_same_scalar(text, a.node, b.node)) {
                self.tree.repeated.push(self.tree.entries.len());
            }
            self.tree.entries.extend(same_key.last().map(|field| field.entry));
        }
    }

    /// Adds a value to the innermost mapping or list, or as a document.
    pub fn add(&mut self, node: Node, line: u32) -> Result<(), Fault> {
        self.charge(Size { values: 1, bytes: 0 }, line)?;
        let mut entry = Entry { key: Span::default(), line, node };
        let Some(open) = self.open.last_mut() else { return self.add_root(entry) };
        match open.key.take() {
            Some(Key::Merge) => return self.merge(entry),
            Some(Key::Named { name, line }) => (entry.key, entry.line) = (name, line),
            None => {}
        }
        self.pending.push(Pending { entry, is_merged: false });
        Ok(())
    }

    fn add_root(&mut self, root: Entry) -> Result<(), Fault> {
        if self.roots.len() >= MAX_OBJECTS {
            return Err(Fault::too_many_objects(root.line));
        }
        if !matches!(root.node, Node::Null) {
            self.roots.push(root);
        }
        Ok(())
    }

    /// Takes in the fields of a mapping, or of a list of mappings, in which the first wins.
    fn merge(&mut self, value: Entry) -> Result<(), Fault> {
        let is_list = matches!(value.node, Node::List(_));
        let sources = if is_list { self.tree.children(value.node).to_vec() } else { vec![value] };
        for source in sources.iter().rev() {
            let Node::Map(fields) = source.node else {
                return Err(Fault::new(value.line, "<< merges only mappings; give it one, or a list of them"));
            };
            self.charge(Size { values: fields.range().len(), bytes: 0 }, value.line)?;
            let fields = &self.tree.entries[fields.range()];
            self.pending.extend(fields.iter().map(|&entry| Pending { entry, is_merged: true }));
        }
        Ok(())
    }
}

fn is_same_scalar(text: &str, a: Node, b: Node) -> bool {
    match (a, b) {
        (Node::Null, Node::Null) => true,
        (Node::Bool(a), Node::Bool(b)) => a == b,
        (Node::Number(a), Node::Number(b)) | (Node::Text(a), Node::Text(b)) => text[a.range()] == text[b.range()],
        _ => false,
    }
}
