//! Turns the server's errors into reasons, without the data that some of them quote.

use std::error::Error as _;
use std::io;

use leeboard_core::guard::ServerAddress;
use leeboard_core::{Note, Reason};
use leeboard_net::quote::quoted;
use leeboard_net::tcp::failure;
use tokio_postgres::Error;

/// The classes of SQLSTATE whose messages are about the connection or the query's text. Others may quote a row.
const QUOTABLE_CLASSES: [&str; 10] = ["08", "0A", "25", "28", "3D", "3F", "42", "53", "55", "57"];

pub fn describe(error: &Error, server: &ServerAddress, secrets: &[String]) -> Note {
    if let Some(refusal) = error.as_db_error() {
        return of_sqlstate(refusal.code().code(), refusal.message(), server, secrets);
    }

    // The codec reports what it cannot parse as these two kinds.
    let is_transport =
        |cause: &&io::Error| ![io::ErrorKind::InvalidInput, io::ErrorKind::InvalidData].contains(&cause.kind());
    match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()).filter(is_transport) {
        Some(cause) => failure(server, cause),
        None if error.is_closed() => Reason::SourceFailed.note(format!("{server} closed the connection")),
        None => Reason::BadReply.note(format!(
            "{server} does not answer as expected; check the port, and that it logs in by password or certificate"
        )),
    }
}

/// `pg_hba.conf` has separate rules for connections with and without TLS, and PgBouncer can insist on it.
pub fn may_depend_on_tls(error: &Error) -> bool {
    error.as_db_error().is_some_and(|refusal| refusal.code().code() == "28000" || refusal.message() == "SSL required")
}

fn of_sqlstate(code: &str, message: &str, server: &ServerAddress, secrets: &[String]) -> Note {
    // PgBouncer has this one code for all of its own errors.
    let pooler_says = |words: &str| code == "08P01" && message.contains(words);

    let (reason, fix) = match code {
        _ if code.starts_with("28") || pooler_says("authentication failed") || pooler_says("SSL required") => {
            (Reason::SourceRefused, "check the user, the password and sslMode")
        }
        "42501" => (Reason::SourceRefused, "grant the user what the query needs"),
        _ if code == "3D000" || pooler_says("no such database") => (Reason::QueueNotFound, "check the database's name"),
        "42P01" | "3F000" => (Reason::QueueNotFound, "check the table's name, its schema and the database"),
        "57014" => (Reason::SourceTimedOut, "make the query faster, or raise timeout"),
        "25006" => (Reason::SourceFailed, "the query may only read"),
        "42601" => (Reason::SourceFailed, "the query must be one valid SELECT"),
        _ => (Reason::SourceFailed, "check the query and the server's log"),
    };

    let is_quotable = QUOTABLE_CLASSES.iter().any(|class| code.starts_with(class));
    let quote = quoted(is_quotable.then_some(message), secrets);
    let code: String = code.chars().filter(char::is_ascii_alphanumeric).take(5).collect();
    reason.note(format!("{server} answered SQLSTATE {code}{quote}; {fix}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_gives_the_reason_and_says_whether_the_message_may_be_shown() {
        let (server, secrets) = (ServerAddress::new("db", 5432).unwrap(), ["hunter2".to_owned()]);
        for (code, message, reason, is_shown) in [
            ("28P01", "password authentication failed", Reason::SourceRefused, true),
            ("08P01", "SASL authentication failed", Reason::SourceRefused, true),
            ("08P01", "no such database: jobs", Reason::QueueNotFound, true),
            ("08P01", "no more connections allowed", Reason::SourceFailed, true),
            ("42P01", "relation \"jobs\" does not exist", Reason::QueueNotFound, true),
            ("42703", "column hunter2 does not exist", Reason::SourceFailed, false),
            ("22P02", "invalid input syntax for type integer: \"Ann\"", Reason::SourceFailed, false),
            ("P0001", "raised by a function", Reason::SourceFailed, false),
        ] {
            let note = of_sqlstate(code, message, &server, &secrets);
            assert_eq!((note.reason, note.to_string().contains(message)), (reason, is_shown), "{note}");
            assert!(note.to_string().contains(code), "{note}");
        }
    }
}
