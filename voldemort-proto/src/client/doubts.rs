//! Puts whose outcome is not known.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::order::KeyId;
use crate::{VectorClock, Versioned};

/// The latest exact puts that failed but may have landed. When a caller sends one again, error 4
/// is no conflict.
#[derive(Debug, Default)]
pub struct Doubts(Mutex<VecDeque<(KeyId, VectorClock)>>);

impl Doubts {
    const KEPT: usize = 1024;

    /// Keeps a digest of the value, which may be large.
    fn entry(key: KeyId, put: &Versioned) -> (KeyId, VectorClock) {
        (key.with(&put.value), put.clock.clone())
    }

    pub fn add(&self, key: KeyId, put: &Versioned) {
        let entry = Self::entry(key, put);
        let mut doubts = self.0.lock();
        if !doubts.contains(&entry) {
            if doubts.len() == Self::KEPT {
                doubts.pop_front();
            }
            doubts.push_back(entry);
        }
    }

    pub fn contains(&self, key: KeyId, put: &Versioned) -> bool {
        self.0.lock().contains(&Self::entry(key, put))
    }
}
