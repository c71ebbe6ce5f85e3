//! The PostgreSql source against a real server.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{PostgreSql, block_on, eventually, merge, scenario};

use super::checks::{self, PER_POD, QueueServer};
use super::rabbitmq::{PRIVATE, all_give_and_hide, reads_each_zone, with_secret};
use super::readings::observe;

const KIND: &str = "PostgreSql";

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
const QUERIES: [(&str, &str, Result<u32, &str>); 18] = [
    ("comment", "WITH j AS (TABLE jobs) SELECT count(*)::int2 FROM j -- all", Ok(3)),
    ("float", "SELECT 0.1::float8 * 3 * 10", Ok(3)),
    ("null", "SELECT sum(id) FROM jobs WHERE false", Err("NoData")),
    ("no-row", "SELECT id FROM jobs WHERE false", Err("NoData")),
    ("nan", "SELECT 'NaN'::numeric", Err("NotFinite")),
    ("rows", "SELECT generate_series(1, 1000000000)", Err("BadReply")),
    ("columns", "SELECT 1, 2", Err("BadReply")),
    ("text", "SELECT name FROM people", Err("BadReply")),
    ("large", "SELECT repeat('1', 2200000)", Err("BadReply")),
    ("quotes-data", "SELECT name::int FROM people", Err("SourceFailed")),
    ("no-table", "SELECT count(*) FROM none.jobs", Err("QueueNotFound")),
    ("no-right", "SELECT count(*) FROM pg_authid", Err("SourceRefused")),
    ("deletes", "WITH d AS (DELETE FROM jobs RETURNING 1) SELECT count(*) FROM d", Err("SourceFailed")),
    ("function-deletes", "SELECT clear_jobs()", Err("SourceFailed")),
    ("commits", "SELECT 1; COMMIT; DELETE FROM jobs", Err("SourceFailed")),
    ("turns-writable", "SELECT length(set_config('transaction_read_only', 'off', true))", Err("SourceFailed")),
    ("leaves-setting", "SELECT length(set_config('search_path', 'none', false))", Ok(4)),
    ("prepared", "SELECT count(*) FROM pg_prepared_statements", Ok(0)),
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

        let of_query = |(name, query, expected)| (name, json!({"query": query}), secret(""), expected);
        let mut cases = Vec::from(QUERIES.map(of_query));
        let slow = json!({"query": "SELECT 1 FROM pg_sleep(600)", "timeout": "500ms"});
        cases.push(("slow", slow, secret(""), Err("SourceTimedOut")));

        for (name, more, expected) in [
            ("search-path", "options='-c search_path=billing'", Ok(1)),
            ("primary", "host=127.0.0.1,127.0.0.2 target_session_attrs=read-write", Ok(3)),
            ("standby", "target_session_attrs=standby", Err("SourceFailed")),
            ("prefer-standby", "target_session_attrs=prefer-standby", Ok(3)),
            ("no-database", "dbname=none", Err("QueueNotFound")),
            ("hostaddr", "hostaddr=127.0.0.1", Err("SecretUnusable")),
        ] {
            cases.push((name, json!({"query": "SELECT count(*) FROM jobs"}), secret(more), expected));
        }
        all_give_and_hide(env, &leeboard, KIND, cases).await?;

        let in_zone = json!({"query": "SELECT ascii(right('{{zone}}', 1)) - ascii('a') + 1"});
        reads_each_zone(env, with_secret(env, KIND, "zoned", in_zone, secret("")).await?).await?;

        for (r#type, number) in [("bigint", "9007199254740993"), ("numeric", "123456789012.000000001"), ("real", "0.1")]
        {
            let query = json!({"query": format!("SELECT {number}::{type}")});
            let scaler = observe(env, r#type, with_secret(env, KIND, r#type, query, secret("")).await?).await?;
            eventually("a number with all of its digits", || async {
                let status = scaler.status().await?;
                ensure!(status["decision"]["metrics"][0]["proposals"][0]["value"] == number, "the status is {status}");
                Ok(())
            })
            .await?;
        }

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
        let flat = |(name, (fields, secret), expected)| (name, fields, secret, expected);
        let cases = [
            ("disable", metric("plain_only", named, "disable", &none), Ok(0)),
            ("disable-refused", metric("tls_only", named, "disable", &none), Err("SourceRefused")),
            ("allow", metric("postgres", named, "allow", &none), Ok(0)),
            ("allow-falls-back", metric("tls_only", named, "allow", &none), Ok(1)),
            ("prefer", metric("postgres", named, "prefer", &none), Ok(1)),
            ("prefer-falls-back", metric("plain_only", named, "prefer", &none), Ok(0)),
            ("require", metric("tls_only", unnamed, "require", &none), Ok(1)),
            ("require-refused", metric("plain_only", named, "require", &none), Err("SourceRefused")),
            ("require-other-ca", metric("tls_only", named, "require", &mistrusting), Err("SourceFailed")),
            ("ca", metric("tls_only", unnamed, "verify-ca", &trusting), Ok(1)),
            ("ca-other-ca", metric("tls_only", unnamed, "verify-ca", &mistrusting), Err("SourceFailed")),
            ("full", metric("tls_only", named, "verify-full", &trusting), Ok(1)),
            ("full-other-host", metric("tls_only", unnamed, "verify-full", &trusting), Err("SourceFailed")),
            ("full-system-roots", metric("tls_only", named, "verify-full", &none), Err("SourceFailed")),
            ("certificate", metric("certified", named, "verify-full", &certified), Ok(1)),
            ("no-certificate", metric("certified", named, "verify-full", &trusting), Err("SourceRefused")),
        ];
        all_give_and_hide(env, &leeboard, KIND, cases.map(flat).into()).await?;

        // Another host, so that no connection from above is used.
        server.sql("ALTER SYSTEM SET ssl = off").await?;
        server.sql("SELECT pg_reload_conf()").await?;
        let cases = [
            ("prefer-not-offered", metric("postgres", unnamed, "prefer", &none), Ok(0)),
            ("require-not-offered", metric("postgres", unnamed, "require", &none), Err("SourceFailed")),
        ];
        all_give_and_hide(env, &leeboard, KIND, cases.map(flat).into()).await
    });
}

#[test]
#[ignore = "needs pgbouncer on PATH, which conda-forge does not have"]
fn behind_a_pooler_in_transaction_mode_a_query_leaves_nothing_on_the_shared_connection() {
    scenario(async |env| {
        let (mut jobs, leeboard) = (Jobs::start().await?, env.leeboard().await?);
        jobs.server.sql(SCHEMA).await?;
        jobs.set_backlog(3).await?;
        let port = jobs.server.start_pooler("worker", &jobs.password).await?;
        let connection = jobs.parameters(&jobs.password)["connection"].clone();
        let secret = |more: &str| json!({"connection": format!("{connection} port={port} {more}")});

        let of_query = |(name, query, expected)| (name, json!({"query": query}), secret(""), expected);
        let mut cases = Vec::from(QUERIES.map(of_query));
        let slow = json!({"query": "SELECT 1 FROM pg_sleep(600)", "timeout": "500ms"});
        cases.push(("slow", slow, secret(""), Err("SourceTimedOut")));
        for (name, more, expected) in [
            ("search-path", "options='-c search_path=billing'", Ok(1)),
            ("primary", "target_session_attrs=primary", Ok(3)),
            ("wrong-password", "password=wrong", Err("SourceRefused")),
            ("no-database", "dbname=none", Err("QueueNotFound")),
        ] {
            cases.push((name, json!({"query": "SELECT count(*) FROM jobs"}), secret(more), expected));
        }
        all_give_and_hide(env, &leeboard, KIND, cases).await?;

        // The pooler has one server connection, so the next client gets the one that all of those have used.
        let settings = "SELECT current_setting('statement_timeout'), current_setting('transaction_read_only'),
            current_schema(), (SELECT count(*) FROM pg_cursors)";
        assert_eq!(PostgreSql::sql_as(port, "worker", &jobs.password, settings).await?, "0|off|public|0");
        Ok(())
    });
}
