//! What decides when simulated bytes arrive.

use std::io;
use std::time::Duration;

use crate::env::Address;

/// Which way bytes travel on a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    /// From the side that dialled.
    ToServer,
    /// From the side that accepted.
    ToClient,
}

/// What becomes of one write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// It arrives at this time, or right after the write before it if that is later.
    Arrives(Duration),
    /// It vanishes, and neither side is told.
    Lost,
    /// The connection is reset, and the bytes under way are lost.
    Reset,
}

/// The path of one connection. It is called with the simulation locked: it must not use an `Env`.
pub trait Link: Send {
    /// Decides the fate of `length` bytes written at `now`. A close has length 0.
    fn carry(&mut self, direction: Direction, length: usize, now: Duration) -> Fate;
}

/// Makes the links. It is called with the simulation locked: it must not use an `Env`.
pub trait Network: Send {
    /// The host `from` dials `to`. Returns the address that it reaches, which differs from `to`
    /// behind a relay, and the link.
    fn connect(
        &mut self,
        from: &str,
        to: &Address,
        now: Duration,
    ) -> io::Result<(Address, Box<dyn Link>)>;
}

/// The same one-way delay everywhere.
#[derive(Clone, Copy, Debug)]
pub struct FixedDelay(pub Duration);

impl Link for FixedDelay {
    fn carry(&mut self, _: Direction, _: usize, now: Duration) -> Fate {
        Fate::Arrives(now.saturating_add(self.0))
    }
}

impl Network for FixedDelay {
    fn connect(
        &mut self,
        _: &str,
        to: &Address,
        _: Duration,
    ) -> io::Result<(Address, Box<dyn Link>)> {
        Ok((to.clone(), Box::new(*self)))
    }
}
