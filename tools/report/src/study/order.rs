//! The order of settings and modes, which is the paper's.

use passive_client::run::Mode;

const FIRST_SETTINGS: [&str; 5] = ["program", "graph", "partition", "route", "rtt"];

pub fn place<T: PartialEq>(item: T, order: &[T]) -> usize {
    order.iter().position(|other| *other == item).unwrap_or(order.len())
}

pub fn of_setting(name: &str) -> usize {
    place(name, &FIRST_SETTINGS)
}

pub fn of_mode(mode: Mode) -> usize {
    place(mode, Mode::ALL)
}
