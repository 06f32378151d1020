//! What a node says that it is doing.

use std::fmt;

/// A node's `server.state`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerState {
    /// It serves clients.
    #[default]
    Normal,
    /// An operator has closed its socket port. Its admin port still answers.
    Offline,
    /// It is taking partitions over, and does not hold all of their keys yet.
    Rebalancing,
}

impl ServerState {
    pub(crate) const KEY: &str = "server.state";

    pub(crate) fn read(text: &[u8]) -> Option<Self> {
        let all = [Self::Normal, Self::Offline, Self::Rebalancing];
        all.into_iter().find(|state| state.on_the_wire().as_bytes() == text)
    }

    pub(crate) fn on_the_wire(self) -> &'static str {
        match self {
            Self::Normal => "NORMAL_SERVER",
            Self::Offline => "OFFLINE_SERVER",
            Self::Rebalancing => "REBALANCING_MASTER_SERVER",
        }
    }
}

impl fmt::Display for ServerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Normal => "normal",
            Self::Offline => "offline",
            Self::Rebalancing => "rebalancing",
        })
    }
}
