//! A run's result, its folder, and how it is printed.

mod differences;
mod figures;
mod files;
mod folder;
mod kept_input;
mod lock;
mod record;
mod recovery;
mod study_folder;
mod summary;
mod trace;
mod violations;

pub use differences::differences;
pub use figures::{Counts, Figures, RealTimes, SINGLE_REPLICA_WARNING, livelock_advice};
pub use folder::{Claim, Folder, Reserved};
pub use record::RunResult;
pub use recovery::{Recoveries, Recovery, SteadyFault, Watched};
pub use study_folder::{StudyFolder, find_result_folders};
pub use summary::{format_seconds, print_result};
pub use trace::TraceLine;
pub use violations::PredicateFigures;
