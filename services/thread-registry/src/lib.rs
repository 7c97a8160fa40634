//! Threads, queues, leases, assignments and the event log.

use shogun_rpc::{Claim, Context, Listener, REGISTRY};

pub async fn run(context: Context) -> anyhow::Result<()> {
    let claim = Claim::take(&context.settings.workspace, REGISTRY)?;
    let claim = claim.ok_or_else(|| anyhow::anyhow!("another thread-registry is running"))?;
    let listener = Listener::bind(&context).await?;
    claim.publish(&listener.address().to_string())?;
    Ok(listener.serve_health().await?)
}
