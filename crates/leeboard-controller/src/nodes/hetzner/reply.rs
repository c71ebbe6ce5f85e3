//! Reads Hetzner's replies, with memory of the order of their size.

use leeboard_core::{Note, Reason};
use leeboard_net::http::Reply;
use leeboard_net::scan;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

use super::client::{ApiError, Failure};

/// Twice what is asked for.
const MAX_ON_A_PAGE: usize = 100;
/// Ten times a server.
const MAX_ITEM: usize = 64 << 10;

pub(super) struct Page<T> {
    pub items: Vec<T>,
    /// In the whole list.
    pub total: Option<u64>,
    pub is_last: bool,
}

fn accepted(reply: &Reply) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Envelope {
        error: ApiError,
    }
    if reply.status.is_success() {
        return Ok(());
    }
    let error = scan::object(&reply.body).map(|Envelope { error }| error);
    Err(Failure::Answered(reply.status.as_u16(), error.unwrap_or_default()))
}

fn odd() -> Note {
    Reason::BadReply.note("the reply is not what Hetzner's API sends; check the URL")
}

pub(super) fn partial(kind: &str) -> Failure {
    Failure::Unanswered(Reason::CloudError.note(format!("Hetzner's list of {kind} was not complete")))
}

pub(super) fn object<T: DeserializeOwned>(reply: &Reply) -> Result<T, Failure> {
    accepted(reply)?;
    let object = scan::fits_as_tree(&reply.body).then(|| serde_json::from_slice(&reply.body).ok());
    object.flatten().ok_or_else(|| Failure::Unanswered(odd()))
}

/// `kind` is the key of the items.
pub(super) fn page<T: DeserializeOwned>(reply: &Reply, kind: &str) -> Result<Page<T>, Failure> {
    #[derive(Deserialize)]
    struct Meta {
        pagination: Pagination,
    }
    #[derive(Deserialize)]
    struct Pagination {
        total_entries: Option<u64>,
        next_page: Option<IgnoredAny>,
    }
    accepted(reply)?;
    let whole: &RawValue = scan::object(&reply.body).ok_or_else(|| Failure::Unanswered(odd()))?;
    let (mut list, mut meta) = (None, None);
    let fields = scan::each_field(Some(whole), |key, value| {
        if key == kind {
            list = Some(value);
        } else if key == "meta" {
            meta = Some(value);
        }
        Ok(())
    });
    let (Ok(()), Some(list), Some(Meta { pagination })) = (fields, list, meta.and_then(scan::value)) else {
        return Err(partial(kind));
    };

    let mut items = Vec::new();
    let read = scan::each_item(Some(list), |item| {
        let fits = items.len() < MAX_ON_A_PAGE && item.get().len() <= MAX_ITEM;
        items.push(fits.then(|| scan::value(item)).flatten().ok_or_else(odd)?);
        Ok(())
    });
    read.map_err(|_| partial(kind))?;
    Ok(Page { items, total: pagination.total_entries, is_last: pagination.next_page.is_none() })
}
