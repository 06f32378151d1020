//! The keys of a run, and the encoding of each record. Nothing here touches the network.

mod command;
mod condition;
mod counters;
mod graph_change;
mod instance;
mod journal;
mod keys;
mod manifest;
pub mod packed;
mod share;
mod states;
mod status;
mod version;

use bytes::Bytes;
pub use command::{Command, Ending, LastChange, Phase, Rank, Termination};
pub use condition::Condition;
pub use counters::Counters;
pub use graph_change::{Edge, GraphChange, graph_after};
pub use instance::{decode_instance, encode_instance};
#[cfg(test)]
pub use journal::ClockStart;
pub use journal::{
    Alarm, Chunk, Journal, Move, NoticeEntry, Reading, Sample, SectionEntry, StrikeEntry, nanos,
};
pub use keys::{Keys, RUN_LIST, Slot, check_id, list_entry};
pub use manifest::{CHUNK_BYTES, Manifest};
pub use share::Share;
pub use states::States;
pub use status::{
    ClientReport, DetectorReport, Incident, Links, MonitorReport, Progress, ProxyReport, Report,
    Snapshot, Status, Stays,
};
pub use version::{Record, Version, Writer, fingerprint, merged_clock, winner};

use crate::error::RunError;

/// The token under which the clients of the run `id` report its predicates' terms to monitor 0.
pub fn predicates_token(id: &str) -> String {
    format!("{id}/predicates")
}

/// The text of a control record.
pub fn to_json(key: &[u8], record: &impl serde::Serialize) -> Result<Bytes, RunError> {
    serde_json::to_vec(record).map(Bytes::from).map_err(|error| RunError::record(key, error))
}
