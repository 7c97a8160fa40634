use clap::{Args, CommandFactory as _};
use clap_complete::Shell;

use super::Cli;
use crate::{exit::Exit, terminal::print_verbatim};

#[derive(Args)]
pub(super) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        // Into memory first: the generator panics when a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "shogun", &mut script);
        print_verbatim(&script)?;
        Ok(Exit::Done)
    }
}
