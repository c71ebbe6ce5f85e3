//! Real NATS servers with JetStream, alone or as a cluster, and a client that sets up their streams.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::control_plane::pki::Pki;
use crate::host::ports::free_port;
use crate::host::process::{Process, Scratch, tail};
use crate::host::tools::tool;
use crate::scenarios::wait::eventually;

/// A NATS process on loopback, in the JetStream domain `hub`. It is killed when dropped.
pub struct Nats {
    /// Lines of its configuration, which count from the next restart.
    pub settings: String,
    /// The fields with which the testbed's own client logs in.
    pub login: Value,
    host: String,
    port: u16,
    monitoring_port: u16,
    process: Option<Process>,
    scratch: Scratch,
}

impl Nats {
    pub async fn start(settings: &str, login: Value) -> Result<Self> {
        let mut nats = Self::new("127.0.0.1", free_port()?, settings.into(), login)?;
        nats.restart().await?;
        Ok(nats)
    }

    /// The servers `n0`, `n1` and `n2`. Like pods, each has its own address and all have the same monitoring port.
    /// `cluster_settings` are lines of the `cluster` block.
    pub async fn cluster(cluster_settings: &str) -> Result<Vec<Self>> {
        let hosts = ["127.0.0.1", "127.0.0.2", "127.0.0.3"];
        let (route_port, monitoring_port) = (free_port()?, free_port()?);
        let routes = json!(hosts.map(|host| format!("nats://{host}:{route_port}")));

        let mut servers = Vec::new();
        for (index, host) in hosts.into_iter().enumerate() {
            let cluster = format!("name: c\nlisten: {host}:{route_port}\nroutes: {routes}\n{cluster_settings}");
            let settings = format!("server_name: n{index}\ncluster {{\n{cluster}\n}}");
            let mut nats = Self::new(host, monitoring_port, settings, json!({}))?;
            nats.restart().await?;
            servers.push(nats);
        }
        Ok(servers)
    }

    fn new(host: &str, monitoring_port: u16, settings: String, login: Value) -> Result<Self> {
        let (port, scratch) = (free_port()?, Scratch::new()?);
        Ok(Self { settings, login, host: host.into(), port, monitoring_port, process: None, scratch })
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    pub fn monitoring_address(&self) -> String {
        format!("{}:{}", self.host, self.monitoring_port)
    }

    pub fn ports(&self) -> Vec<u16> {
        vec![self.port, self.monitoring_port]
    }

    /// Restarts it so that both ports take only TLS, and clients need a certificate. Gives the keys of a Secret for that.
    pub async fn require_tls(&mut self) -> Result<Value> {
        let Pki { authority, certificate, key, .. } = Pki::generate()?;
        let files = [("ca.crt", authority), ("tls.crt", certificate), ("tls.key", key)];
        for (name, pem) in &files {
            fs::write(self.scratch.path().join(name), pem)?;
        }
        self.settings += "\ntls { ca_file: ca.crt, cert_file: tls.crt, key_file: tls.key, verify: true, timeout: 10 }";
        self.restart().await?;
        Ok(Value::from_iter(files))
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Starts it again, on the same ports and with the same streams.
    pub async fn restart(&mut self) -> Result<()> {
        self.stop();
        let scheme = if self.settings.contains("tls {") { "https" } else { "http" };
        let ports = format!("listen: {}\n{scheme}: {}", self.address(), self.monitoring_address());
        let config = format!("{ports}\njetstream {{ store_dir: data, domain: hub }}\n{}\n", self.settings);
        fs::write(self.scratch.path().join("nats.conf"), config)?;

        let mut server = tool("nats-server")?;
        server.current_dir(self.scratch.path()).args(["--config", "nats.conf"]);
        let log = self.scratch.path().join("nats.log");
        self.process = Some(Process::spawn(&mut server, log.clone())?);

        let listens = || async { Ok(TcpStream::connect(self.address()).await?) };
        eventually("NATS to listen", listens).await.map(drop).with_context(|| tail(&log, 10))
    }

    /// While it hangs, the kernel still accepts its connections.
    pub fn set_hung(&self, is_hung: bool) -> Result<()> {
        self.process.as_ref().context("NATS is stopped")?.signal(if is_hung { "STOP" } else { "CONT" })
    }

    /// Creates a stream of one subject, with a pull consumer named `workers`.
    pub async fn create_queue(&self, stream: &str, replicas: usize) -> Result<()> {
        let config = json!({"name": stream, "num_replicas": replicas});
        self.api(&format!("STREAM.CREATE.{stream}"), config).await?;
        let config = json!({"durable_name": "workers", "ack_policy": "explicit", "ack_wait": 3_600_000_000_000u64});
        let consumer = json!({"stream_name": stream, "config": config});
        self.api(&format!("CONSUMER.DURABLE.CREATE.{stream}.workers"), consumer).await.map(drop)
    }

    pub async fn publish(&self, stream: &str, messages: u32) -> Result<()> {
        for _ in 0..messages {
            self.request(stream, "{}").await?;
        }
        Ok(())
    }

    /// Has the consumer deliver one message, and gives the subject that would acknowledge it.
    pub async fn take(&self, stream: &str) -> Result<String> {
        let (line, _) = self.exchange(&format!("$JS.API.CONSUMER.MSG.NEXT.{stream}.workers"), "1").await?;
        Ok(line.split(' ').nth(3).context("the message has no subject for a reply")?.to_owned())
    }

    /// Takes one message and acknowledges it.
    pub async fn finish(&self, stream: &str) -> Result<()> {
        self.exchange(&self.take(stream).await?, "+ACK").await.map(drop)
    }

    /// Calls JetStream's API until it succeeds, since a cluster refuses while it elects leaders.
    pub async fn api(&self, subject: &str, body: Value) -> Result<Value> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let subject = format!("$JS.API.{subject}");
        eventually(&subject, || self.request(&subject, &body)).await
    }

    /// Its reply must be JSON with no `error`.
    async fn request(&self, subject: &str, body: &str) -> Result<Value> {
        let reply: Value = serde_json::from_str(&self.exchange(subject, body).await?.1)?;
        ensure!(reply["error"].is_null(), "NATS says {reply}");
        Ok(reply)
    }

    /// One request on a new connection. Gives the reply's MSG line, and its payload, which must be one line.
    async fn exchange(&self, subject: &str, body: &str) -> Result<(String, String)> {
        let (login, inbox) = (&self.login, format!("reply.{}", rand::random::<u64>()));
        let sent = format!("CONNECT {login}\r\nSUB {inbox} 1\r\nPUB {subject} {inbox} {}\r\n{body}\r\n", body.len());

        let exchange = async {
            let mut stream = TcpStream::connect(self.address()).await?;
            stream.write_all(sent.as_bytes()).await?;
            let mut lines = BufReader::new(stream).lines();
            loop {
                let line = lines.next_line().await?.context("NATS closed the connection")?;
                ensure!(!line.starts_with("-ERR"), "NATS says {line}");
                if line.starts_with("MSG ") {
                    return Ok((line, lines.next_line().await?.unwrap_or_default()));
                }
            }
        };
        timeout(Duration::from_secs(5), exchange).await.with_context(|| format!("no reply to {subject}"))?
    }
}
