//! The readers of replies, on replies that are large, odd or failures.

mod errors;
mod memory;
mod odd_items;

use http::StatusCode;
use leeboard_net::http::Reply;

fn reply(status: u16, body: impl ToString) -> Reply {
    Reply::new(StatusCode::from_u16(status).unwrap(), body.to_string().into_bytes())
}
