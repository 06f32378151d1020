//! The memory of a record. Replicas in one process keep a large one only once between them.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

const LARGE_BYTES: usize = 4096;
/// A put reaches its replicas at about the same time, so only the latest records are looked at.
const REMEMBERED: usize = 1024;

/// The latest large records, each with its length.
static LATEST: Mutex<VecDeque<(usize, Weak<Vec<u8>>)>> = Mutex::new(VecDeque::new());

pub enum StoredBytes {
    Own(Box<[u8]>),
    Shared(Arc<Vec<u8>>),
}

impl From<Vec<u8>> for StoredBytes {
    fn from(bytes: Vec<u8>) -> Self {
        if bytes.len() < LARGE_BYTES {
            return Self::Own(bytes.into());
        }
        let mut latest = LATEST.lock();
        let as_long = latest.iter().rev().filter(|(length, _)| *length == bytes.len());
        if let Some(same) = as_long.filter_map(|(_, it)| it.upgrade()).find(|it| **it == bytes) {
            return Self::Shared(same);
        }
        if latest.len() == REMEMBERED {
            latest.pop_front();
        }
        let shared = Arc::new(bytes);
        latest.push_back((shared.len(), Arc::downgrade(&shared)));
        Self::Shared(shared)
    }
}

impl Deref for StoredBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Own(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_records_share_their_memory() {
        let [first, other, again] = [1, 2, 1].map(|byte| StoredBytes::from(vec![byte; 5000]));
        assert_eq!(first.as_ptr(), again.as_ptr());
        assert_eq!((&*first, &*other), (&[1; 5000][..], &[2; 5000][..]));
    }
}
