//! Which URLs an object may name. These are pure functions of text: nothing is resolved or connected to.

use leeboard_core::Reason;
use leeboard_core::guard::{UrlGuard, hosts_cover, parse_url};

#[test]
fn link_local_and_metadata_addresses_are_refused_in_every_spelling_even_if_listed() {
    let hosts = "169.254.169.254 169.254.169.254. 169.254.170.2:80 2852039166 0xa9fea9fe 0XA9.0xFE.0xa9.0xfe \
        0251.0376.0251.0376 025177524776 169.254.43518 169.16689662 %31%36%39.254.169.254 １６９。２５４。１６９。２５４ \
        169.2\t54.169.254 [::ffff:169.254.169.254] [::FFFF:a9fe:a9fe] [0:0:0:0:0:ffff:a9fe:a9fe] [::169.254.169.254] \
        [64:ff9b::a9fe:a9fe] [fe80::1] [febf::1] [fd00:ec2::254] [fd00:ec2::23] [fd20:ce::254] [fd00:42::42] \
        [fd00:c1::a9fe:a9fe] 100.100.100.200 [::ffff:100.100.100.200] 168.63.129.16 192.0.0.192";
    for host in hosts.split(' ') {
        for url in ["http://", "HTTPS://", "http:", r"http:\\", " http://@"].map(|start| format!("{start}{host}/x")) {
            for guard in [UrlGuard::default(), UrlGuard(vec![parse_url(&url).expect(&url)])] {
                let note = guard.check(&url).expect_err(&url);
                assert!(note.reason == Reason::UrlRefused && note.message.contains("link-local"), "{url}: {note}");
            }
        }
    }
}

#[test]
fn other_addresses_are_allowed_by_default() {
    for host in ["127.0.0.1:9090", "[::1]", "10.0.0.1", "169.253.255.255", "169.255.0.0", "[fd00::1]", "prometheus"] {
        assert!(UrlGuard::default().check(&format!("http://{host}")).is_ok(), "{host}");
    }
}

#[test]
fn other_schemes_and_inline_credentials_are_refused_without_being_repeated() {
    for url in ["file:///hunter2", "ftp://host/hunter2", "hunter2", "http://me:hunter2@host", "http://hunter2@host"] {
        assert!(!UrlGuard::default().check(url).expect_err(url).message.contains("hunter2"), "{url}");
    }
}

#[test]
fn a_prefix_matches_by_scheme_host_port_and_whole_path_segments() {
    for prefix in ["https://m.test/team-a", "https://m.test:443/team-a/"] {
        let guard = UrlGuard(["http://other.test", prefix].map(|url| parse_url(url).unwrap()).into());
        let allowed = "https://m.test/team-a https://M.TEST:443/team-a/api?q=.. https://m.test/b/../team-a/ \
            http://other.test/any";
        let refused = "http://m.test/team-a https://m.test:8443/team-a https://m.test.evil.test/team-a \
            https://sub.m.test/team-a https://m.test/team-ab https://m.test/ https://m.test/TEAM-A \
            https://m.test/team-a/../b https://m.test/team-a/%2e%2E/b https://m.test/team-a/..%2fb \
            https://m.test/team-a/..;/b https://m.test/team-a%2fx https://m.test@evil.test/team-a \
            https://evil.test/https://m.test/team-a https://m.test?/team-a";
        allowed.split(' ').for_each(|url| assert!(guard.check(url).is_ok(), "{url}"));
        refused.split(' ').for_each(|url| assert!(guard.check(url).is_err(), "{url}"));
    }
}

#[test]
fn a_secrets_hosts_cover_only_what_they_name() {
    for (hosts, url, covered) in [
        ("a.test", "https://a.test:8443/x", true),
        ("b.test, A.TEST\nc.test", "http://a.test", true),
        ("a.test:443", "https://a.test", true),
        ("*.a.test", "https://x.y.a.test", true),
        ("*.a.test:9090", "http://x.a.test:9090", true),
        ("[::1]:9090", "http://[::1]:9090", true),
        ("a.test:443", "http://a.test", false),
        ("a.test", "https://x.a.test", false),
        ("a.test", "https://a.test.evil.test/a.test", false),
        ("*.a.test", "https://a.test", false),
        ("*.a.test", "https://xa.test", false),
        ("*a.test", "https://xa.test", false),
        ("*", "https://a.test", false),
        ("", "https://a.test", false),
    ] {
        assert_eq!(hosts_cover(hosts, &parse_url(url).unwrap()), covered, "{hosts} and {url}");
    }
}

mod servers {
    use leeboard_core::guard::{ServerAddress, UrlGuard, parse_prefix};

    fn allows(prefixes: &[&str], server: &str) -> bool {
        let guard = UrlGuard(prefixes.iter().map(|prefix| parse_prefix(prefix).unwrap()).collect());
        guard.check_server(&ServerAddress::parse(server, 6379).unwrap()).is_ok()
    }

    #[test]
    fn an_address_names_a_tcp_host_and_nothing_else() {
        for (text, expected) in
            [(" Redis.Shop ", "redis.shop:1"), ("a:2", "a:2"), ("::1", "[::1]:1"), ("[::1]:2", "[::1]:2")]
        {
            assert_eq!(ServerAddress::parse(text, 1).unwrap().to_string(), expected);
        }
        for text in
            ["", "/run/redis.sock", "%2Frun", "@abstract", "unix:/run/a", "redis://a:1", "u:p@a", "a:0", "a:", "a,b"]
        {
            assert!(ServerAddress::parse(text, 1).is_err(), "{text}");
        }
    }

    #[test]
    fn a_metadata_address_is_refused_however_it_is_spelled() {
        for server in ["169.254.169.254", "0xa9fea9fe:80", "2852039166", "[::ffff:169.254.169.254]:80", "fe80::1"] {
            assert!(!allows(&[], server), "{server}");
        }
        assert!(allows(&[], "10.0.0.1"));
    }

    #[test]
    fn a_prefix_allows_one_port_of_a_host_or_of_a_domain() {
        for (prefix, server, expected) in [
            ("tcp://redis.shop:6379", "redis.shop", true),
            ("redis://Redis.Shop", "redis.shop:6379", true),
            ("tcp://redis.shop:6379", "redis.shop:6380", false),
            ("tcp://*.kafka.svc:9092", "broker-1.kafka.svc:9092", true),
            ("tcp://*.kafka.svc:9092", "evilkafka.svc:9092", false),
            ("http://redis.shop:6379", "redis.shop:6379", false),
        ] {
            assert_eq!(allows(&[prefix], server), expected, "{prefix} {server}");
        }
        let guard = UrlGuard(vec![parse_prefix("tcp://a:80").unwrap()]);
        assert!(guard.check("http://a/").is_err());
        for prefix in ["tcp://a", "redis://a/0", "amqp://u:p@a", "file:///a"] {
            assert!(parse_prefix(prefix).is_err(), "{prefix}");
        }
    }
}
