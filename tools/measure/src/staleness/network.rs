//! What each message takes in virtual time.

use std::io;
use std::time::Duration;

use delay_proxy::model::{self, Conditions, Schedule};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use voldemort_proto::env::Address;
use voldemort_proto::env::sim::{Direction, Fate, Link, Network};

/// The machines of the layout. In virtual time, each is a host of that name.
pub const WRITER: u32 = 0;
pub const READER: u32 = 1;

pub struct Wiring {
    /// Each machine's link to each server.
    links: Vec<(String, Address, Conditions)>,
    server_time: Duration,
    seeds: Xoshiro256PlusPlus,
}

impl Wiring {
    pub fn new(server_time: Duration, seed: u64) -> Self {
        Self { links: Vec::new(), server_time, seeds: Xoshiro256PlusPlus::seed_from_u64(seed) }
    }

    pub fn add(&mut self, machine: u32, server: &Address, conditions: Conditions) {
        self.links.push((machine.to_string(), server.clone(), conditions));
    }
}

impl Network for Wiring {
    fn connect(
        &mut self,
        from: &str,
        to: &Address,
        now: Duration,
    ) -> io::Result<(Address, Box<dyn Link>)> {
        let found = self.links.iter().find(|(machine, server, _)| machine == from && server == to);
        let mut link = model::Link::new(found.map(|(.., it)| it.clone()).unwrap_or_default());
        let schedule = link.open(now, self.seeds.next_u64());
        let schedule = schedule.ok_or(io::ErrorKind::ConnectionRefused)?;
        let wire = Wire { link, schedule, server_time: self.server_time, is_greeted: false };
        Ok((to.clone(), Box::new(wire)))
    }
}

struct Wire {
    link: model::Link,
    schedule: Schedule,
    server_time: Duration,
    is_greeted: bool,
}

impl Link for Wire {
    fn carry(&mut self, direction: Direction, length: usize, now: Duration) -> Fate {
        // The handshake takes no time, as if the connection had been open all along.
        if !self.is_greeted {
            self.is_greeted = direction == Direction::ToClient;
            return Fate::Arrives(now);
        }
        let direction = match direction {
            Direction::ToServer => model::Direction::Up,
            Direction::ToClient => model::Direction::Down,
        };
        match self.link.send(&mut self.schedule, direction, now, length) {
            model::Fate::Delivered(at) => Fate::Arrives(at + self.server_time / 2),
            model::Fate::Lost | model::Fate::Reset => Fate::Reset,
        }
    }
}
