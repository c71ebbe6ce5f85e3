//! Runs the query in a read-only transaction, and reads its one number.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use leeboard_core::replicas::Sample;
use leeboard_core::{Note, Quantity, Reason};
use leeboard_net::pool::{Failure, Query};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, SimpleQueryMessage};

use super::connection::{Database, Session};
use super::errors::describe;
use crate::placeholder::fill;

/// As many as a [`Quantity`] has.
const DECIMALS: usize = 9;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NumberQuery {
    sql: String,
    statement_timeout: Duration,
}

impl NumberQuery {
    pub fn new(sql: &str, zone: Option<&str>, deadline: Duration) -> Result<Self, Note> {
        // Kubernetes allows no others in a label, and none of these can end a quoted string or name.
        let is_plain = |zone: &str| zone.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if !zone.is_none_or(is_plain) {
            return Err(Reason::InvalidSpec.note("a zone's name has characters that cannot go into a query"));
        }

        // The server gives up first, so that it can say why and the connection stays of use. Zero would mean never.
        let statement_timeout = (deadline * 9 / 10).max(Duration::from_millis(1));
        Ok(Self { sql: fill(sql, zone, str::to_owned), statement_timeout })
    }

    /// Begins a transaction, which the caller must end. Nothing outlives it, since behind a pooler the next
    /// transaction on the same server connection is somebody else's.
    async fn fetch(&self, client: &Client, search_path: Option<&str>) -> Result<Vec<SimpleQueryMessage>, Error> {
        // The second setting frees the query's locks if the controller vanishes before the end of the transaction.
        let begin = format!(
            "BEGIN READ ONLY; SET LOCAL statement_timeout = {}; SET LOCAL idle_in_transaction_session_timeout = '1min'",
            self.statement_timeout.as_millis()
        );
        client.batch_execute(&begin).await?;
        if let Some(path) = search_path {
            client
                .execute_typed("SELECT pg_catalog.set_config('search_path', $1, true)", &[(&path, Type::TEXT)])
                .await?;
        }

        // The extended protocol takes one statement and a cursor takes only a SELECT, so the text cannot commit.
        // A cursor also limits the rows that are sent, and gives any type as text.
        client.execute_typed(&format!("DECLARE leeboard NO SCROLL CURSOR FOR {}", self.sql), &[]).await?;
        client.simple_query("FETCH 2 FROM leeboard").await
    }
}

#[async_trait]
impl Query<Database> for NumberQuery {
    type Answer = Sample;

    async fn run(&self, session: &mut Session) -> Result<Sample, Failure> {
        let Session { client, driver, server, search_path, secrets } = session;
        let at = Timestamp::now();

        let fetched = driver.run(self.fetch(client, search_path.as_deref())).await;
        let reply = match fetched {
            Err(error) if error.as_db_error().is_none() => {
                return Err(Failure::Broken(describe(&error, server, secrets)));
            }
            fetched => fetched.map_err(|error| describe(&error, server, secrets)),
        };

        if let Err(error) = driver.run(client.batch_execute("ROLLBACK")).await {
            return Err(Failure::Broken(reply.err().unwrap_or_else(|| describe(&error, server, secrets))));
        }
        let number = reply.and_then(|reply| number(only_value(&reply)?));
        number.map(|number| Sample::instant(number, at)).map_err(Failure::Answered)
    }
}

fn only_value(reply: &[SimpleQueryMessage]) -> Result<&str, Note> {
    let (mut columns, mut rows) = (0, Vec::new());
    for message in reply {
        match message {
            SimpleQueryMessage::RowDescription(description) => columns = description.len(),
            SimpleQueryMessage::Row(row) => rows.push(row),
            _ => {}
        }
    }

    if columns != 1 {
        return Err(Reason::BadReply.note(format!("the query gives {columns} columns; select one")));
    }
    match rows[..] {
        [] => Err(Reason::NoData.note("the query gives no row")),
        [row] => {
            let value = row.try_get(0).map_err(|_| not_a_number())?;
            value.ok_or_else(|| Reason::NoData.note("the query gives NULL; use COALESCE if that means zero"))
        }
        _ => Err(Reason::BadReply.note("the query gives several rows; use count, sum or LIMIT 1")),
    }
}

/// Exact to the ninth decimal, and rounded to the nearest beyond it.
fn number(text: &str) -> Result<Quantity, Note> {
    let text = text.trim();
    // Parsing it as a quantity alone would take the text `5m` for a number.
    let approximate: f64 = text.parse().map_err(|_| not_a_number())?;

    let is_plain_decimal = !text.contains(|c: char| c.is_ascii_alphabetic());
    if !is_plain_decimal {
        return Quantity::nearest(approximate).ok_or_else(|| Reason::NotFinite.note("the query gives NaN or infinity"));
    }

    let end = text.find('.').map_or(text.len(), |point| text.len().min(point + 1 + DECIMALS));
    let (kept, beyond) = text.split_at(end);
    let kept: Quantity = kept.parse().map_err(|_| not_a_number())?;
    let rounding = if beyond >= "5" { approximate.signum() as i128 } else { 0 };
    Ok(Quantity::from_nanos(kept.nanos() + rounding))
}

fn not_a_number() -> Note {
    Reason::BadReply.note("the query's value is not a number; cast it, or use extract(epoch FROM ...) for a time")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_exact_and_a_floats_noise_is_dropped() {
        for (text, expected) in [
            ("9007199254740993", "9007199254740993"),
            ("123456789012345.123456789", "123456789012345.123456789"),
            ("3.0000000000000004", "3"),
            ("2.9999999999999996", "3"),
            ("-0.6666666666666666", "-0.666666667"),
            ("1.5e+15", "1500000000000000"),
            ("1e-07", "0.0000001"),
        ] {
            assert_eq!(number(text), Ok(expected.parse().unwrap()), "{text}");
        }
        assert_eq!(number(&"9".repeat(400)), Ok(Quantity::MAX));
    }

    #[test]
    fn anything_else_is_no_reading() {
        for text in ["", "t", "5m", "00:00:05", "{1}", "$1.00"] {
            assert_eq!(number(text), Err(not_a_number()), "{text}");
        }
        for text in ["NaN", "Infinity", "-Infinity"] {
            assert_eq!(number(text).unwrap_err().reason, Reason::NotFinite);
        }
    }

    #[test]
    fn a_zone_cannot_end_a_string() {
        let sql = |zone| NumberQuery::new("zone = '{{zone}}'", Some(zone), Duration::ZERO).ok().map(|query| query.sql);
        assert_eq!(sql("eu-west-1a").as_deref(), Some("zone = 'eu-west-1a'"));
        assert_eq!(sql("a' OR '1"), None);
    }
}
