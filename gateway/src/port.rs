//! The gateway's port, with TLS or without, as axum takes it.

use std::{io, net::SocketAddr};

use shogun_rpc::{Accepted, Acceptor};
use tokio::io::AsyncWriteExt as _;

const USE_HTTPS: &str = "HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\n\
    content-length: 46\r\nconnection: close\r\n\r\n{\"error\":\"this port speaks TLS; use https://\"}";

pub(crate) struct Port(pub(crate) Acceptor, pub(crate) SocketAddr);

impl axum::serve::Listener for Port {
    type Io = Accepted;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Accepted, SocketAddr) {
        loop {
            let connection = self.0.accept().await;
            let peer = connection.peer;
            if !peer.lacks_tls {
                return (connection, peer.address);
            }
            tokio::spawn(tokio::time::timeout(crate::GRACE, turn_away(connection)));
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.1)
    }
}

/// The request is read to its end, or the close would be a reset that overtakes the answer.
async fn turn_away(mut connection: Accepted) -> io::Result<u64> {
    connection.write_all(USE_HTTPS.as_bytes()).await?;
    tokio::io::copy(&mut connection, &mut tokio::io::sink()).await
}
