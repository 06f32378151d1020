//! Numbers names in their order of first appearance.

use std::hash::BuildHasher;
use std::hint::black_box;

use passive_program::{Names, NodeId};
use rustc_hash::FxBuildHasher;

/// An open-addressing table over packed names. A map with a `String` for each key would take
/// three times the memory.
pub struct Interner {
    names: Names,
    /// A power of two of them, at most three quarters full.
    slots: Vec<Slot>,
}

#[derive(Clone, Copy, PartialEq)]
struct Slot {
    hash: u32,
    node: NodeId,
}

const VACANT: Slot = Slot { hash: 0, node: NodeId::MAX };

impl Interner {
    pub fn new() -> Self {
        Self { names: Names::default(), slots: vec![VACANT; 16] }
    }

    /// Numbers each name of the batch.
    ///
    /// A look-up misses the cache three times in a row. Taking each step for the whole batch
    /// before the next lets the processor wait for many misses at once.
    pub fn intern_all(&mut self, batch: &Names) -> Vec<NodeId> {
        let hashes: Vec<u32> =
            batch.iter().map(|name| FxBuildHasher.hash_one(name) as u32).collect();
        let mask = self.slots.len() - 1;
        black_box(hashes.iter().fold(0, |sum, &hash| sum ^ self.slots[hash as usize & mask].hash));
        let slots =
            hashes.iter().map(|&hash| self.slots[self.probe(hash, |slot| slot.hash == hash)]);
        let likely: Vec<NodeId> =
            slots.filter(|&slot| slot != VACANT).map(|slot| slot.node).collect();
        // Slicing a name looks at its ends, which brings it into the cache.
        black_box(likely.iter().map(|&node| self.names[node].len()).sum::<usize>());
        batch.iter().zip(hashes).map(|(name, hash)| self.intern(name, hash)).collect()
    }

    pub fn intern_one(&mut self, name: &str) -> NodeId {
        self.intern(name, FxBuildHasher.hash_one(name) as u32)
    }

    fn intern(&mut self, name: &str, hash: u32) -> NodeId {
        let index = self.probe(hash, |slot| slot.hash == hash && &self.names[slot.node] == name);
        if self.slots[index] != VACANT {
            return self.slots[index].node;
        }
        let node = self.names.push(name);
        self.slots[index] = Slot { hash, node };
        if self.names.len() * 4 > self.slots.len() * 3 {
            self.grow();
        }
        node
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn into_names(self) -> Names {
        self.names
    }

    /// The first slot for `hash` that is vacant or matches.
    fn probe(&self, hash: u32, matches: impl Fn(Slot) -> bool) -> usize {
        let mask = self.slots.len() - 1;
        let mut index = hash as usize & mask;
        while self.slots[index] != VACANT && !matches(self.slots[index]) {
            index = (index + 1) & mask;
        }
        index
    }

    fn grow(&mut self) {
        let larger = vec![VACANT; 2 * self.slots.len()];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot != VACANT {
                let index = self.probe(slot.hash, |_| false);
                self.slots[index] = slot;
            }
        }
    }
}
