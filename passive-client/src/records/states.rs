//! A table of states that takes little more room than they do.

use passive_program::{Stored, Value};
use smallvec::SmallVec;

/// A longer state is spilled, so that a few long ones do not widen every cell.
const LONGEST_INLINE: usize = 15;
const MISSING: u8 = u8::MAX;
const SPILLED: u8 = MISSING - 1;

#[derive(Clone, Debug)]
pub struct States {
    /// Each cell is a length and a state, or one of the two marks. That of a spilled state goes on
    /// with its place among those.
    cells: Vec<u8>,
    /// The bytes of one cell. It grows with the longest state so far.
    width: usize,
    /// The states of the cells that have ever held a long one.
    spilled: Vec<Option<Value>>,
}

impl States {
    pub fn all_missing(count: usize) -> Self {
        const ONE_DIGIT: usize = 2;
        Self { cells: vec![MISSING; count * ONE_DIGIT], width: ONE_DIGIT, spilled: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = Stored<'_>> {
        (0..self.cells.len() / self.width).map(|position| self.get(position))
    }

    /// Looking them all up before any is used lets their cache misses overlap.
    pub fn gather(&self, positions: &[u32]) -> impl Iterator<Item = Stored<'_>> + use<'_> {
        let states = positions.iter().map(|&position| self.get(position as usize));
        states.collect::<SmallVec<[_; 16]>>().into_iter()
    }

    pub fn get(&self, position: usize) -> Stored<'_> {
        let at = position * self.width;
        match self.cells[at] {
            MISSING => None,
            SPILLED => self.spilled[self.spilled_at(position)].as_deref(),
            length => Some(&self.cells[at + 1..][..length.into()]),
        }
    }

    fn spilled_at(&self, position: usize) -> usize {
        let place = self.cells[position * self.width + 1..].first_chunk();
        u32::from_le_bytes(*place.expect("a spilled cell has room for its place")) as usize
    }

    /// Says whether that is another state than before.
    pub fn set(&mut self, position: usize, state: Stored<'_>) -> bool {
        if self.get(position) == state {
            return false;
        }
        match state {
            _ if self.cells[position * self.width] == SPILLED => {
                let place = self.spilled_at(position);
                self.spilled[place] = state.map(Value::from_slice);
            }
            None => self.fill(position, MISSING, &[]),
            Some(short) if short.len() <= LONGEST_INLINE => {
                self.fill(position, short.len() as u8, short);
            }
            Some(long) => {
                self.fill(position, SPILLED, &(self.spilled.len() as u32).to_le_bytes());
                self.spilled.push(Some(Value::from_slice(long)));
            }
        }
        true
    }

    fn fill(&mut self, position: usize, first: u8, rest: &[u8]) {
        if rest.len() >= self.width {
            self.widen(1 + rest.len());
        }
        let cell = &mut self.cells[position * self.width..];
        cell[0] = first;
        cell[1..][..rest.len()].copy_from_slice(rest);
    }

    fn widen(&mut self, width: usize) {
        let mut cells = vec![0; self.cells.len() / self.width * width];
        for (wide, narrow) in cells.chunks_mut(width).zip(self.cells.chunks(self.width)) {
            wide[..narrow.len()].copy_from_slice(narrow);
        }
        self.cells = cells;
        self.width = width;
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
            table.cells.resize(table.cells.len() + table.width, MISSING);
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
            writes in prop::collection::vec((0..3usize, prop::option::of("[ab]{0,20}")), 0..40),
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
