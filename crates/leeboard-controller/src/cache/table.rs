//! Records by UID, grouped by namespace and one more key.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::kube_api::Uid;

type NamespaceRows<Key, Row> = BTreeMap<(Key, Uid), Arc<Row>>;

pub struct ObjectTable<Key, Row> {
    groups: HashMap<Arc<str>, NamespaceRows<Key, Row>>,
    places: HashMap<Uid, (Arc<str>, Key)>,
}

impl<Key, Row> Default for ObjectTable<Key, Row> {
    fn default() -> Self {
        Self { groups: HashMap::new(), places: HashMap::new() }
    }
}

impl<Key: Clone + Ord, Row> ObjectTable<Key, Row> {
    /// Returns the row that this one replaces.
    pub fn put(&mut self, namespace: &str, key: Key, uid: Uid, row: Arc<Row>) -> Option<Arc<Row>> {
        let old = self.remove(uid);
        let namespace = self.groups.get_key_value(namespace).map_or_else(|| namespace.into(), |(own, _)| own.clone());
        self.groups.entry(namespace.clone()).or_default().insert((key.clone(), uid), row);
        self.places.insert(uid, (namespace, key));
        old
    }

    pub fn remove(&mut self, uid: Uid) -> Option<Arc<Row>> {
        let (namespace, key) = self.places.remove(&uid)?;
        let group = self.groups.get_mut(&namespace)?;
        let row = group.remove(&(key, uid));
        if group.is_empty() {
            self.groups.remove(&namespace);
        }
        row
    }

    pub fn get(&self, uid: Uid) -> Option<&Arc<Row>> {
        let (namespace, key) = self.places.get(&uid)?;
        self.groups.get(namespace)?.get(&(key.clone(), uid))
    }

    /// As [`Self::get`], for a UID that someone in this namespace gave.
    pub fn get_in(&self, namespace: &str, uid: Uid) -> Option<&Arc<Row>> {
        self.places.get(&uid).filter(|(own, _)| **own == *namespace)?;
        self.get(uid)
    }

    pub fn under(&self, namespace: &str, key: Key) -> impl Iterator<Item = &Arc<Row>> + use<'_, Key, Row> {
        let range = (key.clone(), Uid::default())..=(key, Uid::MAX);
        self.groups.get(namespace).map(|group| group.range(range)).into_iter().flatten().map(|(_, row)| row)
    }

    pub fn within(&self, namespace: &str) -> impl Iterator<Item = &Arc<Row>> + use<'_, Key, Row> {
        self.groups.get(namespace).into_iter().flat_map(BTreeMap::values)
    }

    /// Every row, with its namespace.
    pub fn all(&self) -> impl Iterator<Item = (&str, &Arc<Row>)> {
        self.groups.iter().flat_map(|(namespace, group)| group.values().map(move |row| (&**namespace, row)))
    }

    pub fn uids(&self, namespace: Option<&str>) -> Vec<Uid> {
        let within = self.places.iter().filter(|(_, (own, _))| namespace.is_none_or(|wanted| **own == *wanted));
        within.map(|(uid, _)| *uid).collect()
    }
}

/// Keeps one copy of values that many records share.
pub struct Interner<T: ?Sized>(Mutex<HashSet<Arc<T>>>);

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: ?Sized + Eq + Hash> Interner<T> {
    pub fn share(&self, value: impl Into<Arc<T>>) -> Arc<T> {
        let (value, mut known) = (value.into(), self.0.lock());
        if let Some(shared) = known.get(&value) {
            return shared.clone();
        }
        if known.len() == known.capacity() {
            known.retain(|shared| Arc::strong_count(shared) > 1);
            // Room for as many again keeps the cost of these sweeps constant for each value.
            let used = known.len();
            known.reserve(used);
        }
        known.insert(value.clone());
        value
    }
}
