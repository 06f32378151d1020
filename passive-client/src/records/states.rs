//! A table of states that takes eight bytes for a short one.

use passive_program::{Stored, Value};
use smallvec::SmallVec;

const INLINE: usize = 7;
const MISSING: u8 = u8::MAX;
const SPILLED: u8 = MISSING - 1;

#[derive(Clone, Debug)]
pub struct States {
    cells: Vec<Cell>,
    /// The states of the cells that have ever held a long one.
    spilled: Vec<Option<Value>>,
}

#[derive(Clone, Copy, Debug)]
struct Cell {
    /// The state, or where it is among the spilled ones.
    bytes: [u8; INLINE],
    /// The state's length, or one of the two marks.
    length: u8,
}

impl Cell {
    const MISSING: Self = Self { bytes: [0; INLINE], length: MISSING };

    fn spilled_at(self) -> usize {
        let [a, b, c, d, ..] = self.bytes;
        u32::from_le_bytes([a, b, c, d]) as usize
    }
}

impl States {
    pub fn all_missing(count: usize) -> Self {
        Self { cells: vec![Cell::MISSING; count], spilled: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = Stored<'_>> {
        (0..self.cells.len()).map(|position| self.get(position))
    }

    /// Looking them all up before any is used lets their cache misses overlap.
    pub fn gather(&self, positions: &[u32]) -> impl Iterator<Item = Stored<'_>> + use<'_> {
        let states = positions.iter().map(|&position| self.get(position as usize));
        states.collect::<SmallVec<[_; 16]>>().into_iter()
    }

    pub fn get(&self, position: usize) -> Stored<'_> {
        let cell = &self.cells[position];
        match cell.length {
            MISSING => None,
            SPILLED => self.spilled[cell.spilled_at()].as_deref(),
            length => Some(&cell.bytes[..length.into()]),
        }
    }

    /// Says whether that is another state than before.
    pub fn set(&mut self, position: usize, state: Stored<'_>) -> bool {
        if self.get(position) == state {
            return false;
        }
        let cell = &mut self.cells[position];
        match state {
            _ if cell.length == SPILLED => {
                self.spilled[cell.spilled_at()] = state.map(Value::from_slice);
            }
            None => cell.length = MISSING,
            Some(short) if short.len() <= INLINE => {
                cell.bytes[..short.len()].copy_from_slice(short);
                cell.length = short.len() as u8;
            }
            Some(long) => {
                cell.bytes[..4].copy_from_slice(&(self.spilled.len() as u32).to_le_bytes());
                cell.length = SPILLED;
                self.spilled.push(Some(Value::from_slice(long)));
            }
        }
        true
    }
}

impl PartialEq for States {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<'a> FromIterator<Stored<'a>> for States {
    fn from_iter<I: IntoIterator<Item = Stored<'a>>>(states: I) -> Self {
        let mut table = Self::all_missing(0);
        for (position, state) in states.into_iter().enumerate() {
            table.cells.push(Cell::MISSING);
            table.set(position, state);
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_holds_what_a_plain_list_would(
            writes in prop::collection::vec((0..3usize, prop::option::of("[ab]{0,10}")), 0..40),
        ) {
            let mut states = States::all_missing(3);
            let mut plain = [None; 3];
            for (position, state) in &writes {
                let state = state.as_deref().map(str::as_bytes);
                let is_other = std::mem::replace(&mut plain[*position], state) != state;
                prop_assert_eq!(states.set(*position, state), is_other);
                prop_assert_eq!([0, 1, 2].map(|position| states.get(position)), plain);
            }
        }
    }
}
