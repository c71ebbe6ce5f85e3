//! Reads Hetzner's replies, with memory of the order of their size.

use leeboard_core::{Note, Reason};
use leeboard_net::http::Reply;
use leeboard_net::scan;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

use super::error::{HetznerError, HetznerFailure};

/// Twice what is asked for.
const MAX_ON_A_PAGE: usize = 100;
/// Ten times a server.
const MAX_ITEM: usize = 64 << 10;

pub(super) struct HetznerPage<T> {
    pub items: Vec<T>,
    /// In the whole list.
    pub total: Option<u64>,
    pub is_last: bool,
}

fn check_status(reply: &Reply) -> Result<(), HetznerFailure> {
    #[derive(Deserialize)]
    struct ErrorReply {
        error: HetznerError,
    }
    if reply.status.is_success() {
        return Ok(());
    }
    let error = scan::object(&reply.body).map(|ErrorReply { error }| error);
    Err(HetznerFailure::Answered(reply.status.as_u16(), error.unwrap_or_default()))
}

fn unexpected_reply() -> Note {
    Reason::BadReply.note("the reply is not what Hetzner's API sends; check the URL")
}

pub(super) fn partial(kind: &str) -> HetznerFailure {
    HetznerFailure::Unanswered(Reason::CloudError.note(format!("Hetzner's list of {kind} was not complete")))
}

pub(super) fn object<T: DeserializeOwned>(reply: &Reply) -> Result<T, HetznerFailure> {
    check_status(reply)?;
    let object = if scan::fits_as_tree(&reply.body) { serde_json::from_slice(&reply.body).ok() } else { None };
    object.ok_or_else(|| HetznerFailure::Unanswered(unexpected_reply()))
}

/// `kind` is the key of the items.
pub(super) fn page<T: DeserializeOwned>(reply: &Reply, kind: &str) -> Result<HetznerPage<T>, HetznerFailure> {
    #[derive(Deserialize)]
    struct ListMeta {
        pagination: ListPagination,
    }
    #[derive(Deserialize)]
    struct ListPagination {
        total_entries: Option<u64>,
        next_page: Option<IgnoredAny>,
    }
    check_status(reply)?;

    let whole: &RawValue = scan::object(&reply.body).ok_or_else(|| HetznerFailure::Unanswered(unexpected_reply()))?;
    let (mut list, mut meta) = (None, None);
    let fields = scan::each_field(Some(whole), |key, value| {
        if key == kind {
            list = Some(value);
        } else if key == "meta" {
            meta = Some(value);
        }
        Ok(())
    });
    let (Ok(()), Some(list), Some(ListMeta { pagination })) = (fields, list, meta.and_then(scan::value)) else {
        return Err(partial(kind));
    };

    let mut items = Vec::new();
    let read = scan::each_item(Some(list), |item| {
        let fits = items.len() < MAX_ON_A_PAGE && item.get().len() <= MAX_ITEM;
        let parsed = if fits { scan::value(item) } else { None };
        items.push(parsed.ok_or_else(unexpected_reply)?);
        Ok(())
    });
    read.map_err(|_| partial(kind))?;
    Ok(HetznerPage { items, total: pagination.total_entries, is_last: pagination.next_page.is_none() })
}
