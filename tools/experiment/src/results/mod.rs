//! A run's result, its folder, and how it is printed.

mod conclude;
mod differences;
mod distortion;
mod files;
mod folder;
mod kept_input;
mod lock;
mod made_by;
mod record;
mod recovery;
mod study_folder;
mod summary;

pub use conclude::{RealTimes, SINGLE_REPLICA_WARNING, livelock_advice};
pub use differences::differences;
pub use folder::{Claim, Folder, Reserved};
pub use made_by::MadeBy;
pub use passive_client::run::{Counts, Figures};
pub use record::RunResult;
pub use recovery::Watched;
pub use study_folder::{StudyFolder, find_result_folders};
pub use summary::{format_seconds, print_result};
