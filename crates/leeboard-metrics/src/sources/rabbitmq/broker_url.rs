//! Reads a broker's URL, with its login and virtual host. No error repeats a part of it.

use leeboard_core::guard::ServerAddress;
use percent_encoding::percent_decode_str;
use url::Url;

const FILE_PARAMETERS: [&str; 3] = ["cacertfile", "certfile", "keyfile"];

/// It has no `Debug`, so that the password cannot be logged.
pub struct BrokerUrl {
    pub location: Location,
    pub vhost: String,
    pub username: Option<String>,
    pub password: Option<String>,
}

pub enum Location {
    Amqp {
        server: ServerAddress,
        use_tls: bool,
    },
    /// The URL that `api/` is under. It ends in a slash and has no login.
    Management(Url),
}

impl BrokerUrl {
    pub fn parse(text: &str) -> Result<Self, String> {
        let url = Url::parse(text.trim()).map_err(|_| malformed())?;
        // After a bare /, ? or # in a password, the start of the password would be taken for the port, and shown.
        if url[url::Position::BeforePath..].contains('@') {
            return Err(malformed());
        }
        if url.query_pairs().any(|(name, _)| FILE_PARAMETERS.contains(&&*name)) {
            return Err("names a file; use the Secret's keys ca.crt, tls.crt and tls.key".into());
        }

        let (location, vhost) = match url.scheme() {
            scheme @ ("amqp" | "amqps") => {
                let use_tls = scheme == "amqps";
                let port = url.port().unwrap_or(if use_tls { 5671 } else { 5672 });
                let server = ServerAddress::new(url.host_str().unwrap_or_default(), port).map_err(|_| malformed())?;
                (Location::Amqp { server, use_tls }, url.path().strip_prefix('/').unwrap_or_default())
            }
            "http" | "https" => {
                let (prefix, vhost) = url.path().rsplit_once('/').unwrap_or_default();
                let root = format!("{}{}/", url.origin().ascii_serialization(), prefix.trim_end_matches('/'));
                (Location::Management(root.parse().map_err(|_| malformed())?), vhost)
            }
            _ => return Err("must begin with amqp://, amqps://, http:// or https://".into()),
        };

        Ok(Self {
            location,
            vhost: decoded(vhost)?.unwrap_or_else(|| "/".into()),
            username: decoded(url.username())?,
            password: decoded(url.password().unwrap_or_default())?,
        })
    }
}

/// What `leeboard import` needs to know of a URL that it must not print.
#[derive(Clone, Copy)]
pub struct UrlFacts {
    pub is_management_api: bool,
    pub uses_tls: bool,
    pub has_password: bool,
}

pub fn url_facts(text: &str) -> Result<UrlFacts, String> {
    let BrokerUrl { location, password, .. } = BrokerUrl::parse(text)?;
    let (is_management_api, uses_tls) = match location {
        Location::Amqp { use_tls, .. } => (false, use_tls),
        Location::Management(root) => (true, root.scheme() == "https"),
    };
    Ok(UrlFacts { is_management_api, uses_tls, has_password: password.is_some() })
}

/// An empty part counts as absent.
fn decoded(part: &str) -> Result<Option<String>, String> {
    let text = percent_decode_str(part).decode_utf8().map_err(|_| malformed())?;
    Ok((!text.is_empty()).then(|| text.into_owned()))
}

fn malformed() -> String {
    "is malformed; write amqp://HOST:PORT/VHOST, and percent-encode the login and the virtual host".into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        let BrokerUrl { location, vhost, username, password } = BrokerUrl::parse(text).unwrap();
        let location = match location {
            Location::Amqp { server, use_tls } => format!("{server} tls={use_tls}"),
            Location::Management(root) => root.into(),
        };
        format!("{location} {vhost} {}:{}", username.unwrap_or_default(), password.unwrap_or_default())
    }

    #[test]
    fn the_virtual_host_is_the_end_of_the_path_and_otherwise_the_default_one() {
        for (text, expected) in [
            ("amqp://mq", "mq:5672 tls=false / :"),
            ("amqp://a_b:c_d@mq/", "mq:5672 tls=false / a_b:c_d"),
            ("amqp://mq//", "mq:5672 tls=false / :"),
            ("amqps://ann:p%2Fw+@:x@[::1]/a%2Fb?heartbeat=5", "[::1]:5671 tls=true a/b ann:p/w+@:x"),
            ("http://ann:pw@mq:15672", "http://mq:15672/ / ann:pw"),
            ("http://mq:15672/", "http://mq:15672/ / :"),
            ("http://mq//", "http://mq/ / :"),
            ("http://mq/%2f", "http://mq/ / :"),
            ("https://mq/shop\n", "https://mq/ shop :"),
            ("https://gateway/mq/eu/shop", "https://gateway/mq/eu/ shop :"),
            ("https://gateway/mq/", "https://gateway/mq/ / :"),
        ] {
            assert_eq!(shown(text), expected, "{text}");
        }
    }

    #[test]
    fn what_is_not_a_tcp_server_is_refused_and_not_repeated() {
        for text in [
            "hunter2",
            "amqp:///hunter2",
            "amqp://%2Ftmp%2Fhunter2",
            "unix:///hunter2",
            "amqps://mq?keyfile=/hunter2",
            "amqp://ann:12/hunter2@mq",
            "http://ann:12#hunter2@mq",
            "amqp://ann:a?hunter2@mq",
        ] {
            assert!(BrokerUrl::parse(text).err().is_some_and(|problem| !problem.contains("hunter2")), "{text}");
        }
    }
}
