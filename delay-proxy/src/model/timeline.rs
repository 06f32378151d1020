//! A link's conditions over time.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Change, Conditions, Event, Fault};

#[derive(Clone, Debug)]
pub(super) struct Timeline {
    pub current: Conditions,
    /// How often the open connections have been reset.
    pub resets: u32,
    /// How many black holes have ended.
    pub black_holes: u32,
    /// How often something has begun or ended.
    pub steps: u32,
    /// When something next begins or ends; `Duration::MAX` if nothing does.
    pub next: Duration,
    /// What is left once every passing change has ended.
    base: Conditions,
    /// Passing changes with their ends, oldest first.
    layers: Vec<(Change, Duration)>,
    /// In order of time.
    planned: VecDeque<Event>,
}

impl Timeline {
    pub fn new(conditions: Conditions) -> Self {
        Self {
            current: conditions.clone(),
            resets: 0,
            black_holes: 0,
            steps: 0,
            next: Duration::MAX,
            base: conditions,
            layers: Vec::new(),
            planned: VecDeque::new(),
        }
    }

    pub fn plan(&mut self, event: Event) {
        self.next = self.next.min(event.at);
        let place = self.planned.partition_point(|earlier| earlier.at <= event.at);
        self.planned.insert(place, event);
    }

    #[inline]
    pub fn advance(&mut self, now: Duration) {
        while self.next <= now && self.step().is_some() {}
    }

    /// Goes to the next moment at which something begins or ends, and returns it.
    pub fn step(&mut self) -> Option<Duration> {
        let now = self.next_change()?;
        while let Some(event) = self.planned.pop_front_if(|event| event.at <= now) {
            self.begin(event);
        }
        self.steps = self.steps.wrapping_add(1);
        self.layers.retain(|&(_, end)| end > now);

        let before = self.current.fault;
        self.current = self.base.clone();
        self.layers.iter().for_each(|(change, _)| self.current.apply(change));
        let after = self.current.fault;
        self.black_holes += u32::from(before == Fault::BlackHole && after != before);
        self.resets += u32::from(after == Fault::Cut && after != before);

        let ends = self.layers.iter().map(|&(_, end)| end);
        self.next = ends.chain(self.planned.front().map(|e| e.at)).min().unwrap_or(Duration::MAX);
        Some(now)
    }

    pub fn next_change(&self) -> Option<Duration> {
        (self.next != Duration::MAX).then_some(self.next)
    }

    pub fn wind_down(&mut self) {
        if self.current.fault == Fault::Stall {
            self.current.fault = Fault::None;
        }
        *self = Self {
            resets: self.resets,
            black_holes: self.black_holes,
            ..Self::new(self.current.clone())
        };
    }

    fn begin(&mut self, event: Event) {
        self.resets += u32::from(event.change.resets());
        let end = match event.lasting {
            Some(lasting) => Some(event.at.saturating_add(lasting)),
            None => {
                self.base.apply(&event.change);
                // It must also cover the passing changes that began before it.
                self.layers.iter().map(|&(_, end)| end).max()
            }
        };
        self.layers.extend(end.map(|end| (event.change, end)));
    }
}
