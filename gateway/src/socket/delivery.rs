//! Writes frames to a client, and gives up on one that has gone or does not read.

use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, close_code};
use futures::{Sink, SinkExt as _, Stream, StreamExt as _};
use tokio::{
    sync::mpsc,
    time::{self, Instant, MissedTickBehavior, timeout},
};

use crate::json::Frame;

#[derive(Clone, Copy)]
pub(super) struct Timing {
    heartbeat: Duration,
    /// How long a client may take to accept one frame, or stay without answering a ping.
    patience: Duration,
}

impl Timing {
    pub(super) const STANDARD: Self =
        Self { heartbeat: Duration::from_secs(15), patience: Duration::from_secs(60) };
}

/// Returns when the frames end or the client is lost.
pub(super) async fn run<E>(
    frames: mpsc::Receiver<Frame>,
    mut outgoing: impl Sink<Message> + Unpin,
    mut incoming: impl Stream<Item = Result<Message, E>> + Unpin,
    timing: Timing,
) {
    // Reading is also what answers the client's pings and its goodbye.
    let listen =
        async { while let Ok(Some(Ok(_))) = timeout(timing.patience, incoming.next()).await {} };
    tokio::select! {
        () = listen => {}
        _ = write(frames, &mut outgoing, timing) => {}
    }
}

/// `None` if the client was lost.
async fn write(
    mut frames: mpsc::Receiver<Frame>,
    outgoing: &mut (impl Sink<Message> + Unpin),
    timing: Timing,
) -> Option<()> {
    let mut heartbeat = time::interval_at(Instant::now() + timing.heartbeat, timing.heartbeat);
    heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let frame = tokio::select! {
            frame = frames.recv() => frame,
            _ = heartbeat.tick() => {
                send(outgoing, Message::Ping(Default::default()), timing).await?;
                Some(Frame::Heartbeat)
            }
        };
        let Some(frame) = frame else {
            let goodbye = CloseFrame { code: close_code::AWAY, reason: Default::default() };
            return send(outgoing, Message::Close(Some(goodbye)), timing).await;
        };
        send(outgoing, Message::text(serde_json::to_string(&frame).ok()?), timing).await?;
    }
}

async fn send(
    outgoing: &mut (impl Sink<Message> + Unpin),
    message: Message,
    timing: Timing,
) -> Option<()> {
    timeout(timing.patience, outgoing.send(message)).await.ok()?.ok()
}

#[cfg(test)]
mod tests {
    use std::{convert::Infallible, future};

    use futures::{sink, stream};

    use super::*;

    const MOMENT: Duration = Duration::from_millis(10);
    const DEADLINE: Duration = Duration::from_secs(60);
    const HASTY: Timing = Timing { heartbeat: DEADLINE, patience: MOMENT };

    fn silence() -> impl Stream<Item = Result<Message, Infallible>> + Unpin {
        stream::pending()
    }

    #[tokio::test]
    async fn a_client_that_does_not_read_is_dropped_with_nothing_queued_for_it() {
        let (sender, frames) = mpsc::channel(1);
        let stuck = Box::pin(sink::unfold((), |(), _| future::pending::<Result<(), Infallible>>()));
        let chatter = Box::pin(stream::repeat(()).then(async |()| {
            tokio::task::yield_now().await;
            Ok::<_, Infallible>(Message::Pong(Default::default()))
        }));
        let feed = async {
            let mut taken = 0;
            while sender.send(Frame::Heartbeat).await.is_ok() {
                taken += 1;
            }
            taken
        };
        let both = async { tokio::join!(feed, run(frames, stuck, chatter, HASTY)) };
        let (taken, ()) = timeout(DEADLINE, both).await.unwrap();
        assert!(taken <= 2, "{taken} frames were taken");
    }

    #[tokio::test]
    async fn a_client_that_answers_no_ping_is_dropped() {
        let (_sender, frames) = mpsc::channel(1);
        assert!(timeout(DEADLINE / 2, run(frames, sink::drain(), silence(), HASTY)).await.is_ok());
    }

    #[tokio::test]
    async fn a_quiet_socket_gets_pings_and_heartbeats() {
        let (_sender, frames) = mpsc::channel(1);
        let (outgoing, client) = futures::channel::mpsc::unbounded();
        let timing = Timing { heartbeat: MOMENT, patience: DEADLINE };
        let seen: Vec<_> =
            client.take_until(run(frames, outgoing, silence(), timing)).take(2).collect().await;
        let heartbeat = Message::text(r#"{"type":"heartbeat"}"#);
        assert_eq!(seen, [Message::Ping(Default::default()), heartbeat]);
    }
}
