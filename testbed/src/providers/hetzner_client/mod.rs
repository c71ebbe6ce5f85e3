//! Runs Hetzner's own Python client, `hcloud`, against the stand-in.

use anyhow::Result;

use crate::host::tools::{output, tool};
use crate::providers::hetzner::{HETZNER_TOKEN, Hetzner};

/// Makes each call that Leeboard makes, and fails unless the client reads the replies as Leeboard does.
///
/// The stand-in must have no server, a price of 24.49 for a ccx23 in nbg1, a limit of 4 dedicated cores, and fsn1 sold out.
pub async fn run_hcloud_client(cloud: &Hetzner) -> Result<()> {
    let mut command = tool("hcloud-python")?;
    command.args(["-I", "-c", include_str!("calls.py"), &cloud.url, HETZNER_TOKEN]);
    output(command).await.map(drop)
}
