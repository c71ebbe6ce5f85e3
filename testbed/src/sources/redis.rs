//! Real Redis servers: alone, with TLS, as Sentinels and as a cluster.

use std::fs;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::control_plane::pki::Pki;
use crate::host::ports::free_port;
use crate::host::process::{Process, Scratch, tail};
use crate::host::tools::{output, tool};
use crate::scenarios::wait::eventually;

/// A Redis process on loopback. It is killed when dropped.
///
/// [`Redis::command`] logs in as the user `testbed`, so a test may give the default user any password.
pub struct Redis {
    port: u16,
    is_sentinel: bool,
    process: Option<Process>,
    scratch: Scratch,
}

/// A second port of a server, which takes only TLS with a client certificate. All but the address is PEM.
pub struct RedisTls {
    pub address: String,
    pub authority: String,
    pub certificate: String,
    pub key: String,
}

impl Redis {
    /// A server that needs no password.
    pub async fn start() -> Result<Self> {
        Self::with("").await
    }

    /// `settings` are lines of redis.conf.
    pub async fn with(settings: &str) -> Result<Self> {
        Self::launch(Scratch::new()?, settings, false).await
    }

    pub async fn with_tls() -> Result<(Self, RedisTls)> {
        let (scratch, port) = (Scratch::new()?, free_port()?);
        let Pki { authority, certificate, key, .. } = Pki::generate()?;
        for (name, pem) in [("ca.crt", &authority), ("tls.crt", &certificate), ("tls.key", &key)] {
            fs::write(scratch.path().join(name), pem)?;
        }
        let settings = format!("tls-port {port}\ntls-ca-cert-file ca.crt\ntls-cert-file tls.crt\ntls-key-file tls.key");
        let tls = RedisTls { address: format!("127.0.0.1:{port}"), authority, certificate, key };
        Ok((Self::launch(scratch, &settings, false).await?, tls))
    }

    /// `settings` are lines of sentinel.conf.
    pub async fn sentinel(settings: &str) -> Result<Self> {
        Self::launch(Scratch::new()?, settings, true).await
    }

    /// A cluster of two nodes, of which the first has only slot 0.
    pub async fn cluster(settings: &str) -> Result<[Self; 2]> {
        let bus_ports = [free_port()?, free_port()?];
        let node =
            async |bus_port| Self::with(&format!("cluster-enabled yes\ncluster-port {bus_port}\n{settings}")).await;
        let [first, second] = [node(bus_ports[0]).await?, node(bus_ports[1]).await?];

        first.command(&["CLUSTER", "ADDSLOTS", "0"]).await?;
        second.command(&["CLUSTER", "ADDSLOTSRANGE", "1", "16383"]).await?;
        first.command(&["CLUSTER", "MEET", "127.0.0.1", &second.port.to_string(), &bus_ports[1].to_string()]).await?;
        for node in [&first, &second] {
            node.says(&["CLUSTER", "INFO"], "cluster_state:ok").await?;
        }
        Ok([first, second])
    }

    async fn launch(scratch: Scratch, settings: &str, is_sentinel: bool) -> Result<Self> {
        let port = free_port()?;
        let mut redis = Self { port, is_sentinel, process: None, scratch };
        redis.configure(&format!("bind 127.0.0.1\nport {port}\nuser testbed on nopass ~* &* +@all\n{settings}"))?;
        redis.restart().await?;
        Ok(redis)
    }

    /// Adds lines to its configuration file, which count from the next restart.
    pub fn configure(&self, settings: &str) -> Result<()> {
        let mut file = fs::File::options().create(true).append(true).open(self.scratch.path().join("redis.conf"))?;
        Ok(writeln!(file, "{settings}")?)
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Runs any command, and gives its reply as JSON. An error in reply fails.
    pub async fn command(&self, words: &[&str]) -> Result<Value> {
        self.cli(&[], words).await
    }

    /// The same in another database.
    pub async fn command_in(&self, database: u16, words: &[&str]) -> Result<Value> {
        self.cli(&["-n", &database.to_string()], words).await
    }

    /// Runs a command many times over one connection.
    pub async fn repeat(&self, times: u32, words: &[&str]) -> Result<()> {
        // With a count of zero redis-cli would still run it, or run it for ever.
        if times > 0 {
            self.cli(&["-r", &times.to_string()], words).await?;
        }
        Ok(())
    }

    /// Waits until the reply to a command has this text in it.
    pub async fn says(&self, words: &[&str], expected: &str) -> Result<()> {
        eventually(&format!("Redis to say {expected}"), || async {
            let reply = self.command(words).await?.to_string();
            ensure!(reply.contains(expected), "it says {reply}");
            Ok(())
        })
        .await
    }

    async fn cli(&self, options: &[&str], words: &[&str]) -> Result<Value> {
        let mut cli = tool("redis-cli")?;
        cli.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "--user", "testbed", "--pass", "any"]);
        cli.args(["--no-auth-warning", "-e", "-2", "--json"]).args(options).args(words);
        let printed = output(cli).await.with_context(|| format!("running {:?}", words.first()))?;

        // A few commands, such as INFO, are printed as they come.
        Ok(serde_json::from_str(&printed).unwrap_or(Value::String(printed)))
    }

    /// Kills it. What it holds is lost, unless it has been told to SAVE.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Starts it again on the same port.
    pub async fn restart(&mut self) -> Result<()> {
        self.stop();
        let mut server = tool("redis-server")?;
        server.current_dir(self.scratch.path()).arg("redis.conf").args(self.is_sentinel.then_some("--sentinel"));
        let log = self.scratch.path().join("redis.log");
        self.process = Some(Process::spawn(&mut server, log.clone())?);
        self.says(&["PING"], "PONG").await.with_context(|| tail(&log, 10))
    }

    /// While it hangs, the kernel still accepts its connections.
    pub fn set_hung(&self, is_hung: bool) -> Result<()> {
        self.process.as_ref().context("Redis is stopped")?.signal(if is_hung { "STOP" } else { "CONT" })
    }
}
