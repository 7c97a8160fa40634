//! Follows the registry's outbox, across its restarts, and hands it to the courier.

use std::{convert::Infallible, sync::mpsc::Sender};

use shogun_proto::v1::{Process, WatchOutboxRequest};
use shogun_rpc::{Connection, Reconnect};
use tonic::Status;

use crate::courier::Input;

pub(crate) async fn follow(
    registry: &Connection,
    process: Process,
    courier: &Sender<Input>,
) -> Infallible {
    let mut reconnect = Reconnect::default();
    loop {
        let request = WatchOutboxRequest { process: Some(process.clone()) };
        let Err(cause): Result<Infallible, Status> = async {
            let mut stream = registry.mailbox().watch_outbox(request).await?.into_inner();
            while let Some(response) = stream.message().await? {
                reconnect.reset();
                courier.send(Input::Outbox(response)).ok();
            }
            Err(Status::unavailable("it closed the connection"))
        }
        .await;
        courier.send(Input::OutboxLost).ok();
        reconnect.wait(&cause).await;
    }
}
