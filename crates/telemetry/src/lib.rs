//! Logs, set up the same way in every process.

use std::io::{self, IsTerminal as _};

use tracing_subscriber::EnvFilter;

/// Sends this process's log to stderr. `SHOGUN_LOG` filters it, else `default_filter`.
pub fn init(default_filter: &str) {
    let filter = EnvFilter::try_from_env("SHOGUN_LOG").unwrap_or_else(|_| default_filter.into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        // A closed stderr must not take the service down.
        .log_internal_errors(false)
        .init();
}
