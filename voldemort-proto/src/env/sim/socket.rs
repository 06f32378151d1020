//! In-memory connections and listeners. Writes never block.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use slotmap::{DefaultKey as Key, SlotMap};
use tokio::io::ReadBuf;

use super::executor::Waiter;
use super::timers::Alarm;
use super::{Direction, Events, Fate, Link, Network, Process, World, nanos};
use crate::env::Address;

/// Even a refusal takes time, or a loop that retries would stop the clock.
const DIAL_TIME: Duration = Duration::from_micros(20);
const FIRST_FREE_PORT: u16 = 32768;

pub struct Sockets {
    pub network: Box<dyn Network>,
    connections: SlotMap<Key, Connection>,
    listeners: BTreeMap<Address, Backlog>,
    ports_given: u16,
}

#[derive(Default)]
struct Backlog {
    waiting: VecDeque<Key>,
    acceptor: Option<Waker>,
}

struct Connection {
    link: Box<dyn Link>,
    pipes: [Pipe; 2],
    reset: bool,
}

#[derive(Default)]
struct Pipe {
    bytes: Vec<u8>,
    /// How many of `bytes` have been read.
    read: usize,
    /// Arrival time and length of each write. Length 0 is the close.
    writes: VecDeque<(u64, usize)>,
    reader: Option<Waiter>,
    reader_gone: bool,
    closed: bool,
}

impl Pipe {
    /// Moves the unread bytes only once they are the lesser part.
    fn forget_what_was_read(&mut self) {
        if self.read == self.bytes.len() {
            self.bytes.clear();
            self.read = 0;
        } else if self.read > self.bytes.len() / 2 {
            self.bytes.drain(..self.read);
            self.read = 0;
        }
    }
}

impl Sockets {
    pub fn new(network: Box<dyn Network>) -> Self {
        Self { network, connections: SlotMap::new(), listeners: BTreeMap::new(), ports_given: 0 }
    }

    pub fn take_reader(&mut self, key: Key, direction: Direction) -> Option<Waiter> {
        self.connections.get_mut(key)?.pipes[direction as usize].reader.take()
    }
}

impl Process {
    pub(in crate::env) async fn dial(&self, address: &Address) -> io::Result<Socket> {
        let mut timer = self.timer(self.now() + DIAL_TIME);
        poll_fn(|context| timer.poll(context)).await;

        let sockets = &mut self.world.events.lock().sockets;
        let (target, link) = sockets.network.connect(&self.host, address, self.now())?;
        let backlog = sockets.listeners.get_mut(&target).ok_or(ErrorKind::ConnectionRefused)?;
        let connection = Connection { link, pipes: Default::default(), reset: false };
        let key = sockets.connections.insert(connection);
        backlog.waiting.push_back(key);
        if let Some(acceptor) = backlog.acceptor.take() {
            acceptor.wake();
        }
        Ok(Socket { world: Arc::clone(&self.world), key, sends: Direction::ToServer })
    }

    pub(in crate::env) fn listen(&self, wanted: &Address) -> io::Result<Port> {
        let sockets = &mut self.world.events.lock().sockets;
        let host = if wanted.is_wildcard() { &self.host } else { wanted.host() };
        let mut address = Address::new(host, wanted.port());
        while wanted.port() == 0
            && (address.port() == 0 || sockets.listeners.contains_key(&address))
        {
            address = Address::new(host, FIRST_FREE_PORT | sockets.ports_given);
            sockets.ports_given = sockets.ports_given.wrapping_add(1);
        }
        if sockets.listeners.contains_key(&address) {
            return Err(ErrorKind::AddrInUse.into());
        }
        sockets.listeners.insert(address.clone(), Backlog::default());
        Ok(Port { world: Arc::clone(&self.world), address })
    }
}

#[derive(Debug)]
pub struct Port {
    world: Arc<World>,
    address: Address,
}

impl Port {
    pub fn address(&self) -> &Address {
        &self.address
    }

    pub async fn accept(&self) -> Socket {
        let next = |context: &mut Context<'_>| {
            let listeners = &mut self.world.events.lock().sockets.listeners;
            let backlog = listeners.entry(self.address.clone()).or_default();
            backlog.acceptor = Some(context.waker().clone());
            backlog.waiting.pop_front().map_or(Poll::Pending, Poll::Ready)
        };
        self.server_end(poll_fn(next).await)
    }

    fn server_end(&self, key: Key) -> Socket {
        Socket { world: Arc::clone(&self.world), key, sends: Direction::ToClient }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        let backlog = self.world.events.lock().sockets.listeners.remove(&self.address);
        for key in backlog.into_iter().flat_map(|backlog| backlog.waiting) {
            drop(self.server_end(key));
        }
    }
}

#[derive(Debug)]
pub struct Socket {
    world: Arc<World>,
    key: Key,
    sends: Direction,
}

impl Socket {
    fn incoming(&self) -> usize {
        1 - self.sends as usize
    }

    pub fn poll_read(
        &self,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let now = self.world.now_nanos.load(Relaxed);
        let connections = &mut self.world.events.lock().sockets.connections;
        let Some(connection) = connections.get_mut(self.key).filter(|open| !open.reset) else {
            return Poll::Ready(Err(ErrorKind::ConnectionReset.into()));
        };
        let pipe = &mut connection.pipes[self.incoming()];
        let mut arrived = false;
        while let Some((_, length)) = pipe.writes.front_mut().filter(|(at, _)| *at <= now) {
            arrived = true;
            let taken = buffer.remaining().min(*length);
            if taken == 0 {
                break;
            }
            buffer.put_slice(&pipe.bytes[pipe.read..][..taken]);
            pipe.read += taken;
            *length -= taken;
            if *length == 0 {
                pipe.writes.pop_front();
            }
        }
        if arrived {
            pipe.forget_what_was_read();
            return Poll::Ready(Ok(()));
        }
        pipe.reader = Some(self.world.executor.waiter(context));
        Poll::Pending
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        if !bytes.is_empty() {
            self.send(bytes)?;
        }
        Ok(bytes.len())
    }

    pub fn shut_down(&self) {
        // Closing twice, or after a reset, has nothing left to do.
        let _ = self.send(&[]);
    }

    /// No bytes mean the close.
    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        let now = self.world.now_nanos.load(Relaxed);
        let Events { timers, sockets } = &mut *self.world.events.lock();
        let connection = sockets.connections.get_mut(self.key).filter(|open| !open.reset);
        let connection = connection.ok_or(ErrorKind::ConnectionReset)?;
        let pipe = &mut connection.pipes[self.sends as usize];
        if pipe.closed {
            return Err(ErrorKind::BrokenPipe.into());
        }
        pipe.closed = bytes.is_empty();
        match connection.link.carry(self.sends, bytes.len(), Duration::from_nanos(now)) {
            Fate::Arrives(at) if !pipe.reader_gone => {
                let previous = pipe.writes.back().map_or(0, |&(at, _)| at);
                let at = nanos(at).max(previous).max(now + 1);
                pipe.bytes.extend_from_slice(bytes);
                pipe.writes.push_back((at, bytes.len()));
                timers.alarms.add(now, at, Alarm::Arrival(self.key, self.sends));
            }
            Fate::Arrives(_) | Fate::Lost => {}
            Fate::Reset => {
                connection.reset = true;
                connection
                    .pipes
                    .iter_mut()
                    .filter_map(|pipe| pipe.reader.take())
                    .for_each(|reader| self.world.executor.wake(reader));
                return Err(ErrorKind::ConnectionReset.into());
            }
        }
        Ok(())
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.shut_down();
        let connections = &mut self.world.events.lock().sockets.connections;
        let Some(connection) = connections.get_mut(self.key) else { return };
        let pipe = &mut connection.pipes[self.incoming()];
        *pipe = Pipe { reader_gone: true, closed: pipe.closed, ..Pipe::default() };
        if connection.pipes.iter().all(|pipe| pipe.reader_gone) {
            connections.remove(self.key);
        }
    }
}
