//! Dialling and listening.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::{Address, Backend, Env};

/// Thirty clients warm their pools at once; the default backlog would drop connections.
const BACKLOG: u32 = 4096;

/// A connection, with Nagle's algorithm off.
#[derive(Debug)]
pub struct Stream(Socket);

#[derive(Debug)]
enum Socket {
    Tcp(TcpStream),
    #[cfg(feature = "sim")]
    Sim(super::sim::Socket),
}

/// A bound port.
#[derive(Debug)]
pub struct Listener {
    address: Address,
    port: Port,
}

#[derive(Debug)]
enum Port {
    Tcp(TcpListener),
    #[cfg(feature = "sim")]
    Sim(super::sim::Port),
}

impl Env {
    /// Connects to `address`. The caller sets the time limit.
    pub async fn dial(&self, address: &Address) -> io::Result<Stream> {
        match &self.0 {
            Backend::Tokio(_) => {
                Ok(Stream::from_tcp(TcpStream::connect((address.host(), address.port())).await?))
            }
            #[cfg(feature = "sim")]
            Backend::Sim(process) => Ok(Stream(Socket::Sim(process.dial(address).await?))),
        }
    }

    /// Binds `address`; port 0 takes a free one.
    pub async fn listen(&self, address: &Address) -> io::Result<Listener> {
        match &self.0 {
            Backend::Tokio(_) => {
                let listener = bind(address).await?;
                let address = Address::new(address.host(), listener.local_addr()?.port());
                Ok(Listener { address, port: Port::Tcp(listener) })
            }
            #[cfg(feature = "sim")]
            Backend::Sim(process) => {
                let port = process.listen(address)?;
                Ok(Listener { address: port.address().clone(), port: Port::Sim(port) })
            }
        }
    }
}

async fn bind(address: &Address) -> io::Result<TcpListener> {
    let candidates = tokio::net::lookup_host((address.host(), address.port())).await?;
    // Java clients try IPv4 first.
    let local = candidates.min_by_key(|candidate| candidate.is_ipv6());
    let local = local.ok_or_else(|| io::Error::other("the host name has no address"))?;
    let socket = if local.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(local)?;
    socket.listen(BACKLOG)
}

impl Listener {
    /// The host as it was given, and the port that was bound.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Waits for the next connection. Dropping the future loses none.
    pub async fn accept(&self) -> io::Result<Stream> {
        match &self.port {
            Port::Tcp(listener) => Ok(Stream::from_tcp(listener.accept().await?.0)),
            #[cfg(feature = "sim")]
            Port::Sim(port) => Ok(Stream(Socket::Sim(port.accept().await))),
        }
    }
}

impl Stream {
    fn from_tcp(stream: TcpStream) -> Self {
        // This fails only on a connection that is already gone, which the first read reports.
        let _ = stream.set_nodelay(true);
        Self(Socket::Tcp(stream))
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        match &mut self.0 {
            Socket::Tcp(stream) => Pin::new(stream).poll_read(context, buffer),
            #[cfg(feature = "sim")]
            Socket::Sim(socket) => socket.poll_read(context, buffer),
        }
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match &mut self.0 {
            Socket::Tcp(stream) => Pin::new(stream).poll_write(context, bytes),
            #[cfg(feature = "sim")]
            Socket::Sim(socket) => Poll::Ready(socket.write(bytes)),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        match &mut self.0 {
            Socket::Tcp(stream) => Pin::new(stream).poll_shutdown(context),
            #[cfg(feature = "sim")]
            Socket::Sim(socket) => {
                socket.shut_down();
                Poll::Ready(Ok(()))
            }
        }
    }
}
