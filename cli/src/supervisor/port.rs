//! Settles the gateway's port before anything starts.

use std::{io, net::SocketAddr};

use tokio::net::TcpSocket;

use crate::exit::usage;

/// An address that stays the gateway's across its restarts.
pub(crate) struct Reservation {
    pub(crate) address: SocketAddr,
    /// Linux lets the gateway listen beside a socket that is only bound, and meanwhile gives the
    /// port to nobody who asks for a free one. Other systems do not, so there it is let go.
    _socket: Option<TcpSocket>,
}

impl Reservation {
    /// Port 0 picks a free port.
    pub(crate) fn new(wanted: SocketAddr) -> anyhow::Result<Self> {
        Self::bind(wanted).map_err(|error| {
            let problem = match error.kind() {
                io::ErrorKind::AddrInUse => format!("port {} is in use", wanted.port()),
                _ => format!("cannot listen on {wanted}: {error}"),
            };
            usage(format!("{problem}; name another with --port, or pick a free one with --port 0"))
        })
    }

    fn bind(wanted: SocketAddr) -> io::Result<Self> {
        let socket = if wanted.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(wanted)?;
        let address = socket.local_addr()?;
        Ok(Self { address, _socket: cfg!(target_os = "linux").then_some(socket) })
    }
}
