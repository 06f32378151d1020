//! The handle to a running relay.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use mio::net::TcpListener;
use mio::{Poll, Waker};
use voldemort_proto::env::Address;

use crate::model::{Change, Conditions, Event, Timetable};
use crate::relay::{self, Command, Port, Reactor, Snapshot, TimerKind, Upstream};
use crate::{Error, Stats};

/// Settings of a whole proxy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// With the link's name and the connection's number on it, this decides every delay drawn.
    pub seed: u64,
    /// What wakes the relay at a deadline.
    pub timer: TimerKind,
}

impl Options {
    /// The defaults, with this seed.
    pub fn seeded(seed: u64) -> Self {
        Self { seed, timer: TimerKind::Native }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::seeded(1)
    }
}

/// A link to add: one listener, the server behind it, and what happens in between.
#[derive(Clone, Debug)]
pub struct LinkSpec {
    name: String,
    listen: Address,
    upstream: Address,
    conditions: Conditions,
}

impl LinkSpec {
    /// `listen` may have port 0.
    pub fn new(
        name: impl Into<String>,
        listen: Address,
        upstream: Address,
        conditions: Conditions,
    ) -> Self {
        Self { name: name.into(), listen, upstream, conditions }
    }
}

/// A relay on a thread of its own. Dropping it closes every connection at once.
///
/// Its methods wait for that thread, which never blocks on a peer, so they return within
/// microseconds. The exceptions are [`stop`](Self::stop) and the lookup of a host name.
#[derive(Debug)]
pub struct Proxy {
    commands: mpsc::Sender<Command>,
    waker: Arc<Waker>,
    thread: Option<thread::JoinHandle<()>>,
}

impl Proxy {
    /// Starts the thread and listens for each of `links`.
    pub fn start(
        options: Options,
        links: impl IntoIterator<Item = LinkSpec>,
    ) -> Result<Self, Error> {
        let proxy = Self::spawn(&options).map_err(Error::Start)?;
        for link in links {
            proxy.add(link)?;
        }
        Ok(proxy)
    }

    fn spawn(options: &Options) -> io::Result<Self> {
        let poll = Poll::new()?;
        let waker = Arc::new(Waker::new(poll.registry(), relay::WAKE)?);
        let reactor = Reactor::new(poll, &waker, options)?;
        let (commands, inbox) = mpsc::channel();
        let thread = thread::Builder::new().name("delay-proxy".into());
        let thread = Some(thread.spawn(move || reactor.run(&inbox))?);
        Ok(Self { commands, waker, thread })
    }

    /// Adds a link, and returns the address that it listens on.
    pub fn add(&self, link: LinkSpec) -> Result<SocketAddr, Error> {
        let port = Port::new(bind(&link.listen)?, resolve(&link.upstream)?, None);
        let address = port.address;
        self.add_ports(link.name, link.conditions, vec![port])?;
        Ok(address)
    }

    pub(crate) fn add_ports(
        &self,
        name: String,
        conditions: Conditions,
        ports: Vec<Port>,
    ) -> Result<(), Error> {
        self.call(move |reactor| reactor.add(name, conditions, ports))?
    }

    /// The address that the link listens on.
    pub fn address(&self, link: &str) -> Result<SocketAddr, Error> {
        let link = link.to_owned();
        self.call(move |reactor| reactor.address(&link))?
    }

    /// Sends the link's new connections to another server. Open ones stay where they are.
    pub fn redirect(&self, link: &str, upstream: &Address) -> Result<(), Error> {
        let link = link.to_owned();
        let upstream = resolve(upstream)?;
        self.call(move |reactor| reactor.redirect(&link, upstream))?
    }

    /// Changes one link, or all of them, open connections included. Queued bytes keep their
    /// deadlines. It returns once the change applies.
    pub fn change(&self, link: Option<&str>, change: Change) -> Result<(), Error> {
        let link = link.map(str::to_owned);
        self.apply(Event { link, ..Event::new(Duration::ZERO, change) })
    }

    /// Plans one event, counting its time from now.
    pub fn apply(&self, event: Event) -> Result<(), Error> {
        let event = event.checked()?;
        self.call(move |reactor| reactor.apply(event))?
    }

    /// Plans the events of `timetable`, counting from `start`, which may be past or to come. They
    /// also reach links that are added later.
    pub fn follow(&self, timetable: &Timetable, start: Instant) -> Result<(), Error> {
        let timetable = timetable.clone();
        self.call(move |reactor| reactor.follow(timetable, start))
    }

    /// The counters so far.
    pub fn stats(&self) -> Result<Stats, Error> {
        self.call(|reactor| reactor.snapshot()).map(Snapshot::summarise)
    }

    /// Stops listening, delivers what is under way and the replies to it for at most `limit`,
    /// closes every connection, and returns the final counters.
    pub fn stop(&self, limit: Duration) -> Result<Stats, Error> {
        let (done, snapshot) = mpsc::channel();
        self.call(move |reactor| reactor.drain(limit, done))?;
        snapshot.recv().map(Snapshot::summarise).map_err(|_| Error::Stopped)
    }

    fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Reactor) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let (reply, answer) = mpsc::channel();
        let command: Command = Box::new(move |reactor| drop(reply.send(work(reactor))));
        self.commands.send(command).map_err(|_| Error::Stopped)?;
        self.waker.wake().map_err(|_| Error::Stopped)?;
        answer.recv().map_err(|_| Error::Stopped)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // Either fails only if the thread has ended already.
        let _ = self.stop(Duration::ZERO);
        let _ = self.thread.take().map(thread::JoinHandle::join);
    }
}

/// IPv4 comes first: a client that is told `localhost` is likeliest to try that.
pub(crate) fn look_up(address: &Address) -> io::Result<Vec<SocketAddr>> {
    let mut found: Vec<_> = (address.host(), address.port()).to_socket_addrs()?.collect();
    found.sort_by_key(SocketAddr::is_ipv6);
    if found.is_empty() { Err(io::ErrorKind::AddrNotAvailable.into()) } else { Ok(found) }
}

pub(crate) fn resolve(address: &Address) -> Result<Upstream, Error> {
    match look_up(address) {
        Ok(found) => Ok(Upstream { name: address.clone(), candidates: found.into() }),
        Err(cause) => Err(Error::Resolve { address: address.clone(), cause }),
    }
}

pub(crate) fn bind(address: &Address) -> Result<(TcpListener, SocketAddr), Error> {
    look_up(address)
        .and_then(|found| relay::listen(found[0]))
        .map_err(|cause| Error::Listen { address: address.clone(), cause })
}
