//! A real RabbitMQ, with AMQP and the management API, each with and without TLS.

use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::control_plane::pki::Pki;
use crate::host::ports::free_port;
use crate::host::process::{Process, Scratch, tail};
use crate::host::tools::tool;
use crate::scenarios::wait::{DEADLINE, eventually_within};

/// Both the name and the password.
const ADMIN: &str = "admin";
const SCHEMES: [&str; 4] = ["amqp", "amqps", "http", "https"];
/// One scheduler that does not spin while idle, which would take a core from the tests.
const VM_FLAGS: &str = "+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false";

/// It is killed when dropped. A start takes some ten seconds.
pub struct RabbitMq {
    broker: Mutex<Option<Process>>,
    _epmd: Process,
    /// In the order of [`SCHEMES`].
    ports: [u16; 4],
    epmd_port: u16,
    distribution_port: u16,
    pki: Pki,
    client: reqwest::Client,
    scratch: Scratch,
}

impl RabbitMq {
    /// Who logs in with the client certificate of [`Self::tls_keys`]: the name that rcgen gives by default.
    pub const CERTIFIED_USER: &str = "rcgen self signed cert";

    pub async fn start() -> Result<Self> {
        let (scratch, pki, epmd_port) = (Scratch::new()?, Pki::generate()?, free_port()?);
        let mut epmd = tool("epmd")?;
        epmd.args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()]);

        let server = Self {
            broker: Mutex::new(None),
            _epmd: Process::spawn(&mut epmd, scratch.path().join("epmd.log"))?,
            ports: [free_port()?, free_port()?, free_port()?, free_port()?],
            epmd_port,
            distribution_port: free_port()?,
            pki,
            client: reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(DEADLINE).build()?,
            scratch,
        };
        server.configure()?;
        server.restart().await?;
        Ok(server)
    }

    fn configure(&self) -> Result<()> {
        let (home, [amqp, amqps, http, https]) = (self.scratch.path().display(), self.ports);
        let config = format!(
            "listeners.tcp.1 = 127.0.0.1:{amqp}
listeners.ssl.1 = 127.0.0.1:{amqps}
ssl_options.cacertfile = {home}/ca.crt
ssl_options.certfile = {home}/tls.crt
ssl_options.keyfile = {home}/tls.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
ssl_cert_login_from = common_name
auth_mechanisms.1 = PLAIN
auth_mechanisms.2 = EXTERNAL
management.tcp.ip = 127.0.0.1
management.tcp.port = {http}
management.ssl.ip = 127.0.0.1
management.ssl.port = {https}
management.ssl.certfile = {home}/tls.crt
management.ssl.keyfile = {home}/tls.key
distribution.listener.interface = 127.0.0.1
collect_statistics_interval = 1000
default_user = {ADMIN}
default_pass = {ADMIN}
log.console = true
log.file = false
"
        );

        let write = |name: &str, text: &str| fs::write(self.scratch.path().join(name), text);
        write("rabbitmq.conf", &config)?;
        write("plugins", "[rabbitmq_management,rabbitmq_auth_mechanism_ssl].")?;
        Ok(self.pki.as_secret().into_iter().try_for_each(|(name, pem)| write(name, pem))?)
    }

    /// Starts it with the same ports and data.
    pub async fn restart(&self) -> Result<()> {
        // The start script looks for `erl` on PATH, and that is installed beside `epmd`.
        let erlang = fs::canonicalize(tool("epmd")?.get_program())?.with_file_name("");
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([erlang].into_iter().chain(env::split_paths(&inherited)))?;

        let (home, mut command) = (self.scratch.path(), tool("rabbitmq-server")?);
        command.env("PATH", path).env("HOME", home).env("RABBITMQ_LOG_BASE", home);
        command.env("RABBITMQ_CONFIG_FILE", home.join("rabbitmq.conf"));
        command.env("RABBITMQ_ENABLED_PLUGINS_FILE", home.join("plugins"));
        command.env("RABBITMQ_MNESIA_BASE", home.join("data"));
        command.env("RABBITMQ_NODENAME", "rabbit@localhost").env("ERL_EPMD_ADDRESS", "127.0.0.1");
        command.env("ERL_EPMD_PORT", self.epmd_port.to_string());
        command.env("RABBITMQ_DIST_PORT", self.distribution_port.to_string());
        command.env("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", VM_FLAGS).env("ERL_CRASH_DUMP_SECONDS", "0");
        // With this the script becomes the VM, which is then all of its process group and gets our signals.
        command.env("RUNNING_UNDER_SYSTEMD", "true");

        let log = home.join("rabbitmq.log");
        *self.broker.lock() = Some(Process::spawn(&mut command, log.clone())?);
        let started = eventually_within(Duration::from_mins(3), "RabbitMQ to start", || async {
            TcpStream::connect(("127.0.0.1", self.port("amqps"))).await?;
            self.call(Method::GET, "vhosts", json!({})).await
        });
        started.await.map(drop).with_context(|| tail(&log, 30))
    }

    pub fn stop(&self) {
        self.broker.lock().take();
    }

    /// While it hangs, the kernel accepts connections and nothing answers.
    pub fn set_hung(&self, is_hung: bool) -> Result<()> {
        self.broker.lock().as_ref().context("RabbitMQ is stopped")?.signal(if is_hung { "STOP" } else { "CONT" })
    }

    /// The port for `amqp`, `amqps`, `http` or `https`.
    pub fn port(&self, scheme: &str) -> u16 {
        self.ports[SCHEMES.iter().position(|known| *known == scheme).expect("a scheme that RabbitMQ has")]
    }

    /// The keys of a Secret that trusts the server and has a client certificate.
    pub fn tls_keys(&self) -> [(&'static str, &str); 3] {
        self.pki.as_secret()
    }

    /// Calls the management API as its administrator. `path` follows `/api/`.
    pub async fn call(&self, method: Method, path: &str, body: Value) -> Result<Value> {
        let url = format!("http://127.0.0.1:{}/api/{path}", self.port("http"));
        let reply = self.client.request(method, url).basic_auth(ADMIN, Some(ADMIN)).json(&body).send().await?;

        let (status, text) = (reply.status(), reply.text().await?);
        ensure!(status.is_success(), "{path} answered {status}: {text}");
        Ok(serde_json::from_str(&text).unwrap_or_default())
    }

    /// Takes one message as a consumer would, which stays unacknowledged until the connection is dropped.
    pub async fn take_message(&self, vhost: &str, queue: &str) -> Result<TcpStream> {
        let short = |text: &str| [&[text.len() as u8], text.as_bytes()].concat();
        let login = short(&format!("\0{ADMIN}\0{ADMIN}"));
        // Each is a channel, a class, a method, its arguments, and whether it has a reply.
        let start_ok = (0, 10, 11, [vec![0; 4], short("PLAIN"), vec![0; 3], login, short("en_US")].concat(), true);
        let tune_ok = (0, 10, 31, vec![0, 1, 0, 2, 0, 0, 0, 0], false);
        let open = (0, 10, 40, [short(vhost), vec![0; 2]].concat(), true);
        let open_channel = (1, 20, 10, vec![0], true);
        let get = (1, 60, 70, [vec![0; 2], short(queue), vec![0]].concat(), true);

        let mut stream = TcpStream::connect(("127.0.0.1", self.port("amqp"))).await?;
        stream.write_all(b"AMQP\0\0\x09\x01").await?;
        let mut reply = read_frame(&mut stream).await?;
        for (channel, class, method, arguments, has_reply) in [start_ok, tune_ok, open, open_channel, get] {
            let length = (4 + arguments.len() as u32).to_be_bytes();
            stream
                .write_all(&[&[1, 0, channel][..], &length, &[0, class, 0, method], &arguments, &[0xce]].concat())
                .await?;
            if has_reply {
                reply = read_frame(&mut stream).await?;
            }
        }
        ensure!(reply.starts_with(&[0, 60, 0, 71]), "{queue} gave no message");
        Ok(stream)
    }
}

async fn read_frame(stream: &mut TcpStream) -> Result<Vec<u8>> {
    stream.read_exact(&mut [0; 3]).await?;
    let mut payload = vec![0; stream.read_u32().await? as usize + 1];
    stream.read_exact(&mut payload).await?;
    Ok(payload)
}
