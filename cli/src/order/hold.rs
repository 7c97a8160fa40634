//! Watches the order in which a task runs. Its end is the task's business, not this module's.

use shogun_proto::v1::{Event, OutputKind, WatchRequest, event::Kind, watch_response::Update};
use shogun_rpc::Reconnect;

use super::{
    find,
    tracker::{News, Tracker},
};
use crate::{client::Client, exit::Exit, terminal::note};

/// Shows what the thread's agents do, and returns only if its order comes to wait for the king.
pub(crate) async fn until_held(
    client: &Client,
    thread_id: &str,
    quiet: bool,
) -> anyhow::Result<Exit> {
    let mut reconnect = Reconnect::default();
    loop {
        let request = WatchRequest { include_output: !quiet, ..WatchRequest::default() };
        let mut stream =
            client.call(async |registry| registry.events().watch(request).await).await?;
        // A thread that was deleted has none, and the task will say so.
        let order = find(client, thread_id, None).await.ok().flatten().unwrap_or_default();
        let mut tracker = Tracker::new(order, 0, client.settings.config.limits.auto_resume);
        while let Ok(Some(response)) = stream.message().await {
            let update = response.update.and_then(without_repeats);
            for news in update.map(|update| tracker.apply(update)).unwrap_or_default() {
                match news {
                    News::Progress(line) | News::Told(line) if !quiet => note(&line),
                    News::Progress(_) | News::Told(_) => {}
                }
            }
            if let Some(exit @ (Exit::Held | Exit::Asking)) = tracker.exit() {
                note(&tracker.summary());
                return Ok(exit);
            }
        }
        reconnect.wait(&tonic::Status::unavailable("it closed the connection")).await;
    }
}

/// Leaves out what the task's own progress says better: its checks, and its steps' answers in JSON.
fn without_repeats(mut update: Update) -> Option<Update> {
    let agent = match &mut update {
        Update::Event(Event { kind: Some(Kind::Turn(turn)), .. }) => turn.agent_id.as_str(),
        Update::Output(output) => {
            output.items.retain(|item| item.kind() != OutputKind::Text);
            output.agent_id.as_str()
        }
        _ => "",
    };
    (agent != "command").then_some(update)
}
