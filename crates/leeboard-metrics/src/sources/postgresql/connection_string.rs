//! Reads libpq's two forms of connection string. No error repeats a part of one, since any part may be a password.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// Values by libpq's keywords.
pub type Parameters = BTreeMap<String, String>;

const USED: [&str; 8] =
    ["host", "port", "user", "password", "dbname", "sslmode", "target_session_attrs", "search_path"];

/// These tune a client or its pool, and change neither where it connects nor what it reads.
const IGNORED: [&str; 19] = [
    "application_name",
    "channel_binding",
    "client_encoding",
    "connect_timeout",
    "default_query_exec_mode",
    "description_cache_capacity",
    "fallback_application_name",
    "gssencmode",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "load_balance_hosts",
    "sslcompression",
    "sslnegotiation",
    "sslsni",
    "statement_cache_capacity",
    "statement_timeout",
    "tcp_user_timeout",
];

const FILES: [&str; 8] =
    ["passfile", "service", "servicefile", "sslcert", "sslcrl", "sslcrldir", "sslkey", "sslrootcert"];

/// The error goes on from "a connection string that".
pub fn parse(text: &str) -> Result<Parameters, String> {
    let text = text.trim();
    let pairs = match text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
        Some(url) => url_pairs(url).ok_or("is not a valid URL; percent-encode the user name and the password")?,
        None => keyword_pairs(text).ok_or("is neither a postgresql:// URL nor a list of KEY=VALUE")?,
    };

    let mut parameters = Parameters::new();
    for (key, value) in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
        let (key, value) = match (key.as_str(), value.as_str()) {
            ("database", _) => ("dbname", value.as_str()),
            ("options", options) => {
                ("search_path", search_path_in(options).ok_or("has options other than search_path; remove them")?)
            }
            ("sslrootcert", "system") => {
                parameters.entry("sslmode".into()).or_insert("verify-full".into());
                continue;
            }
            ("channel_binding" | "gssencmode", "require") => {
                return Err(format!("requires {key}, which is not supported; use sslmode=verify-full in its place"));
            }
            ("hostaddr", _) => return Err("has hostaddr; give the address as host".into()),
            (key, _) if FILES.contains(&key) => {
                return Err(format!("names a file in {key}; use the Secret's keys password, ca.crt, tls.crt, tls.key"));
            }
            (key, _) if IGNORED.contains(&key) => continue,
            (key, value) if USED.contains(&key) => (key, value),
            _ => return Err(format!("has an unknown parameter; keep to {}", USED.join(", "))),
        };
        parameters.insert(key.to_owned(), value.to_owned());
    }
    Ok(parameters)
}

/// The value in options that set nothing but `search_path`.
fn search_path_in(options: &str) -> Option<&str> {
    let setting = options.trim().strip_prefix("-c").or_else(|| options.trim().strip_prefix("--"))?;
    setting.trim_start().strip_prefix("search_path=").filter(|path| !path.contains(char::is_whitespace))
}

/// Reads `USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE?KEY=VALUE&KEY=VALUE`, of which every part is optional.
fn url_pairs(url: &str) -> Option<Vec<(String, String)>> {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (authority, database) = url.split_once('/').unwrap_or((url, ""));
    // After a bare slash in a password, the start of the password would be taken for the port, and shown.
    if database.contains('@') {
        return None;
    }
    let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));

    let mut pairs = vec![("user", user), ("password", password), ("host", hosts), ("dbname", database)];
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        pairs.push(parameter.split_once('=')?);
    }

    let decoded = |text: &str| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    pairs.into_iter().map(|(key, value)| Some((decoded(key)?, decoded(value)?))).collect()
}

/// Reads `KEY=VALUE KEY = 'A VALUE'`, in which a backslash escapes the next character of a value.
fn keyword_pairs(text: &str) -> Option<Vec<(String, String)>> {
    let (mut pairs, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (key, after_key) = rest.split_once('=')?;
        let after_key = after_key.trim_start();
        let is_quoted = after_key.starts_with('\'');

        let (mut value, mut characters) = (String::new(), after_key[usize::from(is_quoted)..].chars());
        loop {
            match characters.next() {
                None if is_quoted => return None,
                None => break,
                Some('\'') if is_quoted => break,
                Some(space) if space.is_ascii_whitespace() && !is_quoted => break,
                Some('\\') => value.extend(characters.next()),
                Some(character) => value.push(character),
            }
        }
        pairs.push((key.trim().to_owned(), value));
        rest = characters.as_str().trim_start();
    }
    Some(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        let pairs: Vec<_> = parse(text).unwrap().iter().map(|(key, value)| format!("{key}={value}")).collect();
        pairs.join("|")
    }

    #[test]
    fn both_forms_are_read_as_libpq_reads_them() {
        for (text, expected) in [
            ("postgres://ann:p%40ss+w%2F@db:6432/jobs", "dbname=jobs|host=db:6432|password=p@ss+w/|user=ann"),
            (
                "postgresql://a:1,[::1]:2?user=ann@corp&sslmode=require",
                "host=a:1,[::1]:2|sslmode=require|user=ann@corp",
            ),
            ("postgresql://ann:p@ss#@db/?application_name=x", "host=db|password=p@ss#|user=ann"),
            ("postgresql://db?options=-c%20search_path%3Da,b", "host=db|search_path=a,b"),
            ("postgresql://db?sslrootcert=system", "host=db|sslmode=verify-full"),
            ("host=a,b port = 1,2\tuser=ann database=jobs\n", "dbname=jobs|host=a,b|port=1,2|user=ann"),
            (r"password='it\'s host=x \\' user=a\ b dbname=''", r"password=it's host=x \|user=a b"),
            ("host=a host=b channel_binding=prefer password=", "host=b"),
        ] {
            assert_eq!(shown(text), expected, "{text}");
        }
    }

    #[test]
    fn files_and_other_ways_to_a_server_are_refused_without_repeating_a_value() {
        for (text, expected) in [
            ("host=db sslrootcert=/hunter2", "names a file in sslrootcert"),
            ("host=db passfile=/hunter2", "names a file in passfile"),
            ("postgres://db?service=hunter2", "names a file in service"),
            ("postgres://db?ssl%6Bey=hunter2", "names a file in sslkey"),
            ("host=db hostaddr=hunter2", "has hostaddr"),
            ("host=db options='-c search_path=a -c role=hunter2'", "has options"),
            ("host=db channel_binding=require", "requires channel_binding"),
            ("password=a hunter2=b", "has an unknown parameter"),
            ("password='hunter2", "is neither"),
            ("mysql://ann:hunter2@db", "is neither"),
            ("postgres://ann:12/hunter2@db", "is not a valid URL"),
            ("postgres://ann:12?hunter2@db", "is not a valid URL"),
        ] {
            let problem = parse(text).unwrap_err();
            assert!(problem.starts_with(expected) && !problem.contains("hunter2"), "{text}: {problem}");
        }
    }
}
