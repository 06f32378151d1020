//! A client's socket, the server's, and the two flows between them.

mod dial;
mod read;

use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::time::Duration;

use mio::event::Event;
use mio::net::TcpStream;
use mio::{Interest, Registry, Token};

use self::dial::Dial;
use super::clock::Clock;
use super::flow::Flow;
use super::route::{Port, Route};
use super::socket;
use crate::model::Direction::{self, Up};
use crate::model::{Fault, Schedule};
use crate::rewrite::Conversation;

/// While draining, how long a silent server is given to answer or close.
const DRAIN_SILENCE: Duration = Duration::from_secs(1);
/// A reset discards what the kernel has yet to send, so it waits for that: how long, and how often
/// it looks.
const LINGER: Duration = Duration::from_secs(10);
const LINGER_STEP: Duration = Duration::from_millis(5);

/// What all connections share.
pub(super) struct Shared {
    pub registry: Registry,
    pub clock: Clock,
    pub buffer: Box<[u8]>,
    /// The memory that all queues take.
    pub queued: usize,
    pub draining: bool,
}

/// What a connection wants after its turn.
pub(super) enum Next {
    /// Another turn at once.
    Again,
    /// A turn at this time, if its sockets do not call for one sooner.
    At(Duration),
    Idle,
    Close,
}

/// A socket, and the flow of what is read from it.
struct Side {
    socket: TcpStream,
    flow: Flow,
    readable: bool,
    writable: bool,
    /// The peer has closed, so a short read no longer means that there is nothing more to learn.
    hung_up: bool,
    /// Reading or writing failed: the peer is gone.
    broken: bool,
    paused: bool,
    /// Reading waits until then. Bytes that came earlier count as having come then.
    read_from: Duration,
    /// Bytes that come by then belong with those before them.
    burst_until: Duration,
    input: Input,
}

#[derive(Clone, Copy, PartialEq)]
enum Input {
    Open,
    /// It has ended, and the other peer is to learn of that at this time.
    Ending(Duration),
    Ended,
}

pub(super) struct Connection {
    pub route: usize,
    /// The earliest turn that the reactor has planned for it.
    pub wake_at: Option<Duration>,
    /// Whether it is in the reactor's line for another turn.
    pub in_line: bool,
    /// The client and the server, indexed by the direction in which their bytes go.
    sides: [Side; 2],
    tokens: [Token; 2],
    schedule: Schedule,
    dial: Option<Dial>,
    conversation: Option<Conversation>,
    /// When it ends at the latest, once it is draining or lingering.
    give_up_at: Option<Duration>,
}

impl Side {
    fn new(mut socket: TcpStream, registry: &Registry, token: Token) -> io::Result<Self> {
        // Some systems refuse this on a connection that has failed, which a read then reports.
        let _ = socket.set_nodelay(true);
        registry.register(&mut socket, token, Interest::READABLE | Interest::WRITABLE)?;
        Ok(Self {
            socket,
            flow: Flow::default(),
            readable: false,
            writable: false,
            hung_up: false,
            broken: false,
            paused: false,
            read_from: Duration::ZERO,
            burst_until: Duration::ZERO,
            input: Input::Open,
        })
    }
}

impl Connection {
    pub fn open(
        client: TcpStream,
        port: &Port,
        schedule: Schedule,
        tokens: [Token; 2],
        shared: &Shared,
    ) -> io::Result<Self> {
        let client = Side::new(client, &shared.registry, tokens[0])?;
        let (dial, server) = Dial::start(port.upstream.clone(), shared, tokens[1])?;
        Ok(Self {
            route: port.route,
            conversation: port.directory.clone().map(Conversation::new),
            wake_at: None,
            in_line: false,
            sides: [client, server],
            tokens,
            schedule,
            dial: Some(dial),
            give_up_at: None,
        })
    }

    /// Takes note of news about the socket whose bytes go in `direction`. It may be stale.
    pub fn notice(&mut self, direction: Direction, event: &Event) {
        let side = &mut self.sides[direction as usize];
        side.hung_up |= event.is_read_closed() || event.is_error();
        side.readable |= event.is_readable() || side.hung_up;
        side.writable |= event.is_writable() || event.is_write_closed() || event.is_error();
    }

    /// Does a bounded amount of whatever can be done. An extra turn does no harm.
    pub fn turn(&mut self, route: &mut Route, shared: &mut Shared) -> Next {
        if route.link.has_reset(&self.schedule) {
            route.counts.resets += 1;
            self.sides.iter().for_each(|side| socket::reset_on_close(&side.socket));
            return Next::Close;
        }
        if let Err(error) = self.finish_dial(shared) {
            route.counts.upstream_failures += 1;
            route.warn(shared.clock.now(), error);
            return Next::Close;
        }
        for direction in Direction::BOTH {
            self.read(direction, route, shared);
            self.write(direction, route, shared);
            // A write that blocks ends the reading too, and no further turn may come.
            self.note_pause(direction, route, shared);
        }
        self.plan(route, shared)
    }

    /// Gives back what the connection holds.
    pub fn close(mut self, route: &mut Route, shared: &mut Shared) {
        route.counts.open -= 1;
        for direction in Direction::BOTH {
            if !self.sides[direction as usize].flow.is_empty() {
                // A stream that is cut short must not look complete.
                socket::reset_on_close(&self.sides[direction.opposite() as usize].socket);
            }
            let meter = &mut route.meters[direction as usize];
            self.sides[direction as usize].flow.discard(meter, &mut shared.queued);
        }
    }

    /// Whether bytes can leave in `direction`.
    fn is_passable(&self, direction: Direction, route: &Route) -> bool {
        let sink = &self.sides[direction.opposite() as usize];
        let works = route.link.conditions().fault == Fault::None;
        works && self.dial.is_none() && (sink.writable || sink.broken)
    }

    fn write(&mut self, direction: Direction, route: &mut Route, shared: &mut Shared) {
        let passable = self.is_passable(direction, route);
        let [client, server] = &mut self.sides;
        let (source, sink) = if direction == Up { (client, server) } else { (server, client) };
        let meter = &mut route.meters[direction as usize];
        if route.link.conditions().fault == Fault::BlackHole && !source.flow.is_empty() {
            route.link.lose(&mut self.schedule);
            source.flow.discard(meter, &mut shared.queued);
        }
        if !passable {
            return source.flow.hold();
        }
        if !sink.broken {
            match source.flow.write(&sink.socket, &shared.clock, meter, &mut shared.queued) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    sink.writable = false;
                    source.flow.hold();
                }
                // What the peer sent before it went is still to be read and delivered.
                Err(_) => (sink.broken, sink.readable, sink.hung_up) = (true, true, true),
            }
        }
        if sink.broken {
            source.flow.discard(meter, &mut shared.queued);
        }
        if let Input::Ending(due) = source.input
            && source.flow.is_empty()
            && due <= shared.clock.now()
        {
            source.input = Input::Ended;
            if !source.broken {
                // If this fails the peer is gone, which reading from it shows.
                let _ = sink.socket.shutdown(Shutdown::Write);
            }
        }
    }

    fn plan(&mut self, route: &Route, shared: &Shared) -> Next {
        let [client, server] = &self.sides;
        if route.link.conditions().fault == Fault::BlackHole && client.input != Input::Open {
            // Clients give up and dial again all through a black hole; their sockets must not pile up.
            socket::reset_on_close(&server.socket);
            return Next::Close;
        }
        for (gone, left) in [(client, server), (server, client)] {
            if gone.broken && gone.input == Input::Ended {
                socket::reset_on_close(&left.socket);
                return linger(left, &mut self.give_up_at, shared);
            }
        }
        if client.input == Input::Ended && server.input == Input::Ended {
            // Closing over bytes that came after a drain began would also send a reset.
            return if shared.draining {
                linger(client, &mut self.give_up_at, shared)
            } else {
                Next::Close
            };
        }

        let reads = Direction::BOTH.map(|direction| self.next_read(direction, shared));
        let writes = Direction::BOTH.map(|direction| self.next_write(direction, route));
        let dial = self.dial.as_ref().map(|dial| dial.deadline);
        let next = reads.into_iter().chain(writes).chain([dial]).flatten().min();
        let silent = next.is_none() && client.input == Input::Ended && server.flow.is_empty();
        self.give_up_at = self.give_up_at.filter(|_| silent);
        match next {
            Some(at) if at <= shared.clock.now() => Next::Again,
            Some(at) => Next::At(at),
            None if silent && shared.draining => {
                let now = shared.clock.now();
                let end = *self.give_up_at.get_or_insert(now + DRAIN_SILENCE);
                if now < end { Next::At(end) } else { Next::Close }
            }
            None => Next::Idle,
        }
    }

    fn next_write(&self, direction: Direction, route: &Route) -> Option<Duration> {
        let source = &self.sides[direction as usize];
        let end = if let Input::Ending(due) = source.input { Some(due) } else { None };
        source.flow.next_due().or(end).filter(|_| self.is_passable(direction, route))
    }
}

/// Closes once the peer has everything that was written to it.
fn linger(side: &Side, give_up_at: &mut Option<Duration>, shared: &Shared) -> Next {
    let now = shared.clock.now();
    let waiting =
        !side.broken && side.socket.peer_addr().is_ok() && socket::unsent(&side.socket) > 0;
    if waiting && now < *give_up_at.get_or_insert(now + LINGER) {
        Next::At(now + LINGER_STEP)
    } else {
        Next::Close
    }
}
