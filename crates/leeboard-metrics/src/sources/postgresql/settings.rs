//! Settles where to connect and as whom, from the spec and the Secret alone.

use std::collections::BTreeMap;

use leeboard_core::guard::ServerAddress;
use leeboard_net::Verification;

use super::connection_string::{self, Parameters};
use super::spec::{PostgreSqlSpec, SslMode};
use crate::placeholder::fill;

pub const SECRET_KEYS: [&str; 7] = ["connection", "host", "port", "database", "username", "password", "sslmode"];
const DEFAULT_PORT: u16 = 5432;
const MAX_SERVERS: usize = 8;

/// It has no `Debug`, so that the password cannot be logged.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Settings {
    /// Never empty.
    pub servers: Vec<ServerAddress>,
    pub role: ServerRole,
    pub database: String,
    pub user: String,
    pub password: Option<String>,
    pub search_path: Option<String>,
    pub ssl_mode: SslMode,
    pub verification: Verification,
}

/// Which of several servers will do, as libpq's `target_session_attrs` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ServerRole {
    Any,
    Primary,
    Standby,
    PreferStandby,
}

impl Settings {
    /// The spec's fields come first, then the connection string, then the Secret's other keys.
    /// The error goes on from "Secret NAME".
    pub fn new(
        spec: &PostgreSqlSpec,
        zone: Option<&str>,
        in_secret: &BTreeMap<&str, Option<&str>>,
        has_ca: bool,
    ) -> Result<Self, String> {
        let under_key = |key: &str| in_secret.get(key).copied().flatten().filter(|value| !value.is_empty());
        let parameters = under_key("connection").map_or(Ok(Parameters::new()), connection_string::parse);
        let parameters = parameters.map_err(|problem| format!("has a connection string that {problem}"))?;
        let parameter = |keyword: &str| parameters.get(keyword).map(String::as_str);
        let in_spec = |field: &Option<String>| field.as_deref().map(|text| fill(text, zone, str::to_owned));

        let (hosts, ports) = match parameter("host") {
            Some(hosts) => (Some(hosts), parameter("port")),
            None => (under_key("host"), parameter("port").or(under_key("port"))),
        };
        let hosts = in_spec(&spec.addresses.as_ref().map(|list| list.join(","))).or(hosts.map(str::to_owned));
        let ports = spec.port.map(|port| port.to_string()).or(ports.map(str::to_owned));
        let servers = servers(&hosts.ok_or("names no host; add one, or set addresses")?, ports.as_deref())?;

        let user = in_spec(&spec.username).or(parameter("user").or(under_key("username")).map(str::to_owned));
        let user = user.ok_or("names no user; add one, or set username")?;
        let database = in_spec(&spec.database).or(parameter("dbname").or(under_key("database")).map(str::to_owned));

        let ssl_mode = match (spec.ssl_mode, parameter("sslmode").or(under_key("sslmode"))) {
            (Some(mode), _) => mode,
            (None, Some(name)) => SslMode::from_libpq(name).ok_or("has an sslmode that libpq does not have")?,
            (None, None) => SslMode::Prefer,
        };
        let role = match parameter("target_session_attrs") {
            None | Some("any") => ServerRole::Any,
            Some("primary" | "read-write") => ServerRole::Primary,
            Some("standby" | "read-only") => ServerRole::Standby,
            Some("prefer-standby") => ServerRole::PreferStandby,
            Some(_) => return Err("has a target_session_attrs that libpq does not have".into()),
        };

        Ok(Self {
            servers,
            role,
            database: database.unwrap_or_else(|| user.clone()),
            user,
            password: parameter("password").or(under_key("password")).map(str::to_owned),
            search_path: parameter("search_path").map(str::to_owned),
            ssl_mode,
            verification: verification(ssl_mode, has_ca)?,
        })
    }
}

/// Both are lists with commas. There is one port for all hosts or one for each, and a host may bring its own.
fn servers(hosts: &str, ports: Option<&str>) -> Result<Vec<ServerAddress>, String> {
    let hosts: Vec<&str> = hosts.split(',').collect();
    if hosts.len() > MAX_SERVERS {
        return Err(format!("names over {MAX_SERVERS} hosts; remove some"));
    }

    let port_of = |text: &str| if text.is_empty() { Some(DEFAULT_PORT) } else { text.trim().parse().ok() };
    let ports: Option<Vec<u16>> = ports.unwrap_or_default().split(',').map(port_of).collect();
    let ports = ports.filter(|ports| [1, hosts.len()].contains(&ports.len()));
    let ports = ports.ok_or("must have one port number, or one for each host")?;

    let servers = hosts.iter().zip(ports.iter().cycle()).map(|(host, port)| ServerAddress::parse(host, *port));
    servers.collect::<Result<_, _>>().map_err(|problem| format!("has a host that {problem}"))
}

fn verification(mode: SslMode, has_ca: bool) -> Result<Verification, String> {
    match (mode, has_ca) {
        (SslMode::VerifyFull, _) => Ok(Verification::Full),
        (SslMode::VerifyCa | SslMode::Require, true) => Ok(Verification::Authority),
        // Anyone can get a certificate from a public authority, so the system's roots would prove nothing.
        (SslMode::VerifyCa, false) => Err("has no ca.crt, which verify-ca needs; add it, or use verify-full".into()),
        _ => Ok(Verification::None),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn settings(mut fields: Value, secret: &[(&'static str, &'static str)]) -> Result<String, String> {
        fields["query"] = "SELECT 1".into();
        let spec = serde_json::from_value(fields).unwrap();
        let in_secret = secret.iter().map(|(key, value)| (*key, Some(*value))).collect();

        let Settings { servers, user, password, database, ssl_mode, .. } =
            Settings::new(&spec, Some("a"), &in_secret, false)?;
        let servers: Vec<_> = servers.iter().map(ToString::to_string).collect();
        Ok(format!("{user}:{}@{}/{database} {ssl_mode:?}", password.unwrap_or_default(), servers.join(",")))
    }

    #[test]
    fn the_spec_comes_before_the_connection_string_and_that_before_other_keys() {
        let keys = [("host", "key"), ("port", "1"), ("username", "bob"), ("password", "pw"), ("sslmode", "allow")];
        assert_eq!(settings(json!({}), &keys).unwrap(), "bob:pw@key:1/bob Allow");

        let both = [&keys[..], &[("connection", "postgres://ann@x,y:2/jobs?sslmode=require")]].concat();
        assert_eq!(settings(json!({}), &both).unwrap(), "ann:pw@x:5432,y:2/jobs Require");

        let spec = json!({"addresses": ["db-{{zone}}"], "port": 3, "username": "cy", "sslMode": "VerifyFull"});
        assert_eq!(settings(spec, &both).unwrap(), "cy:pw@db-a:3/jobs VerifyFull");

        let lists = [("connection", "host=x,::1 port=1, user=ann")];
        assert_eq!(settings(json!({}), &lists).unwrap(), "ann:@x:1,[::1]:5432/ann Prefer");
    }

    #[test]
    fn no_socket_is_used_and_no_host_or_user_is_assumed() {
        for (connection, expected) in [
            ("user=ann", "names no host"),
            ("postgres:///jobs?user=ann", "names no host"),
            ("host=db", "names no user"),
            ("host=/var/run/postgresql user=ann", "has a host that is not the address of a TCP server"),
            ("host=@abstract user=ann", "has a host that is not"),
            ("host=db, user=ann", "has a host that is not"),
            ("postgres://ann@%2Ftmp/jobs", "has a host that is not"),
            ("host=a,b,c port=1,2 user=ann", "must have one port"),
            ("host=db user=ann sslmode=on", "has an sslmode"),
            ("host=db user=ann sslmode=verify-ca", "has no ca.crt"),
        ] {
            let problem = settings(json!({}), &[("connection", connection)]).unwrap_err();
            assert!(problem.starts_with(expected), "{connection}: {problem}");
        }
    }
}
