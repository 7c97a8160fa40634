//! The terminal channel. It is served by this process, with the same station as any other.

mod console;

use anyhow::bail;
use async_trait::async_trait;
use clap::Args;
use shogun_channels::{
    Admission, Channel, Conversation, Ended, Fault, Host, InboundMessage, Inbox, Limit, Piece, Sign,
};
use shogun_config::Flags;
use tokio::sync::Mutex;
use uuid::Uuid;

use self::console::Console;
use crate::{
    client::{Client, RegistryAddress},
    exit::Exit,
    root::Root,
    session::Session,
    signals::Interrupts,
};

#[derive(Args)]
pub(super) struct Chat {
    #[command(flatten)]
    registry: RegistryAddress,
}

impl Chat {
    pub(super) async fn run(self, root: &Root) -> anyhow::Result<Exit> {
        let client = Client::new(root.settings(Flags::default())?, &self.registry)?;
        let interrupts = Interrupts::catch()?;
        let Client { settings, registry, .. } = &client;
        let host = Host { settings, registry, shutdown: &interrupts.first };
        let work = async {
            // A station would wait for ever for a registry that is not there.
            client.threads().await?;
            let console = Console::open(&settings.workspace.channels().join("chat_history.txt"))?;
            let mut terminal = Terminal { id: "cli".into(), console, unstored: Mutex::default() };
            let mut number = 1;
            loop {
                match interrupts.second.run_until_cancelled(Box::pin(host.serve(&terminal))).await {
                    Some(Ended::Taken) => number += 1,
                    Some(Ended::Failed(cause)) => bail!(cause),
                    _ if interrupts.first.is_cancelled() => return Ok(Exit::Stopped),
                    _ => return Ok(Exit::Done),
                }
                terminal.id = format!("cli-{number}");
            }
        };
        let session = Session::new(&client, &interrupts, "chat");
        Ok(session.with_army(Box::pin(work)).await?.unwrap_or(Exit::Stopped))
    }
}

struct Terminal {
    /// `cli`, or `cli-2` and so on beside another terminal.
    id: String,
    console: Console,
    /// The line in hand. Nobody would send it again if the registry restarted just then.
    unstored: Mutex<Option<InboundMessage>>,
}

#[async_trait]
impl Channel for Terminal {
    fn id(&self) -> &str {
        &self.id
    }

    fn limit(&self) -> Limit {
        Limit::NONE
    }

    fn admission(&self) -> Admission {
        Admission::Terminal
    }

    async fn identify(&self) -> Result<String, Fault> {
        Ok("this terminal".into())
    }

    async fn receive(&self, inbox: &Inbox<'_>) -> Result<(), Fault> {
        inbox.connected(&self.identify().await?).await;
        let mut unstored = self.unstored.lock().await;
        loop {
            if let Some(message) = unstored.clone() {
                inbox.accept(message).await;
            }
            *unstored = None;
            let Some(line) = self.console.line().await else { break };
            let message = InboundMessage::local(&self.id, "user", line);
            *unstored = Some(InboundMessage { id: Uuid::new_v4().to_string(), ..message });
        }
        // A person who leaves wants to go now; a script wants its answers.
        if self.console.is_interactive() {
            inbox.handled().await;
        } else {
            inbox.settled().await;
        }
        Ok(())
    }

    async fn send(&self, _to: &Conversation, piece: &Piece<'_>) -> Result<(), Fault> {
        self.console.show(piece.markdown).map_err(|error| Fault::Fatal(format!("{error:#}")))
    }

    async fn signal(&self, _to: &Conversation, _message: &str, sign: Sign) -> Result<(), Fault> {
        if sign == Sign::Begin {
            self.console.hint("The agents are at work. /status shows who, and /stop stops them.");
        }
        Ok(())
    }
}
