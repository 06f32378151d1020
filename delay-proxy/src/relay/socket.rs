//! The socket calls that differ between systems.

use std::io;
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::time::Duration;

use mio::net::{TcpListener, TcpStream};
pub(super) use system::{receive, unsent};

/// A whole pool of clients may dial at once. The kernel lowers this to its own limit.
pub(super) const BACKLOG: u16 = 4096;

pub(crate) fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(address)?;
    rustix::net::listen(&listener, BACKLOG.into())?;
    // Accepted sockets inherit this, so their very first bytes are stamped.
    system::stamp_arrivals(listener.as_fd());
    let address = listener.local_addr()?;
    Ok((listener, address))
}

pub(super) fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = TcpStream::connect(address)?;
    system::stamp_arrivals(socket.as_fd());
    Ok(socket)
}

/// Makes closing the socket send a reset.
pub(super) fn reset_on_close(socket: &TcpStream) {
    // It fails only if the connection is gone already.
    let _ = rustix::net::sockopt::set_socket_linger(socket, Some(Duration::ZERO));
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "neither std nor rustix offers these three calls")]
mod system {
    use std::os::fd::{AsRawFd, BorrowedFd};
    use std::time::Duration;
    use std::{io, mem};

    use mio::net::TcpStream;

    /// Asks the kernel to note when bytes arrive. Delays count from then, so the time that the
    /// relay takes to wake up is not added to them. If it fails, they count from the read.
    pub fn stamp_arrivals(socket: BorrowedFd<'_>) {
        let on: libc::c_int = 1;
        let value = (&raw const on).cast();
        let size = size_of_val(&on) as libc::socklen_t;
        // SAFETY: `value` points to `size` bytes that outlive the call.
        unsafe {
            libc::setsockopt(
                socket.as_raw_fd(),
                libc::SOL_SOCKET,
                libc::SO_TIMESTAMPNS,
                value,
                size,
            )
        };
    }

    /// Reads, and gives the wall-clock time at which the last of those bytes arrived.
    pub fn receive(socket: &TcpStream, buffer: &mut [u8]) -> io::Result<(usize, Option<Duration>)> {
        let mut data = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        // Aligned for a control header, with room for one and its timespec.
        let mut control = [0u64; 8];
        // SAFETY: all zeros is a valid, empty `msghdr`.
        let mut message: libc::msghdr = unsafe { mem::zeroed() };
        message.msg_iov = &raw mut data;
        message.msg_iovlen = 1;
        message.msg_control = control.as_mut_ptr().cast();
        message.msg_controllen = size_of_val(&control) as _;
        // SAFETY: `message` points to `buffer` and `control`, with their true lengths.
        let count = unsafe { libc::recvmsg(socket.as_raw_fd(), &raw mut message, 0) };
        let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
        // SAFETY: the first header is null or at the start of `control`, and a header of this type
        // is followed there by a timespec.
        let stamp = unsafe {
            let header = libc::CMSG_FIRSTHDR(&raw const message);
            let stamped = !header.is_null()
                && (*header).cmsg_level == libc::SOL_SOCKET
                && (*header).cmsg_type == libc::SCM_TIMESTAMPNS;
            stamped.then(|| libc::CMSG_DATA(header).cast::<libc::timespec>().read_unaligned())
        };
        Ok((count, stamp.map(|stamp| Duration::new(stamp.tv_sec as u64, stamp.tv_nsec as u32))))
    }

    /// How many written bytes the peer has not acknowledged.
    pub fn unsent(socket: &TcpStream) -> usize {
        let mut count: libc::c_int = 0;
        // SAFETY: this request writes one int, or nothing if it fails.
        unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &raw mut count) };
        count as usize
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io::{self, Read};
    use std::os::fd::BorrowedFd;
    use std::time::Duration;

    use mio::net::TcpStream;

    pub fn stamp_arrivals(_: BorrowedFd<'_>) {}

    pub fn receive(
        mut socket: &TcpStream,
        buffer: &mut [u8],
    ) -> io::Result<(usize, Option<Duration>)> {
        Ok((socket.read(buffer)?, None))
    }

    pub fn unsent(_: &TcpStream) -> usize {
        0
    }
}
