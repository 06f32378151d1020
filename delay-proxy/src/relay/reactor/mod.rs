//! The event loop.

mod commands;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io::{self, ErrorKind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use mio::net::TcpStream;
use mio::{Events, Poll, Token, Waker};
use slab::Slab;

use super::clock::Clock;
use super::connection::{Connection, Next, Shared};
use super::flow::CHUNK;
use super::meter::Snapshot;
use super::route::{Port, Route};
use super::timer::Timer;
use super::{socket, thread};
use crate::Options;
use crate::model::{Direction, Timetable};

pub(crate) type Command = Box<dyn FnOnce(&mut Reactor) + Send>;

/// Ports count up from `FIRST_PORT`. Below it, connection `k` has the tokens `2k` and `2k + 1`.
const FIRST_PORT: usize = usize::MAX / 2;
const TIMER: Token = Token(usize::MAX - 2);
pub(crate) const WAKE: Token = Token(usize::MAX - 1);

/// How long a port rests after running out of descriptors.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

/// Something that takes turns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Route(usize),
    Connection(usize),
    Port(usize),
}

struct Drain {
    until: Duration,
    waiting: Vec<mpsc::Sender<Snapshot>>,
}

pub(crate) struct Reactor {
    poll: Poll,
    timer: Timer,
    timer_set_to: Option<Duration>,
    shared: Shared,
    seed: u64,
    routes: Vec<Route>,
    ports: Vec<Port>,
    connections: Slab<Connection>,
    /// Turns planned for later. An entry may be stale.
    agenda: BinaryHeap<Reverse<(Duration, Task)>>,
    /// Tasks with more to do right now.
    line: VecDeque<Task>,
    timetables: Vec<(Timetable, Duration)>,
    drain: Option<Drain>,
}

impl Reactor {
    pub fn new(poll: Poll, waker: &Arc<Waker>, options: &Options) -> io::Result<Self> {
        thread::grow_descriptor_table(poll.registry());
        let clock = Clock::start();
        let timer = Timer::new(options.timer, clock.origin(), poll.registry(), TIMER, waker)?;
        let registry = poll.registry().try_clone()?;
        let buffer = vec![0; CHUNK].into();
        Ok(Self {
            poll,
            timer,
            timer_set_to: None,
            shared: Shared { registry, clock, buffer, queued: 0, draining: false },
            seed: options.seed,
            routes: Vec::new(),
            ports: Vec::new(),
            connections: Slab::new(),
            agenda: BinaryHeap::new(),
            line: VecDeque::new(),
            timetables: Vec::new(),
            drain: None,
        })
    }

    pub fn run(mut self, commands: &mpsc::Receiver<Command>) {
        thread::wake_promptly();
        let mut events = Events::with_capacity(256);
        while !self.has_drained() {
            if let Err(error) = self.wait(&mut events) {
                tracing::error!("the relay failed: {error}");
                break;
            }
            for event in &events {
                // Deadlines come first. Bytes are stamped on arrival, so reading them can wait.
                self.keep_deadlines();
                match event.token() {
                    TIMER => {}
                    WAKE => commands.try_iter().for_each(|command| command(&mut self)),
                    Token(token) if token >= FIRST_PORT => self.accept(token - FIRST_PORT),
                    Token(token) => {
                        if let Some(connection) = self.connections.get_mut(token / 2) {
                            connection.notice(Direction::BOTH[token % 2], event);
                            self.turn(token / 2);
                        }
                    }
                }
            }
            self.serve_line();
            self.keep_deadlines();
        }
        for connection in self.connections.drain() {
            let route = &mut self.routes[connection.route];
            connection.close(route, &mut self.shared);
        }
        for done in self.drain.iter().flat_map(|drain| &drain.waiting) {
            // The caller may have gone.
            let _ = done.send(self.snapshot());
        }
    }

    fn has_drained(&self) -> bool {
        let over = |drain: &Drain| self.connections.is_empty() || self.now() >= drain.until;
        self.drain.as_ref().is_some_and(over)
    }

    fn now(&self) -> Duration {
        self.shared.clock.now()
    }

    fn wait(&mut self, events: &mut Events) -> io::Result<()> {
        let planned = self.agenda.peek().map(|&Reverse((at, _))| at);
        let deadline =
            planned.into_iter().chain(self.drain.as_ref().map(|drain| drain.until)).min();
        let busy = !self.line.is_empty() || deadline.is_some_and(|at| at <= self.now());
        if let Some(at) = deadline
            && !busy
            && deadline != self.timer_set_to
        {
            self.timer.set(at)?;
            self.timer_set_to = deadline;
        }
        match self.poll.poll(events, busy.then_some(Duration::ZERO)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(()),
            outcome => outcome,
        }
    }

    fn keep_deadlines(&mut self) {
        if self.agenda.is_empty() {
            return;
        }
        let now = self.now();
        while let Some(&Reverse((at, task))) = self.agenda.peek().filter(|next| next.0.0 <= now) {
            self.agenda.pop();
            match task {
                Task::Route(index) if self.routes[index].link.next_change() == Some(at) => {
                    self.update(index)
                }
                Task::Route(_) => {}
                Task::Port(index) => self.accept(index),
                Task::Connection(key) => {
                    let connection = self.connections.get_mut(key);
                    if connection
                        .and_then(|c| c.wake_at.take_if(|planned| *planned == at))
                        .is_some()
                    {
                        self.turn(key);
                    }
                }
            }
        }
    }

    fn serve_line(&mut self) {
        for _ in 0..self.line.len() {
            self.keep_deadlines();
            match self.line.pop_front() {
                Some(Task::Port(index)) => self.accept(index),
                Some(Task::Connection(key)) if self.connections.contains(key) => {
                    self.connections[key].in_line = false;
                    self.turn(key);
                }
                _ => {}
            }
        }
    }

    fn turn(&mut self, key: usize) {
        let connection = &mut self.connections[key];
        let route = &mut self.routes[connection.route];
        match connection.turn(route, &mut self.shared) {
            Next::Again if !connection.in_line => {
                connection.in_line = true;
                self.line.push_back(Task::Connection(key));
            }
            Next::At(at) if connection.wake_at.is_none_or(|planned| at < planned) => {
                connection.wake_at = Some(at);
                self.agenda.push(Reverse((at, Task::Connection(key))));
            }
            Next::Close => self.connections.remove(key).close(route, &mut self.shared),
            Next::Again | Next::At(_) | Next::Idle => {}
        }
    }

    /// Takes one connection, so that a crowd of them cannot make others late.
    fn accept(&mut self, index: usize) {
        let now = self.now();
        let task = Task::Port(index);
        let port = &self.ports[index];
        let Some(listener) = &port.listener else { return };
        // Dialling needs a descriptor too. Without one, the client is better off in the backlog.
        let spare = self.shared.registry.try_clone();
        match spare.and_then(|_spare| listener.accept()) {
            Ok((client, _)) => self.admit(client, index),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return,
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            Err(error) => {
                self.routes[port.route]
                    .warn(now, format_args!("new connections must wait: {error}"));
                if !self.agenda.iter().any(|&Reverse((_, planned))| planned == task) {
                    self.agenda.push(Reverse((now + ACCEPT_BACKOFF, task)));
                }
                return;
            }
        }
        if !self.line.contains(&task) {
            self.line.push_back(task);
        }
    }

    fn admit(&mut self, client: TcpStream, port: usize) {
        let now = self.now();
        let port = &self.ports[port];
        let route = &mut self.routes[port.route];
        let Some(schedule) = route.link.admit(route.next_seed()) else {
            route.counts.refused += 1;
            return socket::reset_on_close(&client);
        };
        route.counts.connections += 1;
        let key = self.connections.vacant_key();
        let tokens = [Token(2 * key), Token(2 * key + 1)];
        match Connection::open(client, port, schedule, tokens, &self.shared) {
            Ok(connection) => {
                route.counts.open += 1;
                self.connections.insert(connection);
            }
            Err(error) => {
                route.counts.upstream_failures += 1;
                route.warn(now, error);
            }
        }
    }

    /// Brings a link's conditions up to date, and lets its connections feel them.
    fn update(&mut self, index: usize) {
        let now = self.now();
        let link = &mut self.routes[index].link;
        link.advance(now);
        self.agenda.extend(link.next_change().map(|at| Reverse((at, Task::Route(index)))));
        let on_route = self.connections.iter().filter(|(_, connection)| connection.route == index);
        for key in on_route.map(|(key, _)| key).collect::<Vec<_>>() {
            self.turn(key);
        }
    }
}
