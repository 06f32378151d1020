//! What a [`Proxy`](crate::Proxy) asks of its thread.

use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use mio::{Interest, Token};

use super::{Drain, FIRST_PORT, Reactor};
use crate::Error;
use crate::model::{Conditions, Event, Timetable};
use crate::relay::meter::Snapshot;
use crate::relay::route::{Port, Route, Upstream};
use crate::relay::socket::BACKLOG;

impl Reactor {
    pub fn add(
        &mut self,
        name: String,
        conditions: Conditions,
        mut ports: Vec<Port>,
    ) -> Result<(), Error> {
        if self.drain.is_some() {
            return Err(Error::Stopped);
        }
        if self.find(&name).is_ok() {
            return Err(Error::DuplicateLink(name));
        }
        let all = || self.ports.iter().chain(&ports);
        if let Some(port) = all().find(|port| all().any(|own| own.is_reached_by(&port.upstream))) {
            return Err(Error::Loop(port.upstream.name.clone()));
        }
        for (index, port) in (self.ports.len()..).zip(&mut ports) {
            port.route = self.routes.len();
            if let Some(listener) = &mut port.listener {
                let token = Token(FIRST_PORT + index);
                let registered = self.shared.registry.register(listener, token, Interest::READABLE);
                registered
                    .map_err(|cause| Error::Listen { address: port.address.into(), cause })?;
            }
        }
        let mut route = Route::new(name.clone(), conditions, self.seed);
        for (timetable, start) in &self.timetables {
            route.link.follow(timetable, &name, *start);
        }
        self.ports.append(&mut ports);
        self.routes.push(route);
        self.update(self.routes.len() - 1);
        Ok(())
    }

    pub fn address(&self, name: &str) -> Result<SocketAddr, Error> {
        Ok(self.ports[self.first_port(name)?].address)
    }

    pub fn redirect(&mut self, name: &str, upstream: Upstream) -> Result<(), Error> {
        if self.ports.iter().any(|own| own.is_reached_by(&upstream)) {
            return Err(Error::Loop(upstream.name));
        }
        let index = self.first_port(name)?;
        self.ports[index].upstream = upstream;
        Ok(())
    }

    pub fn apply(&mut self, event: Event) -> Result<(), Error> {
        event.link.as_deref().map(|name| self.find(name)).transpose()?;
        self.plan(&Timetable::from_iter([event]), self.now());
        Ok(())
    }

    pub fn follow(&mut self, timetable: Timetable, start: Instant) {
        let origin = self.shared.clock.origin();
        let timetable = timetable.advanced_by(origin.saturating_duration_since(start));
        let start = start.saturating_duration_since(origin);
        self.plan(&timetable, start);
        self.timetables.push((timetable, start));
    }

    pub fn snapshot(&self) -> Snapshot {
        let snapshot = |(index, route): (usize, &Route)| {
            route.snapshot(self.ports.iter().filter(|port| port.route == index))
        };
        Snapshot {
            uptime: self.now(),
            links: self.routes.iter().enumerate().map(snapshot).collect(),
        }
    }

    pub fn drain(&mut self, limit: Duration, done: mpsc::Sender<Snapshot>) {
        const LONGEST: Duration = Duration::from_secs(86_400);
        let until = self.now() + limit.min(LONGEST);
        let drain = self.drain.get_or_insert(Drain { until, waiting: Vec::new() });
        drain.until = drain.until.min(until);
        drain.waiting.push(done);
        for index in 0..self.ports.len() {
            // Clients in the backlog may have sent bytes already.
            let Some(listener) = self.ports[index].listener.take() else { continue };
            let waiting: Vec<_> =
                std::iter::from_fn(|| listener.accept().ok()).take(BACKLOG.into()).collect();
            waiting.into_iter().for_each(|(client, _)| self.admit(client, index));
        }
        self.shared.draining = true;
        for index in 0..self.routes.len() {
            self.routes[index].link.wind_down();
            self.update(index);
        }
    }

    fn plan(&mut self, timetable: &Timetable, start: Duration) {
        for index in 0..self.routes.len() {
            let Route { link, counts, .. } = &mut self.routes[index];
            link.follow(timetable, &counts.name, start);
            self.update(index);
        }
    }

    fn find(&self, name: &str) -> Result<usize, Error> {
        self.routes.iter().position(|route| route.name() == name).ok_or_else(|| {
            let known = self.routes.iter().map(|route| route.name().to_owned()).collect();
            Error::UnknownLink { name: name.to_owned(), known }
        })
    }

    /// Ports are in the order of their routes.
    fn first_port(&self, name: &str) -> Result<usize, Error> {
        let route = self.find(name)?;
        Ok(self.ports.partition_point(|port| port.route < route))
    }
}
