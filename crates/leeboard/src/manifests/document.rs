//! One object of a file.

use std::rc::Rc;

use leeboard_api::Invalid;
use serde_json::Value;

use super::tree::{Entry, Node, Size, Span, Tree, Unusable};
use super::{Fault, MAX_OBJECTS};
use crate::text::cut;

/// The API server refuses a request of over 3 MiB.
const MAX_OBJECT: Size = Size { values: 100_000, bytes: 3 << 20 };
/// No kind that Leeboard reads has a field this deep, so an object is found faulty without what lies below.
const LEVELS: usize = 64;
/// Longer than any valid name or type. These are repeated in each message, so a longer one is cut.
const MAX_NAME: usize = 320;

/// It has no `Debug`, since it may be a Secret.
#[derive(Clone)]
pub struct Document {
    tree: Rc<Tree>,
    root: Entry,
    /// The API server leaves the type out of a typed list's items, so these may come from the list.
    api_version: Span,
    kind: Span,
}

impl Document {
    pub fn file(&self) -> &str {
        &self.tree.file
    }

    pub fn api_version(&self) -> &str {
        cut(self.tree.str(self.api_version), MAX_NAME)
    }

    pub fn group(&self) -> &str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    pub fn kind(&self) -> &str {
        cut(self.tree.str(self.kind), MAX_NAME)
    }

    pub fn name(&self) -> &str {
        self.word(&["metadata", "name"])
    }

    pub fn namespace(&self) -> &str {
        self.word(&["metadata", "namespace"])
    }

    /// A short string such as a name. It is empty if the field is absent or no string.
    pub fn word(&self, path: &[&str]) -> &str {
        self.span(path).map_or("", |span| cut(self.tree.str(span), MAX_NAME))
    }

    /// Whether the field is there, with a value.
    pub fn has(&self, path: &[&str]) -> bool {
        !matches!(self.node(path), Node::Null)
    }

    /// How many items or fields the field has.
    pub fn count(&self, path: &[&str]) -> usize {
        self.tree.children(self.node(path)).len()
    }

    /// The line of a field such as `spec.metrics[0].type`, or of its nearest parent that is there.
    pub fn line(&self, field: &str) -> u32 {
        self.tree.find(self.root, field).1
    }

    /// The whole object.
    pub fn object(&self) -> Result<Value, Invalid> {
        self.object_within(MAX_OBJECT)
    }

    pub fn object_within(&self, limit: Size) -> Result<Value, Invalid> {
        let mut room = limit;
        let mut object = self.tree.value(self.root.node, LEVELS, &mut room).map_err(|why| explain(why, limit))?;
        for (field, text) in [("apiVersion", self.api_version()), ("kind", self.kind())] {
            if object.get(field).is_none() && !text.is_empty() {
                object[field] = text.into();
            }
        }
        Ok(object)
    }

    fn node(&self, path: &[&str]) -> Node {
        path.iter().try_fold(self.root, |at, key| self.tree.child(at.node, key)).map_or(Node::Null, |entry| entry.node)
    }

    fn span(&self, path: &[&str]) -> Option<Span> {
        match self.node(path) {
            Node::Text(span) => Some(span),
            _ => None,
        }
    }

    fn first_item_is_object(&self) -> bool {
        ["apiVersion", "kind"].iter().all(|field| self.has(&["items", "0", field]))
    }

    /// The items, if this is a list of objects. kubectl goes by `items` alone, so a slip in the kind hides none.
    fn items(&self) -> Option<impl DoubleEndedIterator<Item = Self> + ExactSizeIterator> {
        let items = self.tree.child(self.root.node, "items")?.node;
        let item_kind = self.tree.str(self.kind).strip_suffix("List");
        let item_kind = item_kind.or_else(|| self.first_item_is_object().then_some(""))?;
        let kind = Span { len: item_kind.len() as u32, ..self.kind };
        let api_version = if item_kind.is_empty() { Span::default() } else { self.api_version };
        let item = move |&root: &Entry| Self { tree: self.tree.clone(), root, api_version, kind };
        matches!(items, Node::List(_) | Node::Null).then(|| self.tree.children(items).iter().map(item))
    }
}

fn explain(why: Unusable, limit: Size) -> Invalid {
    let whole = |problem: &str| Invalid::new("the object", problem);
    match why {
        Unusable::TooLarge => {
            whole(&format!("has over {} values or {} KiB; make it smaller", limit.values, limit.bytes >> 10))
        }
        Unusable::Infinite => whole("holds a number beyond 1e308; write a smaller one"),
        Unusable::NotUtf8 => whole("holds text that is not UTF-8; save the file as UTF-8"),
        Unusable::Repeated(path) => {
            Invalid::new(path.trim_start_matches('.'), "is given twice, and kubectl drops the first; keep one")
        }
    }
}

/// The objects of a file in order, with each list replaced by its items.
pub(super) fn flatten(tree: Tree, roots: Vec<Entry>) -> Result<Vec<Document>, Fault> {
    let (tree, untyped) = (Rc::new(tree), Span::default());
    let document = |root| Document { tree: tree.clone(), root, api_version: untyped, kind: untyped };
    let mut stack: Vec<_> = roots.into_iter().rev().map(document).collect();
    let mut documents = Vec::new();
    while let Some(mut next) = stack.pop() {
        if !matches!(next.root.node, Node::Map(_)) {
            return Err(Fault::new(
                next.root.line,
                "not a Kubernetes object; write a mapping with apiVersion and kind",
            ));
        }
        next.api_version = next.span(&["apiVersion"]).unwrap_or(next.api_version);
        next.kind = next.span(&["kind"]).unwrap_or(next.kind);
        match next.items() {
            Some(items) if documents.len() + stack.len() + items.len() > MAX_OBJECTS => {
                return Err(Fault::too_many_objects(next.root.line));
            }
            Some(items) => stack.extend(items.rev()),
            None => documents.push(next.clone()),
        }
    }
    Ok(documents)
}
