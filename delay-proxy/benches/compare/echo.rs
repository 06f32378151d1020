//! The echo server, on one thread.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::thread;
use std::time::{Duration, Instant};

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use rustix::event::{PollFd, PollFlags};
use slab::Slab;

use crate::Result;

const LISTENER: Token = Token(usize::MAX - 1);

/// Sends each read back after `delay`. It serves until the benchmark ends.
pub fn echo_server(delay: Duration) -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0".parse()?)?;
    rustix::net::listen(&listener, 4096)?;
    let address = listener.local_addr()?;
    thread::spawn(move || echo(listener, delay).expect("the echo server failed"));
    Ok(address)
}

fn echo(mut listener: TcpListener, delay: Duration) -> io::Result<()> {
    // Linux would otherwise let each wait run 50 us over, which the proxy's timer does not.
    #[cfg(target_os = "linux")]
    rustix::thread::set_current_timer_slack(std::num::NonZero::new(1))?;
    let mut poll = Poll::new()?;
    let mut events = Events::with_capacity(1024);
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    let mut sockets: Slab<TcpStream> = Slab::new();
    let mut waiting: VecDeque<(Instant, usize, Vec<u8>)> = VecDeque::new();
    let mut buffer = [0; 1024];
    loop {
        wait(&mut poll, &mut events, waiting.front().map(|&(due, ..)| due))?;
        // The bytes were there by now at the latest, however long it takes to read them all.
        let due = Instant::now() + delay;
        for event in &events {
            let key = event.token().0;
            if event.token() == LISTENER {
                while let Ok((mut socket, _)) = listener.accept() {
                    socket.set_nodelay(true)?;
                    let token = Token(sockets.vacant_key());
                    poll.registry().register(&mut socket, token, Interest::READABLE)?;
                    sockets.insert(socket);
                }
            } else if let Some(socket) = sockets.get_mut(key) {
                match socket.read(&mut buffer) {
                    Ok(count) if !event.is_read_closed() => {
                        waiting.push_back((due, key, buffer[..count].to_vec()));
                    }
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    _ => drop(sockets.remove(key)),
                }
            }
            send_due(&mut waiting, &mut sockets);
        }
        send_due(&mut waiting, &mut sockets);
    }
}

fn send_due(waiting: &mut VecDeque<(Instant, usize, Vec<u8>)>, sockets: &mut Slab<TcpStream>) {
    while let Some((_, key, bytes)) = waiting.pop_front_if(|(due, ..)| *due <= Instant::now()) {
        // It fails only if the client has gone.
        let _ = sockets.get_mut(key).map(|socket| socket.write_all(&bytes));
    }
}

/// mio rounds a timeout up to milliseconds, so a deadline is awaited on its descriptor instead.
fn wait(poll: &mut Poll, events: &mut Events, deadline: Option<Instant>) -> io::Result<()> {
    let Some(deadline) = deadline else { return poll.poll(events, None) };
    let left = deadline.saturating_duration_since(Instant::now()).try_into().ok();
    let descriptor = poll.registry().as_fd();
    rustix::event::poll(&mut [PollFd::new(&descriptor, PollFlags::IN)], left.as_ref())?;
    poll.poll(events, Some(Duration::ZERO))
}
