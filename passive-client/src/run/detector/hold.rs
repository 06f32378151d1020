//! Keeping a run open while faults are still to come.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::run::Run;

#[derive(Debug, Default)]
pub struct Holds(AtomicUsize);

impl Holds {
    pub fn any(&self) -> bool {
        self.0.load(SeqCst) > 0
    }
}

/// Puts termination off until it is dropped.
#[derive(Debug)]
#[must_use = "dropping a hold ends it"]
pub struct Hold(Arc<Holds>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, SeqCst);
    }
}

impl Run {
    /// A detector on this handle, or on a clone of it, reports termination only from readings
    /// that began after the hold was dropped. Take it before the detector starts.
    pub fn hold_termination(&self) -> Hold {
        self.holds.0.fetch_add(1, SeqCst);
        Hold(Arc::clone(&self.holds))
    }
}
