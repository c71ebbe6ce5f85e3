//! Reads the two pages of the monitoring port that matter here: `/jsz` for consumers, and `/varz` for the server.

use jiff::Timestamp;
use leeboard_core::Note;
use leeboard_core::guard::ServerAddress;
use leeboard_net::http::Reply;
use leeboard_net::scan;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::consumer::{Consumer, ConsumerInfo};
use crate::replies::Question;
use crate::servers::MAX_SERVERS;

/// One consumer in `/jsz`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FindConsumer {
    pub account: String,
    pub consumer: Consumer,
}

#[derive(Clone)]
pub struct ConsumerReport {
    pub server_id: String,
    pub cluster_size: usize,
    /// A server lists only the consumers of which it has a replica.
    pub info: Option<ConsumerInfo>,
    pub at: Timestamp,
}

#[derive(Deserialize)]
struct Jsz<'a> {
    #[serde(default)]
    server_id: String,
    meta_cluster: Option<MetaCluster>,
    #[serde(borrow)]
    account_details: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct MetaCluster {
    cluster_size: usize,
}

/// An account, a stream or a consumer.
#[derive(Deserialize)]
struct Entry<'a> {
    name: String,
    id: Option<String>,
    #[serde(borrow, alias = "stream_detail", alias = "consumer_detail")]
    entries: Option<&'a RawValue>,
}

impl Question for FindConsumer {
    type Answer = ConsumerReport;

    fn answer(&self, reply: &Reply) -> Result<ConsumerReport, Note> {
        let jsz: Jsz = reply.object("the /jsz of NATS")?;
        let entries_of = |found: Option<_>| found.and_then(scan::value::<Entry>).and_then(|entry| entry.entries);

        // The URL names the account too, but a server that does not know it lists all the others.
        let account = find(jsz.account_details, &self.account)?;
        let stream = find(entries_of(account), &self.consumer.stream)?;
        let consumer = find(entries_of(stream), &self.consumer.name)?;

        let info = consumer.map(|consumer| scan::value(consumer).ok_or_else(scan::malformed)).transpose()?;
        let cluster_size = jsz.meta_cluster.map_or(1, |cluster| cluster.cluster_size);
        Ok(ConsumerReport { server_id: jsz.server_id, cluster_size, info, at: reply.at })
    }
}

fn find<'a>(list: Option<&'a RawValue>, name_or_id: &str) -> Result<Option<&'a RawValue>, Note> {
    let mut found = None;
    scan::each_item(list, |item| {
        let entry: Entry = scan::value(item).ok_or_else(scan::malformed)?;
        if entry.name == name_or_id || entry.id.as_deref() == Some(name_or_id) {
            found = Some(item);
        }
        Ok(())
    })?;
    Ok(found)
}

/// `/varz` of the server at this address.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DescribeServer(pub ServerAddress);

#[derive(Clone)]
pub struct ServerReport {
    pub id: String,
    pub name: String,
    /// Where the monitoring ports of its cluster should be. Servers do not announce them, so all are taken to be alike.
    pub peers: Vec<ServerAddress>,
}

#[derive(Deserialize)]
struct Varz<'a> {
    #[serde(default)]
    server_id: String,
    server_name: String,
    #[serde(borrow)]
    connect_urls: Option<&'a RawValue>,
    #[serde(borrow)]
    cluster: Option<Routes<'a>>,
}

#[derive(Deserialize)]
struct Routes<'a> {
    #[serde(borrow)]
    urls: Option<&'a RawValue>,
}

impl Question for DescribeServer {
    type Answer = ServerReport;

    fn answer(&self, reply: &Reply) -> Result<ServerReport, Note> {
        let varz: Varz = reply.object("the /varz of NATS")?;

        let mut hosts = hosts_in(varz.connect_urls)?;
        if hosts.is_empty() {
            let routes = hosts_in(varz.cluster.and_then(|routes| routes.urls))?;
            hosts = routes.iter().flat_map(|route| self.hosts_of_route(route)).collect();
        }
        let peers = hosts.iter().filter_map(|host| ServerAddress::new(host, self.0.port()).ok()).collect();
        Ok(ServerReport { id: varz.server_id, name: varz.server_name, peers })
    }
}

impl DescribeServer {
    /// A route such as `nats-0.nats` resolves only in the servers' namespace. From elsewhere, that pod is `nats-0` under
    /// the headless Service, which is what the metric should name.
    fn hosts_of_route(&self, route: &str) -> Vec<String> {
        let is_ip = |host: &str| host.parse::<std::net::IpAddr>().is_ok();
        let (service, labels) = (self.0.host(), route.split('.').collect::<Vec<_>>());

        let mut hosts = Vec::new();
        if !is_ip(route) && !is_ip(&service) {
            hosts.push(format!("{}.{service}", labels[0]));
        }
        if is_ip(route) || labels.len() > 2 {
            hosts.push(route.to_owned());
        }
        hosts
    }
}

/// The hosts in a list of `HOST:PORT`.
fn hosts_in(list: Option<&RawValue>) -> Result<Vec<String>, Note> {
    let mut hosts = Vec::new();
    scan::each_item(list, |item| {
        if hosts.len() < MAX_SERVERS {
            let address = scan::text(item).and_then(|text| ServerAddress::parse(&text, 1).ok());
            hosts.extend(address.map(|address| address.host()));
        }
        Ok(())
    })?;
    Ok(hosts)
}

#[cfg(test)]
mod tests {
    use http::StatusCode;
    use serde_json::{Value, json};

    use super::*;

    fn reply(body: Value) -> Reply {
        Reply::new(StatusCode::OK, body.to_string().into())
    }

    #[test]
    fn a_consumer_is_found_only_in_its_own_account() {
        let consumer = json!({"name": "workers", "num_pending": 4, "num_ack_pending": 3});
        let stream = json!({"name": "jobs", "consumer_detail": [consumer]});
        let accounts =
            json!([{"name": "shop", "id": "ASHOP", "stream_detail": [stream]}, {"name": "blog", "id": "ABLOG"}]);
        let jsz = reply(json!({"account_details": accounts}));

        for (account, is_found) in [("shop", true), ("ASHOP", true), ("blog", false), ("$G", false)] {
            let consumer = Consumer { stream: "jobs".into(), name: "workers".into() };
            let report = FindConsumer { account: account.into(), consumer }.answer(&jsz).unwrap();
            assert_eq!(report.info.is_some(), is_found, "{account}");
        }
    }

    #[test]
    fn peers_are_the_announced_hosts_or_else_the_routes() {
        let routes = |url: &str| json!({"server_name": "n", "cluster": {"urls": [url]}});
        let announced = json!({"server_name": "n", "connect_urls": ["10.0.0.7:4222", "[fd12::7]:4222", "a/b:1"]});
        for (varz, expected) in [
            (announced, vec!["10.0.0.7:8222", "[fd12::7]:8222"]),
            (routes("nats-0.nats:6222"), vec!["nats-0.nats.shop:8222"]),
            (routes("nats-0.peers.shop.svc:6222"), vec!["nats-0.nats.shop:8222", "nats-0.peers.shop.svc:8222"]),
            (routes("10.0.0.7:6222"), vec!["10.0.0.7:8222"]),
        ] {
            let question = DescribeServer(ServerAddress::new("nats.shop", 8222).unwrap());
            let peers = question.answer(&reply(varz)).unwrap().peers;
            assert_eq!(peers.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
        }
    }
}
