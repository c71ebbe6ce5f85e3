//! Finds the objects that another one refers to, without a pass over the input for each.

use super::Document;

pub struct Index<'a, K> {
    /// By key, then by namespace, then in the input's order.
    sorted: Vec<(K, &'a str, &'a Document)>,
}

impl<'a, K: Ord> Index<'a, K> {
    /// Holds the documents that have a key.
    pub fn new(documents: &'a [Document], key: impl Fn(&'a Document) -> Option<K>) -> Self {
        let entry = |document: &'a Document| Some((key(document)?, document.namespace(), document));
        let mut sorted: Vec<_> = documents.iter().filter_map(entry).collect();
        sorted.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
        Self { sorted }
    }

    /// The objects with this key that may share the namespace, those that surely do first.
    ///
    /// An object with no namespace goes wherever it is applied.
    pub fn near(&self, key: K, namespace: &str) -> impl Iterator<Item = &'a Document> {
        let with_key = equal_range(&self.sorted, |entry| entry.0.cmp(&key));
        let within = |namespace: &str| equal_range(with_key, |entry| entry.1.cmp(namespace));
        let found = if namespace.is_empty() { [with_key, &[]] } else { [within(namespace), within("")] };
        found.into_iter().flatten().map(|entry| entry.2)
    }
}

fn equal_range<T>(sorted: &[T], compare: impl Fn(&T) -> std::cmp::Ordering) -> &[T] {
    &sorted[sorted.partition_point(|item| compare(item).is_lt())..sorted.partition_point(|item| compare(item).is_le())]
}
