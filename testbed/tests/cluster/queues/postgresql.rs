//! The PostgreSql source against a real server.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{PostgreSql, block_on, merge, scenario};

use super::checks::{self, PER_POD, QueueServer};
use super::readings2::{PRIVATE, Readings};

/// A table `jobs`, and a user `worker` who could change it.
struct Jobs {
    server: PostgreSql,
    password: String,
}

impl Jobs {
    async fn start() -> Result<Self> {
        let mut jobs = Self { server: PostgreSql::start().await?, password: format!("{PRIVATE} '\\@/") };
        jobs.server.sql("CREATE TABLE jobs (id int); CREATE USER worker; GRANT ALL ON jobs TO worker").await?;
        jobs.rotate_password().await?;
        Ok(jobs)
    }
}

fn trigger_of(table: &str) -> Value {
    let query = format!("SELECT count(*) FROM {table};");
    json!({"type": "postgresql", "metadata": {"query": query, "targetQueryValue": PER_POD.to_string()}})
}

impl QueueServer for Jobs {
    fn trigger(&self) -> Value {
        trigger_of("jobs")
    }

    fn trigger_of_missing_queue(&self) -> Value {
        trigger_of("missing")
    }

    fn parameters(&self, password: &str) -> BTreeMap<&'static str, String> {
        let (port, password) = (self.server.port, password.replace('\\', r"\\").replace('\'', r"\'"));
        [("connection", format!("host=127.0.0.1 port={port} dbname=postgres user=worker password='{password}'"))].into()
    }

    fn password(&self) -> String {
        self.password.clone()
    }

    async fn rotate_password(&mut self) -> Result<()> {
        self.password += "+";
        self.server.sql(&format!("ALTER USER worker PASSWORD $${}$$", self.password)).await.map(drop)
    }

    async fn set_backlog(&mut self, messages: u32) -> Result<()> {
        self.server.sql(&format!("DELETE FROM jobs; INSERT INTO jobs SELECT generate_series(1, {messages})")).await?;
        Ok(())
    }

    async fn stop(&mut self) -> Result<()> {
        self.server.stop().await
    }

    async fn restart(&mut self) -> Result<()> {
        self.server.restart().await
    }

    async fn set_hung(&mut self, is_hung: bool) -> Result<()> {
        self.server.set_hung(is_hung).await
    }

    fn ports(&self) -> Vec<u16> {
        vec![self.server.port]
    }
}

#[test]
fn an_imported_trigger_scales_holds_through_faults_and_keeps_within_the_guards() {
    let mut jobs = block_on(Jobs::start()).unwrap();
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        checks::scales_from_zero_and_back(env, &mut jobs).await
    });
    scenario(async |env| {
        checks::holds_through_faults_and_recovers(env, &env.leeboard().await?, &mut jobs, "QueueNotFound").await
    });
    scenario(async |env| checks::keeps_within_the_guards(env, &jobs).await);
}

#[test]
fn two_hundred_scalers_share_a_few_connections() {
    scenario(async |env| {
        let (mut jobs, leeboard) = (Jobs::start().await?, env.leeboard().await?);
        checks::many_scalers_share_connections(env, &leeboard, &mut jobs, "postgreSql", 4).await
    });
}

/// A name, a query, and what it must read.
const QUERIES: [(&str, &str, &str); 22] = [
    ("comment", "WITH j AS (TABLE jobs) SELECT count(*)::int2 FROM j -- all", "3"),
    ("bigint", "SELECT 9007199254740993", "9007199254740993"),
    ("numeric", "SELECT 123456789012.000000001", "123456789012.000000001"),
    ("float", "SELECT 0.1::float8 * 3 * 10", "3"),
    ("real", "SELECT 0.1::float4", "0.1"),
    ("zones", "SELECT ascii(right('{{zone}}', 1)) - ascii('a') + 1", "1,2,3"),
    ("null", "SELECT sum(id) FROM jobs WHERE false", "NoData"),
    ("no-row", "SELECT id FROM jobs WHERE false", "NoData"),
    ("nan", "SELECT 'NaN'::numeric", "NotFinite"),
    ("rows", "SELECT generate_series(1, 1000000000)", "BadReply"),
    ("columns", "SELECT 1, 2", "BadReply"),
    ("text", "SELECT name FROM people", "BadReply"),
    ("large", "SELECT repeat('1', 2200000)", "BadReply"),
    ("quotes-data", "SELECT name::int FROM people", "SourceFailed"),
    ("no-table", "SELECT count(*) FROM none.jobs", "QueueNotFound"),
    ("no-right", "SELECT count(*) FROM pg_authid", "SourceRefused"),
    ("deletes", "WITH d AS (DELETE FROM jobs RETURNING 1) SELECT count(*) FROM d", "SourceFailed"),
    ("function-deletes", "SELECT clear_jobs()", "SourceFailed"),
    ("commits", "SELECT 1; COMMIT; DELETE FROM jobs", "SourceFailed"),
    ("turns-writable", "SELECT length(set_config('transaction_read_only', 'off', true))", "SourceFailed"),
    ("leaves-setting", "SELECT length(set_config('search_path', 'none', false))", "4"),
    ("prepared", "SELECT count(*) FROM pg_prepared_statements", "0"),
];

const SCHEMA: &str = "
    CREATE FUNCTION clear_jobs() RETURNS int AS 'DELETE FROM jobs; SELECT 1' LANGUAGE sql;
    CREATE TABLE people AS SELECT 'hunter2' AS name;
    CREATE SCHEMA billing;
    CREATE TABLE billing.jobs AS SELECT 1 AS id;
    GRANT USAGE ON SCHEMA billing TO worker;
    GRANT SELECT ON people, billing.jobs TO worker;
    CREATE USER certified;
    CREATE USER tls_only PASSWORD 'hunter2';
    CREATE USER plain_only PASSWORD 'hunter2'";

#[test]
fn a_query_gives_one_number_and_can_change_nothing() {
    scenario(async |env| {
        let (mut jobs, leeboard) = (Jobs::start().await?, env.leeboard().await?);
        jobs.server.sql(SCHEMA).await?;
        jobs.set_backlog(3).await?;
        let connection = jobs.parameters(&jobs.password)["connection"].clone();
        let secret = |more: &str| json!({"connection": format!("{connection} {more}")});

        let mut readings = Readings::new(env, "PostgreSql");
        for (name, query, expected) in QUERIES {
            readings.expect(name, json!({"query": query}), secret(""), expected).await?;
        }
        let slow = json!({"query": "SELECT 1 FROM pg_sleep(600)", "timeout": "500ms"});
        readings.expect("slow", slow, secret(""), "SourceTimedOut").await?;

        for (name, more, expected) in [
            ("search-path", "options='-c search_path=billing'", "1"),
            ("primary", "host=127.0.0.1,127.0.0.2 target_session_attrs=read-write", "3"),
            ("standby", "target_session_attrs=standby", "SourceFailed"),
            ("prefer-standby", "target_session_attrs=prefer-standby", "3"),
            ("no-database", "dbname=none", "QueueNotFound"),
            ("hostaddr", "hostaddr=127.0.0.1", "SecretUnusable"),
        ] {
            readings.expect(name, json!({"query": "SELECT count(*) FROM jobs"}), secret(more), expected).await?;
        }
        readings.check(&leeboard).await?;

        assert_eq!(jobs.server.sql("SELECT count(*) FROM jobs").await?, "3");
        let overdue = "SELECT count(*) FROM pg_stat_activity WHERE now() - xact_start > '3s' AND usename = 'worker'";
        assert_eq!(jobs.server.sql(overdue).await?, "0", "the server still runs a query that has timed out");
        Ok(())
    });
}

#[test]
fn each_ssl_mode_means_what_it_does_in_libpq() {
    scenario(async |env| {
        let (Jobs { server, .. }, leeboard) = (Jobs::start().await?, env.leeboard().await?);
        server.sql(SCHEMA).await?;
        let [(_, ca), (_, certificate), (_, key)] = server.tls_keys();
        let other_ca = rcgen::generate_simple_self_signed(["other".to_owned()])?.cert.pem();
        let (none, trusting, mistrusting) = (json!({}), json!({"ca.crt": ca}), json!({"ca.crt": other_ca}));
        let certified = json!({"ca.crt": ca, "tls.crt": certificate, "tls.key": key});

        let is_encrypted = "SELECT ssl::int FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        let metric = |user: &str, host: &str, mode: &str, keys: &Value| {
            let mut secret = json!({"password": PRIVATE, "sslmode": mode, "database": "postgres"});
            merge(&mut secret, keys.clone());
            (json!({"query": is_encrypted, "addresses": [host], "port": server.port, "username": user}), secret)
        };

        let (named, unnamed) = ("127.0.0.1", "127.0.0.2");
        let mut readings = Readings::new(env, "PostgreSql");
        for (name, (fields, secret), expected) in [
            ("disable", metric("plain_only", named, "disable", &none), "0"),
            ("disable-refused", metric("tls_only", named, "disable", &none), "SourceRefused"),
            ("allow", metric("postgres", named, "allow", &none), "0"),
            ("allow-falls-back", metric("tls_only", named, "allow", &none), "1"),
            ("prefer", metric("postgres", named, "prefer", &none), "1"),
            ("prefer-falls-back", metric("plain_only", named, "prefer", &none), "0"),
            ("require", metric("tls_only", unnamed, "require", &none), "1"),
            ("require-refused", metric("plain_only", named, "require", &none), "SourceRefused"),
            ("require-other-ca", metric("tls_only", named, "require", &mistrusting), "SourceFailed"),
            ("ca", metric("tls_only", unnamed, "verify-ca", &trusting), "1"),
            ("ca-other-ca", metric("tls_only", unnamed, "verify-ca", &mistrusting), "SourceFailed"),
            ("full", metric("tls_only", named, "verify-full", &trusting), "1"),
            ("full-other-host", metric("tls_only", unnamed, "verify-full", &trusting), "SourceFailed"),
            ("full-system-roots", metric("tls_only", named, "verify-full", &none), "SourceFailed"),
            ("certificate", metric("certified", named, "verify-full", &certified), "1"),
            ("no-certificate", metric("certified", named, "verify-full", &trusting), "SourceRefused"),
        ] {
            readings.expect(name, fields, secret, expected).await?;
        }
        readings.check(&leeboard).await?;

        // Another host, so that no connection from above is used.
        server.sql("ALTER SYSTEM SET ssl = off").await?;
        server.sql("SELECT pg_reload_conf()").await?;
        for (mode, expected) in [("prefer", "0"), ("require", "SourceFailed")] {
            let (fields, secret) = metric("postgres", unnamed, mode, &none);
            readings.expect(&format!("{mode}-not-offered"), fields, secret, expected).await?;
        }
        readings.check(&leeboard).await
    });
}
