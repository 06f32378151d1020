//! Taking bytes in, and giving them their deadlines.

use std::io::ErrorKind;
use std::time::Duration;

use super::{Connection, Input, Shared};
use crate::model::Direction::{self, Down, Up};
use crate::model::Passage;
use crate::relay::flow::{CHUNK, Chunk};
use crate::relay::route::Route;
use crate::relay::socket;

/// Under a bandwidth cap, a read takes one part in this many of a second's worth.
const SLICES_PER_SECOND: u64 = 500;
/// A long message comes in many reads. Those that are closer than this are one burst.
const BURST_GAP: Duration = Duration::from_millis(2);

impl Connection {
    /// When the side may next be read, if there is anything to read and room for it.
    pub(super) fn next_read(&self, direction: Direction, shared: &Shared) -> Option<Duration> {
        let source = &self.sides[direction as usize];
        let sink = &self.sides[direction.opposite() as usize];
        let room = source.flow.has_room(shared.queued, sink.writable);
        (self.has_input(direction, shared) && room).then_some(source.read_from)
    }

    fn has_input(&self, direction: Direction, shared: &Shared) -> bool {
        let source = &self.sides[direction as usize];
        let ready = match direction {
            Up => source.readable || shared.draining,
            Down => source.readable && self.dial.is_none(),
        };
        ready && source.input == Input::Open
    }

    pub(super) fn read(&mut self, direction: Direction, route: &mut Route, shared: &mut Shared) {
        if self.next_read(direction, shared).is_none() {
            return;
        }
        let source = &mut self.sides[direction as usize];
        let now = shared.clock.now();
        if now < source.read_from {
            return;
        }
        if std::mem::take(&mut source.paused) {
            source.read_from = now;
        }
        // Small slices keep the stream smooth, and leave little queued when the cap changes.
        let rate = route.link.conditions().bandwidth.bytes_per_second();
        let limit =
            rate.map_or(CHUNK, |rate| (rate / SLICES_PER_SECOND).clamp(16, CHUNK as u64) as usize);
        let (count, stamp) = match socket::receive(&source.socket, &mut shared.buffer[..limit]) {
            Ok(read) => read,
            Err(error) if error.kind() == ErrorKind::Interrupted => return,
            // Draining ends a client's input where it stands.
            Err(error)
                if error.kind() == ErrorKind::WouldBlock && shared.draining && direction == Up =>
            {
                (0, None)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => return source.readable = false,
            Err(_) => {
                source.broken = true;
                (0, None)
            }
        };
        source.readable = count == limit || source.hung_up;
        let arrived = shared.clock.arrival(stamp).max(source.read_from);
        let buffer = std::mem::take(&mut shared.buffer);
        if count > 0 {
            self.take_in(direction, &buffer[..count], arrived, route, shared);
        } else {
            self.end_input(direction, arrived, route, shared);
        }
        shared.buffer = buffer;
        // It counts from the read, since the sender may have been waiting for that.
        let source = &mut self.sides[direction as usize];
        source.burst_until = now.max(source.read_from) + BURST_GAP;
    }

    /// Notes if bytes are waiting for room in the queue.
    pub(super) fn note_pause(&mut self, direction: Direction, route: &mut Route, shared: &Shared) {
        if self.has_input(direction, shared) && self.next_read(direction, shared).is_none() {
            let was_paused = std::mem::replace(&mut self.sides[direction as usize].paused, true);
            route.meters[direction as usize].counts.pauses += u64::from(!was_paused);
        }
    }

    fn take_in(
        &mut self,
        direction: Direction,
        bytes: &[u8],
        arrived: Duration,
        route: &mut Route,
        shared: &mut Shared,
    ) {
        let onward = match (&mut self.conversation, direction) {
            (None, _) => bytes.into(),
            (Some(conversation), Down) => conversation.server_sent(bytes).into(),
            (Some(conversation), Up) => {
                let sorted = conversation.client_sent(bytes);
                self.enqueue(Down, sorted.to_client.into(), arrived, route, shared);
                sorted.to_server.into()
            }
        };
        self.enqueue(direction, onward, arrived, route, shared);
    }

    fn enqueue(
        &mut self,
        direction: Direction,
        bytes: Box<[u8]>,
        arrived: Duration,
        route: &mut Route,
        shared: &mut Shared,
    ) {
        if bytes.is_empty() {
            return;
        }
        let Some(passage) = self.enter(direction, bytes.len(), arrived, route) else {
            route.meters[direction as usize].counts.lost_bytes += bytes.len() as u64;
            return;
        };
        let source = &mut self.sides[direction as usize];
        if passage.turn > arrived {
            source.read_from = passage.turn;
        }
        let chunk = Chunk { bytes, arrived, delay: passage.delay, due: passage.due };
        source.flow.push(chunk, &mut shared.queued);
    }

    fn enter(
        &mut self,
        direction: Direction,
        length: usize,
        arrived: Duration,
        route: &mut Route,
    ) -> Option<Passage> {
        let follows_closely = arrived <= self.sides[direction as usize].burst_until;
        route.link.enter(&mut self.schedule, direction, arrived, length, follows_closely)
    }

    fn end_input(
        &mut self,
        direction: Direction,
        arrived: Duration,
        route: &mut Route,
        shared: &mut Shared,
    ) {
        let unfinished = match (&mut self.conversation, direction) {
            (Some(conversation), Up) => conversation.client_closed(),
            (Some(conversation), Down) => conversation.server_closed(),
            (None, _) => Vec::new(),
        };
        self.enqueue(direction, unfinished.into(), arrived, route, shared);
        let passage = self.enter(direction, 0, arrived, route);
        self.sides[direction as usize].input = Input::Ending(passage.map_or(arrived, |p| p.due));
    }
}
