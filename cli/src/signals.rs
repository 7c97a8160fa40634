use std::time::Duration;

use anyhow::Context as _;
use tokio::{
    signal::unix::{SignalKind, signal},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

const PATIENCE: Duration = Duration::from_secs(2);

/// Ctrl-C and SIGTERM. From its creation on, neither ends the process by itself.
#[derive(Clone, Default)]
pub(crate) struct Interrupts {
    /// Asks to wind down in good order.
    pub(crate) first: CancellationToken,
    /// Asks to wait for nothing more.
    pub(crate) second: CancellationToken,
}

impl Interrupts {
    pub(crate) fn catch() -> anyhow::Result<Self> {
        let catch = |kind| signal(kind).context("cannot handle signals");
        let mut interrupt = catch(SignalKind::interrupt())?;
        let mut terminate = catch(SignalKind::terminate())?;
        let interrupts = Self::default();
        let Self { first, second } = interrupts.clone();
        tokio::spawn(async move {
            for token in [first, second] {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                }
                token.cancel();
            }
        });
        Ok(interrupts)
    }

    /// When to stop waiting for the answer to a request that starts work. It is not at the first
    /// interrupt, since work that may have been stored must be heard of before it can be stopped.
    pub(crate) async fn patience_ended(&self) {
        self.first.cancelled().await;
        sleep(PATIENCE).await;
    }
}
