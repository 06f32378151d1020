//! Reaching the server.

use std::io::{self, ErrorKind};
use std::time::Duration;

use mio::Token;

use super::{Connection, Shared, Side};
use crate::model::Direction::Down;
use crate::relay::route::Upstream;
use crate::relay::socket;

const DIAL_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Dial {
    upstream: Upstream,
    candidate: usize,
    pub deadline: Duration,
}

impl Dial {
    pub fn start(upstream: Upstream, shared: &Shared, token: Token) -> io::Result<(Self, Side)> {
        let mut dial = Self { upstream, candidate: 0, deadline: Duration::ZERO };
        let server = dial.attempt(shared, token, ErrorKind::AddrNotAvailable.into())?;
        Ok((dial, server))
    }

    /// Dials the first candidate, from the present one on, that does not fail at once.
    fn attempt(
        &mut self,
        shared: &Shared,
        token: Token,
        mut failure: io::Error,
    ) -> io::Result<Side> {
        while let Some(&address) = self.upstream.candidates.get(self.candidate) {
            self.candidate += 1;
            self.deadline = shared.clock.now() + DIAL_TIMEOUT;
            match socket::dial(address)
                .and_then(|socket| Side::new(socket, &shared.registry, token))
            {
                Ok(side) => return Ok(side),
                Err(error) => failure = error,
            }
        }
        Err(io::Error::new(
            failure.kind(),
            format!("cannot reach {}: {failure}", self.upstream.name),
        ))
    }
}

impl Connection {
    pub(super) fn finish_dial(&mut self, shared: &Shared) -> io::Result<()> {
        let Some(dial) = &mut self.dial else { return Ok(()) };
        let server = &mut self.sides[Down as usize];
        if server.socket.peer_addr().is_ok() {
            self.dial = None;
            return Ok(());
        }
        let failure = match server.socket.take_error()? {
            // The server took the connection and dropped it; it may have said something first.
            Some(error)
                if matches!(error.kind(), ErrorKind::ConnectionReset | ErrorKind::BrokenPipe) =>
            {
                (server.broken, server.readable, server.hung_up) = (true, true, true);
                self.dial = None;
                return Ok(());
            }
            Some(error) => error,
            None if shared.clock.now() >= dial.deadline => ErrorKind::TimedOut.into(),
            None => return Ok(()),
        };
        *server = dial.attempt(shared, self.tokens[1], failure)?;
        Ok(())
    }
}
