//! A real PostgreSQL, with and without TLS.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::control_plane::pki::Pki;
use crate::host::ports::free_port;
use crate::host::process::{Process, Scratch, tail};
use crate::host::tools::{output, tool};
use crate::scenarios::wait::eventually;

/// Three users have rules of their own, for the tests of `sslmode`.
const ACCESS_RULES: &str = "
host      all postgres   127.0.0.0/8 trust
hostssl   all certified  127.0.0.0/8 trust clientcert=verify-ca
hostnossl all tls_only   127.0.0.0/8 reject
hostssl   all plain_only 127.0.0.0/8 reject
host      all all        127.0.0.0/8 scram-sha-256
";

/// It is killed when dropped. It also listens on 127.0.0.2, which its certificate does not name.
pub struct PostgreSql {
    pub port: u16,
    postmaster: Option<Process>,
    pooler: Option<Process>,
    /// The processes that are hung, by id.
    hung: Vec<String>,
    pki: Pki,
    scratch: Scratch,
}

impl PostgreSql {
    pub async fn start() -> Result<Self> {
        let (port, pki, scratch) = (free_port()?, Pki::generate()?, Scratch::new()?);
        let mut server = Self { port, postmaster: None, pooler: None, hung: Vec::new(), pki, scratch };

        let mut initdb = server.as_ordinary_user("initdb")?;
        initdb.args(["--username=postgres", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8"]);
        output(initdb).await?;

        let config = format!(
            "port = {port}
listen_addresses = '127.0.0.1,127.0.0.2'
unix_socket_directories = ''
ssl = on
ssl_ca_file = 'ca.crt'
ssl_cert_file = 'tls.crt'
ssl_key_file = 'tls.key'
fsync = off
shared_buffers = 8MB
dynamic_shared_memory_type = mmap
"
        );
        let files = [("postgresql.conf", config.as_str()), ("pg_hba.conf", ACCESS_RULES)];
        for (name, text) in files.into_iter().chain(server.pki.as_secret()) {
            let file = server.scratch.path().join("data").join(name);
            fs::write(&file, text)?;
            fs::set_permissions(&file, Permissions::from_mode(0o600))?;
        }

        server.restart().await?;
        Ok(server)
    }

    /// PostgreSQL refuses to run as root, and another user may be unable to reach the program. In a user namespace
    /// root has another id, and still owns its files.
    fn as_ordinary_user(&self, program: &str) -> Result<Command> {
        let mut command = tool(program)?;
        let is_root = self.scratch.path().metadata()?.uid() == 0;
        if is_root {
            let mut unshare = tool("unshare")?;
            unshare.args(["--user", "--map-user=65534", "--map-group=65534"]).arg(command.get_program());
            command = unshare;
        }
        command.current_dir(self.scratch.path()).env("PGDATA", self.scratch.path().join("data"));
        Ok(command)
    }

    /// Starts it with the same port and data.
    pub async fn restart(&mut self) -> Result<()> {
        let log = self.scratch.path().join("postgres.log");
        self.postmaster = Some(Process::spawn(&mut self.as_ordinary_user("postgres")?, log.clone())?);
        eventually("PostgreSQL to start", || self.sql("SELECT 1")).await.map(drop).with_context(|| tail(&log, 20))
    }

    /// Starts PgBouncer in transaction mode, with one connection to the server, and returns its port.
    pub async fn start_pooler(&mut self, user: &str, password: &str) -> Result<u16> {
        let (home, port) = (self.scratch.path(), free_port()?);
        let config = format!(
            "[databases]
postgres = host=127.0.0.1 port={}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 1
",
            self.port
        );
        fs::write(home.join("pgbouncer.ini"), config)?;
        fs::write(home.join("users.txt"), format!("\"{user}\" \"{password}\"\n"))?;

        let log = home.join("pgbouncer.log");
        self.pooler = Some(Process::spawn(self.as_ordinary_user("pgbouncer")?.arg("pgbouncer.ini"), log.clone())?);
        let started = eventually("PgBouncer to start", || Self::sql_as(port, user, password, "SELECT 1"));
        started.await.with_context(|| tail(&log, 20))?;
        Ok(port)
    }

    pub async fn stop(&mut self) -> Result<()> {
        let postmaster = self.postmaster.take().context("PostgreSQL is stopped")?;
        postmaster.signal("INT")?;
        eventually("PostgreSQL to stop", || async { postmaster.exit_status().map(drop).context("it runs") }).await
    }

    /// While it hangs, the kernel accepts connections and nothing answers.
    pub async fn set_hung(&mut self, is_hung: bool) -> Result<()> {
        if !is_hung {
            return signal("CONT", &std::mem::take(&mut self.hung));
        }

        // Each connection has a process of its own, outside the postmaster's process group.
        let others = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND usename <> 'postgres'";
        self.hung = self.sql(others).await?.lines().map(str::to_owned).collect();
        self.hung.push(self.postmaster.as_ref().context("PostgreSQL is stopped")?.pid().to_string());
        signal("STOP", &self.hung)
    }

    /// Runs statements as the superuser in the database `postgres`, and returns their rows.
    pub async fn sql(&self, statements: &str) -> Result<String> {
        Self::sql_as(self.port, "postgres", "unused", statements).await
    }

    /// The same as any user, on the server's port or the pooler's.
    pub async fn sql_as(port: u16, user: &str, password: &str, statements: &str) -> Result<String> {
        let server = format!("host=127.0.0.1 hostaddr=127.0.0.1 port={port} user={user} dbname=postgres");
        let mut psql = tool("psql")?;
        psql.env("PGPASSWORD", password);
        psql.args(["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--command", statements]);
        psql.arg(format!("{server} sslmode=disable gssencmode=disable"));
        Ok(output(psql).await?.trim().to_owned())
    }

    /// The keys of a Secret that trusts the server and has a client certificate.
    pub fn tls_keys(&self) -> [(&'static str, &str); 3] {
        self.pki.as_secret()
    }
}

impl Drop for PostgreSql {
    /// A postmaster that is killed leaves its shared memory behind, so it is first asked to quit.
    fn drop(&mut self) {
        let _ = signal("CONT", &self.hung);
        let Some(postmaster) = self.postmaster.take().filter(|process| process.signal("QUIT").is_ok()) else { return };

        let asked = std::time::Instant::now();
        while postmaster.exit_status().is_none() && asked.elapsed().as_secs() < 5 {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}

fn signal(name: &str, pids: &[String]) -> Result<()> {
    // A connection's process may have ended meanwhile, so only the last one counts, which is the postmaster.
    let script = r#"for pid; do kill -s "$0" "$pid"; done"#;
    let status = Command::new("sh").args(["-c", script, name]).args(pids).status()?;
    ensure!(status.success(), "could not send SIG{name} to PostgreSQL");
    Ok(())
}
