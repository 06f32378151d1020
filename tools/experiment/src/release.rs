//! Which vlab this is.

use std::sync::OnceLock;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

// The command hands the commit in. Compiled in here, each edit would rebuild every crate above.
static COMMIT: OnceLock<&str> = OnceLock::new();

pub fn set_commit(commit: &'static str) {
    COMMIT.get_or_init(|| commit);
}

/// With `-dirty` if the sources differed from it; `None` if they were not built from git.
pub fn commit() -> Option<&'static str> {
    COMMIT.get().copied()
}

/// What `vlab --version` prints after the name.
pub fn description() -> String {
    format!("{VERSION} (commit {})", commit().unwrap_or("unknown"))
}
