//! The modes, and what each of them means.

use passive_program::named_choices;

named_choices! {
    /// How clients execute the program.
    Mode {
        /// R=1, W=1, no locks.
        EveAs = "eve-as",
        /// R=1, W=N, with locks.
        Seq = "seq",
        /// R=1, W=1, with locks.
        EveS = "eve-s",
        /// As `eve-s`; monitors report overlaps, and a client that is still reading starts over.
        Rollback = "rollback",
        /// As `rollback`, and each write waits for the monitors' grant.
        RollbackStrict = "rollback-strict",
        /// R=1, W=1, no locks, in rounds of batched reads and parallel writes.
        Fast = "fast",
        /// As `rollback`, but a client that meets many violations changes to W=N for good.
        Adaptive = "adaptive",
    }
}

/// What a mode means. Ask this, and never which mode it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The mode's name, as the paper spells it.
    pub title: &'static str,
    /// Whether a write waits for every replica, and not for one.
    pub writes_to_all: bool,
    /// Whether clients take the lock of each cut edge.
    pub locks: bool,
    /// What the monitors do.
    pub monitoring: Monitoring,
    /// How a client visits its nodes.
    pub engine: Engine,
}

/// What the monitors of a run do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Monitoring {
    /// There are none.
    None,
    /// They tell clients of overlaps, and a client that has not begun to write starts over.
    Notices,
    /// As with `Notices`, and each write waits for their grant.
    Grants,
    /// As with `Notices`, and it is usual for clients to change to sequential consistency.
    Switches,
}

/// How a client visits its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// One request at a time, in the paper's pattern.
    Paper,
    /// In rounds of batched reads and parallel writes.
    Fast,
}

/// Every mode, in the order of the paper's rows.
#[rustfmt::skip]
const PLANS: [(Mode, Plan); Mode::NAMES.len()] = [
    //                          title              W=N    locks
    (Mode::Seq,            plan("SEQ",             true,  true,  Monitoring::None,     Engine::Paper)),
    (Mode::EveS,           plan("EVE-S",           false, true,  Monitoring::None,     Engine::Paper)),
    (Mode::EveAs,          plan("EVE-AS",          false, false, Monitoring::None,     Engine::Paper)),
    (Mode::Rollback,       plan("Rollback",        false, true,  Monitoring::Notices,  Engine::Paper)),
    (Mode::Adaptive,       plan("Adaptive",        false, true,  Monitoring::Switches, Engine::Paper)),
    (Mode::RollbackStrict, plan("Rollback-strict", false, true,  Monitoring::Grants,   Engine::Paper)),
    (Mode::Fast,           plan("Fast",            false, false, Monitoring::None,     Engine::Fast)),
];

const fn plan(
    title: &'static str,
    writes_to_all: bool,
    locks: bool,
    monitoring: Monitoring,
    engine: Engine,
) -> Plan {
    Plan { title, writes_to_all, locks, monitoring, engine }
}

impl Mode {
    /// Every mode, in the order of the paper's rows.
    pub const ALL: &[Self] = &{
        let mut all = [Self::Seq; PLANS.len()];
        let mut row = 0;
        while row < all.len() {
            all[row] = PLANS[row].0;
            row += 1;
        }
        all
    };

    /// What the mode means.
    pub fn plan(self) -> Plan {
        PLANS.iter().find(|(mode, _)| *mode == self).expect("every mode has a row").1
    }
}

impl Plan {
    /// Whether clients report to monitors.
    pub fn is_monitored(&self) -> bool {
        self.monitoring != Monitoring::None
    }

    /// Whether its clients heed [`RunSpec::switch_after`](super::RunSpec::switch_after).
    pub fn may_switch(&self) -> bool {
        matches!(self.monitoring, Monitoring::Notices | Monitoring::Switches)
    }

    /// Whether the mode promises that no move rests on a stale read. That promise needs every
    /// replica.
    pub(crate) fn is_serializable(&self) -> bool {
        self.writes_to_all || self.monitoring == Monitoring::Grants
    }
}
