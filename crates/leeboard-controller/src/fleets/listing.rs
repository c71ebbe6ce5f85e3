//! A member's autoscalers, kept as text within a limit. Only those that a fleet names are ever parsed whole.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use leeboard_core::{Note, Reason};
use leeboard_net::scan::{self, Text};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::watch::ListPosition;

/// One autoscaler, one line of a watch, or any reply but a list. etcd stores no object of over 1.5 MiB.
pub(super) const MAX_OBJECT: usize = 4 << 20;
pub(super) const MAX_PAGE: usize = 16 << 20;
/// All the autoscalers of one kind in a namespace, at about 4 KiB for an HPA and 10 KiB for a PodScaler.
const MAX_LISTING: usize = 64 << 20;
/// What an autoscaler takes beside its text, so that tiny ones are limited too.
const OVERHEAD: usize = 512;
const MAX_TOKEN: usize = 4096;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum UnusableReply {
    #[error("it sent {0} of over {limit} MiB", limit = .1 >> 20)]
    TooLarge(&'static str, usize),
    #[error("it sent a list of over {0} pages")]
    Endless(usize),
    #[error("it sent an object with too many fields")]
    TooDense,
    #[error("its reply is not that of an API server")]
    Malformed,
}

impl UnusableReply {
    pub(super) fn note(&self, doing: &str) -> Note {
        Reason::MemberUnreachable.note(format!("cannot {doing}: {self}; check the kubeconfig's server"))
    }
}

pub struct AutoscalerText {
    name: String,
    text: Box<str>,
    parsed: OnceLock<Result<Arc<Value>, UnusableReply>>,
}

impl AutoscalerText {
    fn of(object: &RawValue) -> Option<Self> {
        Some(Self { name: scan::name_of(object)?.into_owned(), text: object.get().into(), parsed: OnceLock::new() })
    }

    pub(super) fn size(&self) -> usize {
        OVERHEAD + 2 * self.name.len() + self.text.len()
    }

    /// `None` until [`Self::value`] has been called.
    pub(super) fn parsed(&self) -> Option<Result<Arc<Value>, UnusableReply>> {
        self.parsed.get().cloned()
    }

    pub fn value(&self) -> Result<Arc<Value>, UnusableReply> {
        let parse = || {
            check_object(self.text.as_bytes())?;
            serde_json::from_str(&self.text).map_err(|_| UnusableReply::Malformed)
        };
        self.parsed.get_or_init(parse).clone()
    }
}

/// Whether this JSON may be parsed whole.
pub(super) fn check_object(json: &[u8]) -> Result<(), UnusableReply> {
    if json.len() > MAX_OBJECT {
        return Err(UnusableReply::TooLarge("an object", MAX_OBJECT));
    }
    scan::fits_as_tree(json).then_some(()).ok_or(UnusableReply::TooDense)
}

#[derive(Default)]
pub struct AutoscalerList {
    by_name: HashMap<String, Arc<AutoscalerText>>,
    size: usize,
}

/// Where the list or the watch goes on, if the member's tokens are short enough to keep.
fn position(metadata: Option<&RawValue>) -> Result<ListPosition, UnusableReply> {
    let is_short = |at: &ListPosition| at.resource_version.len().max(at.next_page.len()) <= MAX_TOKEN;
    metadata.and_then(scan::value).filter(is_short).ok_or(UnusableReply::Malformed)
}

impl AutoscalerList {
    pub fn get(&self, name: &str) -> Option<&Arc<AutoscalerText>> {
        self.by_name.get(name)
    }

    pub(super) fn put(&mut self, object: AutoscalerText) -> Result<(), UnusableReply> {
        self.remove(&object.name);
        if self.size + object.size() > MAX_LISTING {
            return Err(UnusableReply::TooLarge("a list", MAX_LISTING));
        }
        self.size += object.size();
        self.by_name.insert(object.name.clone(), Arc::new(object));
        Ok(())
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.size -= self.by_name.remove(name).map_or(0, |old| old.size());
    }

    pub fn add_page(&mut self, json: &[u8]) -> Result<ListPosition, UnusableReply> {
        #[derive(Deserialize)]
        struct MemberListPage<'a> {
            #[serde(borrow)]
            metadata: Option<&'a RawValue>,
            items: Option<&'a RawValue>,
        }
        let (page, mut problem): (MemberListPage, _) = (scan::object(json).ok_or(UnusableReply::Malformed)?, None);
        let added = scan::each_item(page.items, |item| {
            problem =
                AutoscalerText::of(item).ok_or(UnusableReply::Malformed).and_then(|object| self.put(object)).err();
            if problem.is_some() { Err(scan::malformed()) } else { Ok(()) }
        });
        added.map_err(|_| problem.unwrap_or(UnusableReply::Malformed))?;
        position(page.metadata)
    }
}

/// One line of a watch.
pub enum WatchLine {
    /// With the version to go on from.
    Change(AutoscalerChange, String),
    /// With its HTTP status.
    Error(u16),
}

pub enum AutoscalerChange {
    Put(AutoscalerText),
    Remove(String),
    /// A bookmark.
    None,
}

impl WatchLine {
    pub fn parse(line: &[u8]) -> Result<Self, UnusableReply> {
        #[derive(Deserialize)]
        struct RawWatchLine<'a> {
            #[serde(borrow)]
            r#type: Text<'a>,
            object: &'a RawValue,
        }
        #[derive(Deserialize)]
        struct WatchObjectHeader<'a> {
            #[serde(borrow)]
            metadata: Option<&'a RawValue>,
            code: Option<u16>,
        }
        let RawWatchLine { r#type, object } = scan::object(line).ok_or(UnusableReply::Malformed)?;
        let head: WatchObjectHeader = scan::value(object).ok_or(UnusableReply::Malformed)?;
        let change = match &*r#type.0 {
            "ADDED" | "MODIFIED" => AutoscalerText::of(object).map(AutoscalerChange::Put),
            "DELETED" => scan::name_of(object).map(|name| AutoscalerChange::Remove(name.into_owned())),
            "BOOKMARK" => Some(AutoscalerChange::None),
            _ => return head.code.map(Self::Error).ok_or(UnusableReply::Malformed),
        };
        Ok(Self::Change(change.ok_or(UnusableReply::Malformed)?, position(head.metadata)?.resource_version))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn page(items: &[String]) -> Vec<u8> {
        format!(r#"{{"metadata": {{"resourceVersion": "7"}}, "items": [{}]}}"#, items.join(",")).into_bytes()
    }

    fn object(name: &str, spec: &str) -> String {
        format!(r#"{{"metadata": {{"name": "{name}"}}, "spec": {spec}}}"#)
    }

    #[test]
    fn an_odd_autoscaler_affects_only_the_fleet_that_names_it() {
        let deep = "[".repeat(500) + &"]".repeat(500);
        let dense = format!("[{}0]", r#"{"a":0},"#.repeat(20_000));
        let mut listing = AutoscalerList::default();
        listing.add_page(&page(&[object("deep", &deep), object("dense", &dense), object("web", "3")])).unwrap();
        let spec = |name| listing.get(name).unwrap().value().map(|object| object["spec"].clone());
        assert_eq!(
            ["deep", "dense", "web"].map(spec),
            [Err(UnusableReply::Malformed), Err(UnusableReply::TooDense), Ok(json!(3))]
        );
    }

    #[test]
    fn pages_add_up_to_the_limit_and_a_new_version_replaces_the_old() {
        let (mut listing, spec) = (AutoscalerList::default(), format!("{:?}", "x".repeat(3 << 20)));
        let mut add = |name: usize| listing.add_page(&page(&[object(&name.to_string(), &spec)])).err();
        assert_eq!([0, 0, 0].into_iter().chain(1..21).find_map(&mut add), None);
        assert_eq!(add(21), Some(UnusableReply::TooLarge("a list", MAX_LISTING)));
    }
}
