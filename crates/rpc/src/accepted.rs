//! The connections that come to a port.

use std::{
    io,
    net::SocketAddr,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures::{
    FutureExt as _, StreamExt as _,
    future::{BoxFuture, MaybeDone, maybe_done},
    stream::FuturesUnordered,
};
use rustls::ServerConfig;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::either::Either;
use tonic::transport::server::Connected;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The first byte of a TLS handshake.
const HANDSHAKE: u8 = 0x16;

/// Accepts connections. Handshakes run side by side, so that a silent peer holds up nobody.
pub struct Acceptor {
    socket: Arc<TcpListener>,
    tls: Option<Arc<ServerConfig>>,
    handshakes: FuturesUnordered<BoxFuture<'static, io::Result<Accepted>>>,
}

/// One connection, with TLS or without.
pub struct Accepted {
    stream: Either<TcpStream, Box<TlsStream<TcpStream>>>,
    pub peer: Peer,
    /// Once this is ready, the connection fails.
    end: Option<MaybeDone<BoxFuture<'static, ()>>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Peer {
    pub address: SocketAddr,
    /// It speaks in the clear to a port that has TLS. It must be told so and given nothing else.
    pub lacks_tls: bool,
}

impl Acceptor {
    pub(crate) fn new(socket: Arc<TcpListener>, tls: Option<Arc<ServerConfig>>) -> Self {
        Self { socket, tls, handshakes: FuturesUnordered::new() }
    }

    /// Cancel safe.
    pub async fn accept(&mut self) -> Accepted {
        loop {
            tokio::select! {
                arrival = self.socket.accept() => match arrival {
                    Ok((stream, address)) => {
                        self.handshakes.push(greet(stream, address, self.tls.clone()).boxed());
                    }
                    // Out of file descriptors, most likely.
                    Err(_) => sleep(Duration::from_millis(50)).await,
                },
                Some(greeted) = self.handshakes.next() => match greeted {
                    Ok(accepted) => return accepted,
                    Err(error) => tracing::debug!("a handshake failed: {error}"),
                },
            }
        }
    }
}

async fn greet(
    stream: TcpStream,
    address: SocketAddr,
    tls: Option<Arc<ServerConfig>>,
) -> io::Result<Accepted> {
    stream.set_nodelay(true)?;
    let has_tls = tls.is_some();
    let stream = match tls {
        Some(tls) => timeout(HANDSHAKE_TIMEOUT, shake_hands(stream, tls)).await??,
        None => Either::Left(stream),
    };
    let lacks_tls = has_tls && matches!(stream, Either::Left(_));
    Ok(Accepted { stream, peer: Peer { address, lacks_tls }, end: None })
}

async fn shake_hands(
    stream: TcpStream,
    tls: Arc<ServerConfig>,
) -> io::Result<Either<TcpStream, Box<TlsStream<TcpStream>>>> {
    let mut first = [0];
    stream.peek(&mut first).await?;
    Ok(match first {
        [HANDSHAKE] => Either::Right(Box::new(TlsAcceptor::from(tls).accept(stream).await?)),
        _ => Either::Left(stream),
    })
}

impl Accepted {
    /// A server's connections are tasks of their own, which would outlive it.
    pub(crate) fn until(self, end: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { end: Some(maybe_done(end.boxed())), ..self }
    }
}

impl Connected for Accepted {
    type ConnectInfo = Peer;

    fn connect_info(&self) -> Peer {
        self.peer
    }
}

impl AsyncRead for Accepted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.end.as_mut().is_some_and(|end| end.poll_unpin(cx).is_ready()) {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        Pin::new(&mut self.stream).poll_read(cx, buf)
    }
}

impl AsyncWrite for Accepted {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
