//! Threads, queues, leases, assignments and the event log.
//!
//! A call goes from `api` to the `engine`, which lets a `step` decide on the `state`, commits the
//! `changes` to the `store`, and then hands them to the `hub` for the open streams.

mod api;
mod changes;
mod election;
mod engine;
mod error;
mod hub;
mod state;
mod step;
mod store;
mod telemetry;

use std::sync::Arc;

use anyhow::Context as _;
use shogun_rpc::{Claim, Context, Listener, REGISTRY, WorkspaceId};

pub use crate::store::snapshot;
use crate::{api::Api, engine::Engine, hub::Hub, store::Candidate};

/// Serves until shutdown.
pub async fn run(context: Context) -> anyhow::Result<()> {
    let (workspace, config) = (&context.settings.workspace, &context.settings.config);
    let claim = Claim::take(workspace, REGISTRY)
        .with_context(|| format!("cannot write in {}", workspace.run().display()))?
        .context("another thread-registry is running in this workspace")?;
    let listener = Listener::bind(&context).await?;

    let hub = Arc::new(Hub::new());
    let _presence = hub.processes.enter(listener.process(REGISTRY));
    let candidate =
        Candidate::new(workspace.database().clone(), WorkspaceId::read_or_create(workspace)?);
    let Some(store) = context.shutdown.run_until_cancelled(election::win(candidate)).await else {
        return Ok(());
    };
    let (engine, engine_ended) = Engine::start(store?, config.clone(), hub.clone()).await?;
    let routes = Api::new(engine, hub, workspace.database().to_owned()).into_routes();

    claim.publish(&listener.address().to_string())?;
    tokio::select! {
        served = listener.serve(routes, &api::SERVICES) => Ok(served?),
        ended = engine_ended => ended,
    }
}
