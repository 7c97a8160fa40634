//! Moves mail between the mailbox folders and the registry.
//!
//! The runtime only serves health and follows the registry's outbox. All file work is done in
//! order by one thread, the [`courier`], so that a slow volume stalls nothing else.

mod courier;
mod import;
mod intake;
mod lookout;
mod mailbox;
mod outbox;
mod registry;
mod trace;
mod trouble;

use std::{io, sync::mpsc, time::Duration};

use anyhow::Context as _;
use shogun_config::Workspace;
use shogun_proto::v1::Process;
use shogun_rpc::{Claim, Context, Listener};

use crate::{
    courier::{Courier, Input},
    lookout::Lookout,
    mailbox::Mailbox,
    registry::Registry,
};

const NAME: &str = "mailbox-watcher";
const STANDBY_PAUSE: Duration = Duration::from_millis(250);

/// Runs the service until `context.shutdown` is cancelled.
pub async fn run(context: Context) -> anyhow::Result<()> {
    let listener = Listener::bind(&context).await?;
    let process = listener.process(NAME);
    let serving = async { anyhow::Ok(listener.serve_health().await?) };
    tokio::try_join!(serving, work(&context, process))?;
    Ok(())
}

async fn work(context: &Context, process: Process) -> anyhow::Result<()> {
    let settings = &context.settings;
    let workspace = &settings.workspace;
    let Some(claim) = context.shutdown.run_until_cancelled(claim(workspace)).await else {
        return Ok(());
    };
    let claim = claim
        .and_then(|claim| claim.publish(&process.address).map(|()| claim))
        .with_context(|| format!("cannot write in {}", workspace.run().display()))?;

    let (inputs, received) = mpsc::channel();
    let mailbox = Mailbox::new(workspace, settings.army());
    let lookout = Lookout::new(mailbox.clone(), settings.config.watcher.polling, inputs.clone());
    let courier = Courier::new(mailbox.clone(), lookout, Registry::new(context));
    let mut courier = tokio::task::spawn_blocking(move || {
        courier.run(&received);
        // Not before: a standby must never move files while this courier still may.
        drop(claim);
    });

    let stop = StopOnDrop(inputs);
    tokio::select! {
        never = outbox::follow(&context.registry, &mailbox, process, &stop.0) => match never {},
        ended = &mut courier => return Ok(ended?),
        () = context.shutdown.cancelled() => drop(stop),
    }
    Ok(courier.await?)
}

/// Waits to become the workspace's one active watcher.
async fn claim(workspace: &Workspace) -> io::Result<Claim> {
    let mut told = false;
    loop {
        if let Some(claim) = Claim::take(workspace, NAME)? {
            return Ok(claim);
        }
        if !told {
            tracing::info!("another watcher has this mailbox; standing by to take over");
            told = true;
        }
        tokio::time::sleep(STANDBY_PAUSE).await;
    }
}

/// Ends the courier however the service ends, since a runtime waits for its blocking threads.
struct StopOnDrop(mpsc::Sender<Input>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.send(Input::Stop).ok();
    }
}
