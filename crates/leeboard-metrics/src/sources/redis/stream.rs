//! Reads what a stream's consumer group has left to do.

use leeboard_core::Reason;
use leeboard_net::pool::Failure;
use leeboard_net::tcp::MAX_REPLY;
use redis::Value;

use super::connection::{count, text};
use super::length::{Interrupted, Key};
use super::spec::{GroupCount, OnMissingGroup, StreamSpec};

/// Counting entries means receiving them, so it stops after this many, or after [`MAX_REPLY`] bytes of them.
const MAX_COUNTED: usize = 10_000;
const MAX_PAGE: usize = 500;
const PAGE_BYTES: usize = 128 << 10;

pub async fn backlog(key: &mut Key<'_>, stream: &StreamSpec) -> Result<i64, Interrupted> {
    let Some(name) = &stream.group else { return key.count("XLEN").await };

    let reply = key.call(redis::cmd("XINFO").arg("GROUPS").arg(key.name)).await?;
    let groups = reply.as_sequence().ok_or_else(|| key.odd_reply())?;
    let Some(group) = groups.iter().find(|group| field(group, "name").and_then(text) == Some(name)) else {
        if stream.on_missing_group == Some(OnMissingGroup::Length) {
            return key.count("XLEN").await;
        }
        let message = format!("the stream {} has no group {name}; create it, or set stream.onMissingGroup", key.name);
        return Err(Interrupted::Failed(Failure::Answered(Reason::QueueNotFound.note(message))));
    };

    let pending = field(group, "pending").and_then(count).ok_or_else(|| key.odd_reply())?;
    match stream.count.unwrap_or(GroupCount::LagAndPending) {
        GroupCount::Pending => Ok(pending),
        GroupCount::Lag => lag(key, group).await,
        GroupCount::LagAndPending => Ok(lag(key, group).await?.saturating_add(pending)),
    }
}

async fn lag(key: &mut Key<'_>, group: &Value) -> Result<i64, Interrupted> {
    let length = key.count("XLEN").await?;
    if let Some(lag) = field(group, "lag").and_then(count) {
        // Some versions go on counting entries that were trimmed before anyone read them.
        return Ok(lag.min(length));
    }

    // Redis gives no lag before version 7, after an unread entry is deleted, or for a group that began in the middle.
    let last_delivered = field(group, "last-delivered-id").and_then(text).ok_or_else(|| key.odd_reply())?;
    let counted = entries_after(key, last_delivered).await?;

    // The length is never too low, so a long backlog cannot pass for a short one.
    Ok(counted.unwrap_or(length))
}

/// `None` if there are too many to count.
async fn entries_after(key: &mut Key<'_>, id: &str) -> Result<Option<i64>, Interrupted> {
    let mut last_id = id.to_owned();
    let (mut entries, mut bytes, mut page_size) = (0, 0, 1);

    while entries < MAX_COUNTED && bytes < MAX_REPLY {
        let mut command = redis::cmd("XRANGE");
        command.arg(key.name).arg(format!("({last_id}")).arg("+").arg("COUNT").arg(page_size);
        let reply = key.call(&command).await?;
        let page = reply.as_sequence().ok_or_else(|| key.odd_reply())?;

        entries += page.len();
        bytes += key.connection.last_reply_size;
        if page.len() < page_size {
            return Ok(Some(entries as i64));
        }

        last_id = page.last().and_then(id_of).ok_or_else(|| key.odd_reply())?.to_owned();
        // Pages start small and grow, because the size of an entry is known only once some have arrived.
        let entries_that_fit = PAGE_BYTES * entries / bytes.max(1);
        page_size = entries_that_fit.min(8 * page_size).clamp(1, MAX_PAGE);
    }
    Ok(None)
}

fn id_of(entry: &Value) -> Option<&str> {
    text(entry.as_sequence()?.first()?)
}

/// Looks in a list in which names and values take turns.
fn field<'a>(fields: &'a Value, name: &str) -> Option<&'a Value> {
    let (pairs, _) = fields.as_sequence()?.as_chunks::<2>();
    pairs.iter().find(|[key, _]| text(key) == Some(name)).map(|[_, value]| value)
}
