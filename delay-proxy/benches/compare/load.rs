//! The clients, all on one thread, so that they leave the proxy room.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::thread;
use std::time::{Duration, Instant};

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use crate::Result;

const MESSAGE: [u8; 64] = [7; 64];
const PATIENCE: Duration = Duration::from_secs(10);
/// Run before each turn, and not counted.
pub const WARM_UP: Duration = Duration::from_millis(200);

struct Client {
    socket: TcpStream,
    asked: Instant,
    received: usize,
}

impl Client {
    fn ask(&mut self) -> io::Result<()> {
        (self.asked, self.received) = (Instant::now(), 0);
        self.socket.write_all(&MESSAGE)
    }

    /// The round trip, once the whole echo is in.
    fn listen(&mut self) -> io::Result<Option<Duration>> {
        match self.socket.read(&mut [0; MESSAGE.len()]) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => self.received += count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
            Err(error) => return Err(error),
        }
        Ok((self.received == MESSAGE.len()).then(|| self.asked.elapsed()))
    }
}

pub struct Clients {
    poll: Poll,
    clients: Vec<Client>,
}

impl Clients {
    /// Returns once every connection has had an answer.
    pub fn dial(proxy: SocketAddr, count: usize) -> Result<Self> {
        let mut all = Self { poll: Poll::new()?, clients: Vec::new() };
        for token in (0..count).map(Token) {
            let socket = std::net::TcpStream::connect(proxy)?;
            socket.set_nodelay(true)?;
            socket.set_nonblocking(true)?;
            let mut socket = TcpStream::from_std(socket);
            all.poll.registry().register(&mut socket, token, Interest::READABLE)?;
            all.clients.push(Client { socket, asked: Instant::now(), received: 0 });
        }
        all.ask_once()?;
        Ok(all)
    }

    /// Asks on every connection, and counts the answers.
    pub fn ask_once(&mut self) -> Result<usize> {
        Ok(self.closed_loop(Instant::now(), Duration::ZERO)?.len())
    }

    /// The round trips of the requests sent within `length`, after the warm-up.
    pub fn run(&mut self, length: Duration) -> Result<Vec<Duration>> {
        self.closed_loop(Instant::now() + WARM_UP, length)
    }

    /// All connections start together, and each asks again as soon as it has its answer.
    fn closed_loop(&mut self, start: Instant, length: Duration) -> Result<Vec<Duration>> {
        let mut trips = Vec::with_capacity(1 << 20);
        let mut events = Events::with_capacity(1024);
        self.clients.iter_mut().try_for_each(Client::ask)?;
        let mut waiting = self.clients.len();
        while waiting > 0 {
            self.poll.poll(&mut events, Some(PATIENCE))?;
            if events.is_empty() {
                return Err(format!("{waiting} connections got no answer").into());
            }
            for event in &events {
                let client = &mut self.clients[event.token().0];
                let Some(trip) = client.listen()? else { continue };
                trips.extend((client.asked >= start).then_some(trip));
                if client.asked + trip < start + length {
                    client.ask()?;
                } else {
                    waiting -= 1;
                }
            }
        }
        Ok(trips)
    }
}

/// Sends as fast as possible, and gives the bytes a second that reach `sink`.
pub fn stream(proxy: SocketAddr, sink: &std::net::TcpListener, length: Duration) -> Result<f64> {
    let sender = std::net::TcpStream::connect(proxy)?;
    let (mut receiver, _) = sink.accept()?;
    receiver.set_read_timeout(Some(PATIENCE))?;
    let start = Instant::now() + WARM_UP;
    thread::scope(|scope| {
        scope.spawn(|| {
            let block = vec![7; 256 << 10];
            while (&sender).write_all(&block).is_ok() {}
        });
        let mut buffer = vec![0; 256 << 10];
        let mut total = 0;
        let mut outcome = Ok(());
        while outcome.is_ok() && Instant::now() < start + length {
            outcome = receiver.read_exact(&mut buffer);
            total += if Instant::now() >= start { buffer.len() } else { 0 };
        }
        let rate = total as f64 / start.elapsed().as_secs_f64();
        sender.shutdown(Shutdown::Both)?;
        Ok(outcome.map(|()| rate)?)
    })
}
