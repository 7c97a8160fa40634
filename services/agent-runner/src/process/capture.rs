//! Runs a short program of shogun's own, such as git, for its exact output.

use std::{io, process::Stdio};

use tokio::{io::AsyncReadExt as _, process::Command};

use super::{Mark, Processes, child::STDERR_BYTES};

pub struct Captured {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    /// It had more to say than was wanted.
    pub is_cut: bool,
    /// The end of it.
    pub stderr: String,
}

impl Processes {
    /// The program is marked, so a restarted runner finds it. It is trusted to leave nothing behind,
    /// which spares the turn's end a search of the process table.
    pub async fn capture(&self, mut command: Command, limit: usize) -> io::Result<Captured> {
        command.stdin(Stdio::null()).env(Mark::VARIABLE, self.0.mark.as_str());
        let mut child = command.spawn()?;
        let streams = child.stdout.take().zip(child.stderr.take());
        let (out, mut errors) = streams.ok_or(io::ErrorKind::BrokenPipe)?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        // Dropping the pipe at the limit ends a program that would say more.
        let reading =
            async { out.take((limit as u64).saturating_add(1)).read_to_end(&mut stdout).await };
        let (_, _, status) =
            tokio::try_join!(reading, errors.read_to_end(&mut stderr), child.wait())?;

        let is_cut = stdout.len() > limit;
        stdout.truncate(limit);
        let stderr =
            shogun_text::tail(String::from_utf8_lossy(&stderr).trim(), STDERR_BYTES).to_owned();
        Ok(Captured { code: status.code(), stdout, is_cut, stderr })
    }
}
